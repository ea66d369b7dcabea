/* merge_loads.c: gives neighbouring loads one test, so that they can be in flight together.
 *   before:  x = a[i]; y = x * 2; z = a[i + 1];
 *   after:   if (a holds i and i + 1) <both loads, unchecked> else <both loads, checked>
 *            y = x * 2;
 * Only loads move, reads of images among them. Arithmetic stays as it was, so a driver rounds and
 * fuses it as before. */
#include "spirv/branch.h"
#include "spirv/channel_code.h"
#include "spirv/passes.h"
#include "spirv/scope.h"

/* Every load of a group holds its registers from the start of the group. */
enum { MOST_BYTES = 128, TEXEL_BYTES = 16, FARTHEST = 256 };
enum {
    PLAIN_LOAD = SpvMemoryAccessAlignedMask | SpvMemoryAccessNontemporalMask,
    ORDERED_TEXEL = SpvImageOperandsVolatileTexelMask | SpvImageOperandsMakeTexelVisibleMask,
};

typedef struct {
    fl_spv_builder test;
    fl_id ok;
    fl_spv_insts loads;
    fl_ids operands; /* the ids of all the loads, as they are known before the first */
} group;

static bool is_volatile(fl_spv_module *m, const fl_spv_inst *load) {
    fl_spv_address address;
    bool image = load->op != SpvOpLoad;
    if (image ? load->args[2] & ORDERED_TEXEL : load->args[1] & ~(uint32_t)PLAIN_LOAD)
        return true;
    return (image || fl_spv_is_buffer_storage(fl_spv_storage_of(m, load->args[0]))) &&
           fl_spv_trace(m, load, &address) &&
           (fl_spv_decoration(m, address.path.root->result, SpvDecorationVolatile) ||
            (address.block && fl_spv_member_has(m, address.block, SpvDecorationVolatile)));
}

static bool is_private_storage(SpvStorageClass storage) {
    return storage == FL_SPV_NO_POINTER || fl_spv_is_local_storage(storage) ||
           storage == SpvStorageClassOutput || storage == SpvStorageClassWorkgroup;
}

static bool loads_may_pass(fl_spv_module *m, const fl_spv_inst *inst) {
    if (inst->op == SpvOpLoad || inst->op == SpvOpImageRead || inst->op == SpvOpImageSparseRead)
        return !is_volatile(m, inst);
    if (inst->op != SpvOpStore && !fl_spv_is_glsl(m, inst))
        return fl_spv_is_chain(inst) || (inst->traits & FL_SPV_NO_EFFECT);
    FL_SPV_EACH_ID (id, inst)
        if (!is_private_storage(fl_spv_storage_of(m, *id)))
            return false;
    return true;
}

/* Not one with a derivative: an invocation that fails the test would spoil those of its peers. */
static bool reads_image(const fl_spv_inst *inst) {
    enum { TRAITS = FL_SPV_IMAGE | FL_SPV_NO_EFFECT | FL_SPV_SOLO };
    return (inst->traits & TRAITS) == TRAITS;
}

static bool is_candidate(fl_spv_module *m, const fl_spv_inst *inst) {
    return inst->site && !inst->deferred && !inst->silent &&
           (inst->op == SpvOpLoad || reads_image(inst)) &&
           fl_spv_site_of(m, inst)->check != FL_SPV_CHECK_ARRAY &&
           !fl_spv_shape_of(m, inst->type).storage_only;
}

static bool take(fl_spv_scope *scope, fl_spv_inst *load, group *g) {
    FL_SPV_EACH_ID (id, load)
        if (!fl_spv_invariant(scope, *id))
            return false;
    if (!fl_spv_cover(scope, load))
        return false;
    FL_PUSH(scope->b.m->arena, g->loads, load);
    FL_SPV_EACH_ID (id, load) {
        fl_id operand = fl_spv_invariant(scope, *id);
        FL_PUSH(scope->b.m->arena, g->operands, operand);
    }
    return true;
}

static void gather(fl_spv_module *m, fl_spv_inst *first, group *g) {
    fl_spv_scope scope = fl_spv_open_scope(m);
    uint64_t bytes = 0;
    fl_spv_inst *inst = first;
    for (int distance = 0; distance < FARTHEST && loads_may_pass(m, inst);
         distance++, inst = inst->next) {
        fl_spv_scope_add(&scope, inst);
        if (!is_candidate(m, inst) || inst->grouped)
            continue;
        uint32_t width =
            reads_image(inst) ? TEXEL_BYTES : FL_MAX(fl_spv_site_of(m, inst)->width, 4);
        if (bytes + width > MOST_BYTES)
            break;
        inst->grouped = take(&scope, inst, g);
        bytes += inst->grouped ? width : 0;
    }
    g->ok = g->loads.count > 1 ? fl_spv_emit_test(&scope) : 0;
    g->test = scope.b;
}

static void emit_group(fl_spv_module *m, const group *g) {
    fl_spv_builder b = fl_spv_before(m, g->loads.items[0]);
    fl_spv_commit(&b, &g->test);
    fl_spv_if arms = fl_spv_emit_if(&b, g->ok);
    arms.no.block->exact = true;
    fl_spv_keep_branch(&arms.yes);
    const fl_id *operand = g->operands.items;
    for (uint32_t i = 0; i < g->loads.count; i++) {
        fl_spv_inst *load = g->loads.items[i];
        FL_SPV_EACH_ID (id, load)
            *id = *operand++;
        fl_spv_inst *fast = fl_spv_emit_copy(&arms.yes, load);
        const fl_spv_inst *slow = fl_spv_emit_copy(&arms.no, load);
        fl_id value = fl_spv_emit_join(&b, &arms, fast->result, slow->result);
        fl_spv_change(m, load, SpvOpCopyObject, &value, 1);
        load->site = fast->site = 0;
    }
}

void fl_spv_merge_loads(fl_spv_module *m) {
    FL_ARRAY(group) groups = {0};
    for (fl_spv_function *function = m->functions; function; function = function->next) {
        FL_SPV_EACH_BLOCK (block, function) {
            FL_SPV_EACH_INST (inst, block) {
                group g = {0};
                if (!function->exact && !block->exact && !inst->grouped && is_candidate(m, inst))
                    gather(m, inst, &g);
                if (g.ok)
                    FL_PUSH(m->arena, groups, g);
            }
        }
    }
    /* From the last, so that each split moves few instructions. */
    for (uint32_t i = groups.count; i--;)
        emit_group(m, &groups.items[i]);
}
