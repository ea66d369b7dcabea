/* fault_address.h: the address at which a driver says that its device faulted. */
#ifndef FL_ANALYSIS_FAULT_ADDRESS_H
#define FL_ANALYSIS_FAULT_ADDRESS_H

#include "analysis/process.h"

/* False if the driver gave none for that incident. */
bool fl_find_fault_address(const fl_process *process, uint64_t incident,
                           fl_fault_address_event *address);

/* Words the finding's message by the resource that lies there, if one alone does. */
void fl_describe_fault_address(fl_process *process, const fl_fault_address_event *at,
                               json_t *finding);

#endif
