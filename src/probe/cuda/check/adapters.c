/* The adapters in Python run as a framework's own extensions are loaded, with the GIL that the
 * import holds. So they need no place on Python's path, and no start-up file. */
#include "probe/cuda/check/adapters.h"

#include <dlfcn.h>
#include <fnmatch.h>

#include "base/hash.h"
#include "probe/cuda/check/guard_pages.h"
#include "probe/cuda/check/python.h"
#include "probe/cuda/lookup.h"

static const char adapters_text[] = {
#include "cuda_adapters.inc"
    0};

enum { FILE_INPUT = 257 };

fl_py_functions fl_py;

static fl_py_object *keep_source(fl_py_object *self, fl_py_object *arguments) {
    (void)self;
    const char *file;
    const char *text;
    if (!fl_py.PyArg_ParseTuple(arguments, "ss", &file, &text))
        return NULL;
    if (fl_record_first_time(fl_hash_string(FL_EVENT_SOURCE, file)))
        fl_record(&(fl_new_event){
            FL_EVENT_SOURCE, .body_size = sizeof(fl_source_event),
            .parts = {
                [FL_SOURCE_FILE] = fl_text_part(file), [FL_SOURCE_TEXT] = fl_text_part(text)}});
    return fl_py.PyBool_FromLong(true);
}

static fl_py_object *note_gap(fl_py_object *self, fl_py_object *arguments) {
    (void)self;
    const char *reason;
    if (!fl_py.PyArg_ParseTuple(arguments, "s", &reason))
        return NULL;
    fl_note_gap(reason);
    return fl_py.PyBool_FromLong(true);
}

static fl_py_object *can_guard(fl_py_object *self, fl_py_object *arguments) {
    (void)self;
    unsigned long long size;
    return fl_py.PyArg_ParseTuple(arguments, "K", &size) ? fl_py.PyBool_FromLong(fl_can_guard(size))
                                                         : NULL;
}

static fl_py_object *load_adapters(void) {
    static const fl_py_method methods[] = {
        {"follow_pools", fl_follow_cupy_pools, FL_PY_TAKES_TUPLE},
        {"keep_source", keep_source, FL_PY_TAKES_TUPLE},
        {"note_gap", note_gap, FL_PY_TAKES_TUPLE},
        {"can_guard", can_guard, FL_PY_TAKES_TUPLE}};
#define LOOK_UP(result, name, parameters)                   \
    if (!(fl_py.name = fl_real_dlsym(RTLD_DEFAULT, #name))) \
        return NULL;
    FL_PY_FUNCTIONS(LOOK_UP)
    fl_py_object *code = fl_py.Py_CompileString(adapters_text, "<faultline>", FILE_INPUT);
    fl_py_object *module = code ? fl_py.PyImport_ExecCodeModule("_faultline", code) : NULL;
    fl_py_object *adapters =
        module ? fl_py.PyObject_CallMethod(module, "Adapters", "iNNNN", fl_settings_get()->guard,
                                           fl_py.PyCFunction_NewEx(&methods[0], NULL, NULL),
                                           fl_py.PyCFunction_NewEx(&methods[1], NULL, NULL),
                                           fl_py.PyCFunction_NewEx(&methods[2], NULL, NULL),
                                           fl_py.PyCFunction_NewEx(&methods[3], NULL, NULL))
               : NULL;
    fl_py.Py_DecRef(code);
    fl_py.Py_DecRef(module);
    fl_py.PyErr_Clear();
    return adapters;
}

static void run_adapters(void) {
    static fl_py_object *adapters;
    if (!adapters && !(adapters = load_adapters())) {
        fl_note_gap("this Python cannot run the adapters for its frameworks");
        return;
    }
    fl_py.Py_DecRef(fl_py.PyObject_CallMethod(adapters, "run", NULL));
    fl_py.PyErr_Clear();
}

void *fl_find_in_extension(void *handle, const char *name) {
    void *symbol = fl_real_dlsym(handle, name);
    Dl_info info;
    if (!symbol || !fl_checking() || !dladdr(symbol, &info))
        return symbol;
    if (!fnmatch("*/torch/_C.*", info.dli_fname, 0))
        fl_adapt_torch();
    if (!fnmatch("*/@(torch/_C.|cupy/|jax_cuda*_plugin/)*", info.dli_fname, FNM_EXTMATCH))
        run_adapters();
    return symbol;
}
