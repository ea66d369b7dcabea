#include "spirv/clone.h"

fl_id fl_spv_copy_of(fl_spv_module *m, fl_id id) {
    const fl_spv_id *info = fl_spv_info(m, id);
    return info->copy_stamp == m->stamp ? info->copy : id;
}

void fl_spv_set_copy(fl_spv_module *m, fl_id id, fl_id copy) {
    fl_spv_id *info = fl_spv_info(m, id);
    info->copy_stamp = m->stamp;
    info->copy = copy;
}

void fl_spv_use_copies(fl_spv_module *m, fl_spv_inst *inst) {
    FL_SPV_EACH_ID (id, inst)
        *id = fl_spv_copy_of(m, *id);
}

static fl_spv_inst *copy_inst(fl_spv_builder *b, const fl_spv_inst *inst) {
    fl_spv_inst *copy = fl_spv_emit_copy(b, inst);
    if (inst->result)
        fl_spv_set_copy(b->m, inst->result, copy->result);
    return copy;
}

static void copy_blocks(fl_spv_module *m, fl_spv_blocks blocks, fl_spv_function *into,
                        fl_spv_block *after) {
    fl_spv_blocks copies = {0};
    FL_EACH (block, blocks) {
        after = fl_spv_new_block(m, into, after, 0);
        FL_PUSH(m->arena, copies, after);
        fl_spv_set_copy(m, (*block)->label->result, after->label->result);
        FL_SPV_EACH_INST (inst, *block)
            copy_inst(&(fl_spv_builder){m, after}, inst);
    }
    FL_EACH (copy, copies)
        FL_SPV_EACH_INST (inst, *copy)
            fl_spv_use_copies(m, inst);
}

void fl_spv_clone_blocks(fl_spv_module *m, fl_spv_blocks blocks, fl_spv_block *after) {
    m->stamp++;
    copy_blocks(m, blocks, after->function, after);
}

fl_spv_function *fl_spv_clone_function(fl_spv_module *m, fl_spv_function *function) {
    m->stamp++;
    fl_spv_builder apart = fl_spv_draft(m);
    fl_spv_function *copy = fl_spv_new_function(m, fl_spv_emit_copy(&apart, function->header));
    FL_EACH (parameter, function->parameters) {
        fl_spv_inst *own = copy_inst(&apart, *parameter);
        FL_PUSH(m->arena, copy->parameters, own);
    }
    copy_blocks(m, fl_spv_blocks_of(m, function), copy, NULL);
    return copy;
}
