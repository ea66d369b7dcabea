/* queue.c: keeps a shader with many sites quick to compile.
 *
 * A driver inlines the report at every site, which makes up most of what it has to compile. So in
 * such a shader a failure is only counted where it happens. If it is worth a sample, it goes into a
 * short queue of the invocation's own, which is reported as the invocation ends. */
#include "spirv/branch.h"
#include "spirv/channel_code.h"
#include "spirv/passes.h"

/* The queue is in registers: an array with a variable index takes longer to compile than a report.
 */
enum { FEW_SITES = 8, QUEUE_LENGTH = 2, ENTRY_WORDS = FL_SPV_COUNT };
#define NO_SITE UINT32_MAX

typedef struct fl_spv_queue {
    fl_id entries[QUEUE_LENGTH][ENTRY_WORDS]; /* variables, the newest first */
} queue;

static void move_entry(fl_spv_builder *b, const fl_id *to, const fl_id *from) {
    for (int i = 0; i < ENTRY_WORDS; i++)
        fl_spv_store(b, to[i], fl_spv_load(b, from[i]));
}

static fl_id make_function(fl_spv_module *m, const queue *q) {
    fl_id p[FL_SPV_FAILURE_WORDS];
    fl_spv_builder b = fl_spv_start_function(m, fl_spv_void(m), p, FL_SPV_FAILURE_WORDS);
    fl_id function = b.block->function->header->result;
    fl_id slots = fl_spv_emit_cell(&b, FL_CHANNEL_SLOTS_ROW);
    fl_id slot = fl_spv_emit_slot_word(&b, p[FL_SPV_SITE], 0);
    fl_spv_emit_atomic(&b, SpvOpAtomicIAdd, slots, slot, FL_SPV_WORD(fl_channel_slot, count),
                       p[FL_SPV_COUNT]);

    fl_id nearest =
        fl_spv_emit_read(&b, FL_SPV_WORDS, slots,
                         fl_spv_math_n(&b, SpvOpIAdd, slot, FL_SPV_WORD(fl_channel_slot, nearest)));
    fl_id wanted = fl_spv_math(&b, SpvOpULessThan, nearest,
                               fl_spv_math_n(&b, SpvOpBitwiseXor, p[FL_SPV_BEYOND], UINT32_MAX));
    fl_id oldest = fl_spv_load(&b, q->entries[QUEUE_LENGTH - 1][FL_SPV_SITE]);
    fl_spv_require(&b, &wanted, SpvOpIEqual, oldest, fl_spv_number(m, NO_SITE));
    fl_spv_require(&b, &wanted, SpvOpINotEqual, fl_spv_load(&b, q->entries[0][FL_SPV_SITE]),
                   p[FL_SPV_SITE]);
    fl_spv_builder add = fl_spv_emit_if(&b, wanted).yes;
    for (int i = QUEUE_LENGTH - 1; i > 0; i--)
        move_entry(&add, q->entries[i], q->entries[i - 1]);
    for (int i = 0; i < ENTRY_WORDS; i++)
        fl_spv_store(&add, q->entries[0][i], p[i]);
    fl_spv_emit(&b, SpvOpReturn, 0, NULL, 0);
    return function;
}

void fl_spv_plan_queue(fl_spv_module *m) {
    uint32_t sites = 0;
    FL_EACH (site, m->result->sites)
        sites += !site->proved && site->check != FL_SPV_CHECK_LOOP;
    if (sites <= FEW_SITES)
        return;
    queue *q = m->channel->queue = FL_NEW(m->arena, queue, 1);
    for (int entry = 0; entry < QUEUE_LENGTH; entry++)
        for (int i = 0; i < ENTRY_WORDS; i++)
            q->entries[entry][i] = fl_spv_variable(m, SpvStorageClassPrivate, fl_spv_uint(m));
    m->channel->enqueue = make_function(m, q);
}

static void collect_exits(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    fl_spv_insts *exits = context;
    if (fl_spv_is_exit(m, inst))
        FL_PUSH(m->arena, *exits, inst);
}

static void emit_flush(fl_spv_builder *b, const queue *q) {
    fl_spv_module *m = b->m;
    const fl_id *newest = q->entries[0];
    fl_id more = fl_spv_local_variable(m, b->block->function);
    fl_spv_store(b, more,
                 fl_spv_math_n(b, SpvOpISub, fl_spv_load(b, newest[FL_SPV_SITE]), NO_SITE));
    fl_spv_builder body = fl_spv_emit_loop_while_set(b, more);
    fl_spv_failure failure = {.count = fl_spv_number(m, 0), .at_once = true};
    failure.site = fl_spv_load(&body, newest[FL_SPV_SITE]);
    failure.beyond = fl_spv_load(&body, newest[FL_SPV_BEYOND]);
    for (size_t i = 0; i < FL_COUNT(failure.values); i++)
        failure.values[i] = fl_spv_load(&body, newest[FL_SPV_VALUES + i]);
    fl_spv_emit_failure(&body, &failure);
    for (int i = 1; i < QUEUE_LENGTH; i++)
        move_entry(&body, q->entries[i - 1], q->entries[i]);
    fl_spv_store(&body, q->entries[QUEUE_LENGTH - 1][FL_SPV_SITE], fl_spv_number(m, NO_SITE));
    fl_spv_store(&body, more,
                 fl_spv_math_n(&body, SpvOpISub, fl_spv_load(&body, newest[FL_SPV_SITE]), NO_SITE));
}

void fl_spv_flush_queue(fl_spv_module *m) {
    const queue *q = m->channel->queue;
    if (!q)
        return;
    fl_spv_builder b = fl_spv_at_start(m, m->entry);
    for (int entry = 0; entry < QUEUE_LENGTH; entry++)
        for (int i = 0; i < ENTRY_WORDS; i++)
            fl_spv_store(&b, q->entries[entry][i], fl_spv_number(m, NO_SITE));
    fl_spv_insts exits = {0};
    fl_spv_visit(m, collect_exits, &exits);
    FL_EACH (exit, exits) {
        b = fl_spv_before(m, *exit);
        emit_flush(&b, q);
    }
}
