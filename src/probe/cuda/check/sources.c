#include "probe/cuda/check/sources.h"

#include <fcntl.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/hash.h"
#include "base/regular_file.h"
#include "probe/cuda/check/findings.h"
#include "probe/cuda/check/regions.h"
#include "ptx/fatbin.h"

typedef struct reading {
    struct reading *next;
    const void *image;
    uint32_t architecture;
    char *text;
    uint64_t hash;
    fl_ptx_module *module;
    fl_error err;
} reading;

typedef struct variable {
    struct variable *next;
    CUdeviceptr address;
} variable;

struct fl_source {
    void *handle; /* a CUmodule or CUlibrary */
    bool library;
    fl_image image;
    pthread_mutex_t lock;
    reading *readings;
    variable *variables;
    CUcontext context; /* that a module ends with; NULL for a library */
    struct fl_source *prev, *next;
};

static fl_map sources; /* by handle */
static fl_map by_name; /* libraries, by the names of the kernels that were asked of them */
static fl_map owners;  /* by a kernel's or a library's module's handle: the handle of its source */
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static fl_source *listed;

static void add_source(void *handle, bool library, fl_image image) {
    fl_source *source = calloc(1, sizeof *source);
    void *copy = image.size && !image.permanent ? malloc(image.size) : NULL;
    if (!image.permanent)
        image =
            (fl_image){copy ? memcpy(copy, image.data, image.size) : NULL, copy ? image.size : 0};
    if (source)
        *source = (fl_source){handle, library, image, PTHREAD_MUTEX_INITIALIZER};
    if (!source || !fl_map_put(&sources, (uintptr_t)handle, source)) {
        free(source);
        free(copy);
        return;
    }
    if (!library)
        FL_CU(cuCtxGetCurrent, &source->context);
    pthread_mutex_lock(&listing);
    DL_APPEND(listed, source);
    pthread_mutex_unlock(&listing);
}

static void add_file(void *handle, bool library, const char *path) {
    size_t size = 0;
    char *bytes = fl_read_regular(AT_FDCWD, path, SIZE_MAX, &size);
    if (bytes) {
        fl_image image = fl_image_at(bytes);
        image.size = FL_MIN(image.size, size);
        add_source(handle, library, image);
    }
    free(bytes);
}

#define AFTER_HOOK(layer, name, action) FL_CUDA_AFTER_HOOK(layer, name, !result, action)
AFTER_HOOK(check_sources, cuModuleLoad, add_file(*module, false, fname))
AFTER_HOOK(check_sources, cuModuleLoadData, add_source(*module, false, fl_image_at(image)))
AFTER_HOOK(check_sources, cuModuleLoadDataEx, add_source(*module, false, fl_image_at(image)))
AFTER_HOOK(check_sources, cuModuleLoadFatBinary, add_source(*module, false, fl_image_at(fatCubin)))
AFTER_HOOK(check_sources, cuLibraryLoadData, add_source(*library, true, fl_image_at(code)))
AFTER_HOOK(check_sources, cuLibraryLoadFromFile, add_file(*library, true, fileName))

static fl_source *find(const void *handle) {
    fl_source *source = fl_map_get(&sources, (uintptr_t)handle);
    return source ? source
                  : fl_map_get(&sources, (uintptr_t)fl_map_get(&owners, (uintptr_t)handle));
}

static void adopt(const void *handle, const void *parent) {
    const fl_source *source = find(parent);
    if (source)
        fl_map_put(&owners, (uintptr_t)handle, source->handle);
    else
        fl_map_take(&owners, (uintptr_t)handle);
}

/* Libraries may share a name, so each takes the first key that is free or its own. */
static void note_name(const char *name, CUlibrary library) {
    uint64_t key = fl_hash_string(0, name);
    for (const void *other; (other = fl_map_get(&by_name, key)) && other != library && find(other);)
        key++;
    fl_map_put(&by_name, key, library);
}

/* A graph gives out functions that the program never asked for. */
static fl_source *find_by_name(CUfunction handle, const char *name) {
    void *library;
    for (uint64_t key = fl_hash_string(0, name); (library = fl_map_get(&by_name, key)); key++) {
        fl_source *source = fl_map_get(&sources, (uintptr_t)library);
        CUkernel kernel;
        CUfunction function;
        if (source && source->library && !FL_CU(cuLibraryGetKernel, &kernel, library, name) &&
            !FL_CU(cuKernelGetFunction, &function, kernel) && function == handle)
            return source;
    }
    return NULL;
}

AFTER_HOOK(check_sources, cuModuleGetFunction, adopt(*hfunc, hmod))
AFTER_HOOK(check_sources, cuLibraryGetKernel, (adopt(*pKernel, library), note_name(name, library)))
AFTER_HOOK(check_sources, cuLibraryGetModule, adopt(*pMod, library))
AFTER_HOOK(check_sources, cuKernelGetFunction, adopt(*pFunc, kernel))

/* The driver knows best, since it reuses handles; an old one cannot be asked. */
fl_source *fl_source_of(CUfunction handle, const char *name, bool in_library) {
    void *parent = NULL;
    if (in_library)
        FL_CU(cuKernelGetLibrary, (CUlibrary *)&parent, (CUkernel)handle);
    else
        FL_CU(cuFuncGetModule, (CUmodule *)&parent, handle);
    fl_source *source = parent ? find(parent) : NULL;
    source = source ? source : find(handle);
    return source || in_library ? source : find_by_name(handle, name);
}

bool fl_source_is_built_in(const fl_source *source) {
    return source->image.permanent;
}

static void note_variable(fl_source *source, const CUdeviceptr *address, const size_t *size) {
    if (!source || !address || !size)
        return;
    pthread_mutex_lock(&source->lock);
    variable *v;
    LL_SEARCH_SCALAR(source->variables, v, address, *address);
    if (!v && (v = malloc(sizeof *v))) {
        *v = (variable){source->variables, *address};
        source->variables = v;
    }
    pthread_mutex_unlock(&source->lock);
    if (v)
        fl_regions_add_object(FL_OBJECT_VARIABLE, *address, *size, NULL);
}

#define VARIABLE_HOOK(layer, name, owner)            \
    FL_CUDA_HOOK(layer, name) {                      \
        size_t size;                                 \
        if (dptr && !bytes)                          \
            bytes = &size;                           \
        CUresult result = FL_CUDA_PASS(layer, name); \
        if (!result)                                 \
            note_variable(find(owner), dptr, bytes); \
        return result;                               \
    }
VARIABLE_HOOK(check_sources, cuModuleGetGlobal_v2, hmod)
VARIABLE_HOOK(check_sources, cuLibraryGetGlobal, library)
VARIABLE_HOOK(check_sources, cuLibraryGetManaged, library)

CUdeviceptr fl_source_variable(fl_source *source, const char *name) {
    CUdeviceptr address;
    size_t size;
    if (source->library ? FL_CU(cuLibraryGetGlobal, &address, &size, source->handle, name) &&
                              FL_CU(cuLibraryGetManaged, &address, &size, source->handle, name)
                        : FL_CU(cuModuleGetGlobal_v2, &address, &size, source->handle, name))
        return 0;
    note_variable(source, &address, &size);
    return address;
}

static const reading *read_image(fl_source *source, fl_image image, uint32_t architecture) {
    reading *r = source->readings;
    while (r && (r->image != image.data || r->architecture != architecture))
        r = r->next;
    if (!r && (r = calloc(1, sizeof *r))) {
        *r = (reading){source->readings, image.data, architecture};
        source->readings = r;
        r->text = fl_image_ptx(&image, architecture, &r->err);
        r->hash = fl_hash_string(0, r->text);
        r->module = r->text ? fl_ptx_open(r->text, &r->err) : NULL;
    }
    return r;
}

const fl_ptx_module *fl_source_module(fl_source *source, const char *kernel, uint32_t architecture,
                                      uint64_t *hash, fl_error *err) {
    pthread_mutex_lock(&source->lock);
    const reading *r = read_image(source, source->image, architecture);
    for (const void *const *part = source->image.parts; part && *part && r && !r->module; part++) {
        const reading *other = read_image(source, fl_image_at(*part), architecture);
        if (other && other->module && fl_ptx_has_kernel(other->module, kernel))
            r = other;
    }
    pthread_mutex_unlock(&source->lock);
    if (!r || !r->module) {
        fl_error_set(err, "%s", r ? r->err.text : "out of memory");
        return NULL;
    }
    *hash = r->hash;
    return r->module;
}

static void free_source(fl_source *source) {
    for (fl_check_device *device = fl_check_devices; device; device = device->next)
        fl_drop_kernels(device, source);
    for (variable *v; (v = source->variables); free(v)) {
        source->variables = v->next;
        fl_regions_drop_object(v->address);
    }
    for (reading *r; (r = source->readings); free(r)) {
        source->readings = r->next;
        fl_ptx_close(r->module);
        free(r->text);
    }
    if (!source->image.permanent)
        free((void *)source->image.data);
    free(source);
}

static void drop(fl_source *source) {
    pthread_mutex_lock(&listing);
    DL_DELETE(listed, source);
    pthread_mutex_unlock(&listing);
    if (fl_map_get(&sources, (uintptr_t)source->handle) == source)
        fl_map_take(&sources, (uintptr_t)source->handle);
    if (!fl_check_is_over)
        free_source(source);
}

static fl_source *any_of(CUcontext context) {
    fl_source *source;
    pthread_mutex_lock(&listing);
    DL_SEARCH_SCALAR(listed, source, context, context);
    pthread_mutex_unlock(&listing);
    return source;
}

void fl_drop_sources_of(CUcontext context) {
    for (fl_source *source; (source = any_of(context));)
        drop(source);
}

/* The handle may be reused the moment that the driver has it back. */
#define UNLOAD_HOOK(layer, name, handle)                               \
    FL_CUDA_HOOK(layer, name) {                                        \
        fl_source *source = fl_map_get(&sources, (uintptr_t)(handle)); \
        if (source)                                                    \
            drop(source);                                              \
        return FL_CUDA_PASS(layer, name);                              \
    }
UNLOAD_HOOK(check_sources, cuModuleUnload, hmod)
UNLOAD_HOOK(check_sources, cuLibraryUnload, library)
