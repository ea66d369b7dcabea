/* misuse_overlap.h: one bug that both the validation layer and a shader's checks find. */
#ifndef FL_ANALYSIS_MISUSE_OVERLAP_H
#define FL_ANALYSIS_MISUSE_OVERLAP_H

#include <jansson.h>
#include <stdbool.h>

/* Whether a shader's checks can find its rule broken too. */
bool fl_misuse_may_overlap(const json_t *misuse);

/* Whether one of the findings says the same. */
bool fl_misuse_is_told(const json_t *misuse, const json_t *findings);

#endif
