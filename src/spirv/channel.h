/* channel.h: the memory that a checked shader and the host share. It is all reached by device
 * address, so it needs no descriptor. See "The channel" in docs/architecture.md.
 *
 *   push constant -> record of one command -> slots of one shader -> log of the device */
#ifndef FL_SPIRV_CHANNEL_H
#define FL_SPIRV_CHANNEL_H

#include <stdint.h>

/* A record is a grid of 64-bit cells with a column for each stage, so that stages which are
 * compiled apart agree on it. A column holds, from the top:
 *   - the address of the shader's slots;
 *   - if its push constants were moved, their address;
 *   - for each of its uniform buffers the bound size, or for an array the address of a table. A
 *     table is 32-bit words: a count, that many sizes, and FL_CHANNEL_ANY_SIZE. */
enum { FL_CHANNEL_GRAPHICS_COLUMNS = 5, FL_CHANNEL_SLOTS_ROW = 0, FL_CHANNEL_PUSH_ROW = 1 };
#define FL_CHANNEL_ANY_SIZE UINT32_MAX

/* One for each site. `beyond` is how many bytes past the end of the range an access reaches, or
 * FL_CHANNEL_FAR. */
typedef struct {
    uint32_t count;
    uint32_t farthest; /* the largest `beyond` */
    uint32_t nearest;  /* the complement of the smallest; an access that lowers it is logged */
    uint32_t logged;
} fl_channel_slot;
#define FL_CHANNEL_FAR (UINT32_MAX - 1)
enum { FL_CHANNEL_SAMPLES_A_SITE = 48 };

typedef struct {
    uint64_t log;
    uint32_t shader; /* the host's number for it */
    uint32_t unused;
    fl_channel_slot slots[];
} fl_channel_slots;

typedef struct {
    uint32_t shader, site;
    uint32_t end;   /* the offset after the access, modulo 2^32 */
    uint32_t index; /* its outermost variable index, from which the host undoes the modulo */
    uint32_t size, element;
    uint32_t record[2]; /* its address, which identifies the command */
    uint32_t invocation[3];
    uint32_t seal; /* makes the XOR of all words the complement of the ticket */
} fl_channel_sample;

enum { FL_CHANNEL_LOG_SAMPLES = 1 << 15 };

/* A ring: a sample goes to its ticket modulo the size. */
typedef struct {
    uint32_t tickets;
    uint32_t unused[3];
    fl_channel_sample samples[FL_CHANNEL_LOG_SAMPLES];
} fl_channel_log;

#endif
