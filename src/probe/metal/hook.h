/* hook.h: replaces methods. Metal's classes are private and vary with the GPU and with validation,
 * so each is hooked when the first of its objects is handed to the program. */
#ifndef FL_PROBE_METAL_HOOK_H
#define FL_PROBE_METAL_HOOK_H

#include <stddef.h>

#include "base/map.h"
#include "probe/common/stack.h"
#include "probe/metal/objc.h"

typedef struct {
    const char *name; /* of the selector */
    fl_function *replacement;
    _Atomic(SEL) selector;
    fl_map originals; /* by class */
    fl_map met;       /* the classes that need nothing more */
} fl_hook;

#define FL_HOOK(name, replacement) {name, (fl_function *)(replacement)}

/* Does nothing if the class lacks the method or is Nil, and little if it is hooked already. */
void fl_hook_method(Class class, fl_hook *hook);
void fl_hook_methods(id object, fl_hook *hooks, size_t count);

/* Finds the hook of a selector among `count` rows of `size` bytes that start with an fl_hook. */
void *fl_hook_row(void *rows, size_t count, size_t size, SEL selector);
#define FL_HOOK_ROW(rows, selector) fl_hook_row(rows, FL_COUNT(rows), sizeof *(rows), selector)

typedef struct fl_hooked_call {
    fl_function *original;
    /* The hooked call that this one is inside, or NULL if it is the program's. Metal calls its own
     * methods, and so do its validation wrappers and the probe. */
    const struct fl_hooked_call *outer;
    const fl_hook *hook;
    id self;
    Class owner; /* of the original */
} fl_hooked_call;

/* Opens a replacement. The call ends with its scope, also by an exception. */
#define FL_ENTER(call, hook, self)                               \
    __attribute__((cleanup(fl_hook_leave))) fl_hooked_call call; \
    fl_hook_enter(&(call), hook, self)

void fl_hook_enter(fl_hooked_call *call, fl_hook *hook, id self);
void fl_hook_leave(const fl_hooked_call *call);

#endif
