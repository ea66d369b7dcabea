/* host.h: the name of this machine. */
#ifndef FL_BASE_HOST_H
#define FL_BASE_HOST_H

#include <limits.h>
#include <unistd.h>

typedef struct {
    char text[HOST_NAME_MAX + 1];
} fl_host_text;

/* Empty if it is not known. */
static inline fl_host_text fl_host_name(void) {
    fl_host_text host = {""};
    gethostname(host.text, sizeof host.text - 1);
    return host;
}

#endif
