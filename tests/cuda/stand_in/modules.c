/* modules.c: the stand-in's modules of PTX, which run on the tests' machine. Linking changes
 * nothing, and with STAND_IN_NO_LINKER it fails. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../ptx/machine.h"
#include "base/hash.h"
#include "stand_in.h"

struct CUmod_st {
    char *text;
    fl_ptx_module *ptx; /* NULL for any other image */
    fl_map variables;
};

struct CUlinkState_st {
    char *text;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    fl_error err;
    if (!strcmp(image, "for another GPU"))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *module = calloc(1, sizeof **module);
    (*module)->text = strdup(image);
    (*module)->ptx = fl_ptx_open((*module)->text, &err);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    fl_error err;
    if (!strcmp(name, "missing"))
        return CUDA_ERROR_NOT_FOUND;
    *function = calloc(1, sizeof **function);
    snprintf((*function)->name, sizeof(*function)->name, "%s", name);
    (*function)->module = module;
    (*function)->kernel = module->ptx ? fl_ptx_analyse(module->ptx, name, &err) : NULL;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module,
                              const char *name) {
    uint64_t key = fl_ptx_name_key(0, (fl_span){name, (int)strlen(name)});
    const fl_symbol *symbol = module->ptx ? fl_map_get(&module->ptx->symbols, key) : NULL;
    if (!symbol)
        return CUDA_ERROR_NOT_FOUND;
    if (!fl_map_get(&module->variables, key) && !cuMemAlloc_v2(address, symbol->size))
        fl_map_put(&module->variables, key, (void *)*address);
    *address = (uintptr_t)fl_map_get(&module->variables, key);
    if (size)
        *size = symbol->size;
    return CUDA_SUCCESS;
}

CUresult cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values, CUlinkState *link) {
    *link = calloc(1, sizeof **link);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void *data, size_t size,
                          const char *name, unsigned count, CUjit_option *options, void **values) {
    const char *delay = getenv("STAND_IN_LINK_SECONDS");
    sleep(delay ? (unsigned)strtoul(delay, NULL, 10) : 0);
    link->text = strdup(data);
    return getenv("STAND_IN_NO_LINKER") ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState link, void **cubin, size_t *size) {
    *cubin = link->text;
    *size = strlen(link->text) + 1;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState link) {
    free(link->text);
    free(link);
    return CUDA_SUCCESS;
}

static uint64_t locate(machine *m, const fl_symbol *variable) {
    CUdeviceptr address = 0;
    cuModuleGetGlobal_v2(&address, NULL, m->context, variable->name);
    return address;
}

static void run(void *launch) {
    machine *m = launch;
    machine_run(m);
    free((void *)m->launch.parameters);
    free(m);
}

CUresult launch_ptx(CUfunction f, const unsigned grid[3], const unsigned block[3], CUstream stream,
                    void **parameters) {
    const fl_ptx_info *info = fl_ptx_kernel_info(f->kernel);
    machine *m = aligned_alloc(_Alignof(machine), sizeof *m);
    char *flat = malloc(info->parameter_size);
    FL_EACH (parameter, info->parameters)
        memcpy(flat + parameter->offset, *parameters++, parameter->size);
    *m = (machine){f->kernel, {.parameters = flat}, .locate = locate, .context = f->module};
    memcpy(m->launch.grid, grid, sizeof m->launch.grid);
    memcpy(m->launch.block, block, sizeof m->launch.block);
    return cuLaunchHostFunc(stream, run, m);
}
