/* ir.h: a kernel as the passes see it. Each group of fields names the pass that fills it in. */
#ifndef FL_PTX_IR_H
#define FL_PTX_IR_H

#include "base/dominators.h"
#include "base/map.h"
#include "ptx/lexer.h"
#include "ptx/ptx.h"

/* A variable, parameter or function. */
typedef struct fl_symbol {
    const char *name;
    fl_span text;     /* the declaration; of a function, from after its linkage up to its body */
    const char *body; /* of a function that has one: its '{' */
    uint64_t size;    /* 0 for dynamic shared memory */
    uint32_t align;
    uint32_t position; /* among its function's parameters, from 1; else 0 */
    uint32_t offset;   /* of a parameter, from the first */
    fl_state_space space;
    bool function, entry, external, module_scope, initialised;
} fl_symbol;

struct fl_ptx_module {
    fl_arena arena;
    fl_map symbols; /* by the hash of the name */
    fl_map files;   /* quoted names, by number plus one */
    fl_map strings; /* of .debug_str, by the hash of the label */
    FL_ARRAY(const fl_symbol *) kernels;
    uint32_t version;      /* 62 for 6.2 */
    uint32_t architecture; /* 70 for sm_70 */
    fl_span target;
    bool debug;
};

typedef struct fl_value fl_value;
typedef struct fl_origin fl_origin;
typedef FL_ARRAY(fl_origin *) fl_origins;

typedef struct {
    fl_span name, type;
    uint32_t number; /* in its function */
    uint32_t values; /* ssa.c: how many it holds, phis included */
    uint8_t bits;    /* 1 for a predicate */
    bool scoped;     /* declared in an inner block, so its name may not be unique */
} fl_register;

/* One token of an instruction's operands. */
typedef struct {
    int kind;
    fl_span text; /* after a register: what is left, such as ".b0" */
    fl_register *reg;
    const fl_symbol *symbol;
    uint32_t label;  /* the instruction that defines it, plus one */
    bool written;    /* the instruction sets this register */
    fl_value *value; /* ssa.c: what is read from the register, or written to it */
} fl_token;

/* A run of tokens. One of the form `name`, `number` or `name+number`, perhaps in brackets or
 * after a '!', is `simple`. */
typedef struct {
    fl_token *tokens;
    uint32_t count;
    const fl_token *base; /* the name; NULL for a number */
    int64_t offset;
    bool simple, address, negated;
} fl_operand;

/* Those up to SELP compute a value from their operands and do nothing else. */
typedef enum {
    FL_OP_MOV,
    FL_OP_ADD,
    FL_OP_SUB,
    FL_OP_MUL,
    FL_OP_MAD,
    FL_OP_MUL24,
    FL_OP_NEG,
    FL_OP_NOT,
    FL_OP_ABS,
    FL_OP_MIN,
    FL_OP_MAX,
    FL_OP_DIV,
    FL_OP_REM,
    FL_OP_SHL,
    FL_OP_SHR,
    FL_OP_AND,
    FL_OP_OR,
    FL_OP_XOR,
    FL_OP_BFE,
    FL_OP_BFI,
    FL_OP_POPC,
    FL_OP_CLZ,
    FL_OP_CVT,
    FL_OP_CVTA,
    FL_OP_SETP,
    FL_OP_SELP,
    FL_OP_LD,
    FL_OP_LDU,
    FL_OP_ST,
    FL_OP_ATOM,
    FL_OP_RED,
    FL_OP_BRA,
    FL_OP_BRX,
    FL_OP_CALL,
    FL_OP_RET,
    FL_OP_EXIT,
    FL_OP_TRAP,
    FL_OP_OTHER,
    FL_OP_LABEL,
    FL_OP_DIRECTIVE, /* also the braces and declarations around a call */
    FL_OP_TARGETS,   /* the list of labels of a brx */
    FL_OP_NOTHING,   /* flatten.c took it out */
} fl_op;

typedef struct {
    uint8_t bits; /* 0 for none */
    char kind;    /* 'u', 's', 'b', 'f' or 'p' */
} fl_type;

typedef struct fl_inst {
    fl_op op;
    fl_span opcode; /* with its modifiers */
    fl_span name;   /* without */
    fl_type type, source_type;
    fl_operand guard; /* no tokens if it always runs */
    fl_operand *operands;
    uint32_t operand_count;
    fl_token *tokens; /* the guard's, then the operands' with their commas */
    uint32_t token_count;
    const fl_ptx_place *place;
    uint32_t index;
    uint32_t block;                      /* flow.c */
    struct fl_function *callee;          /* kernel.c; NULL for one of the driver's */
    uint32_t first_access, access_count; /* sites.c */
} fl_inst;

typedef struct fl_loop {
    uint32_t header, index, depth;
    struct fl_loop *parent;
    fl_nodes latches;
    bool has_inner;
    uint32_t site; /* sites.c */
} fl_loop;

typedef FL_ARRAY(fl_value *) fl_values;

typedef struct {
    uint32_t first, end; /* its instructions */
    uint32_t rank;       /* in reverse postorder */
    fl_loop *loop;       /* the innermost that holds it */
    fl_values phis;      /* ssa.c */
} fl_block;

/* What one instruction wrote to a register, or a choice between such values where paths join. */
struct fl_value {
    uint32_t index, block;
    const fl_register *reg;
    const fl_inst *inst; /* NULL for a phi */
    fl_value **incoming; /* of a phi, for each predecessor; NULL where nothing was written */
    bool used;
    /* origins.c */
    fl_origin *origin; /* NULL for a plain number */
    bool loose;        /* it depends on the distance between two pointers */
    uint8_t roles;     /* distances.c */
    bool relevant;     /* inputs.c: an address or a branch depends on it */
};

typedef enum {
    FL_ORIGIN_PARAMETER, /* of the kernel: the host knows its bounds */
    FL_ORIGIN_VARIABLE,  /* its bounds are in its declaration */
    FL_ORIGIN_ARGUMENT,  /* of a function: the caller passes its bounds */
    FL_ORIGIN_OPAQUE,    /* loaded or computed: its bounds are looked up */
    FL_ORIGIN_CHOICE,    /* one of several, by a phi or a selp */
} fl_origin_kind;

/* Where a pointer came from. */
struct fl_origin {
    fl_origin_kind kind;
    uint32_t index;
    const fl_value *value;   /* of an opaque one or a choice */
    const fl_symbol *symbol; /* the variable or parameter */
    uint64_t offset, size;   /* within the symbol */
    uint32_t pointer;        /* of a parameter: its place in fl_ptx_info, or FL_PTX_NONE */
    uint64_t arguments;      /* pointers.c: the fl_pointer_bit of each parameter that it may be */
    bool sure;               /* it is a pointer, not just 64 bits wide */
    bool counts;             /* distances.c: it is used as an index */
    bool open;               /* its bounds are a guess, until the pointer is seen to be in them */
    bool only_variables, only_parameters;
    const fl_origin *walk; /* the choice whose cached bounds it shares, or NULL */
    fl_origins options;    /* of a choice */
};

typedef struct {
    const fl_inst *inst;
    const fl_operand *address;
    const fl_operand *size;   /* of a copy that may read less than its width, or nothing */
    const fl_operand *stride; /* of a matrix's last line: it lies `steps` times this further on */
    uint32_t steps;
    fl_origin *origin;
    uint32_t site, width, align;
    fl_state_space space;
    bool loose; /* origins.c */
    bool exact; /* origins.c: its bounds are certain without a look at the table */
} fl_access;

typedef struct fl_function {
    const fl_symbol *symbol;
    uint32_t index;
    /* kernel.c: a copy for one call has places as if it were inlined there */
    uint32_t copy_depth; /* 0 if it is no copy */
    const fl_ptx_place *called_at;
    const char *outermost; /* the name of the function that it would be inlined into */
    /* body.c */
    fl_span name;       /* within the signature */
    fl_span signature;  /* up to the ')' of its parameters */
    fl_span directives; /* from there to the body */
    bool has_parentheses;
    FL_ARRAY(const fl_symbol *) parameters;
    FL_ARRAY(fl_register *) registers;
    FL_ARRAY(fl_span) declarations;
    FL_ARRAY(fl_inst) insts;
    /* flow.c; block 0 is empty */
    fl_block *blocks;
    fl_flow_node *nodes;
    uint32_t block_count;
    fl_nodes order;
    FL_ARRAY(fl_loop *) loops; /* inner ones first */
    bool irreducible;
    /* ssa.c */
    fl_values values;
    fl_values ordered; /* the same, by `order` and then as each block makes them */
    /* sites.c */
    FL_ARRAY(fl_access) accesses;
    /* origins.c */
    fl_origins origins;
    fl_origins variables;                /* those of them that are a whole variable */
    FL_ARRAY(const fl_operand *) passed; /* each fl_ptx_passed of its calls */
} fl_function;

struct fl_ptx_kernel {
    fl_arena arena;
    jmp_buf failed;
    fl_error *err;
    const fl_ptx_module *module;
    fl_map names;                        /* while it is analysed */
    FL_ARRAY(fl_function *) functions;   /* the kernel is the first */
    FL_ARRAY(const fl_symbol *) globals; /* what it uses of the module */
    bool has_fence;
    fl_ptx_info info;
};

/* Ends the analysis. */
#define fl_ptx_refuse(kernel, ...) \
    (fl_error_set((kernel)->err, __VA_ARGS__), longjmp((kernel)->failed, 2))

static inline void fl_ptx_set_name(fl_ptx_kernel *kernel, uint64_t key, void *value) {
    if (!fl_map_put(&kernel->names, key, value))
        fl_ptx_refuse(kernel, "out of memory");
}

/* module.c */
uint64_t fl_ptx_name_key(uint64_t scope, fl_span name);
/* NULL if the module has no such symbol, or file. */
const fl_symbol *fl_ptx_symbol(const fl_ptx_module *module, fl_span name);
const char *fl_ptx_file(const fl_ptx_module *module, uint32_t number);
/* Reads a declaration up to the end of its name and dimensions. False if it has no name. */
bool fl_ptx_read_variable(fl_arena *arena, fl_lexer *l, fl_symbol *symbol);
fl_type fl_ptx_type(fl_span word);
fl_state_space fl_ptx_space(fl_span word);

/* inst.c */
/* Steps `modifier`, which starts as the instruction's name, on to the next, without its dot. */
bool fl_ptx_next_modifier(const fl_inst *inst, fl_span *modifier);
/* Whether it has one of the modifiers in a list that has a space after each. */
bool fl_ptx_has(const fl_inst *inst, const char *modifiers);
fl_state_space fl_ptx_inst_space(const fl_inst *inst);
/* Whether ptxas writes it with a branch to a subroutine. */
bool fl_hides_a_call(const fl_inst *inst);
bool fl_only_computes(const fl_inst *inst);
/* Whether it only computes, and not with floating-point numbers. */
bool fl_is_integer_work(const fl_inst *inst);
/* One for the whole block, rather than a warp's. */
bool fl_is_barrier(const fl_inst *inst);
/* Fills in everything that follows from its opcode and tokens. */
void fl_ptx_decode(fl_arena *arena, fl_inst *inst);
/* The instruction behind a value, if it always runs and writes only that value; else NULL. */
const fl_inst *fl_ptx_definition(const fl_value *value);
/* The parameter that an ld.param reads at a fixed offset, for the register in `value`. */
const fl_symbol *fl_ptx_parameter_read(const fl_value *value, int64_t *offset);

#define FL_EACH_TOKEN(token, inst)            \
    for (fl_token * (token) = (inst)->tokens; \
         (token) && (token) < (inst)->tokens + (inst)->token_count; (token)++)

/* A function without instructions has no array of them. */
static inline fl_inst *fl_inst_at(const fl_function *f, uint32_t index) {
    return index ? &f->insts.items[index] : f->insts.items;
}

#define FL_EACH_INST(inst, f, block)                                 \
    for (fl_inst * (inst) = fl_inst_at(f, (f)->blocks[block].first); \
         (inst) != fl_inst_at(f, (f)->blocks[block].end); (inst)++)

static inline fl_value *fl_operand_value(const fl_operand *operand) {
    return operand->simple && operand->base ? operand->base->value : NULL;
}

static inline bool fl_is_number(const fl_operand *operand) {
    return operand->simple && !operand->base;
}

/* A cp.async that is checked: its accesses are its target and then its source. */
static inline bool fl_is_copy(const fl_inst *inst) {
    return inst->access_count && fl_span_is(inst->name, "cp");
}

static inline bool fl_ends_block(const fl_inst *inst) {
    return inst->op >= FL_OP_BRA && inst->op <= FL_OP_TRAP && inst->op != FL_OP_CALL;
}

static inline bool fl_leaves(const fl_inst *inst) {
    return inst->op == FL_OP_RET || inst->op == FL_OP_EXIT;
}

static inline bool fl_is_floating(const fl_inst *inst) {
    return inst->type.kind == 'f' || inst->source_type.kind == 'f';
}

static inline bool fl_is_integer(fl_type type) {
    return type.bits >= 8 && type.bits <= 64 && type.kind != 'f';
}

/* The passes, in order. */
void fl_ptx_parse_body(fl_ptx_kernel *kernel, fl_function *f);
void fl_ptx_find_flow(fl_ptx_kernel *kernel, fl_function *f);
void fl_ptx_find_values(fl_ptx_kernel *kernel, fl_function *f);
void fl_ptx_find_sites(fl_ptx_kernel *kernel, fl_function *f);
void fl_ptx_find_origins(fl_ptx_kernel *kernel, fl_function *f);
void fl_ptx_find_choices(fl_ptx_kernel *kernel, fl_function *f);
void fl_ptx_find_pointers(fl_ptx_kernel *kernel, fl_function *f);
void fl_ptx_find_inputs(fl_ptx_kernel *kernel);

/* flow.c */
bool fl_ptx_in_loop(const fl_function *f, uint32_t block, const fl_loop *loop);
/* The branch that ends a block, or NULL. */
const fl_inst *fl_ptx_terminator(const fl_function *f, uint32_t block);
/* Where a bra goes. */
uint32_t fl_ptx_target(const fl_function *f, const fl_inst *branch);
/* Whether a thread may run off its end, into the next block or out of the function. */
bool fl_falls_through(const fl_function *f, uint32_t block);
bool fl_only_exits(const fl_function *f, uint32_t block);
/* The place of `from` among the predecessors of `to`, which it must be one of. */
uint32_t fl_edge_number(const fl_function *f, uint32_t from, uint32_t to);

static inline const fl_loop *fl_loop_headed_by(const fl_function *f, uint32_t block) {
    const fl_loop *loop = f->blocks[block].loop;
    return loop && loop->header == block ? loop : NULL;
}

/* origins.c */
/* NULL if the operand is a plain number. */
fl_origin *fl_ptx_origin_of(const fl_function *f, const fl_operand *operand);
/* Whether a function's callers pass bounds with this parameter. */
bool fl_ptx_takes_bounds(const fl_function *f, const fl_symbol *parameter);
/* What a call passes as its argument number `position`, from 1; NULL if that is not plain. */
const fl_operand *fl_ptx_passed(const fl_function *f, const fl_inst *call, uint32_t position);

static inline bool fl_is_sure(const fl_origin *origin) {
    return origin && origin->sure;
}

/* distances.c */
void fl_ptx_find_indices(fl_ptx_kernel *kernel, fl_function *f);
/* Whether it depends on the distance between two pointers, by what is `loose` so far. */
bool fl_ptx_is_loose(const fl_function *f, const fl_value *value);

/* choices.c */
/* Gives each choice what follows from its options. */
void fl_ptx_inherit_from_options(const fl_function *f);
/* Marks an origin, which may be NULL, and all that it may be. Lists those that were not yet `seen`.
 */
fl_origins fl_ptx_mark_options(fl_arena *arena, fl_origin *root, bool *seen);

/* kernel.c */
/* Whether the rewritten kernel must use the original module's copy of a variable. */
bool fl_ptx_is_bound(const fl_symbol *symbol);

#endif
