#include <stdlib.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "analysis/symbols.h"
#include "report/value.h"

json_t *fl_demangle(const char *name) {
    char *plain = name ? cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS) : NULL;
    json_t *text = fl_text(plain ? plain : name);
    free(plain);
    return text;
}
