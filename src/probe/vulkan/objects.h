/* objects.h: what the layer knows of the program's objects, by type and handle. */
#ifndef FL_VULKAN_OBJECTS_H
#define FL_VULKAN_OBJECTS_H

#include "base/hash.h"
#include "probe/vulkan/layer.h"

/* Every tracked struct starts with this. */
typedef struct {
    char *name;
    void (*release)(void *object); /* frees what the struct owns; may be NULL */
    bool shared;                   /* `release` also sees to fl_vk_free_object, perhaps later */
} fl_vk_object;

static inline uint64_t fl_vk_object_key(VkObjectType type, uint64_t handle) {
    return fl_hash_word(fl_hash_word(0, handle), type);
}
#define FL_VK_KEY(type, handle) fl_vk_object_key(VK_OBJECT_TYPE_##type, (uint64_t)(handle))

/* A zeroed struct of that size for the key, or NULL if memory ran out. */
void *fl_vk_track(fl_vk_device *device, uint64_t key, size_t size);
/* Frees the struct. Call it before the driver can give the handle to another object. */
void fl_vk_forget(fl_vk_device *device, uint64_t key);
void fl_vk_forget_all(fl_vk_device *device);
void fl_vk_free_object(fl_vk_object *object);

#define fl_vk_find(device, type, handle) fl_map_get(&(device)->objects, FL_VK_KEY(type, handle))

void fl_vk_set_name(fl_vk_device *device, VkObjectType type, uint64_t handle, const char *name);
/* Accepts NULL. Hold the device's lock, unless the program may not rename the object now. */
const char *fl_vk_name(const void *object);

/* One copy, for the life of the device, of each distinct value. Padding must be zero. */
const void *fl_vk_intern(fl_vk_device *device, const void *value, size_t size);

/* The sets of a descriptor pool and the buffers of a command pool go when it does. */
typedef struct fl_vk_member {
    fl_vk_object object;
    struct fl_vk_member *prev, *next;
    struct fl_vk_pool *pool;
    uint64_t key;
} fl_vk_member;

typedef struct fl_vk_pool {
    fl_vk_object object;
    fl_vk_member *members;
} fl_vk_pool;

/* As fl_vk_track and fl_vk_forget, for a struct that starts with fl_vk_member. */
void *fl_vk_track_member(fl_vk_device *device, uint64_t pool_key, uint64_t key, size_t size);
void fl_vk_forget_member(fl_vk_device *device, uint64_t key);
void fl_vk_empty_pool(fl_vk_device *device, uint64_t pool_key);
void fl_vk_forget_pool(fl_vk_device *device, uint64_t pool_key);

/* These define the hook for the vkDestroy command of a type. */
#define FL_VK_DESTROY_HOOK(command, handle_type, type) \
    FL_VK_FORGETTING_HOOK(command, handle_type, type, fl_vk_forget, next)
#define FL_VK_DESTROY_POOL_HOOK(command, handle_type, type) \
    FL_VK_FORGETTING_HOOK(command, handle_type, type, fl_vk_forget_pool, next)
#define FL_VK_FORGETTING_HOOK(command, handle_type, type, forget, below)                       \
    static VKAPI_ATTR void VKAPI_CALL hook_##command(VkDevice handle, handle_type object,      \
                                                     const VkAllocationCallbacks *allocator) { \
        fl_vk_device *device = fl_vk_device_of(handle);                                        \
        forget(device, FL_VK_KEY(type, object));                                               \
        device->below.command(handle, object, allocator);                                      \
    }

#endif
