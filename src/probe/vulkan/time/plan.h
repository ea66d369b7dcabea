/* plan.h: the timestamps that one recording of a command buffer writes, and what they mean.
 *
 * A plan does not change once its recording has ended. It lasts until the command buffer is reset
 * and every execution has been read. */
#ifndef FL_VULKAN_TIME_PLAN_H
#define FL_VULKAN_TIME_PLAN_H

#include "probe/vulkan/slab.h"
#include "record/span.h"

/* Queries are handed out in blocks, and a tray of host memory holds the ticks of one. */
enum { FL_VK_BLOCK_QUERIES = 32 };

/* Why a time is missing. */
#define FL_VK_TIME_GAPS(X)                                                                         \
    X(UNREAD,                                                                                      \
      "the work had not ended, or had only just, when the process ended or lost its device")       \
    X(FAMILY, "a Vulkan queue has no timestamps that faultline can use, or its work is protected") \
    X(SECONDARIES, "Vulkan allows no timestamp in a subpass of secondary command buffers; put "    \
                   "labels inside those, or around the pass")                                      \
    X(SIMULTANEOUS, "a Vulkan command buffer for simultaneous use continues a render pass, or "    \
                    "its queue cannot copy queries")                                               \
    X(OVERLAP, "a Vulkan command buffer was used again while its timestamps were being written")   \
    X(DEPTH, "Vulkan labels were nested more than 64 deep")                                        \
    X(MEMORY, "there was no memory for Vulkan timestamps")
#define FL_VK_AS_TIME_GAP(id, text) FL_VK_GAP_##id,
typedef enum { FL_VK_NO_GAP, FL_VK_TIME_GAPS(FL_VK_AS_TIME_GAP) FL_VK_GAP_COUNT } fl_vk_time_gap;

/* The spans of one level nest among themselves, and not with the others. */
typedef enum {
    FL_VK_QUEUE_LABELS,
    FL_VK_LABELS,
    FL_VK_FRAMES,
    FL_VK_SUBMITS,
    FL_VK_PASSES,
    FL_VK_COMMANDS,
    FL_VK_COPIES,
    FL_VK_LEVEL_COUNT
} fl_vk_level;

/* A span runs from the first start after it opens to the last finish before it closes. So spans
 * share timestamps, and one may open and close in different command buffers. */
typedef enum {
    FL_VK_OPEN,
    FL_VK_CLOSE,
    FL_VK_START,  /* work starts at the next timestamp */
    FL_VK_FINISH, /* all work so far has ended at the next timestamp */
    FL_VK_FOLLOW, /* work starts at the last finish */
    FL_VK_UNSEEN, /* work starts, with no timestamp */
} fl_vk_cue_type;

typedef struct {
    uint8_t type, level;
    uint8_t gap;     /* for a span that lacks a time because of this cue; may be none */
    uint16_t others; /* that the span stands for */
    uint64_t name;   /* of the span that opens */
} fl_vk_cue;

/* Timestamps that are written one after another, to queries of one block. */
typedef struct {
    struct fl_vk_plan *owner; /* of the queries or the tray; it may be a secondary's plan */
    uint32_t first;
    uint16_t count;
    uint16_t spare;    /* queries after them, which multiview writes too */
    fl_vk_slot *saved; /* if not NULL, the ticks are here, since the queries were used again */
} fl_vk_series;

typedef struct fl_vk_plan {
    struct fl_vk_timer *timer;
    atomic_uint holders;
    FL_ARRAY(fl_vk_cue) cues;
    FL_ARRAY(fl_vk_series) series; /* in the order of the cues */
    FL_ARRAY(uint32_t) blocks;
    fl_vk_slot *trays;
    uint32_t next_query; /* in the last block */
    uint32_t stamp_count, span_count;
    bool simultaneous;        /* it may run again before the host can read it */
    bool resumes, suspends;   /* a render pass, at its ends */
    bool broken;              /* memory ran out */
    atomic_bool unusable;     /* its command buffer was reset, or ran on two queues at once */
    struct fl_vk_lap *reader; /* the last execution, until it is read; under the timer's lock */
} fl_vk_plan;

/* NULL if memory ran out. */
fl_vk_plan *fl_vk_new_plan(struct fl_vk_timer *timer);
fl_vk_plan *fl_vk_hold_plan(fl_vk_plan *plan);
/* Accepts NULL. */
void fl_vk_drop_plan(fl_vk_plan *plan);

void fl_vk_add_cue(fl_vk_plan *plan, fl_vk_cue cue);
/* Gives the query for a timestamp that is written for so many views. False if there is no room. */
bool fl_vk_add_stamp(fl_vk_plan *plan, uint32_t views, uint32_t *query);
/* Adds what a secondary command buffer does. */
void fl_vk_add_plan(fl_vk_plan *plan, const fl_vk_plan *inner);

/* Records a copy of a series into a tray, which waits for its timestamps. */
void fl_vk_copy_series(const fl_vk_plan *plan, VkCommandBuffer commands, const fl_vk_series *series,
                       const fl_vk_slot *tray);
/* Records a reset of its queries, or does it on the host if `commands` is NULL. */
void fl_vk_reset_series(const fl_vk_plan *plan, VkCommandBuffer commands,
                        const fl_vk_series *series);
/* Records what moves a series out of the way, for a secondary that is about to run again. */
void fl_vk_save_series(fl_vk_plan *plan, VkCommandBuffer commands, fl_vk_series *series);

/* Whether a render pass is suspended after it, given whether one was before. */
static inline bool fl_vk_leaves_suspended(const fl_vk_plan *plan, bool before) {
    return plan->suspends || (before && !plan->resumes);
}

#endif
