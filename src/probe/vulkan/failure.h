/* failure.h: classes a failed call, and records it with what explains it. */
#ifndef FL_VULKAN_FAILURE_H
#define FL_VULKAN_FAILURE_H

#include "probe/vulkan/layer.h"
#include "record/format.h"

typedef struct {
    const char *call;
    VkResult code;
    fl_vk_device *device;     /* NULL for a call on an instance */
    const fl_fact *arguments; /* up to one without a name; may be NULL */
    const char *subject;      /* what the call asked for and cannot have */
} fl_vk_failure;

/* Returns the code. */
VkResult fl_vk_failed(const fl_vk_failure *failure);

/* What the driver or the loader last said on this thread. It is cleared before each call. */
extern _Thread_local char fl_vk_log[256];

#endif
