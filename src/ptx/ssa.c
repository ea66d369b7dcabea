/* ssa.c: ties each read of a register to the one value that reaches it. The code is not changed:
 * phis exist only in the analysis. Needs flow. */
#include "ptx/ir.h"

typedef struct {
    uint32_t reg;
    fl_value *value;
} overwritten;

typedef struct {
    fl_arena *arena;
    fl_function *f;
    fl_value **current; /* by register */
    FL_ARRAY(overwritten) undo;
} renamer;

static fl_value *new_value(renamer *r, uint32_t block, const fl_register *reg) {
    fl_value *value = FL_NEW(r->arena, fl_value, 1);
    *value = (fl_value){r->f->values.count, block, reg};
    r->f->registers.items[reg->number]->values++;
    FL_PUSH(r->arena, r->f->values, value);
    return value;
}

static fl_nodes *find_frontiers(const renamer *r) {
    const fl_flow_node *nodes = r->f->nodes;
    fl_nodes *frontiers = FL_NEW(r->arena, fl_nodes, r->f->block_count);
    FL_EACH (join, r->f->order) {
        FL_EACH (from, nodes[*join].predecessors) {
            for (uint32_t at = *from; fl_reachable(&nodes[at]) && at != nodes[*join].parent;
                 at = nodes[at].parent) {
                if (frontiers[at].count && frontiers[at].items[frontiers[at].count - 1] == *join)
                    break;
                FL_PUSH(r->arena, frontiers[at], *join);
            }
        }
    }
    return frontiers;
}

/* Lists the blocks that write each register, and marks those that need phis: all but the ones
 * whose single write comes before every read. */
static void find_writers(const renamer *r, fl_nodes *writers, bool *merges) {
    const fl_function *f = r->f;
    FL_EACH (block, f->order) {
        FL_EACH_INST (inst, f, *block) {
            FL_EACH_TOKEN (token, inst) {
                const fl_nodes *known = token->reg ? &writers[token->reg->number] : NULL;
                if (known && !token->written &&
                    !(known->count && fl_dominates(&f->nodes[known->items[0]], &f->nodes[*block])))
                    merges[token->reg->number] = true;
            }
            FL_EACH_TOKEN (token, inst) {
                if (!token->written || !token->reg)
                    continue;
                merges[token->reg->number] |= writers[token->reg->number].count > 0;
                FL_PUSH(r->arena, writers[token->reg->number], *block);
            }
        }
    }
}

static void place_phis(renamer *r) {
    fl_function *f = r->f;
    fl_nodes *frontiers = find_frontiers(r);
    fl_nodes *writers = FL_NEW(r->arena, fl_nodes, f->registers.count);
    bool *merges = FL_NEW(r->arena, bool, f->registers.count);
    uint32_t *latest = FL_NEW(r->arena, uint32_t, f->block_count);
    find_writers(r, writers, merges);
    for (uint32_t reg = 0; reg < f->registers.count; reg++) {
        for (fl_nodes work = writers[reg]; merges[reg] && work.count;) {
            fl_nodes frontier = frontiers[work.items[--work.count]];
            FL_EACH (join, frontier) {
                if (latest[*join] == reg + 1)
                    continue;
                latest[*join] = reg + 1;
                fl_value *phi = new_value(r, *join, f->registers.items[reg]);
                phi->incoming = FL_NEW(r->arena, fl_value *, f->nodes[*join].predecessors.count);
                FL_PUSH(r->arena, f->blocks[*join].phis, phi);
                FL_PUSH(r->arena, work, *join);
            }
        }
    }
}

static void assign(renamer *r, fl_value *value) {
    uint32_t reg = value->reg->number;
    FL_PUSH(r->arena, r->undo, (overwritten){reg, r->current[reg]});
    r->current[reg] = value;
}

static void rename_inst(renamer *r, fl_inst *inst) {
    FL_EACH_TOKEN (token, inst) {
        fl_value *reaching = token->reg ? r->current[token->reg->number] : NULL;
        /* A write that may not happen, or that we do not understand, may keep the old value. */
        if (reaching && (!token->written || inst->guard.count || inst->op == FL_OP_OTHER))
            reaching->used = true;
        token->value = reaching;
    }
    FL_EACH_TOKEN (token, inst) {
        if (!token->written || !token->reg)
            continue;
        token->value = new_value(r, inst->block, token->reg);
        token->value->inst = inst;
        assign(r, token->value);
    }
}

static void rename_block(renamer *r, uint32_t block) {
    fl_function *f = r->f;
    FL_EACH (phi, f->blocks[block].phis)
        assign(r, *phi);
    FL_EACH_INST (inst, f, block)
        rename_inst(r, inst);
    FL_EACH (next, f->nodes[block].successors) {
        uint32_t edge = fl_edge_number(f, block, *next);
        FL_EACH (phi, f->blocks[*next].phis)
            if (((*phi)->incoming[edge] = r->current[(*phi)->reg->number]))
                (*phi)->incoming[edge]->used = true;
    }
}

static void order_values(fl_arena *arena, fl_function *f) {
    FL_EACH (block, f->order) {
        FL_EACH (phi, f->blocks[*block].phis)
            FL_PUSH(arena, f->ordered, *phi);
        FL_EACH_INST (inst, f, *block)
            FL_EACH_TOKEN (token, inst)
                if (token->written)
                    FL_PUSH(arena, f->ordered, token->value);
    }
}

void fl_ptx_find_values(fl_ptx_kernel *kernel, fl_function *f) {
    renamer r = {&kernel->arena, f, FL_NEW(&kernel->arena, fl_value *, f->registers.count)};
    place_phis(&r);
    uint32_t *tree_order = FL_NEW(r.arena, uint32_t, f->order.count);
    uint32_t *undo_after = FL_NEW(r.arena, uint32_t, f->block_count);
    FL_EACH (block, f->order)
        tree_order[f->nodes[*block].enter] = *block;
    for (uint32_t i = 1; i < f->order.count; i++) {
        uint32_t block = tree_order[i];
        while (r.undo.items && r.undo.count > undo_after[f->nodes[block].parent]) {
            overwritten old = r.undo.items[--r.undo.count];
            r.current[old.reg] = old.value;
        }
        rename_block(&r, block);
        undo_after[block] = r.undo.count;
    }
    order_values(r.arena, f);
}
