/* progress.h: tells the user, now and then, while compiling takes long. Any thread may call these.
 */
#ifndef FL_CHECK_PROGRESS_H
#define FL_CHECK_PROGRESS_H

/* The name must never be freed. */
void fl_compiling_begins(const char *kernel);
void fl_compiling_ends(const char *kernel);
/* Call often meanwhile. */
void fl_report_progress(void);

#endif
