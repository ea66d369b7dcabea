#include "probe/common/wide.h"

#include <iconv.h>

char *fl_narrow(const wchar_t *wide, char *to, size_t room) {
    char *end = to;
    size_t size = wide ? wcslen(wide) * sizeof *wide : 0;
    iconv_t converter = iconv_open("UTF-8//IGNORE", "WCHAR_T");
    if (converter != (iconv_t)-1) {
        iconv(converter, &(char *){(char *)wide}, &size, &end, &(size_t){room - 1});
        iconv_close(converter);
    }
    *end = 0;
    return to;
}
