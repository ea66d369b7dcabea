/* ptx.h: PTX in, checked PTX and a table of check sites out. See docs/cuda-check.md.
 *
 * A module and its kernels never change once made, so any thread may use them. */
#ifndef FL_PTX_PTX_H
#define FL_PTX_PTX_H

#include "base/arena.h"
#include "base/error.h"
#include "ptx/abi.h"
#include "record/format.h"

typedef struct fl_ptx_module fl_ptx_module;
typedef struct fl_ptx_kernel fl_ptx_kernel;

/* A source line, and the line that it was inlined at. */
typedef struct fl_ptx_place {
    const char *file;
    const char *function; /* of an inlined line; may be NULL */
    uint32_t file_number, line, column;
    const struct fl_ptx_place *caller;
} fl_ptx_place;

enum { FL_PTX_NONE = UINT32_MAX };

/* A memory access, or a loop. */
typedef struct {
    const char *function;
    const fl_ptx_place *place; /* NULL without line information */
    const char *variable;      /* that the address comes from, if any */
    uint64_t size;             /* of that array; 0 if it has none, or it is dynamic */
    uint32_t instruction;      /* counts from 0 in its function */
    uint32_t pointer;   /* the one that it comes from or, for a loop, polls; or FL_PTX_NONE */
    uint64_t arguments; /* if it can only come from pointers: the fl_pointer_bit of each */
    uint32_t width, align;
    fl_access_type access;
    fl_state_space space;
    bool loop;
    bool weak;  /* its origin is not known */
    bool exact; /* its check never needs the table of ranges */
} fl_ptx_site;

/* Several may share one. */
static inline uint64_t fl_pointer_bit(uint32_t pointer) {
    return 1ULL << pointer % 64;
}

typedef struct {
    uint32_t offset, size;
} fl_ptx_parameter;

/* Eight bytes of the parameters that the kernel uses as a pointer or a handle. */
typedef struct {
    uint32_t offset, parameter;
    fl_state_space space;
    bool direct; /* the kernel itself goes through it, rather than passing it on */
} fl_ptx_pointer;

/* Instructions that run without a check. */
typedef struct {
    const char *reason;
    uint32_t count;
} fl_ptx_gap;

typedef struct {
    FL_ARRAY(fl_ptx_site) sites;
    FL_ARRAY(fl_ptx_gap) gaps;
    FL_ARRAY(fl_ptx_parameter) parameters;
    FL_ARRAY(fl_ptx_pointer) pointers;
    FL_ARRAY(const char *) variables;  /* their names, in the order of fl_ptx_setup */
    FL_ARRAY(fl_ptx_parameter) inputs; /* the parameter bytes that a proof may depend on */
    uint32_t parameter_size;
    uint32_t instructions;
    const char *obstacle; /* why it cannot be rewritten, or NULL */
    bool debug;           /* built with -G, and so not to be optimised */
    bool polls;           /* its blocks may wait for each other */
    bool tuned;           /* it has launch bounds, so its occupancy was chosen */
    bool divides;         /* or takes roots, in a way that the compiler makes a call of */
    bool recurses;        /* or has another reason for a stack of unknown size */
    bool uses_heap;       /* it calls malloc */
} fl_ptx_info;

/* Reads a module's declarations. `text` must outlive it. */
fl_ptx_module *fl_ptx_open(const char *text, fl_error *err);
void fl_ptx_close(fl_ptx_module *module);
/* The name of a module's kernel number `index`, or NULL past the last. */
const char *fl_ptx_kernel_name(const fl_ptx_module *module, uint32_t index);
bool fl_ptx_has_kernel(const fl_ptx_module *module, const char *name);

/* Parses and analyses one kernel, with the functions that it calls. The module must outlive it. */
fl_ptx_kernel *fl_ptx_analyse(const fl_ptx_module *module, const char *name, fl_error *err);
const fl_ptx_info *fl_ptx_kernel_info(const fl_ptx_kernel *kernel);
void fl_ptx_kernel_free(fl_ptx_kernel *kernel);

/* What a site needs at run time. A loop needs FL_NEED_BOUNDS or nothing. The caller adds
 * FL_NEED_SEARCH where one of the site's arguments is not bound in both directions. */
enum {
    FL_NEED_BOUNDS = 1,
    FL_NEED_ALIGNMENT = 2,
    FL_NEED_BOTH = 3,
    FL_NEED_SEARCH = 4,
    FL_NEED_ALL = 7
};

/* Loops that provably run fewer iterations than this, inner ones included, are not watched. */
enum { FL_PTX_SMALL_LOOP = 1 << 22 };

typedef struct {
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared;
    const void *parameters;
    const fl_bounds *bounds; /* for each pointer */
} fl_ptx_launch;

typedef struct {
    uint8_t *needs;      /* for each site */
    uint64_t *lowest;    /* for each pointer, the lowest address of a site that left its bounds */
    uint64_t iterations; /* of the longest nest of loops, as far as that is known */
} fl_ptx_proof;

/* Works out which checks could fail in one launch. The caller provides the arrays. */
void fl_ptx_prove(const fl_ptx_kernel *kernel, const fl_ptx_launch *launch, fl_ptx_proof *proof);

typedef struct {
    uint32_t registers; /* the most that it may use, or 0 */
    bool hints;         /* tell the compiler which paths are cold; needs CUDA 13's */
} fl_ptx_tuning;

typedef struct {
    char *text;           /* for the caller to free; NULL on failure */
    uint32_t local_bytes; /* that it declares beyond the original's */
} fl_ptx_rewritten;

/* A module with this kernel alone, and the checks in `needs`. */
fl_ptx_rewritten fl_ptx_rewrite(const fl_ptx_kernel *kernel, const uint8_t *needs,
                                fl_ptx_tuning tuning, fl_error *err);

#endif
