/* module.h: a SPIR-V module, cut down to one entry point, in the form that the passes edit.
 *
 * Nothing here returns an error. On a module that is damaged, not understood or too large, a
 * function jumps back to fl_spv_rewrite, which gives the module up. */
#ifndef FL_SPIRV_MODULE_H
#define FL_SPIRV_MODULE_H

#include <spirv/unified1/spirv.h>

#include "base/map.h"
#include "spirv/rewrite.h"

typedef uint32_t fl_id;
typedef FL_ARRAY(fl_id) fl_ids;
typedef struct fl_spv_block fl_spv_block;
typedef struct fl_spv_function fl_spv_function;
typedef struct fl_spv_loop fl_spv_loop;

enum { FL_SPV_DEEPEST = 200 }; /* nesting of types, calls and expressions that is followed */

enum {
    FL_SPV_TYPED = 1,
    FL_SPV_RESULT = 2,
    FL_SPV_ANNOTATION = 4,
    FL_SPV_ATOMIC = 8,
    FL_SPV_IMAGE = 128,
    FL_SPV_COMPUTES = 16,  /* its result depends on its operands alone */
    FL_SPV_NO_EFFECT = 32, /* it changes no memory and orders nothing */
    FL_SPV_SOLO = 64,      /* it does not care which other invocations run it too */
};

enum { FL_SPV_OP_ABORT = 5121 }; /* which the oldest headers lack */

/* A value is thrown away unless each of these conditions has that truth. */
typedef struct {
    fl_id condition;
    bool truth;
} fl_spv_need;
typedef struct {
    fl_spv_need items[4];
    uint32_t count;
} fl_spv_needs;

typedef struct fl_spv_inst {
    struct fl_spv_inst *prev, *next;
    fl_spv_block *block;
    uint16_t op, traits;
    fl_id type, result;
    uint32_t count; /* of the operands after the type and the result */
    uint32_t *args; /* the first FL_SPV_SAFE_ARGS can always be read, and are 0 if absent */
    bool *is_id;
    const fl_spv_place *place;
    uint32_t number;     /* in the original module */
    uint32_t position;   /* in its block, when the flow was last analysed */
    uint32_t site;       /* 1 + its site, while it still needs a check */
    uint32_t texel_site; /* the same, for the coordinates of an image store */
    bool proved, grouped;
    bool is_short;   /* it heads a loop that constants bound */
    bool late;       /* it comes after a loop, and is in none */
    bool silent;     /* the shader does not ask for this load, so its failure is not reported */
    uint8_t repeats; /* how many counted loops it is in */
    struct fl_spv_deferred *deferred;
    const struct fl_spv_reach *reach;
    const fl_spv_needs *needs; /* of a read that is reported only if its value is used */
} fl_spv_inst;
enum { FL_SPV_SAFE_ARGS = 6, FL_SPV_MOST_REPEATS = 8 };
typedef FL_ARRAY(fl_spv_inst *) fl_spv_insts;

/* A basic block without its label, or a section of the module. */
struct fl_spv_block {
    fl_spv_block *prev, *next;
    fl_spv_function *function; /* NULL for a section, and for a draft */
    fl_spv_inst *label, *first, *last;
    /* Set by fl_spv_analyse_flow. */
    uint32_t index, rank;
    fl_spv_loop *loop;
    bool named; /* as a merge or continue block */
    bool exact; /* it runs only after a merged test has failed */
};
typedef FL_ARRAY(fl_spv_block *) fl_spv_blocks;

struct fl_spv_function {
    fl_spv_function *next;
    fl_spv_inst *header;
    fl_spv_insts parameters;
    fl_spv_block *first, *last;
    bool exact;       /* a copy in which every access keeps its own check */
    bool needs_peers; /* it, or what it calls, has an instruction that is not FL_SPV_SOLO */
    bool own;         /* the rewriter made it, and it writes none of the shader's variables */
    bool has_barrier;
    uint8_t repeats;
    uint32_t inline_size; /* 0 unless its calls are to be inlined */
    uint32_t stamp;
};

/* What is known of an id. A field with a stamp holds only while the stamp is a pass's current one.
 */
typedef struct {
    fl_spv_inst *def;
    fl_spv_insts notes; /* its names and decorations */
    fl_spv_function *function;
    uint32_t binding;    /* 1 + its index in the result */
    bool plain_variable; /* a local integer or address that is only loaded and stored */
    bool fixed;          /* a variable that is set once, at the top of the shader */
    fl_spv_insts stores; /* of a plain variable */
    uint32_t written_stamp;
    uint32_t copy_stamp;
    fl_id copy;
    uint32_t range_stamp;
    const struct fl_spv_range *range;
    uint32_t stamp;
    const struct fl_spv_shape *shape;
    const fl_spv_inst *origin;          /* of an address that is one of several values */
    fl_id before_carry;                 /* of an address in two words that were loaded apart */
    const struct fl_spv_bounds *bounds; /* of a physical pointer's origin */
} fl_spv_id;

typedef struct {
    fl_arena *arena;
    const fl_spv_options *options;
    fl_spv_result *result;
    uint32_t version, generator;
    FL_ARRAY(fl_spv_id *) ids;
    bool far_offsets; /* by the options, or by its own 64-bit indexing */
    fl_spv_block capabilities, extensions, imports, memory_model, entry_points, modes, strings,
        globals;
    fl_spv_function *functions, *last_function; /* after pruning, callees come before callers */
    fl_spv_function *entry;
    fl_ids interface;
    const fl_spv_inst *group_size_constant;
    fl_map interned;
    uint32_t stamp;
    uint64_t fuel;
    struct fl_spv_channel *channel;
} fl_spv_module;

#define FL_SPV_EACH_BLOCK(block, function) \
    for (fl_spv_block * (block) = (function)->first; (block); (block) = (block)->next)
#define FL_SPV_EACH_INST(inst, block) \
    for (fl_spv_inst * (inst) = (block)->first; (inst); (inst) = (inst)->next)
/* `id` points at each operand that is an id. */
#define FL_SPV_EACH_ID(id, inst)                                                   \
    for (fl_id * (id) = (inst)->args; (id) < (inst)->args + (inst)->count; (id)++) \
        if ((inst)->is_id[(id) - (inst)->args])
/* Expands to the two arguments `words, count`. */
#define FL_WORDS(...) (const uint32_t[]){__VA_ARGS__}, FL_COUNT(((const uint32_t[]){__VA_ARGS__}))

_Noreturn void fl_spv_fail(fl_spv_module *m, const char *reason);
_Noreturn void fl_spv_damaged(fl_spv_module *m);
/* Charges for work that could grow faster than the module. */
void fl_spv_spend(fl_spv_module *m, uint64_t steps);
void fl_spv_check_depth(fl_spv_module *m, unsigned depth);

fl_id fl_spv_new_id(fl_spv_module *m);
fl_spv_id *fl_spv_info(fl_spv_module *m, fl_id id);
fl_spv_inst *fl_spv_def(fl_spv_module *m, fl_id id);
fl_spv_inst *fl_spv_type_of(fl_spv_module *m, fl_id value);
/* The type that a pointer points to. */
fl_id fl_spv_pointee_of(fl_spv_module *m, fl_id pointer);
/* That of a vector, or else the type itself. */
const fl_spv_inst *fl_spv_component_type(fl_spv_module *m, fl_id type);
fl_spv_block *fl_spv_block_of(fl_spv_module *m, fl_id label);
fl_spv_function *fl_spv_function_of(fl_spv_module *m, fl_id function);
/* The string that starts at operand `first`. */
const char *fl_spv_string(fl_spv_module *m, const fl_spv_inst *inst, uint32_t first);

/* For an instruction that still needs a check. */
static inline fl_spv_site *fl_spv_site_of(const fl_spv_module *m, const fl_spv_inst *inst) {
    return &m->result->sites.items[inst->site - 1];
}

/* An instruction that is in no block yet. It becomes the definition of `result`. */
fl_spv_inst *fl_spv_new_inst(fl_spv_module *m, SpvOp op, fl_id type, fl_id result,
                             const uint32_t *args, size_t count);
/* Gives an instruction another opcode and operands. */
void fl_spv_change(fl_spv_module *m, fl_spv_inst *inst, SpvOp op, const uint32_t *args,
                   size_t count);
/* A NULL `before` appends. */
void fl_spv_insert(fl_spv_block *block, fl_spv_inst *before, fl_spv_inst *inst);
void fl_spv_remove(fl_spv_inst *inst);

/* A new block after `after`, or at the end if that is NULL. A `label` of 0 asks for a new one. */
fl_spv_block *fl_spv_new_block(fl_spv_module *m, fl_spv_function *function, fl_spv_block *after,
                               fl_id label);
fl_spv_function *fl_spv_new_function(fl_spv_module *m, fl_spv_inst *header);
void fl_spv_append_function(fl_spv_module *m, fl_spv_function *function);

/* Calls `visit` for each instruction of each function. It may remove that instruction, and insert
 * others before it. */
typedef void fl_spv_visitor(fl_spv_module *m, fl_spv_inst *inst, void *context);
void fl_spv_visit(fl_spv_module *m, fl_spv_visitor *visit, void *context);
void fl_spv_visit_function(fl_spv_module *m, fl_spv_function *function, fl_spv_visitor *visit,
                           void *context);

fl_spv_blocks fl_spv_blocks_of(fl_spv_module *m, const fl_spv_function *function);
/* Whether the invocation may be unable to write memory after this, from whatever function. */
bool fl_spv_may_end_invocation(const fl_spv_inst *inst);
/* The same, or a return from the entry point. */
bool fl_spv_is_exit(const fl_spv_module *m, const fl_spv_inst *inst);

/* The operands of a decoration, or NULL if it is absent. */
const uint32_t *fl_spv_decoration(fl_spv_module *m, fl_id id, SpvDecoration decoration);
/* The same for any member of a struct. */
bool fl_spv_member_has(fl_spv_module *m, fl_id type, SpvDecoration decoration);
const char *fl_spv_name(fl_spv_module *m, fl_id id);
bool fl_spv_has_capability(const fl_spv_module *m, uint32_t capability);
/* Whether an instruction is an OpExtInst of a set whose name starts with `prefix`. */
bool fl_spv_is_extended(fl_spv_module *m, const fl_spv_inst *inst, const char *prefix);
/* Of the two sets that came before the non-semantic one. */
bool fl_spv_is_old_debug_info(fl_spv_module *m, const fl_spv_inst *inst);
bool fl_spv_is_glsl(fl_spv_module *m, const fl_spv_inst *inst);
/* Of an instruction with an integer result: whether it is GLSL's min, max or clamp. */
bool fl_spv_is_clamp(fl_spv_module *m, const fl_spv_inst *inst);

/* operands.c: an opcode's FL_SPV_ traits, and which operands of an instruction are ids. */
uint16_t fl_spv_traits(fl_spv_module *m, uint32_t op);
void fl_spv_classify_operands(fl_spv_module *m, fl_spv_inst *inst);

#endif
