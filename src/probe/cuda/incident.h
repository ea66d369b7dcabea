/* incident.h: records a fault or a hang, with the state of the work around it. */
#ifndef FL_CUDA_INCIDENT_H
#define FL_CUDA_INCIDENT_H

#include "probe/cuda/context.h"

/* Whether an error means that its context is dead, so that later calls return it too. */
bool fl_cuda_is_loss(CUresult code);

/* Records the incident, for one context or for all if `only` is NULL, and returns its id.
 * `dump` is the path of a file, or NULL. */
uint64_t fl_cuda_record_incident(fl_incident_event *incident, const fl_cuda_context *only,
                                 const char *dump);
/* Ends an incident. `lost` is the context that died of `code`, or NULL. */
void fl_cuda_record_outcome(uint64_t incident, fl_cuda_context *lost, CUresult code);

/* For a loss that no dump announced. It is recorded once for a context, which may be NULL if it is
 * not known. Returns its outcome, or NULL. */
fl_outcome_event *fl_cuda_note_loss(fl_cuda_context *context, CUresult code);
/* The outcome of the last loss, or NULL. */
fl_outcome_event *fl_cuda_last_loss(void);

#endif
