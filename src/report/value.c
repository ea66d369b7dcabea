#include "report/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"

#define DATE_FORMAT "%Y-%m-%dT%H:%M:%S"
json_t *fl_text_n(const char *text, size_t size) {
    json_t *value = json_stringn(text, size);
    char *clean = value ? NULL : malloc(3 * size + 1);
    if (!clean)
        return value;
    /* Jansson is the judge of each character, so that it accepts the whole. */
    size_t used = 0;
    for (size_t at = 0; at < size;) {
        unsigned char lead = (unsigned char)text[at];
        size_t length = 1U + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
        json_t *character = length <= size - at ? json_stringn(text + at, length) : NULL;
        memcpy(clean + used, character ? text + at : "\xef\xbf\xbd", character ? length : 3);
        used += character ? length : 3;
        at += character ? length : 1;
        json_decref(character);
    }
    value = json_stringn(clean, used);
    free(clean);
    return value;
}

json_t *fl_text(const char *text) {
    return text ? fl_text_n(text, strlen(text)) : NULL;
}

json_t *fl_vtextf(const char *format, va_list args) {
    char *text;
    if (vasprintf(&text, format, args) < 0)
        return NULL;
    json_t *value = fl_text(text);
    free(text);
    return value;
}

json_t *fl_textf(const char *format, ...) {
    va_list args;
    va_start(args, format);
    json_t *value = fl_vtextf(format, args);
    va_end(args);
    return value;
}

json_t *fl_hex(uint64_t value) {
    return fl_textf("0x%" PRIx64, value);
}

void fl_set(json_t *object, const char *key, json_t *value) {
    if (json_is_number(value) || json_is_boolean(value) || json_string_length(value) ||
        json_array_size(value) || json_object_size(value))
        json_object_set(object, key, value);
    json_decref(value);
}

void fl_set_text(json_t *object, const char *key, const char *text) {
    fl_set(object, key, fl_text(text));
}

void fl_set_int(json_t *object, const char *key, int64_t value) {
    fl_set(object, key, json_integer(value));
}

void fl_add_int(json_t *object, const char *key, int64_t amount) {
    int64_t sum;
    fl_set_int(object, key,
               __builtin_add_overflow(fl_get_int(object, key), amount, &sum) ? INT64_MAX : sum);
}

void fl_set_time(json_t *object, const char *key, uint64_t ns) {
    time_t seconds = (time_t)(ns / FL_NS_A_SECOND);
    struct tm parts;
    char date[32] = "";
    strftime(date, sizeof date, DATE_FORMAT, gmtime_r(&seconds, &parts));
    fl_set(object, key, fl_textf("%s.%09" PRIu64 "Z", date, ns % FL_NS_A_SECOND));
}

json_t *fl_object_at(json_t *object, const char *key) {
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *fl_array_at(json_t *object, const char *key) {
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

void fl_array_truncate(json_t *array, size_t count) {
    while (json_array_size(array) > count)
        json_array_remove(array, json_array_size(array) - 1);
}

const char *fl_get_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

long long fl_int(const json_t *value) {
    double real = json_real_value(value); /* some tools write 24.0 or 2.4e1 */
    return json_is_real(value) && real > -9e18 && real < 9e18 ? (long long)real
                                                              : json_integer_value(value);
}

long long fl_get_int(const json_t *object, const char *key) {
    return fl_int(json_object_get(object, key));
}

long long fl_get_time(const json_t *object, const char *key) {
    struct tm parts = {0};
    const char *rest = strptime(fl_get_text(object, key), DATE_FORMAT, &parts);
    long long seconds = rest ? timegm(&parts) : 0;
    if (seconds <= 0 || seconds >= INT64_MAX / FL_NS_A_SECOND - 1)
        return 0;
    /* A tool that saves the report again may shorten the fraction, or drop it. */
    double fraction = *rest == '.' ? strtod(rest, NULL) : 0;
    return seconds * FL_NS_A_SECOND + llround(fmin(fraction, 1) * FL_NS_A_SECOND);
}

static void release_value(void *value) {
    json_decref(value);
}

void fl_release_values(fl_map *values) {
    fl_map_release(values, release_value);
}
