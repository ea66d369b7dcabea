/* ray_world.c: what rays can hit, which is the box from (0, 0, 1) to (1, 1, 2), and the shader
 * binding table. Each of its records holds the address of the top-level structure. */
#include "player.h"

/* One buffer holds it all, in pieces of this size. */
enum { PIECE = 1 << 16, RECORD = 256 };
enum { BOX, INSTANCE, BOTTOM, TOP, SCRATCH, TABLE, PIECES };

static VkDeviceAddress piece_at(const scene *s, uint64_t piece) {
    return address_of(s->g, s->ray_buffer) + piece * PIECE;
}

static VkDeviceAddress build(scene *s, uint64_t piece, VkGeometryTypeKHR type,
                             VkAccelerationStructureGeometryDataKHR data) {
    VkAccelerationStructureKHR *made = &s->structures[piece - BOTTOM];
    VkAccelerationStructureCreateInfoKHR info = {
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR, .buffer = s->ray_buffer,
        .offset = piece * PIECE, .size = PIECE,
        .type = piece == TOP ? VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR
                             : VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR};
    MUST(PROC(s->g, vkCreateAccelerationStructureKHR)(s->g->device, &info, NULL, made));
    VkAccelerationStructureGeometryKHR geometry = {
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR, NULL, type, data,
        VK_GEOMETRY_NO_DUPLICATE_ANY_HIT_INVOCATION_BIT_KHR};
    VkAccelerationStructureBuildGeometryInfoKHR job = {
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
        .type = info.type,
        .dstAccelerationStructure = *made,
        .geometryCount = 1,
        .pGeometries = &geometry,
        .scratchData.deviceAddress = piece_at(s, SCRATCH)};
    const VkAccelerationStructureBuildRangeInfoKHR *one =
        &(VkAccelerationStructureBuildRangeInfoKHR){1};
    VkCommandBuffer commands = gpu_begin(s->g, NULL);
    PROC(s->g, vkCmdBuildAccelerationStructuresKHR)(commands, 1, &job, &one);
    full_barrier(commands);
    gpu_run(s->g, commands);
    VkAccelerationStructureDeviceAddressInfoKHR which = {
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, NULL, *made};
    return PROC(s->g, vkGetAccelerationStructureDeviceAddressKHR)(s->g->device, &which);
}

static VkDeviceAddress build_both(scene *s, char (*pieces)[PIECE]) {
    VkAabbPositionsKHR box = {0, 0, 1, 1, 1, 2};
    memcpy(pieces[BOX], &box, sizeof box);
    VkAccelerationStructureGeometryDataKHR boxes = {
        .aabbs = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_AABBS_DATA_KHR,
                  .data.deviceAddress = piece_at(s, BOX), .stride = sizeof box}};
    VkAccelerationStructureInstanceKHR instance = {
        {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
        .mask = 0xff,
        .accelerationStructureReference = build(s, BOTTOM, VK_GEOMETRY_TYPE_AABBS_KHR, boxes)};
    memcpy(pieces[INSTANCE], &instance, sizeof instance);
    VkAccelerationStructureGeometryDataKHR instances = {
        .instances = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR,
                      .data.deviceAddress = piece_at(s, INSTANCE)}};
    return build(s, TOP, VK_GEOMETRY_TYPE_INSTANCES_KHR, instances);
}

static VkStridedDeviceAddressRegionKHR *region_of(scene *s, VkShaderStageFlagBits kind) {
    return &s->regions[kind == VK_SHADER_STAGE_RAYGEN_BIT_KHR         ? 0
                       : kind == VK_SHADER_STAGE_MISS_BIT_KHR         ? 1
                       : kind == VK_SHADER_STAGE_INTERSECTION_BIT_KHR ? 2
                                                                      : 3];
}

void create_ray_world(scene *s, const VkShaderStageFlagBits *groups, uint32_t count) {
    enum { HANDLE = 32 }; /* on every driver, by the specification */
    s->ray_buffer =
        gpu_buffer(s->g, (VkDeviceSize)PIECES * PIECE,
                   VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                       VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |
                       VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                       VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR);
    s->ray_memory = back(s->g, s->ray_buffer, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, true);
    char(*pieces)[PIECE];
    MUST(vkMapMemory(s->g->device, s->ray_memory, 0, VK_WHOLE_SIZE, 0, (void **)&pieces));
    VkDeviceAddress top = build_both(s, pieces);
    for (size_t i = 0; i < count; i++) {
        char *record = pieces[TABLE] + i * RECORD;
        MUST(PROC(s->g, vkGetRayTracingShaderGroupHandlesKHR)(s->g->device, s->pipeline,
                                                              (uint32_t)i, 1, HANDLE, record));
        memcpy(record + HANDLE, &top, sizeof top);
        VkStridedDeviceAddressRegionKHR *region = region_of(s, groups[i]);
        if (!region->size)
            *region = (VkStridedDeviceAddressRegionKHR){piece_at(s, TABLE) + i * RECORD, RECORD};
        region->size += RECORD;
    }
}

void trace_rays(const scene *s, VkCommandBuffer commands, const uint32_t *grid) {
    const VkStridedDeviceAddressRegionKHR *at = s->regions;
    PROC(s->g, vkCmdTraceRaysKHR)(commands, at, at + 1, at + 2, at + 3, grid[0], grid[1], grid[2]);
}

void destroy_ray_world(const scene *s) {
    for (int i = 0; s->ray_buffer && i < 2; i++)
        PROC(s->g, vkDestroyAccelerationStructureKHR)(s->g->device, s->structures[i], NULL);
    vkDestroyBuffer(s->g->device, s->ray_buffer, NULL);
    vkFreeMemory(s->g->device, s->ray_memory, NULL);
}
