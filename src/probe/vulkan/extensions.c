#include "probe/vulkan/extensions.h"

#include <string.h>

bool fl_vk_listed(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(names[i], name))
            return true;
    return false;
}

bool fl_vk_add_name(fl_arena *arena, const char *const **names, uint32_t *count, const char *name) {
    if (fl_vk_listed(*names, *count, name))
        return true;
    const char **longer = FL_NEW(arena, const char *, *count + 1);
    if (!longer)
        return false;
    for (uint32_t i = 0; i < *count; i++)
        longer[i] = (*names)[i];
    longer[(*count)++] = name;
    *names = longer;
    return true;
}
