/* device_place.h: where on the device a finding lies, for a blocked access and a fault alike. */
#ifndef FL_ANALYSIS_DEVICE_PLACE_H
#define FL_ANALYSIS_DEVICE_PLACE_H

#include <jansson.h>
#include <stdint.h>

/* Shows the frames on the device, if there are several. */
void fl_add_device_frames(json_t *finding, json_t *shader, json_t *frames);

/* How to compile for an API, which must be in range, so that there is a line. */
const char *fl_line_hint(uint32_t api);

#endif
