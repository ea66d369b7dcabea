/* last_words.h: delays a signal that would end the program, so that a probe can record why it was
 * stuck. A signal that the program handles or ignores is never touched. */
#ifndef FL_PROBE_LAST_WORDS_H
#define FL_PROBE_LAST_WORDS_H

#include <stdbool.h>

/* For one thread, which must then poll fl_fatal_signal. A signal that it leaves unanswered ends the
 * program after a while. */
void fl_catch_fatal_signals(bool on);
/* The signal that is being delayed, or 0. */
int fl_fatal_signal(void);

/* Ends the program by that signal, or with status 1 if it is 0. */
_Noreturn void fl_end_program(int signal);

#endif
