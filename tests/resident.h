/* resident.h: for the programs that show whether their memory grows. */
#ifndef FL_TESTS_RESIDENT_H
#define FL_TESTS_RESIDENT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline long resident_pages(void) {
    char text[64] = "";
    FILE *in = fopen("/proc/self/statm", "r");
    if (!in || !fgets(text, sizeof text, in))
        abort();
    fclose(in);
    return strtol(strchr(text, ' '), NULL, 10);
}

#endif
