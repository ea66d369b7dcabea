/* shape.h: how a type lies in a buffer, and what may be done with a value of it. */
#ifndef FL_SPIRV_SHAPE_H
#define FL_SPIRV_SHAPE_H

#include "spirv/module.h"

/* A type, with the matrix layout that it inherits from the struct around it. */
typedef struct {
    fl_id type;
    uint32_t matrix_stride;
    bool row_major; /* for a vector: it is a column of such a matrix */
} fl_spv_layout;

typedef struct fl_spv_shape {
    uint64_t extent;       /* from its first byte to after its last; at most 2^32 */
    bool at_least;         /* specialisation may make it longer */
    fl_id smallest_scalar; /* 0 if none is narrower than 32 bits */
    uint32_t smallest_size, largest_size;
    bool has_pointer;  /* a physical one, which has no null constant */
    bool storage_only; /* it has 8 or 16 bits, and may only be loaded, stored and converted */
    bool opaque;       /* it is no plain data, and cannot pass through a phi */
    const fl_spv_layout *members; /* of a struct */
    const uint32_t *offsets;
} fl_spv_shape;

fl_spv_shape fl_spv_shape_of(fl_spv_module *m, fl_id type);
fl_spv_shape fl_spv_shape_in(fl_spv_module *m, fl_spv_layout layout);

/* Steps into an array, matrix or vector, and returns the distance between its elements. */
uint32_t fl_spv_enter_element(fl_spv_module *m, fl_spv_layout *layout);
/* Steps into a struct, and returns the member's offset. */
uint32_t fl_spv_enter_member(fl_spv_module *m, fl_spv_layout *layout, uint32_t member);

#endif
