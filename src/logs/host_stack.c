#include "logs/host_stack.h"

#include "logs/place.h"
#include "logs/traceback.h"

/* Unreal and Java put the place on the next line, and Rust on the one before. */
static bool find_neighbouring_place(const fl_message *m, const fl_window *window,
                                    fl_log_frame *place) {
    const fl_line *after = fl_line_after(window, m->first);
    const fl_line *before = fl_line_before(window, m->first);
    if (after && (fl_starts_with(fl_line_text(after), "at ") ||
                  fl_starts_with(fl_line_text(after), "at: ") ||
                  fl_ends_with(fl_line_text(m->first), " at")))
        return fl_find_place(fl_line_text(after), place);
    return before && fl_starts_with(fl_line_text(before), "thread '") &&
           fl_find_place(fl_line_text(before), place);
}

void fl_add_host_stack(fl_message *m, const fl_window *window) {
    fl_log_frame later = {fl_take(&m->fields, FL_HOST_FUNCTION), fl_take(&m->fields, FL_PATH),
                          fl_take(&m->fields, FL_LINE)};
    fl_log_frame place = {0};
    if (m->frame_count)
        return;
    for (uint32_t i = 0; i < m->sentence_count && !place.file.at; i++)
        fl_find_place(m->sentences[i], &place);
    if (place.file.at && !fl_is_loggers_place(&place))
        fl_add_frame(m, place.file.end == later.file.end ? later : place);
    fl_add_traceback(m, window, place.file.at);
    if (!m->frame_count && later.file.at)
        fl_add_frame(m, later);
    if (!m->frame_count && (place.file.at || find_neighbouring_place(m, window, &place)))
        fl_add_frame(m, place);
}
