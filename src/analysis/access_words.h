/* access_words.h: how a finding words a blocked access, or a loop that runs on. */
#ifndef FL_ANALYSIS_ACCESS_WORDS_H
#define FL_ANALYSIS_ACCESS_WORDS_H

#include <jansson.h>

#include "record/reader.h"

/* The event's enums must be in range. `where` is like "compute shader `main`". */
json_t *fl_access_headline(const fl_access_event *a, const char *where);
json_t *fl_access_message(const fl_access_event *a);
/* The resource's name, size and binding. NULL if nothing is known of it. */
json_t *fl_access_resource(const fl_access_event *a, const fl_event *event);
const char *fl_access_object(const fl_access_event *a);
const char *fl_access_hint(const fl_access_event *a);

#endif
