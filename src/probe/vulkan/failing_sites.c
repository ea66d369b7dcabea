#include "probe/vulkan/failing_sites.h"

#include <stdlib.h>
#include <utlist.h>

#include "probe/common/guest.h"

typedef struct {
    uint64_t count;
    fl_tally_event *tally;      /* of a finding that one of its samples belongs to */
    fl_channel_sample stranger; /* the last one that belongs to none; its shader may be 0 */
} site_round;

typedef struct fl_vk_failing_site {
    struct fl_vk_failing_site *next;
    const fl_vk_shader *shader;
    volatile fl_channel_slot *slot;
    fl_spv_check check;
    uint64_t key;
    uint32_t counted, level, recorded;
    uint32_t first_record[2];
    bool has_waited, has_changed;
    fl_tally_event *tally; /* which its failures now count towards */
    fl_tally_event *by_kind[FL_KIND_COUNT];
    site_round round;
} site;

static site *site_of(fl_vk_failing_sites *sites, const fl_channel_sample *sample) {
    const fl_vk_shader *shader = fl_vk_shader_numbered(sites->device, sample->shader);
    if (!shader || sample->site >= shader->info.sites.count)
        return NULL;
    uint64_t key = fl_hash_word(fl_vk_device_token(sites->device),
                                (uint64_t)sample->shader << 32 | sample->site);
    site *s = fl_map_get(&sites->by_key, key);
    if (s)
        return s;
    if (!(s = malloc(sizeof *s)) || !fl_map_put(&sites->by_key, key, s)) {
        free(s);
        fl_record_lost(1);
        return NULL;
    }
    *s = (site){.shader = shader,
                .slot = &((fl_channel_slots *)shader->slots.host)->slots[sample->site],
                .check = shader->info.sites.items[sample->site].check,
                .key = key,
                .first_record = {sample->record[0], sample->record[1]},
                .tally = fl_record_tally(key)};
    LL_PREPEND(sites->first, s);
    return s;
}

/* Whether the sample may tell more of the site's first finding than those before it. */
static bool classify_access(fl_vk_device *device, site *s, const fl_channel_sample *sample) {
    bool is_first = !s->has_changed && s->recorded < FL_CHANNEL_SAMPLES_A_SITE &&
                    !memcmp(s->first_record, sample->record, sizeof sample->record);
    if (!is_first && s->round.tally)
        return false;
    fl_tally_event **known = &s->by_kind[fl_vk_kind_of_sample(device, s->shader, sample)];
    if (is_first && !s->has_waited)
        *known = s->tally;
    if (*known)
        s->round.tally = *known;
    else
        s->round.stranger = *sample;
    return is_first && *known == s->tally;
}

void fl_vk_take_sample(fl_vk_failing_sites *sites, const fl_channel_sample *sample) {
    site *s = site_of(sites, sample);
    /* In a loop, a later command may reach a higher level. */
    if (!s || (s->check == FL_SPV_CHECK_LOOP ? sample->values[0] <= s->level
                                             : !classify_access(sites->device, s, sample)))
        return;
    s->level = sample->values[0];
    s->recorded++;
    sites->has_errors |= fl_vk_record_sample(sites->device, s->shader, sample, s->key);
}

/* A slot's count has 32 bits, and may wrap between any two looks. */
void fl_vk_count_failures(const fl_vk_failing_sites *sites) {
    for (site *s = sites->first; s; s = s->next) {
        uint32_t count =
            s->check == FL_SPV_CHECK_LOOP ? s->slot->loop.count : s->slot->access.count;
        if (!s->tally || count == s->counted)
            continue;
        s->tally->count += count - s->counted;
        s->round.count += count - s->counted;
        s->counted = count;
        uint32_t farthest = s->slot->access.farthest;
        if (s->check == FL_SPV_CHECK_DESCRIPTOR && !s->has_changed)
            s->tally->farthest = farthest < FL_CHANNEL_FAR ? farthest : 0;
    }
}

static fl_tally_event *add_finding(fl_vk_device *device, site *s, const fl_channel_sample *sample) {
    fl_kind kind = fl_vk_kind_of_sample(device, s->shader, sample);
    uint64_t key = fl_hash_word(s->key, kind);
    if (!s->by_kind[kind] && (s->by_kind[kind] = fl_record_tally(key)))
        fl_vk_record_sample(device, s->shader, sample, key);
    return s->by_kind[kind];
}

static void end_round(fl_vk_device *device, site *s) {
    site_round *r = &s->round;
    if (!r->tally && r->stranger.shader)
        r->tally = add_finding(device, s, &r->stranger);
    if (r->tally && r->tally != s->tally) {
        r->tally->count += r->count;
        s->tally->count -= r->count;
        s->tally->farthest = 0; /* the slot has one for all kinds */
        s->tally = r->tally;
        s->has_changed = true;
    }
    *r = (site_round){0};
    s->has_waited = true;
    s->slot->access.nearest = 0;
    s->slot->access.logged = 0;
}

void fl_vk_end_round(fl_vk_failing_sites *sites) {
    for (site *s = sites->first; s; s = s->next) {
        /* A command that timed out has finished by now, or will time out again. */
        if (s->check == FL_SPV_CHECK_LOOP)
            s->slot->loop.doomed = 0;
        else if (s->round.count &&
                 (s->check == FL_SPV_CHECK_DESCRIPTOR || s->check == FL_SPV_CHECK_POINTER))
            end_round(sites->device, s);
    }
}

void fl_vk_release_failing_sites(fl_vk_failing_sites *sites) {
    fl_map_release(&sites->by_key, free);
}
