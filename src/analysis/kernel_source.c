#include "analysis/kernel_source.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/python_stack.h"
#include "analysis/symbols.h"
#include "base/text.h"
#include "base/toolkit.h"
#include "report/value.h"

json_t *fl_kernel_name(const char *mangled) {
    json_t *full = *mangled ? fl_demangle(mangled) : NULL;
    const char *text = json_string_value(full);
    size_t end = json_string_length(full);
    if (!end || text[end - 1] != ')')
        return full;
    for (int depth = 0; end--;) {
        depth += (text[end] == ')') - (text[end] == '(');
        if (!depth)
            break;
    }
    size_t start = fl_has_prefix(text, "void ") ? 5 : 0;
    /* nvcc puts a static function in a namespace of its own making. */
    if (!fnmatch("_INTERNAL_*::*", text + start, 0))
        start += strcspn(text + start, ":") + 2;
    json_t *name = end > start && end != SIZE_MAX ? fl_text_n(text + start, end - start) : NULL;
    if (!name)
        return full;
    json_decref(full);
    return name;
}

const json_t *fl_own_frame(const json_t *frames) {
    size_t i;
    json_t *frame;
    json_array_foreach (frames, i, frame)
        if (fl_get_int(frame, "line") && !fl_is_toolkit_header(fl_get_text(frame, "file")) &&
            !fl_is_framework_source(fl_get_text(frame, "file")))
            return frame;
    return json_array_get(frames, 0);
}
