/* labels.c: the program's labels around work. */
#include <stdlib.h>

#include "probe/vulkan/commands.h"

/* Labels that a program never ends are counted but not kept beyond this depth. */
enum { MOST_LABELS = 64 };

/* Unlike those of a launch path, these are kept whole. */
typedef struct {
    uint64_t depth;
    char *names[MOST_LABELS];
} label_stack;

/* A queue's own labels, and those that command buffers left open on it, nest apart. */
typedef struct {
    fl_vk_object object;
    label_stack own, left_open;
} queue_labels;

static void push(label_stack *stack, const char *name) {
    if (stack->depth < MOST_LABELS)
        stack->names[stack->depth] = strdup(name ? name : "");
    stack->depth++;
}

static void pop(label_stack *stack) {
    if (!stack->depth)
        return;
    stack->depth--;
    if (stack->depth < MOST_LABELS)
        free(stack->names[stack->depth]);
}

static const char *top(const label_stack *stack) {
    return stack->depth && stack->depth <= MOST_LABELS ? stack->names[stack->depth - 1] : NULL;
}

static void release_queue(void *object) {
    queue_labels *labels = object;
    while (labels->own.depth || labels->left_open.depth) {
        pop(&labels->own);
        pop(&labels->left_open);
    }
}

static queue_labels *labels_of(fl_vk_device *device, VkQueue queue) {
    queue_labels *labels = fl_vk_find(device, QUEUE, queue);
    if (!labels && (labels = fl_vk_track(device, FL_VK_KEY(QUEUE, queue), sizeof *labels)))
        labels->object.release = release_queue;
    return labels;
}

/* The names go round a ring, which is left with the outermost: a stack keeps no others. */
static void leave_open(label_stack *labels, const fl_vk_label *label) {
    const char *names[MOST_LABELS];
    size_t count = 0;
    for (; label; label = label->outer)
        names[count++ % MOST_LABELS] = label->name;
    while (count)
        push(labels, names[--count % MOST_LABELS]);
}

static void inherit(fl_vk_commands *commands, const char *name) {
    if (!commands || (!name && !commands->inherited_label))
        return;
    pthread_mutex_lock(&commands->device->lock);
    if (!name || !commands->inherited_label || strcmp(name, commands->inherited_label) != 0) {
        free(commands->inherited_label);
        commands->inherited_label = name ? strdup(name) : NULL;
    }
    pthread_mutex_unlock(&commands->device->lock);
}

void fl_vk_submit_labels(fl_vk_device *device, VkQueue queue, fl_vk_commands *commands) {
    queue_labels *labels = labels_of(device, queue);
    if (!labels)
        return;
    const char *open = top(labels->left_open.depth ? &labels->left_open : &labels->own);
    inherit(commands, open);
    for (const fl_vk_execution *e = commands->executions; e; e = e->next)
        inherit(fl_vk_commands_of(e->secondary), e->label                 ? e->label->name
                                                 : commands->labels_ended ? NULL
                                                                          : open);
    for (uint32_t i = 0; i < commands->labels_ended; i++)
        pop(&labels->left_open);
    leave_open(&labels->left_open, commands->label);
}

const char *fl_vk_label_of(const fl_vk_command *command) {
    if (command->label)
        return command->label->name;
    return command->inherits_label ? command->owner->inherited_label : NULL;
}

static void begin(VkCommandBuffer handle, const char *name) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    if (!commands)
        return;
    name = name ? name : "";
    fl_vk_label label = {commands->label, fl_vk_keep(commands, name, strlen(name) + 1)};
    commands->label = fl_vk_keep(commands, &label, sizeof label);
    commands->trail.key = 0;
}

static void end(VkCommandBuffer handle) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    if (!commands)
        return;
    if (commands->label)
        commands->label = commands->label->outer;
    else
        commands->labels_ended++;
    commands->trail.key = 0;
}

static void insert(VkCommandBuffer handle, const char *name) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    const char *text = commands && name ? fl_vk_keep(commands, name, strlen(name) + 1) : NULL;
    if (text)
        fl_vk_add_step(commands, FL_VK_STEP_SIGNPOST, text, NULL);
}

static VKAPI_ATTR void VKAPI_CALL
hook_CmdInsertDebugUtilsLabelEXT(VkCommandBuffer handle, const VkDebugUtilsLabelEXT *label) {
    insert(handle, label->pLabelName);
    fl_vk_device_of(handle)->checked.CmdInsertDebugUtilsLabelEXT(handle, label);
}

static VKAPI_ATTR void VKAPI_CALL
hook_CmdDebugMarkerInsertEXT(VkCommandBuffer handle, const VkDebugMarkerMarkerInfoEXT *marker) {
    insert(handle, marker->pMarkerName);
    fl_vk_device_of(handle)->checked.CmdDebugMarkerInsertEXT(handle, marker);
}

static VKAPI_ATTR void VKAPI_CALL
hook_CmdBeginDebugUtilsLabelEXT(VkCommandBuffer handle, const VkDebugUtilsLabelEXT *label) {
    begin(handle, label->pLabelName);
    fl_vk_device_of(handle)->checked.CmdBeginDebugUtilsLabelEXT(handle, label);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdEndDebugUtilsLabelEXT(VkCommandBuffer handle) {
    end(handle);
    fl_vk_device_of(handle)->checked.CmdEndDebugUtilsLabelEXT(handle);
}

static VKAPI_ATTR void VKAPI_CALL
hook_CmdDebugMarkerBeginEXT(VkCommandBuffer handle, const VkDebugMarkerMarkerInfoEXT *marker) {
    begin(handle, marker->pMarkerName);
    fl_vk_device_of(handle)->checked.CmdDebugMarkerBeginEXT(handle, marker);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdDebugMarkerEndEXT(VkCommandBuffer handle) {
    end(handle);
    fl_vk_device_of(handle)->checked.CmdDebugMarkerEndEXT(handle);
}

static VKAPI_ATTR void VKAPI_CALL
hook_QueueBeginDebugUtilsLabelEXT(VkQueue queue, const VkDebugUtilsLabelEXT *label) {
    fl_vk_device *device = fl_vk_device_of(queue);
    queue_labels *labels = labels_of(device, queue);
    if (labels)
        push(&labels->own, label->pLabelName);
    device->checked.QueueBeginDebugUtilsLabelEXT(queue, label);
}

static VKAPI_ATTR void VKAPI_CALL hook_QueueEndDebugUtilsLabelEXT(VkQueue queue) {
    fl_vk_device *device = fl_vk_device_of(queue);
    queue_labels *labels = labels_of(device, queue);
    if (labels)
        pop(&labels->own);
    device->checked.QueueEndDebugUtilsLabelEXT(queue);
}

const fl_vk_hook fl_vk_label_hooks[] = {FL_VK_HOOK(CmdBeginDebugUtilsLabelEXT),
                                        FL_VK_HOOK(CmdEndDebugUtilsLabelEXT),
                                        FL_VK_HOOK(CmdInsertDebugUtilsLabelEXT),
                                        FL_VK_HOOK(CmdDebugMarkerInsertEXT),
                                        FL_VK_HOOK(CmdDebugMarkerBeginEXT),
                                        FL_VK_HOOK(CmdDebugMarkerEndEXT),
                                        FL_VK_HOOK(QueueBeginDebugUtilsLabelEXT),
                                        FL_VK_HOOK(QueueEndDebugUtilsLabelEXT),
                                        {0}};
