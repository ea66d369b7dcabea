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

fl_vk_offers fl_vk_list_offers(fl_arena *arena, const fl_vk_instance *instance,
                               VkPhysicalDevice physical) {
    PFN_vkEnumerateDeviceExtensionProperties list =
        instance->next.EnumerateDeviceExtensionProperties;
    fl_vk_offers offers = {0};
    list(physical, NULL, &offers.count, NULL);
    offers.items = FL_NEW(arena, VkExtensionProperties, offers.count);
    if (!offers.items || list(physical, NULL, &offers.count, offers.items) < 0)
        offers.count = 0;
    return offers;
}

bool fl_vk_is_offered(fl_vk_offers offers, const char *extension) {
    for (uint32_t i = 0; i < offers.count; i++)
        if (!strcmp(offers.items[i].extensionName, extension))
            return true;
    return false;
}
