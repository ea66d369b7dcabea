#include "report/place.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/value.h"

void fl_place_set(json_t *place, const char *file, long long line, long long column) {
    if (line <= 0)
        return;
    fl_set_text(place, "file", file);
    fl_set_int(place, "line", line);
    if (column > 0)
        fl_set_int(place, "column", column);
}

bool fl_same_place(const json_t *a, const json_t *b) {
    const char *key = json_object_get(a, "line") ? "file" : "offset";
    return a && b && fl_get_int(a, "line") == fl_get_int(b, "line") &&
           !strcmp(fl_get_text(a, key), fl_get_text(b, key));
}

/* It is the last of the excerpt. */
const char *fl_place_code(const json_t *place) {
    const json_t *rows = json_object_get(place, "source");
    return fl_get_text(fl_array_last(rows), "text");
}

json_t *fl_place_path(const json_t *place) {
    char *path = strdup(fl_get_text(place, "file"));
    json_t *text = fl_text(path ? fl_forward_slashes(path) : NULL);
    free(path);
    return text;
}
