/* khronos.h: finds and opens the library of the Khronos validation layer. */
#ifndef FL_VULKAN_KHRONOS_H
#define FL_VULKAN_KHRONOS_H

#include "base/error.h"
#include "probe/vulkan/layer.h"

typedef struct {
    PFN_vkGetInstanceProcAddr instance_proc; /* NULL if it is not loaded */
    PFN_vkGetDeviceProcAddr device_proc;
    uint32_t version; /* of the headers that it was built with */
    fl_error error;   /* empty if it is just not there */
} fl_vk_khronos;

/* It is opened once, and stays. */
const fl_vk_khronos *fl_vk_load_khronos(void);
bool fl_vk_khronos_knows(const char *extension);

/* Whether code belongs to a validation layer, whoever loaded it. */
bool fl_vk_is_in_khronos(uintptr_t address);

#endif
