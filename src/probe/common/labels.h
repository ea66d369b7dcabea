/* labels.h: a stack of the names that a program gives to stretches of its work. */
#ifndef FL_PROBE_LABELS_H
#define FL_PROBE_LABELS_H

#include <stdint.h>

enum { FL_LABEL_SIZE = 128, FL_LABEL_DEPTH = 32 };

typedef struct {
    char text[FL_LABEL_SIZE];
} fl_label;

/* Zero is an empty stack. It is for one thread at a time. */
typedef struct {
    uint64_t depth;
    uint64_t changes;
    fl_label labels[FL_LABEL_DEPTH];
} fl_labels;

/* A long text is cut between two characters. NULL is "". */
void fl_label_set(fl_label *label, const char *text);

void fl_labels_push(fl_labels *labels, const char *text);
void fl_labels_pop(fl_labels *labels);
/* The innermost label that is kept, or "". Accepts NULL. */
const char *fl_labels_top(const fl_labels *labels);

#endif
