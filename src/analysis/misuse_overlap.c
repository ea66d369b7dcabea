#include "analysis/misuse_overlap.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "report/place.h"
#include "report/value.h"

/* The rules that a shader's own checks may also find broken. */
typedef enum { OTHER_RULE, BAD_DESCRIPTOR, FREED_IN_USE, FREED_BEFORE_SUBMIT, NO_MEMORY } overlap;

static overlap overlap_of(const char *rule) {
    static const char *const globs[] = {
        [BAD_DESCRIPTOR] = "VUID-vkCmd*-None-@(08114|02699)",
        [FREED_IN_USE] = "VUID-vk@(Destroy*-@(00922|00936|01000|01026)|FreeMemory-*-00677)",
        [FREED_BEFORE_SUBMIT] = "@(VUID-vkQueueSubmit*-@(00070|03874)|*-InvalidCommandBuffer-Vk*)",
        [NO_MEMORY] = "VUID-VkWriteDescriptorSet-descriptorType-00329"};
    for (size_t i = BAD_DESCRIPTOR; i < FL_COUNT(globs); i++)
        if (!fnmatch(globs[i], rule, FNM_EXTMATCH))
            return (overlap)i;
    return OTHER_RULE;
}

static bool same_call(const json_t *stack, const json_t *other) {
    return fl_same_place(json_array_get(stack, 0), json_array_get(other, 0));
}

static bool names_binding(const json_t *misuse, const json_t *resource) {
    char glob[64];
    snprintf(glob, sizeof glob, "*[Bb]inding ?(#)%lld[!0-9]*", fl_get_int(resource, "binding"));
    return json_object_get(resource, "binding") &&
           !fnmatch(glob, fl_get_text(misuse, "message"), FNM_EXTMATCH);
}

static bool says_the_same(const json_t *misuse, const json_t *other) {
    const char *kind = fl_get_text(other, "kind");
    const json_t *stack = json_object_get(misuse, "host_stack");
    const json_t *resource = json_object_get(other, "resource");
    const char *name = fl_get_text(json_object_get(misuse, "resource"), "name");
    bool may_be_it = !*name || !strcmp(name, fl_get_text(resource, "name"));
    if (fnmatch("@(null-resource|use-after-free|non-resident)", kind, FNM_EXTMATCH))
        return false;
    switch (overlap_of(fl_get_text(misuse, "code"))) {
    case BAD_DESCRIPTOR: /* One that may change after it is bound is judged at submission. */
        return names_binding(misuse, resource) &&
               (same_call(stack, json_object_get(other, "host_stack")) ||
                fl_has_prefix(fl_get_text(misuse, "call"), "vkQueue"));
    case FREED_IN_USE:
        return same_call(stack, json_object_get(resource, "freed")) || (*name && may_be_it);
    case FREED_BEFORE_SUBMIT:
        return may_be_it && json_object_get(resource, "freed") &&
               strstr(fl_get_text(misuse, "message"), "destroyed");
    case NO_MEMORY:
        return may_be_it && !strcmp(kind, "non-resident");
    default:
        return false;
    }
}

bool fl_misuse_may_overlap(const json_t *misuse) {
    return overlap_of(fl_get_text(misuse, "code")) != OTHER_RULE;
}

bool fl_misuse_is_told(const json_t *misuse, const json_t *findings) {
    size_t i;
    json_t *other;
    json_array_foreach (findings, i, other)
        if (says_the_same(misuse, other))
            return true;
    return false;
}
