#include "probe/vulkan/objects.h"

#include <stdlib.h>
#include <utlist.h>

#include "probe/vulkan/resources.h"

void fl_vk_free_object(fl_vk_object *object) {
    free(object->name);
    free(object);
}

static void dispose(void *value) {
    fl_vk_object *object = value;
    bool shared = object->shared;
    if (object->release)
        object->release(object);
    if (!shared)
        fl_vk_free_object(object);
}

void *fl_vk_track(fl_vk_device *device, uint64_t key, size_t size) {
    void *object = calloc(1, size);
    fl_vk_forget(device, key);
    if (object && fl_map_put(&device->objects, key, object))
        return object;
    free(object);
    return NULL;
}

void fl_vk_forget(fl_vk_device *device, uint64_t key) {
    if (!fl_map_get(&device->objects, key))
        return;
    pthread_mutex_lock(&device->lock);
    void *object = fl_map_take(&device->objects, key);
    pthread_mutex_unlock(&device->lock);
    if (object)
        dispose(object);
}

void fl_vk_forget_all(fl_vk_device *device) {
    fl_vk_release_addresses(device);
    fl_map_release(&device->objects, dispose);
    fl_map_release(&device->interned, free);
}

void fl_vk_set_name(fl_vk_device *device, VkObjectType type, uint64_t handle, const char *name) {
    pthread_mutex_lock(&device->lock);
    fl_vk_object *object = fl_map_get(&device->objects, fl_vk_object_key(type, handle));
    if (object) {
        free(object->name);
        object->name = name && *name ? strdup(name) : NULL;
    }
    pthread_mutex_unlock(&device->lock);
}

const char *fl_vk_name(const void *object) {
    return object ? ((const fl_vk_object *)object)->name : NULL;
}

const void *fl_vk_intern(fl_vk_device *device, const void *value, size_t size) {
    uint64_t key = fl_hash(0, value, size);
    pthread_mutex_lock(&device->lock);
    void *copy = fl_map_get(&device->interned, key);
    if (!copy && (copy = malloc(size)) &&
        !fl_map_put(&device->interned, key, memcpy(copy, value, size))) {
        free(copy);
        copy = NULL;
    }
    pthread_mutex_unlock(&device->lock);
    return copy;
}

void *fl_vk_track_member(fl_vk_device *device, uint64_t pool_key, uint64_t key, size_t size) {
    fl_vk_pool *pool = fl_map_get(&device->objects, pool_key);
    if (!pool)
        pool = fl_vk_track(device, pool_key, sizeof *pool);
    fl_vk_forget_member(device, key);
    fl_vk_member *member = pool ? fl_vk_track(device, key, size) : NULL;
    if (member) {
        member->pool = pool;
        member->key = key;
        DL_APPEND(pool->members, member);
    }
    return member;
}

void fl_vk_forget_member(fl_vk_device *device, uint64_t key) {
    fl_vk_member *member = fl_map_get(&device->objects, key);
    if (!member)
        return;
    DL_DELETE(member->pool->members, member);
    fl_vk_forget(device, key);
}

void fl_vk_empty_pool(fl_vk_device *device, uint64_t pool_key) {
    const fl_vk_pool *pool = fl_map_get(&device->objects, pool_key);
    while (pool && pool->members)
        fl_vk_forget_member(device, pool->members->key);
}

void fl_vk_forget_pool(fl_vk_device *device, uint64_t pool_key) {
    fl_vk_empty_pool(device, pool_key);
    fl_vk_forget(device, pool_key);
}
