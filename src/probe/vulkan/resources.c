#include "probe/vulkan/resources.h"

#include <utlist.h>

#include "probe/vulkan/descriptors.h"

const fl_vk_resource *fl_vk_flaw(const fl_vk_resource *resource) {
    while (resource && !resource->destroyed && !resource->needs_memory)
        resource = resource->parent;
    return resource;
}

fl_vk_resource *fl_vk_hold(fl_vk_resource *resource) {
    if (resource)
        resource->references++;
    return resource;
}

void fl_vk_drop(fl_vk_resource *resource) {
    while (resource && resource->references == 1) {
        fl_vk_resource *parent = resource->parent;
        if (parent)
            DL_DELETE(parent->children, resource);
        fl_vk_free_object(&resource->object);
        resource = parent;
    }
    if (resource)
        resource->references--;
}

/* Work that is already submitted sees the change too. */
static void tell_shaders(const fl_vk_resource *resource) {
    for (const fl_vk_descriptor *user = resource->users; user; user = user->next)
        fl_vk_publish_descriptor(user);
    if (resource->address && fl_vk_flaw(resource))
        fl_vk_address_freed(resource);
    for (const fl_vk_resource *child = resource->children; child; child = child->next)
        if (!child->destroyed)
            tell_shaders(child);
}

void fl_vk_end_resource(fl_vk_resource *resource, const fl_stack *where) {
    if (resource->pieces)
        fl_vk_retire_pieces(resource, where);
    resource->destroyed = true;
    resource->freed = where;
    tell_shaders(resource);
    fl_vk_drop(resource);
}

static void destroy(void *object) {
    fl_vk_resource *resource = object;
    fl_vk_device *device = resource->device;
    const fl_stack *stack = fl_stack_here();
    pthread_mutex_lock(&device->lock);
    fl_vk_end_resource(resource, stack);
    pthread_mutex_unlock(&device->lock);
}

static fl_vk_resource *track(fl_vk_device *device, uint64_t key, bool needs_memory) {
    fl_vk_resource *resource = fl_vk_track(device, key, sizeof *resource);
    if (resource)
        *resource = (fl_vk_resource){{.release = destroy, .shared = true},
                                     device,
                                     1,
                                     .needs_memory = needs_memory,
                                     .made = fl_stack_here()};
    return resource;
}

/* A parent that is not known, such as a swapchain's image, is taken to be sound. */
static void stand_on(fl_vk_device *device, fl_vk_resource *resource, fl_vk_resource *parent) {
    if (!resource)
        return;
    pthread_mutex_lock(&device->lock);
    if (parent && !resource->parent) {
        resource->parent = fl_vk_hold(parent);
        DL_APPEND(parent->children, resource);
    }
    resource->needs_memory = false;
    tell_shaders(resource);
    pthread_mutex_unlock(&device->lock);
}

/* `then` runs if the call succeeds, with `device`, `info` and `out`. */
#define CREATE_HOOK(command, info_type, handle_type, then)                              \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##command(                               \
        VkDevice handle, const info_type *info, const VkAllocationCallbacks *allocator, \
        handle_type *out) { /* NOLINT(bugprone-macro-parentheses) */                    \
        fl_vk_device *device = fl_vk_device_of(handle);                                 \
        VkResult result = device->next.command(handle, info, allocator, out);           \
        if (result == VK_SUCCESS)                                                       \
            (then);                                                                     \
        return result;                                                                  \
    }

static void track_buffer(fl_vk_device *device, const VkBufferCreateInfo *info, VkBuffer handle) {
    fl_vk_resource *buffer = track(device, FL_VK_KEY(BUFFER, handle),
                                   !(info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT));
    if (buffer)
        buffer->size = info->size;
}

static void track_view(fl_vk_device *device, uint64_t key, fl_vk_resource *whole) {
    fl_vk_resource *view = track(device, key, false);
    if (view)
        view->is_view = true;
    stand_on(device, view, whole);
}

CREATE_HOOK(AllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory,
            track(device, FL_VK_KEY(DEVICE_MEMORY, *out), false))
CREATE_HOOK(CreateBuffer, VkBufferCreateInfo, VkBuffer, track_buffer(device, info, *out))
CREATE_HOOK(CreateImage, VkImageCreateInfo, VkImage,
            track(device, FL_VK_KEY(IMAGE, *out),
                  !(info->flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT)))
CREATE_HOOK(CreateBufferView, VkBufferViewCreateInfo, VkBufferView,
            track_view(device, FL_VK_KEY(BUFFER_VIEW, *out),
                       fl_vk_find(device, BUFFER, info->buffer)))
CREATE_HOOK(CreateImageView, VkImageViewCreateInfo, VkImageView,
            track_view(device, FL_VK_KEY(IMAGE_VIEW, *out), fl_vk_find(device, IMAGE, info->image)))

FL_VK_DESTROY_HOOK(FreeMemory, VkDeviceMemory, DEVICE_MEMORY)
FL_VK_DESTROY_HOOK(DestroyBuffer, VkBuffer, BUFFER)
FL_VK_DESTROY_HOOK(DestroyImage, VkImage, IMAGE)
FL_VK_DESTROY_HOOK(DestroyBufferView, VkBufferView, BUFFER_VIEW)
FL_VK_DESTROY_HOOK(DestroyImageView, VkImageView, IMAGE_VIEW)

#define BIND_HOOKS(Kind, TYPE, member)                                                         \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_Bind##Kind##Memory(                             \
        VkDevice handle, Vk##Kind object, VkDeviceMemory memory, VkDeviceSize offset) {        \
        fl_vk_device *device = fl_vk_device_of(handle);                                        \
        VkResult result = device->next.Bind##Kind##Memory(handle, object, memory, offset);     \
        if (result == VK_SUCCESS)                                                              \
            stand_on(device, fl_vk_find(device, TYPE, object),                                 \
                     fl_vk_find(device, DEVICE_MEMORY, memory));                               \
        return result;                                                                         \
    }                                                                                          \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_Bind##Kind##Memory2(                            \
        VkDevice handle, uint32_t count, const VkBind##Kind##MemoryInfo *infos) {              \
        fl_vk_device *device = fl_vk_device_of(handle);                                        \
        VkResult result = device->next.Bind##Kind##Memory2(handle, count, infos);              \
        /* After a failure some may be bound, so all count as bound. */                        \
        for (uint32_t i = 0; i < count; i++)                                                   \
            stand_on(device, fl_vk_find(device, TYPE, infos[i].member),                        \
                     result == VK_SUCCESS ? fl_vk_find(device, DEVICE_MEMORY, infos[i].memory) \
                                          : NULL);                                             \
        return result;                                                                         \
    }
BIND_HOOKS(Buffer, BUFFER, buffer)
BIND_HOOKS(Image, IMAGE, image)

static VKAPI_ATTR VkDeviceAddress VKAPI_CALL
hook_GetBufferDeviceAddress(VkDevice handle, const VkBufferDeviceAddressInfo *info) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkDeviceAddress address = device->next.GetBufferDeviceAddress(handle, info);
    fl_vk_resource *buffer = fl_vk_find(device, BUFFER, info->buffer);
    if (!buffer || buffer->address || !address)
        return address;
    pthread_mutex_lock(&device->lock);
    if (!buffer->address && !fl_vk_flaw(buffer)) {
        buffer->address = address;
        fl_vk_address_added(buffer);
        fl_vk_place_pieces(buffer);
    }
    pthread_mutex_unlock(&device->lock);
    return address;
}

const fl_vk_hook fl_vk_resource_hooks[] = {FL_VK_HOOK(AllocateMemory),
                                           FL_VK_HOOK(FreeMemory),
                                           FL_VK_HOOK(CreateBuffer),
                                           FL_VK_HOOK(DestroyBuffer),
                                           FL_VK_HOOK(CreateImage),
                                           FL_VK_HOOK(DestroyImage),
                                           FL_VK_HOOK(CreateBufferView),
                                           FL_VK_HOOK(DestroyBufferView),
                                           FL_VK_HOOK(CreateImageView),
                                           FL_VK_HOOK(DestroyImageView),
                                           FL_VK_HOOK(BindBufferMemory),
                                           FL_VK_HOOK(BindBufferMemory2),
                                           FL_VK_HOOK(BindImageMemory),
                                           FL_VK_HOOK(BindImageMemory2),
                                           FL_VK_HOOK(GetBufferDeviceAddress),
                                           {0}};
