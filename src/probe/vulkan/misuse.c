/* misuse.c: makes a finding of an error that the validation layer reports. */
#include <fnmatch.h>

#include "base/hash.h"
#include "probe/common/guest.h"
#include "probe/common/labels.h"
#include "probe/common/repeats.h"
#include "probe/common/stack.h"
#include "probe/vulkan/commands.h"
#include "probe/vulkan/messenger.h"
#include "probe/vulkan/validation.h"

enum { MOST_OBJECTS = 8 };

static const char *type_name(VkObjectType type) {
    switch (type) {
#define FL_VK_TYPE(value, name) \
    case value:                 \
        return #name;
#include "vk_types.inc"
    default:
        return "object";
    }
}

static bool is_false_alarm(const fl_vk_instance *instance,
                           const VkDebugUtilsMessengerCallbackDataEXT *data) {
    const char *rule = data->pMessageIdName;
    /* The layer goes on taking a lost device's work for pending, and objects to the clean-up. */
    if (instance->has_lost_device)
        return true;
    if (instance->misjudges_libraries && !fnmatch("*-renderPass-0605[34]", rule, 0))
        return true;
    /* A program may ask a driver about flags and structs that are newer than the layer. */
    return strstr(data->pMessage, "vkGetPhysicalDevice") &&
           !fnmatch("*-@(parameter|pNext-pNext)", rule, FNM_EXTMATCH);
}

static const char *label_of(const fl_vk_instance *instance,
                            const VkDebugUtilsMessengerCallbackDataEXT *data) {
    if (data->cmdBufLabelCount)
        return data->pCmdBufLabels->pLabelName;
    /* Where the error is one of threads, another may be resetting the command buffer. */
    bool reads_own = fl_vk_hides_labels(instance) && !strstr(data->pMessageIdName, "Threading");
    for (uint32_t i = 0; reads_own && i < data->objectCount; i++) {
        const VkDebugUtilsObjectNameInfoEXT *object = &data->pObjects[i];
        const fl_vk_commands *commands =
            object->objectType == VK_OBJECT_TYPE_COMMAND_BUFFER && object->objectHandle
                ? fl_vk_commands_of((VkCommandBuffer)(uintptr_t)object->objectHandle)
                : NULL;
        if (commands && commands->label)
            return commands->label->name;
    }
    return data->queueLabelCount ? data->pQueueLabels->pLabelName : NULL;
}

void fl_vk_record_misuse(const fl_vk_instance *instance,
                         const VkDebugUtilsMessengerCallbackDataEXT *data) {
    if (is_false_alarm(instance, data))
        return;
    const fl_stack *stack = fl_stack_here();
    uint64_t site = fl_hash_string((uintptr_t)stack, data->pMessageIdName);
    if (!fl_count_failure(site, NULL))
        return;
    fl_misuse_object objects[MOST_OBJECTS] = {0};
    size_t count = FL_MIN(data->objectCount, MOST_OBJECTS);
    for (size_t i = 0; i < count; i++) {
        fl_label name;
        fl_label_set(&name, data->pObjects[i].pObjectName);
        objects[i].handle = data->pObjects[i].objectHandle;
        memcpy(objects[i].name, name.text, strlen(name.text));
        const char *type = type_name(data->pObjects[i].objectType);
        memcpy(objects[i].type, type, FL_MIN(strlen(type), sizeof objects->type - 1));
    }
    fl_failure_event event = {.count = 1, .api = FL_API_VULKAN, .kind = FL_KIND_API_MISUSE};
    fl_count_repeats_in(site,
                        fl_record(&(fl_new_event){
                            FL_EVENT_MISUSE, .finding = true, FL_BODY(event),
                            .parts = {[FL_FAILURE_CODE_NAME] = fl_text_part(data->pMessageIdName),
                                      [FL_FAILURE_STACK] = fl_stack_part(stack),
                                      [FL_FAILURE_LABEL] = fl_text_part(label_of(instance, data)),
                                      [FL_FAILURE_FACTS] = {objects, count * sizeof *objects},
                                      [FL_FAILURE_LOG] = fl_text_part(data->pMessage)}}));
    fl_break_on_error();
}
