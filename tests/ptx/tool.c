/* tool.c: runs the rewriter on a file, for the tests.
 *
 *     ptx_tool FILE                  lists the kernels
 *     ptx_tool FILE KERNEL [LAUNCH]  prints a table of sites, then the checked module
 *     ptx_tool --random SEED         prints a random kernel
 *
 * FILE is PTX or a fatbin, read for the architecture in $ARCHITECTURE, or 90. Without a launch
 * every check is kept. A launch is GRID BLOCK SHARED ARGUMENT..., where a shape is X,Y,Z and an
 * argument is a number or @SIZE, for a pointer to that many bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/fatbin.h"
#include "ptx/ptx.h"
#include "random_kernel.h"

static fl_arena arena;
static fl_error err;

static uint32_t setting(const char *name, uint32_t otherwise) {
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 10) : otherwise;
}

static char *read_ptx(const char *path) {
    enum { LARGEST = 64 << 20 };
    FILE *file = fopen(path, "rb");
    if (!file) {
        fl_error_set(&err, "cannot open %s", path);
        return NULL;
    }
    char *bytes = FL_NEW(&arena, char, LARGEST);
    fl_image image = {bytes, fread(bytes, 1, LARGEST, file)};
    fclose(file);
    return fl_image_ptx(&image, setting("ARCHITECTURE", 90), &err);
}

static void read_shape(char *text, uint32_t *shape) {
    for (int i = 0; i < 3; i++)
        shape[i] = *text ? (uint32_t)strtoul(text + (*text == ','), &text, 10) : 1;
}

static void prove(const fl_ptx_kernel *kernel, char **words, uint8_t *needs) {
    const fl_ptx_info *info = fl_ptx_kernel_info(kernel);
    char *parameters = FL_NEW(&arena, char, info->parameter_size);
    fl_bounds *bounds = FL_NEW(&arena, fl_bounds, info->pointers.count);
    fl_ptx_launch launch = {
        .dynamic_shared = (uint32_t)strtoul(words[2], NULL, 10), parameters, bounds};
    read_shape(words[0], launch.grid);
    read_shape(words[1], launch.block);
    for (uint32_t i = 0; i < info->parameters.count && words[3 + i]; i++) {
        const char *word = words[3 + i];
        uint64_t number = (uint64_t)strtoll(word + (*word == '@'), NULL, 0);
        uint64_t value = *word == '@' ? (i + 1ULL) << 40 : number;
        fl_ptx_parameter parameter = info->parameters.items[i];
        memcpy(parameters + parameter.offset, &value, FL_MIN(parameter.size, sizeof value));
        for (uint32_t j = 0; j < info->pointers.count; j++)
            if (info->pointers.items[j].offset == parameter.offset)
                bounds[j] = (fl_bounds){value, value + number};
    }
    fl_ptx_prove(kernel, &launch,
                 &(fl_ptx_proof){needs, FL_NEW(&arena, uint64_t, info->pointers.count)});
}

static void print_sites(const fl_ptx_info *info, const uint8_t *needs) {
    static const char *const verbs[] = {"read", "write", "atomic"};
    static const char *const states[] = {"proved", "bounds", "alignment", "bounds+alignment"};
    for (uint32_t i = 0; i < info->sites.count; i++) {
        const fl_ptx_site *site = &info->sites.items[i];
        printf("// site %u: line %u, ", i, site->place ? site->place->line : 0);
        if (site->loop)
            printf("loop");
        else
            printf("%s of %u", verbs[site->access], site->width);
        if (site->pointer != FL_PTX_NONE)
            printf(" from argument %u", info->pointers.items[site->pointer].parameter);
        if (site->variable)
            printf(" from %s", site->variable);
        printf("%s: %s\n", site->weak ? ", weak" : "", states[needs[i] & FL_NEED_BOTH]);
    }
    FL_EACH (gap, info->gaps)
        printf("// unchecked %u: %s\n", gap->count, gap->reason);
}

static bool rewrite(const fl_ptx_module *module, char **words, int count) {
    fl_ptx_kernel *kernel = fl_ptx_analyse(module, words[0], &err);
    if (!kernel)
        return false;
    const fl_ptx_info *info = fl_ptx_kernel_info(kernel);
    uint8_t *needs = FL_NEW(&arena, uint8_t, info->sites.count);
    memset(needs, FL_NEED_ALL, info->sites.count);
    if (count >= 4)
        prove(kernel, words + 1, needs);
    print_sites(info, needs);
    char *text =
        fl_ptx_rewrite(kernel, needs, (fl_ptx_tuning){.hints = setting("HINTS", 0)}, &err).text;
    bool written = text && fputs(text, stdout) >= 0;
    free(text);
    fl_ptx_kernel_free(kernel);
    return written;
}

int main(int argc, char **argv) {
    if (argc == 3 && !strcmp(argv[1], "--random")) {
        char *kernel = random_kernel(&(uint64_t){strtoull(argv[2], NULL, 10) << 32});
        fputs(kernel, stdout);
        free(kernel);
        return 0;
    }
    char *text = argc > 1 ? read_ptx(argv[1]) : NULL;
    fl_ptx_module *module = text ? fl_ptx_open(text, &err) : NULL;
    bool done = module && (argc == 2 || rewrite(module, argv + 2, argc - 2));
    for (uint32_t i = 0; module && argc == 2 && fl_ptx_kernel_name(module, i); i++)
        puts(fl_ptx_kernel_name(module, i));
    if (!done)
        fprintf(stderr, "%s\n", err.text);
    fl_ptx_close(module);
    free(text);
    fl_arena_release(&arena);
    return !done;
}
