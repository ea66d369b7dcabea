#include "report/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "report/value.h"

fl_amount_text fl_duration(double ns) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    fl_amount_text out;
    int unit = 0;
    for (; unit < 3 && ns >= 999.5; unit++)
        ns /= 1000;
    int decimals = unit ? (ns < 9.995) + (ns < 99.95) : 0;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, ns, units[unit]);
    return out;
}

fl_amount_text fl_byte_count(uint64_t bytes) {
    static const char *const units[] = {"MiB", "GiB", "TiB", "PiB", "EiB"};
    fl_amount_text out;
    double amount = (double)bytes / (1 << 20);
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    if (bytes < 1 << 20)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " byte%s", bytes,
                 fl_plural((long long)bytes));
    else
        snprintf(out.text, sizeof out.text, "%.2f %s", amount, units[unit]);
    return out;
}
