/* memory.c: where buffers lie, in the host's memory and in the device's. */
#include "injector.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BUFFERS = 64 };

static struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDeviceSize size;
    VkDeviceAddress address;
    uint32_t *words;
    bool has_marks;
} buffers[MOST_BUFFERS];
static int count;
static VkDeviceAddress target;

static struct buffer *find(VkBuffer handle) {
    struct buffer *b = buffers + count - 1;
    while (b > buffers && b->handle != handle)
        b--;
    return b;
}

void write_word(VkBuffer buffer, VkDeviceSize offset, uint32_t value) {
    struct buffer *b = find(buffer);
    b->has_marks = true;
    b->words[offset / sizeof value] = value;
}

void scramble(void) {
    const char *how = getenv("INJECT_SCRAMBLE");
    for (const struct buffer *b = buffers; how && b < buffers + count; b++)
        for (uint32_t i = 0; b->has_marks && i < b->size / sizeof i; i++)
            b->words[i] = *how == 'z' ? 0 : *how == 'o' ? ~0u : (b->words[i] ^ i) * 2654435761u;
}

static VkResult CreateBuffer(VkDevice handle, const VkBufferCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkBuffer *out) {
    if (count == MOST_BUFFERS)
        return VK_ERROR_TOO_MANY_OBJECTS;
    VkResult result = NEXT(CreateBuffer)(handle, info, allocator, out);
    buffers[count] = (struct buffer){*out, .size = info->size, .address = (count + 1ull) << 32};
    count++;
    return result;
}

static VkResult BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory,
                                 VkDeviceSize offset) {
    struct buffer *b = find(buffer);
    b->memory = memory;
    target = b->size == TARGET_SIZE ? b->address : target;
    report_binding(buffer, b->address, b->size, true);
    return NEXT(BindBufferMemory)(handle, buffer, memory, offset);
}

static VkDeviceAddress GetBufferDeviceAddress(VkDevice handle,
                                              const VkBufferDeviceAddressInfo *info) {
    const struct buffer *b = find(info->buffer);
    return b->size == TARGET_SIZE ? b->address : NEXT(GetBufferDeviceAddress)(handle, info);
}

static void DestroyBuffer(VkDevice handle, VkBuffer buffer,
                          const VkAllocationCallbacks *allocator) {
    const struct buffer *b = find(buffer);
    report_binding(buffer, b->address, b->size, false);
    NEXT(DestroyBuffer)(handle, buffer, allocator);
}

static VkResult MapMemory(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset,
                          VkDeviceSize size, VkMemoryMapFlags flags, void **out) {
    VkResult result = NEXT(MapMemory)(handle, memory, offset, size, flags, out);
    for (struct buffer *b = buffers; b < buffers + count; b++)
        b->words = b->memory == memory ? *out : b->words;
    return result;
}

/* Where a shader was is always given. It is no fault. */
static VkResult GetDeviceFaultInfoEXT(VkDevice handle, VkDeviceFaultCountsEXT *counts,
                                      VkDeviceFaultInfoEXT *info) {
    (void)handle;
    long offset = setting("INJECT_OFFSET");
    VkDeviceFaultAddressInfoEXT addresses[] = {
        {VK_DEVICE_FAULT_ADDRESS_TYPE_INSTRUCTION_POINTER_UNKNOWN_EXT, target, 1},
        {VK_DEVICE_FAULT_ADDRESS_TYPE_WRITE_INVALID_EXT, target + (uint64_t)offset, 1}};
    if (!info) {
        counts->addressInfoCount = offset < 0 ? 1 : 2;
        counts->vendorInfoCount = 1;
        counts->vendorBinarySize = 100;
        return VK_SUCCESS;
    }
    memcpy(info->description, "injected", sizeof "injected");
    memcpy(info->pAddressInfos, addresses, counts->addressInfoCount * sizeof *addresses);
    return counts->vendorInfoCount ? VK_SUCCESS : VK_INCOMPLETE;
}

static VkResult AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *out) {
    return info->allocationSize > UINT32_MAX ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                             : NEXT(AllocateMemory)(handle, info, allocator, out);
}

static VkResult CreateFence(VkDevice handle, const VkFenceCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkFence *out) {
    return getenv("INJECT_RESULT") ? (VkResult)setting("INJECT_RESULT")
                                   : NEXT(CreateFence)(handle, info, allocator, out);
}

const hook memory_hooks[] = {HOOK(CreateBuffer, NULL),
                             HOOK(BindBufferMemory, NULL),
                             HOOK(GetBufferDeviceAddress, NULL),
                             HOOK(DestroyBuffer, NULL),
                             HOOK(MapMemory, NULL),
                             HOOK(AllocateMemory, NULL),
                             HOOK(CreateFence, NULL),
                             HOOK(GetDeviceFaultInfoEXT, "fault"),
                             {0}};
