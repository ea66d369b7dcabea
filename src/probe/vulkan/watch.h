/* watch.h: a thread that follows every device's marks, and reports work that stands still. */
#ifndef FL_VULKAN_WATCH_H
#define FL_VULKAN_WATCH_H

#include "probe/vulkan/layer.h"

void fl_vk_watch(fl_vk_device *device);
/* Once it returns, the thread no longer touches the device. */
void fl_vk_unwatch(fl_vk_device *device);

#endif
