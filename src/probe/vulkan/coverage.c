/* coverage.c: records what is and is not checked in a shader. */
#include <inttypes.h>
#include <stdio.h>

#include "probe/common/guest.h"
#include "probe/vulkan/shaders.h"

#define AS_GAP_TEXT(id, reason, remedy) {reason, remedy},
static const struct {
    const char *reason, *remedy;
} gaps[] = {FL_SPV_GAPS(AS_GAP_TEXT)};

fl_vk_hash_name fl_vk_name_hash(uint64_t hash) {
    fl_vk_hash_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, hash);
    return name;
}

static void record_gap(const fl_vk_stage *stage, uint32_t sites, const char *reason,
                       const char *remedy) {
    const fl_spv_result *result = &stage->result;
    fl_vk_hash_name hash = fl_vk_name_hash(stage->hash);
    const char *file = result->sources.count ? result->sources.items->file : "";
    const char *name = stage->name ? stage->name : *file ? file : hash.text;
    fl_record_unchecked(&(fl_unchecked){
        {stage->hash, FL_API_VULKAN, sites}, stage->entry_point, name, reason, remedy});
}

void fl_vk_record_coverage(const fl_vk_stage *stage) {
    const fl_spv_result *result = &stage->result;
    if (result->unwanted) {
        record_gap(stage, 0, "left out by --only or --skip", NULL);
        return;
    }
    if (result->failure) {
        record_gap(stage, result->sites.count, result->failure, NULL);
        return;
    }
    for (int i = 0; i < FL_SPV_GAP_COUNT; i++)
        if (result->gaps[i])
            record_gap(stage, result->gaps[i], gaps[i].reason, gaps[i].remedy);
    fl_coverage_event coverage = {stage->hash};
    FL_EACH (site, result->sites)
        ++*(site->weak ? &coverage.weak : site->proved ? &coverage.proved : &coverage.checked);
    if (result->sites.count)
        fl_record_coverage(&coverage);
}
