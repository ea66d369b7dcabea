#include "probe/common/error_class.h"

#include <fnmatch.h>

static bool matches(const char *glob, const char *name) {
    return !glob || !fnmatch(glob, name, FNM_EXTMATCH);
}

fl_error_class fl_classify_error(const fl_error_rule *rules, size_t count, int32_t code,
                                 const char *call, const fl_stack *stack) {
    const char *caller = fl_stack_caller(stack);
    for (const fl_error_rule *rule = rules; rule < rules + count; rule++)
        if ((rule->code == code || rule->code == FL_ANY_CODE) && matches(rule->call, call) &&
            matches(rule->caller, caller))
            return rule->error_class;
    return FL_CLASS_BUG;
}
