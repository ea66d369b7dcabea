/* address.h: traces a pointer back to its variable, and into bytes of a buffer. */
#ifndef FL_SPIRV_ADDRESS_H
#define FL_SPIRV_ADDRESS_H

#include "spirv/builder.h"
#include "spirv/shape.h"

#define FL_SPV_NO_POINTER SpvStorageClassMax

/* The storage class of a value, or FL_SPV_NO_POINTER. */
SpvStorageClass fl_spv_storage_of(fl_spv_module *m, fl_id value);
bool fl_spv_is_buffer_storage(SpvStorageClass storage);
/* Whether an instruction makes a pointer from its first operand, with the rest as indices. */
bool fl_spv_is_chain(const fl_spv_inst *inst);

typedef struct {
    fl_spv_inst *root; /* a variable, or whatever else made the pointer */
    fl_ids indices;
    bool non_uniform;
} fl_spv_path;

fl_spv_path fl_spv_path_of(fl_spv_module *m, fl_id pointer);
/* Whether any index is not a constant. */
bool fl_spv_path_varies(fl_spv_module *m, const fl_spv_path *path);

typedef struct {
    fl_id index;
    uint32_t stride;
} fl_spv_term;

/* The access covers `width` bytes from base + the sum of index * stride. */
typedef struct {
    fl_spv_path path;
    fl_id block;   /* the buffer's type */
    fl_id element; /* its index in an array of descriptors, or 0 */
    uint32_t base, width;
    FL_ARRAY(fl_spv_term) terms;
    fl_spv_shape shape;
} fl_spv_address;

/* False if the pointer does not lead from a variable into one buffer. */
bool fl_spv_trace(fl_spv_module *m, fl_id pointer, fl_spv_address *address);
/* The address of an instruction that is a site. */
fl_spv_address fl_spv_address_of(fl_spv_module *m, const fl_spv_inst *access);

/* The offset after the access when every index is zero, or UINT32_MAX if that is too far. */
uint32_t fl_spv_least_end(const fl_spv_address *address);

/* Emits the test that an access fits in `size` bytes, given its indices as unsigned integers. */
fl_id fl_spv_emit_fits(fl_spv_builder *b, const fl_spv_address *address, fl_id size);

#endif
