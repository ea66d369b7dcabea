#include "probe/vulkan/census.h"

#include <stdlib.h>
#include <utlist.h>

#include "probe/common/stack.h"
#include "probe/vulkan/objects.h"

enum { FREED_KEPT = 4096, LARGEST_SHOWN = 5, MOST_REGIONS = 8, NEAR = 1 << 16 };

typedef struct range {
    struct range *next;
    uint64_t address, size;
} range;

typedef struct resource {
    struct resource *prev, *next;
    VkObjectType type;
    char *name;
    uint64_t size; /* of memory, or of a buffer that may be asked for its address */
    uint32_t heap;
    const fl_stack *made_at;
    range *ranges;
} resource;

typedef struct {
    VkObjectType type;
    char *name;
    uint64_t address, size;
    const fl_stack *made_at, *freed_at;
    bool freed;
} region;

typedef struct fl_vk_census {
    pthread_mutex_t lock;
    fl_map by_key;
    resource *live;
    uint64_t freed_count;
    region freed[FREED_KEPT];
} census;

bool fl_vk_open_census(fl_vk_device *device) {
    return (device->census = calloc(1, sizeof(census)));
}

static void dispose(void *value) {
    resource *r = value;
    for (range *next; r->ranges; r->ranges = next) {
        next = r->ranges->next;
        free(r->ranges);
    }
    free(r->name);
    free(r);
}

void fl_vk_release_census(fl_vk_device *device) {
    census *c = device->census;
    for (int i = 0; c && i < FREED_KEPT; i++)
        free(c->freed[i].name);
    if (c)
        fl_map_release(&c->by_key, dispose);
    free(c);
}

/* Returns with the lock held, and NULL if memory ran out. */
static resource *enter(census *c, VkObjectType type, uint64_t handle) {
    uint64_t key = fl_vk_object_key(type, handle);
    pthread_mutex_lock(&c->lock);
    resource *r = fl_map_get(&c->by_key, key);
    if (r || !(r = calloc(1, sizeof *r)))
        return r;
    if (!fl_map_put(&c->by_key, key, r)) {
        free(r);
        return NULL;
    }
    r->type = type;
    DL_PREPEND(c->live, r);
    return r;
}

static bool has_address(VkObjectType type) {
    return type == VK_OBJECT_TYPE_BUFFER || type == VK_OBJECT_TYPE_IMAGE ||
           type == VK_OBJECT_TYPE_DEVICE_MEMORY;
}

void fl_vk_census_name(fl_vk_device *device, VkObjectType type, uint64_t handle, const char *name) {
    if (!has_address(type) && type != VK_OBJECT_TYPE_PIPELINE && type != VK_OBJECT_TYPE_QUEUE)
        return;
    resource *r = enter(device->census, type, handle);
    if (r) {
        free(r->name);
        r->name = name ? strdup(name) : NULL;
    }
    pthread_mutex_unlock(&device->census->lock);
}

fl_label fl_vk_census_name_of(fl_vk_device *device, VkObjectType type, uint64_t handle) {
    fl_label name;
    pthread_mutex_lock(&device->census->lock);
    const resource *r = fl_map_get(&device->census->by_key, fl_vk_object_key(type, handle));
    fl_label_set(&name, r ? r->name : NULL);
    pthread_mutex_unlock(&device->census->lock);
    return name;
}

static region region_of(const resource *r, const range *at) {
    return (region){r->type, r->name, at ? at->address : 0, at ? at->size : r->size, r->made_at};
}

static void keep_freed(census *c, const resource *r, const range *at, const fl_stack *where) {
    region *kept = &c->freed[c->freed_count++ % FREED_KEPT];
    free(kept->name);
    *kept = region_of(r, at);
    kept->name = r->name ? strdup(r->name) : NULL;
    kept->freed_at = where;
    kept->freed = true;
}

static void add_range(resource *r, uint64_t address, uint64_t size) {
    bool known = r->ranges && r->ranges->address == address && r->ranges->size == size;
    range *at = known ? NULL : malloc(sizeof *at);
    if (at) {
        *at = (range){r->ranges, address, size};
        r->ranges = at;
    }
}

/* A sparse resource may lose any part of what was bound. */
static void cut_ranges(census *c, resource *r, const range *gone, const fl_stack *where) {
    uint64_t end = gone->address + gone->size;
    for (range **link = &r->ranges, *at; (at = *link);) {
        range whole = *at;
        if (whole.address >= end || whole.address + whole.size <= gone->address) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        free(at);
        if (whole.address < gone->address)
            add_range(r, whole.address, gone->address - whole.address);
        if (whole.address + whole.size > end)
            add_range(r, end, whole.address + whole.size - end);
    }
    keep_freed(c, r, gone, where);
}

void fl_vk_census_binding(fl_vk_device *device, const VkDebugUtilsObjectNameInfoEXT *object,
                          const VkDeviceAddressBindingCallbackDataEXT *binding) {
    census *c = device->census;
    bool binds = binding->bindingType == VK_DEVICE_ADDRESS_BINDING_TYPE_BIND_EXT;
    /* What is being destroyed has left the census already. */
    if (!has_address(object->objectType) ||
        (!binds &&
         !fl_map_get(&c->by_key, fl_vk_object_key(object->objectType, object->objectHandle))))
        return;
    const fl_stack *here = fl_stack_here();
    resource *r = enter(c, object->objectType, object->objectHandle);
    if (r && binds) {
        r->made_at = r->made_at ? r->made_at : here;
        add_range(r, binding->baseAddress, binding->size);
    } else if (r) {
        cut_ranges(c, r, &(range){NULL, binding->baseAddress, binding->size}, here);
    }
    pthread_mutex_unlock(&c->lock);
}

static void record_region(uint64_t id, const region *r) {
    fl_region_event event = {id, r->address, r->size, FL_SPACE_DEVICE, r->freed};
    const char *noun = r->type == VK_OBJECT_TYPE_BUFFER  ? "buffer"
                       : r->type == VK_OBJECT_TYPE_IMAGE ? "image"
                                                         : "memory";
    fl_record(&(fl_new_event){FL_EVENT_REGION, .finding = true, FL_BODY(event),
                              .parts = {[FL_REGION_MADE] = fl_stack_part(r->made_at),
                                        [FL_REGION_FREED] = fl_stack_part(r->freed_at),
                                        [FL_REGION_NAME] = fl_text_part(r->name),
                                        [FL_REGION_NOUN] = fl_text_part(noun)}});
}

static bool record_if_overlapping(uint64_t id, const region *r, uint64_t address, uint64_t size) {
    bool overlaps = r->address - address < size || address - r->address < r->size;
    if (overlaps)
        record_region(id, r);
    return overlaps;
}

/* Live ones come first, then freed ones from the newest. */
void fl_vk_record_regions_at(fl_vk_device *device, uint64_t id, uint64_t address, uint64_t size) {
    census *c = device->census;
    region before = {0};
    int found = 0;
    pthread_mutex_lock(&c->lock);
    for (const resource *r = c->live; r; r = r->next) {
        for (const range *at = r->ranges; at && found < MOST_REGIONS; at = at->next) {
            region live = region_of(r, at);
            uint64_t end = at->address + at->size;
            found += record_if_overlapping(id, &live, address, size);
            if (address - end < NEAR &&
                end + (r->type != VK_OBJECT_TYPE_DEVICE_MEMORY) > before.address + before.size)
                before = live;
        }
    }
    for (uint64_t age = 0; age < FL_MIN(c->freed_count, FREED_KEPT) && found < MOST_REGIONS; age++)
        found += record_if_overlapping(id, &c->freed[(c->freed_count - 1 - age) % FREED_KEPT],
                                       address, size);
    if (!found && before.size)
        record_region(id, &before);
    pthread_mutex_unlock(&c->lock);
}

static int by_falling_size(const resource *a, const resource *b) {
    return FL_COMPARE(b->size, a->size);
}

fl_vk_holdings fl_vk_record_largest(fl_vk_device *device, uint64_t failure, uint32_t heap) {
    census *c = device->census;
    fl_vk_holdings held = {0};
    pthread_mutex_lock(&c->lock);
    DL_SORT(c->live, by_falling_size);
    for (const resource *r = c->live; r; r = r->next) {
        if (r->type != VK_OBJECT_TYPE_DEVICE_MEMORY || !r->size)
            continue;
        held.all_count++;
        if (r->heap != heap)
            continue;
        held.bytes += r->size;
        region whole = region_of(r, NULL);
        if (held.count++ < LARGEST_SHOWN)
            record_region(failure, &whole);
    }
    pthread_mutex_unlock(&c->lock);
    return held;
}

static void add(fl_vk_device *device, VkObjectType type, uint64_t handle, uint64_t size,
                uint32_t heap) {
    const fl_stack *here = fl_stack_here();
    resource *r = enter(device->census, type, handle);
    if (r) {
        r->size = size;
        r->heap = heap;
        r->made_at = here;
    }
    pthread_mutex_unlock(&device->census->lock);
}

static void drop(fl_vk_device *device, uint64_t key) {
    census *c = device->census;
    if (!fl_map_get(&c->by_key, key))
        return;
    const fl_stack *here = device->fault_info ? fl_stack_here() : NULL;
    pthread_mutex_lock(&c->lock);
    resource *r = fl_map_take(&c->by_key, key);
    if (r) {
        for (const range *at = r->ranges; at; at = at->next)
            keep_freed(c, r, at, here);
        DL_DELETE(c->live, r);
        dispose(r);
    }
    pthread_mutex_unlock(&c->lock);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_AllocateMemory(VkDevice handle,
                                                          const VkMemoryAllocateInfo *info,
                                                          const VkAllocationCallbacks *allocator,
                                                          VkDeviceMemory *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->checked.AllocateMemory(handle, info, allocator, out);
    if (result == VK_SUCCESS)
        add(device, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)*out, info->allocationSize,
            device->memory.memoryTypes[info->memoryTypeIndex % VK_MAX_MEMORY_TYPES].heapIndex);
    return result;
}

/* Without binding reports, the only addresses known are those that the program asks for. */
static bool learns_addresses(const fl_vk_device *device) {
    return device->fault_info && !device->binding_reports;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateBuffer(VkDevice handle,
                                                        const VkBufferCreateInfo *info,
                                                        const VkAllocationCallbacks *allocator,
                                                        VkBuffer *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->checked.CreateBuffer(handle, info, allocator, out);
    if (result == VK_SUCCESS && learns_addresses(device))
        add(device, VK_OBJECT_TYPE_BUFFER, (uint64_t)*out, info->size, 0);
    return result;
}

static VKAPI_ATTR VkDeviceAddress VKAPI_CALL
hook_GetBufferDeviceAddress(VkDevice handle, const VkBufferDeviceAddressInfo *info) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkDeviceAddress address = device->checked.GetBufferDeviceAddress(handle, info);
    if (learns_addresses(device)) {
        resource *r = enter(device->census, VK_OBJECT_TYPE_BUFFER, (uint64_t)info->buffer);
        if (r)
            add_range(r, address, r->size);
        pthread_mutex_unlock(&device->census->lock);
    }
    return address;
}

#define DROPPING_HOOK(command, handle_type, type) \
    FL_VK_FORGETTING_HOOK(command, handle_type, type, drop, checked)
DROPPING_HOOK(FreeMemory, VkDeviceMemory, DEVICE_MEMORY)
DROPPING_HOOK(DestroyBuffer, VkBuffer, BUFFER)
DROPPING_HOOK(DestroyImage, VkImage, IMAGE)
DROPPING_HOOK(DestroyPipeline, VkPipeline, PIPELINE)

const fl_vk_hook fl_vk_census_hooks[] = {
    FL_VK_HOOK(AllocateMemory),  FL_VK_HOOK(FreeMemory),
    FL_VK_HOOK(CreateBuffer),    FL_VK_HOOK(GetBufferDeviceAddress),
    FL_VK_HOOK(DestroyBuffer),   FL_VK_HOOK(DestroyImage),
    FL_VK_HOOK(DestroyPipeline), {0}};
