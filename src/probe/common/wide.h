/* wide.h: wide text as UTF-8, whatever the program's locale. */
#ifndef FL_PROBE_WIDE_H
#define FL_PROBE_WIDE_H

#include <wchar.h>

/* Returns `to`, which ends in a zero byte. It has the characters that fit, less any that are not
 * Unicode. NULL is "". */
char *fl_narrow(const wchar_t *wide, char *to, size_t room);

#endif
