#include "analysis/vulkan_cause.h"

#include <inttypes.h>
#include <string.h>

#include "report/value.h"

static const struct {
    const char *code, *meaning, *hint;
} codes[] = {
    {"OUT_OF_HOST_MEMORY", "the driver could not get host memory"},
    {"OUT_OF_DEVICE_MEMORY", "the driver could not get device memory"},
    {"OUT_OF_POOL_MEMORY", "the pool has too few sets, or descriptors of some type, left",
     "raise its maxSets or its pool sizes, or go on with a new pool"},
    {"FRAGMENTED_POOL", "the pool has room, but not in one piece",
     "reset it, or go on with a new pool"},
    {"FRAGMENTATION", "the device's descriptor memory has room, but not in one piece"},
    {"TOO_MANY_OBJECTS", "the device allows no more objects of this type"},
    {"INITIALIZATION_FAILED", "the driver could not set the object up"},
    {"DEVICE_LOST", "the device is lost, or was as it started"},
    {"MEMORY_MAP_FAILED", "the memory could not be mapped",
     "map only host-visible memory, and less of it at a time"},
    {"LAYER_NOT_PRESENT", "a layer that it asks for is not installed, or does not load"},
    {"EXTENSION_NOT_PRESENT", "an extension that it asks for is not supported",
     "enable only those that vkEnumerate*ExtensionProperties lists"},
    {"FEATURE_NOT_PRESENT", "a feature that it asks for is not supported",
     "enable only those that vkGetPhysicalDeviceFeatures2 reports"},
    {"INCOMPATIBLE_DRIVER", "no driver supports this version of Vulkan"},
    {"FORMAT_NOT_SUPPORTED", "the device does not support the format for this use",
     "ask vkGetPhysicalDeviceImageFormatProperties first"},
    {"UNKNOWN", "the driver gives no reason; invalid input is the usual one",
     "`faultline check` finds invalid input"},
    {"INVALID_EXTERNAL_HANDLE", "the handle to import is not valid, or not of the type given"},
    {"INVALID_OPAQUE_CAPTURE_ADDRESS", "the address that it asks for is taken"},
    {"SURFACE_LOST_KHR", "the window, or the connection to its display, is gone"},
    {"NATIVE_WINDOW_IN_USE_KHR", "the window already has a swapchain, or another API uses it",
     "pass the old swapchain as oldSwapchain, or destroy it first"},
    {"INVALID_SHADER_NV", "a shader failed to compile or link"},
    {"VALIDATION_FAILED", "a validation layer refused the call"},
    {"VALIDATION_FAILED_EXT", "a validation layer refused the call"},
    {"COMPRESSION_EXHAUSTED_EXT", "the device can compress no more images at a fixed rate"},
};

static uint64_t fact(const fl_failure *f, const char *name) {
    uint64_t value;
    fl_failure_fact(f, name, &value);
    return value;
}

static json_t *describe_heap(const fl_failure *f) {
    uint64_t count = fact(f, "live_count");
    uint64_t asked = fact(f, "allocationSize");
    if (fact(f, "all_count") >= fact(f, "most_count")) {
        fl_set_text(f->finding, "hint", "place many resources in each allocation");
        return fl_textf("the device has %" PRIu64 " allocations, and maxMemoryAllocationCount is "
                        "%" PRIu64,
                        fact(f, "all_count"), fact(f, "most_count"));
    }
    if (f->body.kind != FL_KIND_OUT_OF_MEMORY)
        return NULL;
    json_t *amounts[] = {fl_describe_bytes(asked), fl_describe_bytes(fact(f, "total_bytes")),
                         fl_describe_bytes(fact(f, "live_bytes"))};
    json_t *cause =
        fl_textf("asked for %s from heap %" PRIu64 ", which has %s; this device holds "
                 "%s of it in %" PRIu64 " allocation%s",
                 json_string_value(amounts[0]), fact(f, "heap"), json_string_value(amounts[1]),
                 json_string_value(amounts[2]), count, fl_plural((long long)count));
    for (size_t i = 0; i < FL_COUNT(amounts); i++)
        json_decref(amounts[i]);
    if (asked > INT64_MAX)
        fl_set_text(f->finding, "hint", "the size is a negative number, taken as unsigned");
    else
        fl_set(f->finding, "resource", json_pack("{s:I}", "size", (json_int_t)asked));
    return cause;
}

json_t *fl_vulkan_cause(const fl_failure *f) {
    static const char prefix[] = "VK_ERROR_";
    const char *code = f->event->parts[FL_FAILURE_CODE_NAME];
    const char *subject = f->event->parts[FL_FAILURE_SUBJECT];
    const char *meaning = NULL;
    for (size_t i = 0; !strncmp(code, prefix, sizeof prefix - 1) && i < FL_COUNT(codes); i++) {
        if (!strcmp(code + sizeof prefix - 1, codes[i].code)) {
            meaning = codes[i].meaning;
            fl_set_text(f->finding, "hint", codes[i].hint);
        }
    }
    if (*subject)
        return fl_textf("the device does not support %s", subject);
    json_t *cause = fact(f, "total_bytes") ? describe_heap(f) : NULL;
    return cause ? cause : fl_text(meaning);
}
