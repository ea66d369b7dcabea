/* channel_code.h: the shader's side of the channel that channel.h lays out. */
#ifndef FL_SPIRV_CHANNEL_CODE_H
#define FL_SPIRV_CHANNEL_CODE_H

#include "spirv/address.h"
#include "spirv/channel.h"

/* The ways to look at the channel's memory. */
typedef enum {
    FL_SPV_READ_WORDS,
    FL_SPV_READ_CELLS,
    FL_SPV_WORDS,
    FL_SPV_QUADS,
    FL_SPV_VIEW_COUNT
} fl_spv_view;

typedef struct {
    const fl_spv_inst *variable;
    fl_id grain; /* the narrowest scalar that is accessed in it, or 0 for 32 bits */
    uint32_t grain_size;
    fl_id size;  /* a private variable, unless it is an array of descriptors */
    fl_id alias; /* a storage buffer again, as an array of grains */
    fl_id alias_block;
} fl_spv_bound_buffer;

typedef struct fl_spv_channel {
    fl_id push_variable; /* its member `push_member` is the record's address */
    uint32_t push_member;
    fl_id moved_variable; /* the program's own push constants, if they are in the way */
    fl_id views[FL_SPV_VIEW_COUNT];
    fl_id report;
    FL_ARRAY(fl_spv_bound_buffer) buffers; /* as in the result */
} fl_spv_channel;

/* channel_code.c. Addresses are vectors of two words. */
void fl_spv_enable_addresses(fl_spv_module *m);
fl_id fl_spv_emit_record(fl_spv_builder *b);
/* A pointer to element `index` of the memory at `address`. */
fl_id fl_spv_emit_element(fl_spv_builder *b, fl_spv_view view, fl_id address, fl_id index);
fl_id fl_spv_emit_read(fl_spv_builder *b, fl_spv_view view, fl_id address, fl_id index);
/* This stage's cell in a row of the record. */
fl_id fl_spv_emit_cell(fl_spv_builder *b, uint32_t row);

/* push_constants.c. Planning comes before any code that reads the record, and moving after all. */
void fl_spv_plan_push_constants(fl_spv_module *m);
void fl_spv_add_push_constant(fl_spv_module *m);
void fl_spv_move_push_constants(fl_spv_module *m);

/* sizes.c. All accesses are noted first, and the sizes are fetched last, at the top of the shader.
 */
void fl_spv_channel_note_access(fl_spv_module *m, const fl_spv_address *address);
void fl_spv_declare_sizes(fl_spv_module *m);
fl_id fl_spv_emit_size(fl_spv_builder *b, const fl_spv_address *address);
void fl_spv_fetch_sizes(fl_spv_module *m);

/* report.c. The address's indices are unsigned integers. `count` is 0 for one access, or else says
 * how many there were, of which this is the first. */
void fl_spv_emit_report(fl_spv_builder *b, uint32_t site, const fl_spv_address *address, fl_id size,
                        fl_id count);
/* defer.c: in place of a report. */
void fl_spv_emit_deferral(fl_spv_builder *b, const struct fl_spv_deferred *d,
                          const fl_spv_address *address, fl_id ok);

#endif
