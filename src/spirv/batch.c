/* batch.c: lets the accesses of one block share a copy of the report, which is most of what a
 * driver that inlines it has to compile. Each access has a place of its own, so no failure is lost.
 *   before:  if (a fails) report(A);  if (b fails) report(B);
 *   after:   if (a fails) keep A;  if (b fails) keep B;  while (any is kept) report(it); */
#include "spirv/branch.h"
#include "spirv/channel_code.h"

/* Anything after these might not run, or not be able to write. */
static bool may_be_last(const fl_spv_inst *inst) {
    return inst->op == SpvOpFunctionCall || fl_spv_may_end_invocation(inst);
}

static bool reports_at_once(const fl_spv_inst *access) {
    return access->site && !access->texel_site && !access->deferred && !access->silent;
}

uint32_t fl_spv_batch_size(fl_spv_module *m, fl_spv_inst *const *accesses, uint32_t count) {
    uint32_t size = 0;
    for (const fl_spv_inst *inst = accesses[count - 1];
         inst && size < FL_MIN(count, FL_SPV_BATCH) && !may_be_last(inst); inst = inst->prev) {
        fl_spv_spend(m, 1);
        if (inst == accesses[count - 1 - size] && !reports_at_once(inst))
            break;
        size += inst == accesses[count - 1 - size];
    }
    return size;
}

static void emit_reports(fl_spv_builder *b, const fl_spv_batch *batch, fl_spv_inst *const *accesses,
                         uint32_t count) {
    fl_spv_module *m = b->m;
    fl_id any = fl_spv_math_n(b, SpvOpINotEqual, fl_spv_load(b, batch->kept), 0);
    fl_spv_builder some = fl_spv_emit_if(b, any).yes;
    fl_spv_builder body = fl_spv_emit_loop_while_set(&some, batch->kept);
    fl_id kept = fl_spv_load(&body, batch->kept);
    fl_id words[1 + FL_SPV_KEPT_WORDS] = {0};
    for (uint32_t i = count; i--;) {
        fl_id is_kept = fl_spv_math_n(&body, SpvOpINotEqual,
                                      fl_spv_math_n(&body, SpvOpBitwiseAnd, kept, 1U << i), 0);
        for (uint32_t n = 0; n < FL_COUNT(words); n++) {
            fl_id word = n ? fl_spv_load(&body, batch->places[i][n - 1])
                           : fl_spv_number(m, accesses[i]->site - 1);
            words[n] = words[n] ? fl_spv_select(&body, is_kept, word, words[n]) : word;
        }
    }
    fl_id rest = fl_spv_math_n(&body, SpvOpISub, kept, 1);
    fl_spv_store(&body, batch->kept, fl_spv_math(&body, SpvOpBitwiseAnd, kept, rest));
    fl_spv_emit_failure(
        &body, &(fl_spv_failure){words[0], {words[1], words[2], words[3], words[4]}, words[5]});
}

fl_spv_batch fl_spv_open_batch(fl_spv_module *m, fl_spv_inst *const *accesses, uint32_t count) {
    fl_spv_function *function = accesses[0]->block->function;
    fl_spv_builder b = fl_spv_before(m, accesses[0]);
    fl_id zero = fl_spv_number(m, 0);
    fl_spv_batch batch = {fl_spv_local_variable(m, function)};
    fl_spv_store(&b, batch.kept, zero);
    for (uint32_t i = 0; i < count; i++) {
        /* Or what it held before would be live all through the function. */
        b = fl_spv_before(m, accesses[i]);
        for (int n = 0; n < FL_SPV_KEPT_WORDS; n++)
            fl_spv_store(&b, batch.places[i][n] = fl_spv_local_variable(m, function), zero);
    }
    b = fl_spv_before(m, accesses[count - 1]->next);
    emit_reports(&b, &batch, accesses, count);
    return batch;
}

void fl_spv_keep_failure(fl_spv_builder *b, const fl_spv_batch *batch, uint32_t place,
                         const fl_spv_failure *failure) {
    for (int n = 0; n < FL_SPV_KEPT_WORDS; n++)
        fl_spv_store(b, batch->places[place][n], n < 4 ? failure->values[n] : failure->beyond);
    fl_id kept = fl_spv_load(b, batch->kept);
    fl_spv_store(b, batch->kept, fl_spv_math_n(b, SpvOpBitwiseOr, kept, 1U << place));
}
