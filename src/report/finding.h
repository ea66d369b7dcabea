/* finding.h: the finding type.
 *
 * Findings and reports are Jansson values, shaped as docs/reports.md describes. Every output format
 * is drawn from that one shape, so a saved JSON report gives the same output as a fresh run. */
#ifndef FL_REPORT_FINDING_H
#define FL_REPORT_FINDING_H

#include <jansson.h>
#include <stdbool.h>

#include "record/format.h"

enum { FL_REPORT_VERSION = 1 };

typedef struct {
    const char *name, *code, *title;
} fl_kind_info;

typedef enum { FL_ERROR, FL_WARNING } fl_severity;

/* Values that this version does not know give "other", NULL and "unknown". */
const fl_kind_info *fl_kind_get(uint32_t kind);
const fl_kind_info *fl_kind_named(const char *name);
const char *fl_api_name(uint32_t api);
const char *fl_state_name(uint32_t state);

/* A finding with a count of 1. */
json_t *fl_finding_new(uint32_t kind, fl_severity severity, uint32_t api);
bool fl_finding_is_error(const json_t *finding);
bool fl_finding_is(const json_t *finding, fl_kind kind);
void fl_finding_set_kind(json_t *finding, fl_kind kind);

/* A count that was not recorded is 1. */
void fl_finding_set_count(json_t *finding, uint64_t count);

/* The kernel or entry point of its shader, or "". */
const char *fl_finding_function(const json_t *finding);

/* The first frame of its host stack, or NULL. */
const json_t *fl_finding_call(const json_t *finding);

/* Its headline, or else its message or its kind, with long names cut. The caller owns it. */
json_t *fl_finding_claim(const json_t *finding);
/* Its message, if that is not the claim. */
const char *fl_finding_detail(const json_t *finding);
/* Whether it is about the rank that it came from, and not about those that it lists. */
bool fl_finding_has_own_rank(const json_t *finding);
/* A hash that stays the same when lines are added above it or the checkout is moved. */
json_t *fl_finding_fingerprint(const json_t *finding);
/* The first frame of its host stack that has a file, or else the first. */
const json_t *fl_finding_own_call(const json_t *finding);
/* Where it happened: its shader, or else the program's own call. NULL if it has neither. */
const json_t *fl_finding_place(const json_t *finding);

/* Adds a line of evidence. `text` and `stack` are consumed, and either may be NULL. */
void fl_finding_note(json_t *finding, const char *title, json_t *text, json_t *stack);
/* Makes a stack both a line of evidence and a field of `owner`, unless it is empty. Consumes it. */
void fl_finding_add_stack(json_t *finding, json_t *owner, const char *title, json_t *stack);

/* The values of a finding's `access`. */
extern const char *const fl_access_names[FL_ACCESS_ATOMIC + 1];

#endif
