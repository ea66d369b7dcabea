#include <stdlib.h>

#include "analysis/symbols.h"
#include "base/text.h"
#include "report/value.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

json_t *fl_demangle(const char *name) {
    /* Any other name would be read as a type: `f` as float. */
    char *plain = name && fl_has_prefix(name, "_Z") ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    json_t *text = fl_text(plain ? plain : name);
    free(plain);
    return text;
}
