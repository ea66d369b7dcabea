/* call_site.h: what the words around an error code say: which call failed, and in which API. */
#ifndef FL_LOGS_CALL_SITE_H
#define FL_LOGS_CALL_SITE_H

#include "logs/message.h"
#include "logs/vocabulary.h"

/* Zero knows nothing. */
typedef struct {
    uint32_t meaning; /* of all its words */
    fl_slice call;
    fl_slice number; /* that is given as a code */
} fl_call_words;

/* Fills in what is still unknown. */
void fl_read_call_words(fl_slice sentence, fl_call_words *words);

/* The API function, with or without arguments, that ends at `end`; none if there is none. */
fl_slice fl_call_before(fl_slice sentence, const char *end);

#endif
