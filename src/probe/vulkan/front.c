/* front.c: the outermost tier, above the validation layer too. It sees each result as the program
 * does. */
#include "probe/vulkan/failure.h"
#include "probe/vulkan/messenger.h"

#define PREPARE_device(own)
#define PREPARE_instance(own) fl_vk_listen_to_driver(own)
#define AS_DEVICE_device(own) own
#define AS_DEVICE_instance(own) NULL

#define FL_VK_FORWARD(name, level, handle)                                   \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        fl_vk_##level##_of(handle)->top.name(FL_VK_ARGUMENTS_##name);        \
    }
#define FL_VK_RESULT(name, level, handle, ...)                                                     \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) {                   \
        fl_vk_##level *own = fl_vk_##level##_of(handle);                                           \
        PREPARE_##level(own);                                                                      \
        *fl_vk_log = 0;                                                                            \
        VkResult code = own->top.name(FL_VK_ARGUMENTS_##name);                                     \
        return code >= 0 ? code                                                                    \
                         : fl_vk_failed(&(fl_vk_failure){"vk" #name, code, AS_DEVICE_##level(own), \
                                                         (const fl_fact[]){__VA_ARGS__}});         \
    }
#include "vk_front.inc"
#undef FL_VK_FORWARD
#undef FL_VK_RESULT

#define FL_VK_FORWARD(name, level, ...) ROW_##level(name)
#define FL_VK_RESULT FL_VK_FORWARD

#define ROW_device(name) FL_VK_HOOK(name),
#define ROW_instance(name)
const fl_vk_hook fl_vk_front_hooks[] = {
#include "vk_front.inc"
    {0},
};
#undef ROW_device
#undef ROW_instance

#define ROW_device(name)
#define ROW_instance(name) FL_VK_INSTANCE_HOOK(name),
const fl_vk_hook fl_vk_instance_front_hooks[] = {
#include "vk_front.inc"
    {0},
};
