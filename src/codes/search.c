#include "codes/search.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/text.h"

enum { LONGEST_NAME = 80 };

const fl_code_family *const fl_code_families[] = {
    &fl_cuda_codes,   &fl_vulkan_codes, &fl_xid_codes,  &fl_metal_codes, &fl_ioaf_codes,
    &fl_cublas_codes, &fl_cudnn_codes,  &fl_nccl_codes, &fl_own_codes,   NULL};

static fl_found_code named(const fl_code_family *family, const char *name, size_t length) {
    return (fl_found_code){family, fl_code_named(family, name, length)};
}

/* ErrorOutOfDateKHR to VK_Error_Out_Of_Date_KHR. */
static fl_found_code as_vulkan(const char *name) {
    char spelt[2 * LONGEST_NAME + 4] = "VK_";
    size_t length = 3;
    for (const char *at = name; *at; at++) {
        if (at > name && isupper((unsigned char)*at) && islower((unsigned char)at[-1]))
            spelt[length++] = '_';
        spelt[length++] = *at;
    }
    return named(&fl_vulkan_codes, spelt, length);
}

static fl_found_code as_cudnn(const char *name, size_t length) {
    fl_found_code found = {0};
    for (const char *end; !found.code && (end = memrchr(name, '_', length));)
        found = named(&fl_cudnn_codes, name, length = (size_t)(end - name));
    return found;
}

fl_found_code fl_find_code_name(const char *name, size_t length) {
    char text[LONGEST_NAME + 2];
    if (length >= LONGEST_NAME)
        return (fl_found_code){0};
    memcpy(text, name, length);
    text[length] = '\0';
    if (!strncasecmp(text, "error", 5) || fl_has_prefix(text, "eError"))
        return as_vulkan(text + fl_has_prefix(text, "eE"));
    if (fl_has_prefix(text, "hipError")) {
        snprintf(text, sizeof text, "cuda%.*s", (int)length - 3, name + 3);
        length++;
    }
    for (const fl_code_family *const *family = fl_code_families; *family; family++) {
        fl_found_code found = named(*family, text, length);
        if (found.code)
            return found;
    }
    return as_cudnn(text, length);
}

const fl_code *fl_old_cuda_code(int64_t number) {
    static const int moved[][2] = {{10, 101}, {11, 1},   {29, 4},   {30, 999}, {33, 400}, {38, 100},
                                   {39, 214}, {48, 209}, {59, 710}, {72, 714}, {73, 715}, {74, 716},
                                   {75, 717}, {76, 718}, {77, 700}, {78, 218}};
    for (size_t i = 0; i < FL_COUNT(moved); i++)
        if (moved[i][0] == number)
            return fl_code_numbered(&fl_cuda_codes, moved[i][1]);
    return NULL;
}
