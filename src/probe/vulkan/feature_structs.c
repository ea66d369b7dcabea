#include "probe/vulkan/feature_structs.h"

#include <string.h>

#include "probe/vulkan/chain.h"

/* The struct's copy in the chain, or a new one there. */
static void *need_struct(fl_arena *arena, VkDeviceCreateInfo *info, VkStructureType type,
                         size_t size) {
    if (fl_vk_chain_find(info->pNext, type))
        return fl_vk_chain_edit(arena, &info->pNext, type);
    VkBaseOutStructure *added = fl_arena_alloc(arena, 1, size);
    if (added) {
        *added = (VkBaseOutStructure){type, (void *)info->pNext};
        info->pNext = added;
    }
    return added;
}

/* Any struct of features, seen as an array of them. */
typedef struct {
    VkBaseOutStructure head;
    VkBool32 flags[128];
} feature_struct;

bool fl_vk_set_feature(fl_arena *arena, VkDeviceCreateInfo *info, VkStructureType type,
                       size_t in_1_2) {
    VkStructureType core = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    bool in_core = in_1_2 && fl_vk_chain_find(info->pNext, core);
    char *home = need_struct(arena, info, in_core ? core : type, sizeof(feature_struct));
    if (home)
        *(VkBool32 *)(home + (in_core ? in_1_2 : offsetof(feature_struct, flags))) = VK_TRUE;
    return home;
}

VkPhysicalDeviceFeatures *fl_vk_edit_core_features(fl_arena *arena, VkDeviceCreateInfo *info) {
    if (fl_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2)) {
        VkPhysicalDeviceFeatures2 *outer =
            fl_vk_chain_edit(arena, &info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
        return outer ? &outer->features : NULL;
    }
    VkPhysicalDeviceFeatures *features = FL_NEW(arena, VkPhysicalDeviceFeatures, 1);
    if (features && info->pEnabledFeatures)
        *features = *info->pEnabledFeatures;
    info->pEnabledFeatures = features;
    return features;
}

static feature_struct offered_features(const fl_vk_instance *instance, VkPhysicalDevice physical,
                                       VkStructureType type) {
    feature_struct offered = {{type}};
    VkPhysicalDeviceFeatures2 outer = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
        type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 ? NULL : &offered};
    instance->next.GetPhysicalDeviceFeatures2(physical, &outer);
    if (!outer.pNext)
        memcpy(offered.flags, &outer.features, sizeof outer.features);
    return offered;
}

bool fl_vk_offers_feature(const fl_vk_instance *instance, VkPhysicalDevice physical,
                          VkStructureType type) {
    return offered_features(instance, physical, type).flags[0];
}

static bool find_lack(const fl_vk_instance *instance, VkPhysicalDevice physical,
                      VkStructureType type, const VkBool32 *wanted, fl_label *lack) {
    static const struct {
        VkStructureType type;
        const char *names;
    } structs[] = {
#include "vk_features.inc"
    };
    const char *name = "";
    for (size_t i = 0; i < FL_COUNT(structs); i++)
        name = structs[i].type == type ? structs[i].names : name;
    feature_struct offered =
        *name ? offered_features(instance, physical, type) : (feature_struct){0};
    for (size_t i = 0; *name; i++) {
        size_t length = strcspn(name, " ");
        if (wanted[i] && !offered.flags[i]) {
            fl_label_set(lack, name);
            lack->text[length] = 0;
            return true;
        }
        name += length + (name[length] != 0);
    }
    return false;
}

fl_label fl_vk_missing_feature(const fl_vk_instance *instance, VkPhysicalDevice physical,
                               const VkDeviceCreateInfo *info) {
    fl_label lack = {""};
    bool found = info->pEnabledFeatures &&
                 find_lack(instance, physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                           (const VkBool32 *)info->pEnabledFeatures, &lack);
    for (const VkBaseInStructure *item = info->pNext; item && !found; item = item->pNext)
        found = find_lack(instance, physical, item->sType, (const VkBool32 *)(item + 1), &lack);
    return lack;
}
