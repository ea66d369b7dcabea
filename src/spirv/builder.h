/* builder.h: emits code at a cursor, and owns the types and constants that it needs.
 *
 * Make one emitting call in each statement: C leaves the order of arguments open, and the output
 * must not depend on the compiler. */
#ifndef FL_SPIRV_BUILDER_H
#define FL_SPIRV_BUILDER_H

#include "spirv/module.h"

typedef struct {
    fl_spv_module *m;
    fl_spv_block *block;
    fl_spv_inst *before; /* NULL for the end of the block */
} fl_spv_builder;

static inline fl_spv_builder fl_spv_before(fl_spv_module *m, fl_spv_inst *inst) {
    return (fl_spv_builder){m, inst->block, inst};
}
/* After the variables at the top of a function. */
fl_spv_builder fl_spv_at_start(fl_spv_module *m, fl_spv_function *function);
/* Code that goes nowhere unless fl_spv_commit moves it to a cursor. */
fl_spv_builder fl_spv_draft(fl_spv_module *m);
void fl_spv_commit(fl_spv_builder *b, const fl_spv_builder *draft);

fl_id fl_spv_emit(fl_spv_builder *b, SpvOp op, fl_id type, const uint32_t *args, size_t count);
#define fl_spv_op(b, op, type, ...) fl_spv_emit(b, op, type, FL_WORDS(__VA_ARGS__))

/* Makes a type or constant of the module available to fl_spv_shared. */
void fl_spv_intern(fl_spv_module *m, fl_spv_inst *inst);
/* A type or constant that is made once, and one that is made anew at each call. */
fl_id fl_spv_shared(fl_spv_module *m, SpvOp op, fl_id type, const uint32_t *args, size_t count);
fl_id fl_spv_global(fl_spv_module *m, SpvOp op, fl_id type, const uint32_t *args, size_t count);

fl_id fl_spv_void(fl_spv_module *m);
fl_id fl_spv_bool(fl_spv_module *m);
fl_id fl_spv_uint(fl_spv_module *m);
fl_id fl_spv_vector(fl_spv_module *m, fl_id component, uint32_t count);
fl_id fl_spv_uints(fl_spv_module *m, uint32_t count);
fl_id fl_spv_pointer(fl_spv_module *m, SpvStorageClass storage, fl_id pointee);
fl_id fl_spv_number(fl_spv_module *m, uint32_t value);
fl_id fl_spv_truth(fl_spv_module *m, bool value);
/* A Block or BufferBlock whose one member is a runtime array. */
fl_id fl_spv_array_block(fl_spv_module *m, SpvDecoration kind, fl_id element, uint32_t stride,
                         bool read_only);
/* A variable of the module, which is added to the entry point's interface where it must be. */
fl_id fl_spv_variable(fl_spv_module *m, SpvStorageClass storage, fl_id type);

/* A private variable that is set once, at the top of the shader. */
fl_id fl_spv_fixed_variable(fl_spv_module *m, fl_id type);
/* An unsigned integer. */
fl_id fl_spv_local_variable(fl_spv_module *m, fl_spv_function *function);
fl_id fl_spv_load(fl_spv_builder *b, fl_id pointer);
void fl_spv_store(fl_spv_builder *b, fl_id pointer, fl_id value);
/* A function whose parameters are unsigned integers, and a cursor in its empty first block. */
fl_spv_builder fl_spv_start_function(fl_spv_module *m, fl_id returns, fl_id *parameters,
                                     uint32_t count);

void fl_spv_add_capability(fl_spv_module *m, SpvCapability capability);
void fl_spv_annotate(fl_spv_module *m, SpvOp op, const uint32_t *args, size_t count);
#define fl_spv_decorate(m, ...) fl_spv_annotate(m, SpvOpDecorate, FL_WORDS(__VA_ARGS__))
#define fl_spv_decorate_member(m, ...) \
    fl_spv_annotate(m, SpvOpMemberDecorate, FL_WORDS(__VA_ARGS__))
void fl_spv_copy_notes(fl_spv_module *m, fl_id from, fl_id to);
void fl_spv_push_string(fl_spv_module *m, fl_ids *words, const char *text);

/* Follows copies, and casts between 32-bit integers, back to where a value was made. */
fl_spv_inst *fl_spv_origin(fl_spv_module *m, fl_id id);
bool fl_spv_is_int32(const fl_spv_inst *type);
/* Whether an integer is a constant that fl_spv_as_uint would leave unchanged, and which. */
bool fl_spv_constant(fl_spv_module *m, fl_id id, uint32_t *value);
/* The same for a 32-bit integer or a Boolean. */
bool fl_spv_plain_constant(fl_spv_module *m, fl_id id, uint32_t *value);
/* An index as a 32-bit unsigned integer. Indices are signed; a 64-bit one is clamped. */
fl_id fl_spv_as_uint(fl_spv_builder *b, fl_id index);

/* The result of an operation on 32-bit integers or Booleans; one with one operand ignores `y`.
 * False if it is not one that is folded. */
bool fl_spv_fold(SpvOp op, uint32_t x, uint32_t y, uint32_t *result);
/* Arithmetic, comparisons and OpLogicalAnd on unsigned integers. Constants are folded. */
fl_id fl_spv_math(fl_spv_builder *b, SpvOp op, fl_id x, fl_id y);
fl_id fl_spv_math_n(fl_spv_builder *b, SpvOp op, fl_id x, uint32_t y);
fl_id fl_spv_select(fl_spv_builder *b, fl_id condition, fl_id yes, fl_id no);
fl_id fl_spv_min(fl_spv_builder *b, fl_id x, fl_id y);
void fl_spv_split_words(fl_spv_builder *b, fl_id vector, uint32_t count, fl_id *words);
/* These two take 64-bit integers as two words, the low one first. The first takes it as signed. */
fl_id fl_spv_fits_32_bits(fl_spv_builder *b, const fl_id *words);
void fl_spv_subtract_wide(fl_spv_builder *b, const fl_id *x, const fl_id *y, fl_id *difference);
/* *ok = *ok && (x op y) */
void fl_spv_require(fl_spv_builder *b, fl_id *ok, SpvOp op, fl_id x, fl_id y);

/* A copy of an instruction, with its decorations and a result of its own. */
fl_spv_inst *fl_spv_emit_copy(fl_spv_builder *b, const fl_spv_inst *inst);

#endif
