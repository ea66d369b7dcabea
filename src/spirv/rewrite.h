/* rewrite.h: SPIR-V in; SPIR-V with checks, and a table of its check sites, out. */
#ifndef FL_SPIRV_REWRITE_H
#define FL_SPIRV_REWRITE_H

#include <stdbool.h>

#include "base/arena.h"

enum { FL_SPV_LARGEST_MODULE = 64 << 20 };

typedef struct {
    const char *function, *file; /* NULL where not known */
    uint32_t line, column;       /* 0 where not known */
} fl_spv_place;

typedef struct {
    const char *file, *text; /* `text` is NULL if the module only names the file */
} fl_spv_source;

typedef struct {
    const char *name;
    uint32_t set, binding;
    bool uniform, arrayed;
    uint32_t row; /* of a uniform buffer's cell in the record */
} fl_spv_buffer;

typedef enum { FL_SPV_READ, FL_SPV_WRITE, FL_SPV_ATOMIC_ACCESS } fl_spv_access;

typedef struct {
    fl_spv_place place;
    uint32_t instruction; /* counts from 1 in the original module */
    uint32_t buffer;
    fl_spv_access access;
    uint32_t width;
    uint32_t base, stride; /* the constant part of the offset, and the step of the first index */
    bool wide_index;       /* that index has 64 bits, and is logged clamped to 32 */
    bool proved;           /* one test at the top of the shader covers it */
    bool weak;             /* its descriptor index, or part of its extent, is taken on trust */
} fl_spv_site;

/* id, reason, remedy */
#define FL_SPV_GAPS(X)                                                                    \
    X(DEVICE_ADDRESS, "accesses through buffer device addresses are not checked",         \
      "bind the buffer through a descriptor")                                             \
    X(VARIABLE_POINTER, "accesses through variable or untyped pointers are not checked",  \
      "index the buffer directly")                                                        \
    X(BULK, "cooperative and other bulk buffer accesses are not checked", NULL)           \
    X(ARRAY, "indices into shared, local and push-constant arrays are not checked", NULL) \
    X(IMAGE, "image and texel-buffer stores are not checked", NULL)                       \
    X(ROBUST, "robust buffer access is on, which makes an overrun legal",                 \
      "turn it off to have overruns reported")
#define FL_SPV_AS_GAP(id, reason, remedy) FL_SPV_GAP_##id,
typedef enum { FL_SPV_GAPS(FL_SPV_AS_GAP) FL_SPV_GAP_COUNT } fl_spv_gap;

typedef struct {
    fl_arena arena;      /* owns everything below except `words` */
    const char *failure; /* why the module must run unchanged; NULL if it was understood */
    uint32_t *words;     /* the caller frees them; NULL if there was nothing to change */
    size_t word_count;

    FL_ARRAY(fl_spv_source) sources;
    FL_ARRAY(const char *) functions; /* the names of those that the entry point reaches */
    FL_ARRAY(fl_spv_buffer) buffers;
    FL_ARRAY(fl_spv_site) sites;

    uint32_t gaps[FL_SPV_GAP_COUNT]; /* accesses that are not sites */
    bool unwanted;
    bool moved_push_constants;
    bool names_invocation;
    uint32_t rows; /* of the record that it reads */
} fl_spv_result;

typedef struct {
    const char *entry_point;
    uint32_t model;           /* SpvExecutionModel */
    uint32_t column, columns; /* of the record */
    uint32_t channel_offset;  /* of the 8 bytes of push constants that hold the record's address */
    bool channel_is_shared;   /* the program's own push-constant ranges reach those bytes */
    bool robust_storage, robust_uniform;
    bool allow_early_tests; /* no pipeline state makes late depth tests differ from early ones */
    /* Called once the sources and functions are known. A shader that is not wanted gets no
     * checks, but still has its push constants moved if they are in the channel's way. */
    bool (*wanted)(const fl_spv_result *result, void *context);
    void *context;
} fl_spv_options;

/* Accepts any bytes. Afterwards release `result->arena`, whatever the outcome. */
void fl_spv_rewrite(const void *code, size_t size, const fl_spv_options *options,
                    fl_spv_result *result);

#endif
