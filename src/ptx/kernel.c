/* kernel.c: gathers a kernel with the functions and variables that it uses, and runs the passes. */
#include <stdlib.h>

#include "base/text.h"
#include "base/toolkit.h"
#include "ptx/ir.h"

enum { MOST_MEMORY = 1 << 30, LONGEST_INTRINSIC = 8000, DEEPEST_COPY = 8, MOST_COPIES = 1024 };

/* The compiler's own strings and tables never change, so a copy is as good as the original. */
bool fl_ptx_is_bound(const fl_symbol *symbol) {
    static const char *const private_names[] = {"$", "__unnamed_", "__cudart_", "__const_"};
    if (symbol->function || (symbol->space != FL_IN_GLOBAL && symbol->space != FL_IN_CONST))
        return false;
    bool bytes = fl_span_has(symbol->text, ".b8 ");
    for (size_t i = 0; bytes && i < FL_COUNT(private_names); i++)
        if (fl_has_prefix(symbol->name, private_names[i]))
            return false;
    return true;
}

static fl_function *add_function(fl_ptx_kernel *k, const fl_symbol *symbol) {
    fl_function *f = FL_NEW(&k->arena, fl_function, 1);
    *f = (fl_function){symbol, k->functions.count, .outermost = symbol->name};
    FL_PUSH(&k->arena, k->functions, f);
    return f;
}

/* Returns the function that the symbol is, if it has a body. */
static fl_function *use(fl_ptx_kernel *k, const fl_symbol *symbol) {
    void *known = fl_map_get(&k->names, (uintptr_t)symbol);
    if (!known) {
        known = symbol->body ? (void *)add_function(k, symbol) : k;
        fl_ptx_set_name(k, (uintptr_t)symbol, known);
        FL_PUSH(&k->arena, k->globals, symbol);
        if (fl_ptx_is_bound(symbol))
            FL_PUSH(&k->arena, k->info.variables, symbol->name);
    }
    return symbol->body ? known : NULL;
}

/* Whether it is a short function of the toolkit's, or one without lines, and may reach memory. */
static bool is_intrinsic(const fl_ptx_kernel *k, const fl_symbol *function) {
    int depth = 0;
    int tokens = 0;
    bool reaches = false;
    for (fl_lexer l = fl_lex(function->body); l.kind && tokens++ < LONGEST_INTRINSIC;) {
        depth += (l.kind == '{') - (l.kind == '}');
        if (!depth)
            return reaches;
        reaches |= fl_span_starts(l.text, "call") ||
                   (l.kind == '[' && l.text.at[1] == '%' && l.text.at[2] != 'S');
        if (fl_lex_take_word(&l, ".loc")) {
            const char *file = fl_ptx_file(k->module, (uint32_t)fl_lex_number(&l));
            if (!file || !fl_is_toolkit_header(file))
                return false;
        } else if (fl_lex_take_word(&l, ".shared") && fl_span_is(l.text, ".align")) {
            return false;
        } else {
            fl_lex_next(&l);
        }
    }
    return false;
}

/* -G inlines nothing. So that an atomicAdd still has the line of its caller, each call of such a
 * function gets a copy of it. */
static fl_function *callee_of(fl_ptx_kernel *k, const fl_function *f, const fl_inst *call,
                              const fl_symbol *symbol) {
    if (!k->info.debug || !symbol->body || !call->place || f->copy_depth >= DEEPEST_COPY ||
        k->functions.count >= MOST_COPIES || !is_intrinsic(k, symbol))
        return use(k, symbol);
    fl_function *copy = add_function(k, symbol);
    copy->copy_depth = f->copy_depth + 1;
    copy->called_at = call->place;
    copy->outermost = f->outermost;
    return copy;
}

static void link_inst(fl_ptx_kernel *k, const fl_function *f, fl_inst *inst) {
    bool direct = false;
    FL_EACH_TOKEN (token, inst) {
        const fl_symbol *symbol = token->symbol;
        if (!symbol || !symbol->module_scope)
            continue;
        if (!symbol->function) {
            if (symbol->external && symbol->space != FL_IN_SHARED)
                fl_ptx_refuse(k, "it uses a variable of another module");
            if (symbol->initialised && !symbol->size && fl_span_has(symbol->text, "["))
                fl_ptx_refuse(k, "it uses an array whose size is not declared");
            use(k, symbol);
        } else if (inst->op != FL_OP_CALL || symbol->entry) {
            k->info.obstacle = "it takes the address of a function";
        } else {
            direct = true;
            inst->callee = callee_of(k, f, inst, symbol);
            k->info.uses_heap |= !strcmp(symbol->name, "malloc");
            if (!symbol->body && !fl_span_in(token->text, "vprintf __assertfail malloc free "))
                fl_ptx_refuse(k, "it calls a function of another module");
        }
    }
    if (inst->op == FL_OP_CALL && !direct)
        fl_ptx_refuse(k, "it calls through a function pointer");
    k->has_fence |= fl_span_in(inst->name, "membar fence ");
    k->info.divides |= fl_hides_a_call(inst);
    k->info.recurses |= fl_span_is(inst->name, "alloca");
    if (fl_span_is(inst->name, "setmaxnreg"))
        k->info.obstacle = "it sets its own register count";
    if (fl_span_is(inst->name, "isspacep") && fl_ptx_has(inst, "const "))
        k->info.obstacle = "it asks whether a pointer is to constant memory";
}

/* Takes away functions that nothing left calls. Any that remain are in a cycle, or below one. */
static bool has_recursion(fl_ptx_kernel *k) {
    uint32_t *callers = FL_NEW(&k->arena, uint32_t, k->functions.count);
    FL_ARRAY(const fl_function *) taken = {0};
    FL_EACH (f, k->functions)
        FL_EACH (inst, (*f)->insts)
            if (inst->callee)
                callers[inst->callee->index]++;
    FL_PUSH(&k->arena, taken, k->functions.items[0]);
    for (uint32_t i = 0; i < taken.count; i++) {
        const fl_function *f = taken.items[i];
        FL_EACH (inst, f->insts)
            if (inst->callee && !--callers[inst->callee->index])
                FL_PUSH(&k->arena, taken, inst->callee);
    }
    return taken.count < k->functions.count;
}

static void describe_parameters(fl_ptx_kernel *k) {
    const fl_function *f = k->functions.items[0];
    FL_EACH (each, f->parameters) {
        fl_ptx_parameter parameter = {(*each)->offset, (uint32_t)(*each)->size};
        FL_PUSH(&k->arena, k->info.parameters, parameter);
        k->info.parameter_size = parameter.offset + parameter.size;
    }
    k->info.tuned = fl_span_has(f->directives, "ntid");
    if (fl_span_has(f->directives, ".blocksareclusters"))
        fl_ptx_refuse(k, "its grid counts clusters");
}

static bool analyse(fl_ptx_kernel *k, const fl_symbol *entry) {
    switch (setjmp(k->failed)) {
    case 0:
        break;
    case 1:
        return fl_fail(k->err, "its analysis needs more than 1 GiB");
    default:
        return false;
    }
    add_function(k, entry);
    for (uint32_t i = 0; i < k->functions.count; i++) {
        fl_function *f = k->functions.items[i];
        fl_ptx_parse_body(k, f);
        FL_EACH (inst, f->insts)
            link_inst(k, f, inst);
        k->info.instructions += f->insts.count;
    }
    describe_parameters(k);
    k->info.recurses |= has_recursion(k);
    FL_EACH (f, k->functions) {
        fl_ptx_find_flow(k, *f);
        fl_ptx_find_values(k, *f);
        fl_ptx_find_sites(k, *f);
        fl_ptx_find_origins(k, *f);
        fl_ptx_find_choices(k, *f);
        fl_ptx_find_pointers(k, *f);
    }
    fl_ptx_find_inputs(k);
    return true;
}

static const fl_symbol *find_kernel(const fl_ptx_module *module, const char *name) {
    const fl_symbol *entry = fl_ptx_symbol(module, fl_span_of(name));
    return entry && entry->entry && entry->body ? entry : NULL;
}

bool fl_ptx_has_kernel(const fl_ptx_module *module, const char *name) {
    return find_kernel(module, name);
}

fl_ptx_kernel *fl_ptx_analyse(const fl_ptx_module *module, const char *name, fl_error *err) {
    const fl_symbol *entry = find_kernel(module, name);
    if (!entry) {
        fl_error_set(err, "the module's PTX lacks this kernel");
        return NULL;
    }
    fl_ptx_kernel *k = calloc(1, sizeof *k);
    if (!k) {
        fl_error_set(err, "out of memory");
        return NULL;
    }
    k->arena = (fl_arena){.limit = MOST_MEMORY, .exhausted = &k->failed};
    k->err = err;
    k->module = module;
    k->info.debug = module->debug;
    bool analysed = analyse(k, entry);
    fl_map_release(&k->names, NULL);
    if (analysed)
        return k;
    fl_ptx_kernel_free(k);
    return NULL;
}

const fl_ptx_info *fl_ptx_kernel_info(const fl_ptx_kernel *kernel) {
    return &kernel->info;
}

void fl_ptx_kernel_free(fl_ptx_kernel *kernel) {
    if (kernel)
        fl_arena_release(&kernel->arena);
    free(kernel);
}
