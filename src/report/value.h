/* value.h: reading and writing the fields of findings. What is not known is left out. */
#ifndef FL_REPORT_VALUE_H
#define FL_REPORT_VALUE_H

#include <jansson.h>
#include <stdarg.h>
#include <stdint.h>

#include "base/map.h"

/* A string from any bytes: what is not UTF-8 becomes U+FFFD. NULL stays NULL. */
json_t *fl_text(const char *text);
json_t *fl_text_n(const char *text, size_t size);
__attribute__((format(printf, 1, 2))) json_t *fl_textf(const char *format, ...);
__attribute__((format(printf, 1, 0))) json_t *fl_vtextf(const char *format, va_list args);

/* An address or a handle, as "0x7f00". */
json_t *fl_hex(uint64_t value);

/* Consumes `value`. NULL, and an empty string, array or object, set nothing. */
void fl_set(json_t *object, const char *key, json_t *value);
void fl_set_text(json_t *object, const char *key, const char *text);
void fl_set_int(json_t *object, const char *key, int64_t value);
void fl_add_int(json_t *object, const char *key, int64_t amount);
/* Nanoseconds since 1970 are written as a date and time in UTC. */
void fl_set_time(json_t *object, const char *key, uint64_t ns);
/* The object or array under `key`, which is made if there is none. */
json_t *fl_object_at(json_t *object, const char *key);
json_t *fl_array_at(json_t *object, const char *key);
/* A new reference to what is under `key`, or NULL. */
static inline json_t *fl_get_ref(const json_t *object, const char *key) {
    return json_incref(json_object_get(object, key));
}
/* NULL if it is empty. */
static inline json_t *fl_array_last(const json_t *array) {
    return json_array_get(array, json_array_size(array) - 1);
}
/* Keeps the first `count` items. */
void fl_array_truncate(json_t *array, size_t count);

/* Empties a map of JSON values. */
void fl_release_values(fl_map *values);

/* These give "" and 0 for what is absent or of another type, also when `object` is NULL. */
const char *fl_get_text(const json_t *object, const char *key);
long long fl_int(const json_t *value);
long long fl_get_int(const json_t *object, const char *key);
long long fl_get_time(const json_t *object, const char *key);

/* The arguments of "%s%s%s" for a name in backquotes after `lead`, or for nothing if it is empty.
 */
#define FL_QUOTED(lead, name) *(name) ? lead "`" : "", name, *(name) ? "`" : ""

static inline const char *fl_plural(long long count) {
    return count == 1 ? "" : "s";
}

#endif
