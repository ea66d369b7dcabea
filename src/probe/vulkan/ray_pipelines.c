/* ray_pipelines.c: creates ray tracing pipelines with checked shaders, at once or deferred. */
#include "probe/vulkan/pipeline_call.h"
#include "probe/vulkan/pipeline_info.h"

/* The last creation that was given a deferred operation. */
typedef struct {
    fl_vk_object object;
    pthread_mutex_t lock;
    bool pending;
    fl_vk_pipeline_call call;
    VkResult from_driver, for_program;
} deferral;

static fl_vk_new_pipeline read_rays(const void *from) {
    const VkRayTracingPipelineCreateInfoKHR *info = from;
    fl_vk_new_pipeline p = {info->pNext, info->layout, info->pStages, info->stageCount};
    if (info->pLibraryInfo)
        p.links = *info->pLibraryInfo;
    p.whole = fl_vk_stands_alone(info->pNext, info->flags, p.links.libraryCount);
    return p;
}

static VkResult create_rays(const fl_vk_pipeline_call *c) {
    VkRayTracingPipelineCreateInfoKHR *infos = c->infos;
    for (uint32_t i = 0; i < c->count; i++)
        infos[i].pStages = c->pipelines[i].changed;
    return c->device->next.CreateRayTracingPipelinesKHR(c->device->handle, c->deferred, c->cache,
                                                        c->count, infos, c->allocator, c->out);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateRayTracingPipelinesKHR(
    VkDevice handle, VkDeferredOperationKHR operation, VkPipelineCache cache, uint32_t count,
    const VkRayTracingPipelineCreateInfoKHR *infos, const VkAllocationCallbacks *allocator,
    VkPipeline *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    deferral at_once;
    deferral *d = operation
                      ? fl_vk_track(device, FL_VK_KEY(DEFERRED_OPERATION_KHR, operation), sizeof *d)
                      : &at_once;
    if (!d) {
        memset(out, 0, count * sizeof *out);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    *d = (deferral){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .call = {device, cache, count, allocator, out, read_rays, create_rays, operation}};
    VkResult result = fl_vk_start_pipelines(&d->call, infos, sizeof *infos);
    d->pending = result == VK_OPERATION_DEFERRED_KHR;
    return d->pending ? result : fl_vk_finish_pipelines(&d->call, result);
}

/* The program learns that an operation is complete only from the three commands that call this. So
 * the pipelines are known here before it can bind them. */
static VKAPI_ATTR VkResult VKAPI_CALL
hook_GetDeferredOperationResultKHR(VkDevice handle, VkDeferredOperationKHR operation) {
    fl_vk_device *device = fl_vk_device_of(handle);
    deferral *d = fl_vk_find(device, DEFERRED_OPERATION_KHR, operation);
    VkResult result = device->next.GetDeferredOperationResultKHR(handle, operation);
    if (!d || result == VK_NOT_READY)
        return result;
    pthread_mutex_lock(&d->lock);
    if (d->pending) {
        d->from_driver = result;
        d->for_program = fl_vk_finish_pipelines(&d->call, result);
        d->pending = false;
    }
    pthread_mutex_unlock(&d->lock);
    return result == d->from_driver ? d->for_program : result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_DeferredOperationJoinKHR(VkDevice handle, VkDeferredOperationKHR operation) {
    VkResult result = fl_vk_device_of(handle)->next.DeferredOperationJoinKHR(handle, operation);
    if (result == VK_SUCCESS)
        hook_GetDeferredOperationResultKHR(handle, operation);
    return result;
}

static VKAPI_ATTR uint32_t VKAPI_CALL
hook_GetDeferredOperationMaxConcurrencyKHR(VkDevice handle, VkDeferredOperationKHR operation) {
    uint32_t threads =
        fl_vk_device_of(handle)->next.GetDeferredOperationMaxConcurrencyKHR(handle, operation);
    if (!threads)
        hook_GetDeferredOperationResultKHR(handle, operation);
    return threads;
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_CreateRayTracingPipelinesNV(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                 const VkRayTracingPipelineCreateInfoNV *infos,
                                 const VkAllocationCallbacks *allocator, VkPipeline *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result =
        device->next.CreateRayTracingPipelinesNV(handle, cache, count, infos, allocator, out);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t n = 0; n < infos[i].stageCount; n++) {
            const VkPipelineShaderStageCreateInfo *info = &infos[i].pStages[n];
            fl_vk_stage stage = {.stage = info->stage,
                                 .entry_point = info->pName,
                                 .obstacle = "pipelines of VK_NV_ray_tracing are not checked"};
            fl_vk_find_code(device, info, &stage);
            fl_vk_rewrite(device, &stage, 1, false);
            fl_vk_finish(&stage, 1, out[i]);
        }
    }
    return result;
}

FL_VK_DESTROY_HOOK(DestroyDeferredOperationKHR, VkDeferredOperationKHR, DEFERRED_OPERATION_KHR)

const fl_vk_hook fl_vk_ray_pipeline_hooks[] = {FL_VK_HOOK(CreateRayTracingPipelinesKHR),
                                               FL_VK_HOOK(GetDeferredOperationResultKHR),
                                               FL_VK_HOOK(DeferredOperationJoinKHR),
                                               FL_VK_HOOK(GetDeferredOperationMaxConcurrencyKHR),
                                               FL_VK_HOOK(DestroyDeferredOperationKHR),
                                               FL_VK_HOOK(CreateRayTracingPipelinesNV),
                                               {0}};
