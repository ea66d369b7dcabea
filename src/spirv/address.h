/* address.h: traces an access back to what it must stay inside. */
#ifndef FL_SPIRV_ADDRESS_H
#define FL_SPIRV_ADDRESS_H

#include "spirv/builder.h"
#include "spirv/shape.h"

#define FL_SPV_NO_POINTER SpvStorageClassMax

/* The storage class of a value, or FL_SPV_NO_POINTER. */
SpvStorageClass fl_spv_storage_of(fl_spv_module *m, fl_id value);
bool fl_spv_is_buffer_storage(SpvStorageClass storage);
bool fl_spv_is_local_storage(SpvStorageClass storage);
bool fl_spv_takes_pointer(fl_spv_module *m, const fl_spv_inst *inst);
/* Whether an instruction makes a pointer from its first operand, with the rest as indices. */
bool fl_spv_is_chain(const fl_spv_inst *inst);
/* Whether it is a load, a store or an atomic, through its first operand. */
bool fl_spv_is_memory_access(const fl_spv_inst *inst);
/* Whether it reads, writes or measures an image. */
bool fl_spv_is_image_access(fl_spv_module *m, const fl_spv_inst *inst);

/* A physical pointer carries its bounds as further operands of an OpCopyObject, which the passes
 * copy and move like any other, and which are not written out. */
enum { FL_SPV_BOUND_ROOM = 1, FL_SPV_BOUND_ORIGIN, FL_SPV_BOUND_ORIGIN_HIGH, FL_SPV_BOUND_SHIFT };
static inline bool fl_spv_is_bounded(const fl_spv_inst *inst) {
    return inst->op == SpvOpCopyObject && inst->count > 1;
}

typedef struct {
    fl_spv_inst *root; /* a variable, or whatever else made the pointer */
    fl_ids indices;
    bool non_uniform;
} fl_spv_path;

fl_spv_path fl_spv_path_of(fl_spv_module *m, fl_id pointer);
/* Whether any index is not a constant. */
bool fl_spv_path_varies(fl_spv_module *m, const fl_spv_path *path);
/* One access chain that follows `path` from `root`, to a pointer of that type. */
fl_id fl_spv_emit_path(fl_spv_builder *b, fl_id type, fl_id root, const fl_spv_path *path);

typedef struct {
    fl_id index;
    uint32_t stride;
    fl_id length;   /* of an array that is checked on its own */
    fl_id declared; /* the length of one in a buffer, by its type */
} fl_spv_term;

/* What constants say of an access to a buffer, whenever it runs. */
typedef struct fl_spv_reach {
    uint32_t indexed; /* the most that its terms add to its offset */
    bool confined;    /* the test at the top of the shader should cover it, with these: */
    uint32_t first_element, last_element;
} fl_spv_reach;
enum { FL_SPV_FEW_ELEMENTS = 4 }; /* such as the planes of a picture */

/* In a buffer, the access covers `width` bytes from base + the sum of index * stride. */
typedef struct {
    fl_spv_check check;
    fl_spv_path path;
    fl_id block;   /* a buffer's type */
    fl_id element; /* its index in an array of descriptors, or 0 */
    bool uniform;
    bool anywhere; /* the descriptor must be usable, and nothing more */
    bool late;     /* its size is needed only after a loop, and outside it */
    bool near;     /* its offset cannot wrap */
    uint32_t base, width;
    FL_ARRAY(fl_spv_term) terms;
    fl_id bounds[FL_SPV_BOUND_SHIFT + 1]; /* of a physical pointer */
    fl_spv_shape shape;
} fl_spv_address;

/* False if a memory or image access cannot be traced, or is to memory that has no check. */
bool fl_spv_trace(fl_spv_module *m, const fl_spv_inst *access, fl_spv_address *address);
/* The same for an access that is, or was, a site. */
fl_spv_address fl_spv_address_of(fl_spv_module *m, const fl_spv_inst *access);

/* Whether a load that is, or was, a site is from a buffer that the command cannot change. */
bool fl_spv_is_read_only(fl_spv_module *m, const fl_spv_inst *load);

/* The offset after the access when every index is zero, or UINT32_MAX if that is too far. */
uint32_t fl_spv_least_end(const fl_spv_address *address);

/* Emits the test that an access fits in `size` bytes, given its indices as unsigned integers. */
fl_id fl_spv_emit_fits(fl_spv_builder *b, const fl_spv_address *address, fl_id size);

#endif
