/* census.h: on every device, the memory that the program holds, the addresses of its resources,
 * live or lately freed, and the names that reports of a loss or a hang need. It has its own lock.
 */
#ifndef FL_VULKAN_CENSUS_H
#define FL_VULKAN_CENSUS_H

#include "probe/common/labels.h"
#include "probe/vulkan/layer.h"

bool fl_vk_open_census(fl_vk_device *device);
void fl_vk_release_census(fl_vk_device *device);

void fl_vk_census_name(fl_vk_device *device, VkObjectType type, uint64_t handle, const char *name);
fl_label fl_vk_census_name_of(fl_vk_device *device, VkObjectType type, uint64_t handle);

/* Takes in an address binding report. */
void fl_vk_census_binding(fl_vk_device *device, const VkDebugUtilsObjectNameInfoEXT *object,
                          const VkDeviceAddressBindingCallbackDataEXT *binding);
/* Records what lies or lay in a range of addresses, or else what ends just before it. */
void fl_vk_record_regions_at(fl_vk_device *device, uint64_t id, uint64_t address, uint64_t size);

typedef struct {
    uint64_t count, bytes; /* in the heap */
    uint64_t all_count;
} fl_vk_holdings;
/* Records the largest allocations in a heap as evidence for a failure. */
fl_vk_holdings fl_vk_record_largest(fl_vk_device *device, uint64_t failure, uint32_t heap);

#endif
