#include "probe/metal/sources.h"

#include "base/hash.h"
#include "base/map.h"
#include "record/metal_report.h"
#include "record/settings.h"
#include "record/writer.h"

enum { MOST_BYTES = 256 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fl_map texts, by_function;
static size_t kept_bytes;
static char unknown[] = "";

static char *keep_text(const char *text) {
    uint64_t key = fl_hash_string(0, text);
    char *kept = *text ? fl_map_get(&texts, key) : unknown;
    if (!kept && kept_bytes < MOST_BYTES && (kept = strdup(text))) {
        kept_bytes += strlen(text);
        fl_map_put(&texts, key, kept);
    }
    return kept ? kept : unknown;
}

void fl_mtl_keep_source(id library, id source) {
    if (fl_settings_get()->mode != FL_MODE_CHECK)
        return;
    id names = FL_SEND(id, library, "functionNames");
    pthread_mutex_lock(&lock);
    char *text = keep_text(fl_utf8(source));
    for (NSUInteger i = 0; i < fl_count(names); i++) {
        uint64_t key = fl_hash_string(0, fl_utf8(fl_item(names, i)));
        const char *earlier = fl_map_get(&by_function, key);
        fl_map_put(&by_function, key, earlier && earlier != text ? unknown : text);
    }
    pthread_mutex_unlock(&lock);
}

uint64_t fl_mtl_record_source(const char *function) {
    const char *text = fl_map_get(&by_function, fl_hash_string(0, function));
    if (!text || text == unknown)
        return 0;
    fl_source_event source = {fl_hash_string(FL_EVENT_SOURCE, text)};
    if (fl_record_first_time(source.shader))
        fl_record(
            &(fl_new_event){FL_EVENT_SOURCE, FL_BODY(source),
                            .parts = {[FL_SOURCE_FILE] = fl_text_part(FL_METAL_RUN_TIME_SOURCE),
                                      [FL_SOURCE_TEXT] = fl_text_part(text)}});
    return source.shader;
}
