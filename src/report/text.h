/* text.h: the report for people. */
#ifndef FL_REPORT_TEXT_H
#define FL_REPORT_TEXT_H

#include "report/finding.h"
#include "report/printer.h"

void fl_text_finding(const fl_printer *p, const json_t *finding);
/* One line with the count of a finding that was printed before it reached that count. */
void fl_text_recount(const fl_printer *p, const json_t *finding);
/* The table of GPU times, if the report has any. */
void fl_text_timings(const fl_printer *p, const json_t *report);
/* A line for each level of checks, unless all kernels had full ones. */
void fl_text_kernels(const fl_printer *p, const json_t *report);
/* Accepts NULL. */
void fl_text_baseline(const fl_printer *p, const json_t *baseline);
/* What was not checked or is missing, the comparison with a baseline, and the totals. */
void fl_text_closing(const fl_printer *p, const json_t *report);
/* The table and the closing lines. */
void fl_text_summary(const fl_printer *p, const json_t *report);

#endif
