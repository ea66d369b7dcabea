#include "probe/vulkan/incident.h"

#include <stdlib.h>

#include "probe/vulkan/census.h"
#include "probe/vulkan/confirmation.h"

static uint64_t new_id(void) {
    static _Atomic uint64_t count;
    return ++count;
}

/* `stalled` is NULL for a loss. */
static void record(fl_vk_device *device, const fl_vk_queue *stalled, fl_incident_event *incident,
                   const char *log) {
    const char *evidence =
        device->buffer_markers ? "buffer markers" : "markers written between barriers";
    incident->api = FL_API_VULKAN;
    for (const fl_vk_queue *queue = device->queues; queue; queue = queue->next) {
        fl_arena arena = {0};
        fl_vk_survey survey =
            fl_vk_take_survey(&arena, queue, NULL, stalled ? NULL : &queue->checkpoints);
        uint64_t front = fl_vk_record_work(&arena, device, queue, incident->id, survey.first);
        if (survey.damaged)
            evidence = survey.from_checkpoints
                           ? "checkpoints, as the markers' memory was damaged"
                           : "what was seen earlier, as the markers' memory was damaged";
        incident->front = queue == stalled ? front : incident->front;
        fl_arena_release(&arena);
    }
    fl_record(&(fl_new_event){FL_EVENT_INCIDENT, .finding = true, FL_BODY(*incident),
                              .parts = {[FL_INCIDENT_EVIDENCE] = fl_text_part(evidence),
                                        [FL_INCIDENT_LOG] = fl_text_part(log)}});
}

void fl_vk_record_stall(fl_vk_device *device, const fl_vk_queue *queue,
                        fl_incident_event *incident) {
    incident->id = new_id();
    record(device, queue, incident, NULL);
    fl_outcome_event outcome = {incident->id};
    fl_record(&(fl_new_event){FL_EVENT_OUTCOME, .finding = true, FL_BODY(outcome)});
}

static void record_address(fl_vk_device *device, uint64_t incident,
                           const VkDeviceFaultAddressInfoEXT *info) {
    /* The other types give where shaders were, which is no fault. */
    if (info->addressType < VK_DEVICE_FAULT_ADDRESS_TYPE_READ_INVALID_EXT ||
        info->addressType > VK_DEVICE_FAULT_ADDRESS_TYPE_EXECUTE_INVALID_EXT)
        return;
    fl_fault_address_event event = {
        new_id() | 1ull << 62, incident, info->reportedAddress, FL_MAX(info->addressPrecision, 1),
        FL_FAULT_READ + info->addressType - VK_DEVICE_FAULT_ADDRESS_TYPE_READ_INVALID_EXT};
    fl_record(&(fl_new_event){FL_EVENT_FAULT_ADDRESS, .finding = true, FL_BODY(event)});
    fl_vk_record_regions_at(device, event.id, event.address & ~(event.precision - 1),
                            event.precision);
}

static void ask_for_fault(fl_vk_device *device, uint64_t incident, VkDeviceFaultInfoEXT *info) {
    VkDeviceFaultCountsEXT counts = {VK_STRUCTURE_TYPE_DEVICE_FAULT_COUNTS_EXT};
    if (!device->fault_info ||
        device->next.GetDeviceFaultInfoEXT(device->handle, &counts, NULL) < 0)
        return;
    counts.vendorInfoCount = 0;
    counts.vendorBinarySize = 0;
    info->pAddressInfos = calloc((size_t)counts.addressInfoCount + 1, sizeof *info->pAddressInfos);
    if (info->pAddressInfos &&
        device->next.GetDeviceFaultInfoEXT(device->handle, &counts, info) >= 0)
        for (uint32_t i = 0; i < counts.addressInfoCount; i++)
            record_address(device, incident, &info->pAddressInfos[i]);
    info->description[sizeof info->description - 1] = 0;
    free(info->pAddressInfos);
}

fl_outcome_event *fl_vk_note_loss(fl_vk_device *device) {
    pthread_mutex_lock(&device->lock);
    if (!device->lost) {
        device->lost = true;
        device->instance->has_lost_device = true;
        fl_incident_event incident = {new_id(), .type = FL_INCIDENT_FAULT};
        VkDeviceFaultInfoEXT info = {VK_STRUCTURE_TYPE_DEVICE_FAULT_INFO_EXT};
        ask_for_fault(device, incident.id, &info);
        for (fl_vk_queue *queue = device->queues; queue; queue = queue->next)
            queue->checkpoints = fl_vk_get_checkpoints(device, queue->handle);
        fl_vk_note_soundness(device);
        record(device, NULL, &incident, info.description);
        fl_outcome_event outcome = {incident.id, (uintptr_t)device, .code = VK_ERROR_DEVICE_LOST,
                                    .kind = FL_KIND_DEVICE_LOST};
        device->outcome = fl_record(&(fl_new_event){
            FL_EVENT_OUTCOME, .finding = true, FL_BODY(outcome),
            .parts = {[FL_OUTCOME_CODE_NAME] = fl_text_part("VK_ERROR_DEVICE_LOST")}});
    }
    pthread_mutex_unlock(&device->lock);
    return device->outcome;
}
