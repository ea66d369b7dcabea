#include "probe/cuda/time/cupti/library.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "probe/cuda/lookup.h"

/* The fields that are read lie alike in the records of these versions. */
enum { OLDEST = 12, NEWEST = 13 };

static void *open_version(const char *root, const char *folder, int flags) {
    int driver = fl_cuda_driver_version();
    void *library = NULL;
    for (int major = FL_MIN(driver / 1000, NEWEST); root && !library && major >= OLDEST; major--) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%slibcupti.so.%d", root, folder, major);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
    }
    return library;
}

static void *open_library(void) {
    const char *roots[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                           secure_getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    static const char *const folders[] = {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"};
    void *library = open_version("", "", RTLD_NOLOAD);
    if (!library)
        library = open_version("", "", 0);
    for (size_t i = 0; !library && i < FL_COUNT(roots) * FL_COUNT(folders); i++)
        library = open_version(roots[i / FL_COUNT(folders)], folders[i % FL_COUNT(folders)], 0);
    return library;
}

static __typeof__(memmem) *search;

static int search_program(struct dl_phdr_info *program, size_t size, void *found) {
    static const char name[] = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
    (void)size;
    for (const ElfW(Phdr) *s = program->dlpi_phdr; s < program->dlpi_phdr + program->dlpi_phnum;
         s++)
        if (s->p_type == PT_LOAD && s->p_flags & PF_R && !(s->p_flags & PF_W) &&
            search((const void *)(program->dlpi_addr + s->p_vaddr), s->p_filesz, name, sizeof name))
            *(bool *)found = true;
    return 1;
}

bool fl_cupti_is_in_program(void) {
    bool found = false;
    /* A sanitizer's own would abort at the gaps that it puts between the program's constants. */
    search = fl_real_dlsym(dlopen(LIBC_SO, RTLD_LAZY), "memmem");
    dl_iterate_phdr(search_program, &found);
    return found;
}

bool fl_cupti_load(fl_cupti_functions *functions) {
    void *library = open_library();
    bool whole = library;
#define FIND(name) whole = whole && (functions->name = fl_real_dlsym(library, #name));
    FL_CUPTI_FUNCTIONS(FIND)
    dlerror();
    return whole;
}
