/* hot.h: marks the functions of a launch path, so that they lie together. A framework leaves none
 * of them in the processor's caches between two launches. */
#ifndef FL_BASE_HOT_H
#define FL_BASE_HOT_H

#define FL_HOT __attribute__((hot))

#endif
