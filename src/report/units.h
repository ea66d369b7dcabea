/* units.h: amounts as people read them. */
#ifndef FL_REPORT_UNITS_H
#define FL_REPORT_UNITS_H

#include <stdint.h>

typedef struct {
    char text[32];
} fl_amount_text;

/* Three figures and a unit, such as "12.5 ms". */
fl_amount_text fl_duration(double ns);

/* "1.50 GiB", or the exact number of bytes where that is short. */
fl_amount_text fl_byte_count(uint64_t bytes);

#endif
