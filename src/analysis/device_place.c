#include "analysis/device_place.h"

#include "report/finding.h"

void fl_add_device_frames(json_t *finding, json_t *shader, json_t *frames) {
    if (json_array_size(frames) > 1) {
        json_object_set(shader, "frames", frames);
        fl_finding_note(finding, "device", NULL, json_incref(frames));
    }
}

const char *fl_line_hint(uint32_t api) {
    static const char *const hints[FL_API_COUNT] = {
        [FL_API_CUDA] = "for a source line, compile with nvcc -lineinfo",
        [FL_API_VULKAN] =
            "for a source line, compile the shader with -g (glslang, glslc, slangc) or -Zi (dxc)",
        [FL_API_METAL] =
            "for a source line, compile with metal -gline-tables-only -frecord-sources",
    };
    return hints[api];
}
