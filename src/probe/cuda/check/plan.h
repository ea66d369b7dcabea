/* plan.h: decides what runs for one launch: the original, if every access is proved, or a variant.
 */
#ifndef FL_CHECK_PLAN_H
#define FL_CHECK_PLAN_H

#include "probe/cuda/check/kernels.h"
#include "probe/cuda/launch.h"

struct fl_plans *fl_new_plans(const fl_ptx_info *info);
void fl_free_plans(struct fl_plans *plans);

/* NULL for the original. Otherwise fills in the context's arguments.
 * `captured` is NULL, except for a graph's node, which is worth a proof whatever it costs. It then
 * has the piece that each pointer had at the capture, or no size where replays go by the present.
 */
fl_variant *fl_plan_launch(fl_check_kernel *kernel, const fl_cuda_launch *launch, const char *flat,
                           const fl_region *captured, fl_ptx_context *context);

#endif
