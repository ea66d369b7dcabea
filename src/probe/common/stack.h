/* stack.h: the host stack of an intercepted call, as raw return addresses. */
#ifndef FL_PROBE_STACK_H
#define FL_PROBE_STACK_H

#include "record/writer.h"

enum { FL_STACK_DEPTH = 32, FL_SCRIPT_DEPTH = 32 };

typedef struct {
    uint64_t depth;
    uint64_t frames[FL_STACK_DEPTH + FL_SCRIPT_DEPTH];
} fl_stack;

/* What a frame with the bit FL_SCRIPT_FRAME points to. */
typedef struct {
    uint32_t number;
    char names[]; /* its function and its file, each ending in a zero byte */
} fl_script_line;

/* Loads the unwinder. Call it once, outside any hot path, before the functions below.
 * `plumbing` has globs, ending in NULL, for the file names of the libraries that stand between
 * the program and the probe: reports leave their frames out. */
void fl_stack_setup(const char *const *plumbing);

/* The calling thread's stack, with Python's frames last. Equal stacks share one copy, which is
 * never freed, so only a stack that is new allocates. NULL if memory ran out. */
const fl_stack *fl_stack_here(void);
/* The same without Python's. */
const fl_stack *fl_stack_native(void);
/* The shared copy of a stack that was found in another way. */
const fl_stack *fl_stack_keep(const fl_stack *found);

/* Accepts NULL. */
static inline bool fl_stack_has_script(const fl_stack *stack) {
    return stack && stack->depth && (stack->frames[stack->depth - 1] & FL_SCRIPT_FRAME);
}

/* The file name of the program or library that made the call, or "". Accepts NULL. */
const char *fl_stack_caller(const fl_stack *stack);

/* The stack as part of an event. Records the modules that it passes through. Accepts NULL. */
fl_part fl_stack_part(const fl_stack *stack);

#endif
