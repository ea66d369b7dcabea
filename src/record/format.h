/* format.h: what a recording holds. See "The recording" in docs/architecture.md.
 *
 * A file is a header followed by events. An event is a fixed body followed by parts, which are
 * strings or arrays. To stay readable, add types, body fields, parts and enum values only at the
 * end: a reader skips what it does not know, and reads what is absent as zero or empty. */
#ifndef FL_RECORD_FORMAT_H
#define FL_RECORD_FORMAT_H

#include <stdatomic.h>
#include <stdint.h>

#define FL_RECORDING_MAGIC "FLTLINE"
#define FL_RECORDING_SUFFIX ".flr"
enum { FL_RECORDING_VERSION = 1, FL_RECORDING_LIMIT = 256 << 20, FL_MAX_PARTS = 16 };

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t first_event;  /* its offset in the file */
    _Atomic uint64_t end;  /* of the last whole event */
    _Atomic uint64_t lost; /* events that found no room */
    _Atomic uint64_t work; /* submissions or launches seen */
} fl_recording_header;

/* The body follows, then each part as a uint64_t size and its bytes. All are padded to 8 bytes,
 * and each part is followed by at least one zero byte. */
typedef struct {
    uint32_t size; /* of the whole event */
    uint16_t type;
    uint16_t part_count;
    uint64_t body_size;
    uint64_t time_ns; /* CLOCK_REALTIME */
} fl_event_header;

typedef enum {
    FL_EVENT_PROCESS = 1,
    FL_EVENT_MODULE,
    FL_EVENT_DEVICE,
    FL_EVENT_COVERAGE,
    FL_EVENT_UNCHECKED,
    FL_EVENT_SOURCE,
    FL_EVENT_ACCESS,
    FL_EVENT_TALLY,
} fl_event_type;

#define FL_APIS(X) X(CUDA, "cuda") X(VULKAN, "vulkan") X(METAL, "metal")
#define FL_AS_API(id, name) FL_API_##id,
typedef enum { FL_APIS(FL_AS_API) FL_API_COUNT } fl_api;

/* id, name in reports, code, title */
#define FL_KINDS(X)                                                      \
    X(API_ERROR, "api-error", "FL0001", "failed API call")               \
    X(API_MISUSE, "api-misuse", "FL0002", "API misuse")                  \
    X(OOB_GLOBAL, "oob-global", "FL0101", "out-of-bounds")               \
    X(OOB_SHARED, "oob-shared", "FL0102", "out-of-bounds shared-memory") \
    X(OOB_LOCAL, "oob-local", "FL0103", "out-of-bounds local-memory")    \
    X(MISALIGNED, "misaligned", "FL0104", "misaligned")                  \
    X(USE_AFTER_FREE, "use-after-free", "FL0105", "use-after-free")      \
    X(NULL_RESOURCE, "null-resource", "FL0106", "null-resource")         \
    X(NON_RESIDENT, "non-resident", "FL0107", "non-resident")            \
    X(RUNAWAY_LOOP, "runaway-loop", "FL0201", "runaway loop")            \
    X(PAGE_FAULT, "page-fault", "FL0301", "device fault")                \
    X(DEVICE_ASSERT, "device-assert", "FL0302", "device assert")         \
    X(TIMEOUT, "timeout", "FL0202", "timeout")                           \
    X(OUT_OF_MEMORY, "out-of-memory", "FL0003", "out of memory")         \
    X(VICTIM, "victim", "FL0303", "victim of another fault")             \
    X(DEVICE_LOST, "device-lost", "FL0304", "device lost")               \
    X(OTHER, "other", "FL0901", "error")
#define FL_AS_KIND(id, name, code, title) FL_KIND_##id,
typedef enum { FL_KINDS(FL_AS_KIND) FL_KIND_COUNT } fl_kind;

/* The first event of each file. */
typedef struct {
    uint32_t pid;
} fl_process_event;
enum { FL_PROCESS_RUN, FL_PROCESS_MODE, FL_PROCESS_HOST, FL_PROCESS_PROGRAM, FL_PROCESS_DIRECTORY };

/* A program or library that a later stack passes through. */
typedef struct {
    uint64_t start, end;
    uint64_t bias;   /* run-time address less link-time address */
    uint32_t hidden; /* the probe, or an API's own plumbing: not the program's call */
} fl_module_event;
enum { FL_MODULE_PATH, FL_MODULE_BUILD_ID };

typedef struct {
    uint32_t api;
} fl_device_event;
enum { FL_DEVICE_NAME, FL_DEVICE_DRIVER };

/* How the memory accesses of one shader are covered. Recorded once for each identity. */
typedef struct {
    uint64_t shader; /* a hash of its code and entry point */
    uint32_t proved, checked, weak;
} fl_coverage_event;

/* Something that runs without a check. */
typedef struct {
    uint64_t shader; /* 0 if it is not about one shader */
    uint32_t api;
    uint32_t sites; /* 0 if they cannot be counted */
} fl_unchecked_event;
enum { FL_UNCHECKED_FUNCTION, FL_UNCHECKED_SHADER, FL_UNCHECKED_REASON, FL_UNCHECKED_REMEDY };

/* Source text that a shader carries in its debug information. */
typedef struct {
    uint64_t shader;
} fl_source_event;
enum { FL_SOURCE_FILE, FL_SOURCE_TEXT };

typedef enum { FL_ACCESS_READ, FL_ACCESS_WRITE, FL_ACCESS_ATOMIC } fl_access_type;

typedef enum {
    FL_STAGE_KERNEL,
    FL_STAGE_COMPUTE,
    FL_STAGE_VERTEX,
    FL_STAGE_TESS_CONTROL,
    FL_STAGE_TESS_EVALUATION,
    FL_STAGE_GEOMETRY,
    FL_STAGE_FRAGMENT,
    FL_STAGE_TASK,
    FL_STAGE_MESH,
    FL_STAGE_COUNT,
} fl_stage;

enum {
    FL_KNOWN_OFFSET = 1,
    FL_KNOWN_INVOCATION = 2,
    FL_KNOWN_BINDING = 4,
    FL_KNOWN_ELEMENT = 8,
    FL_KNOWN_BUFFER = 16,
    FL_KNOWN_GRID = 32,
};

/* One sample of a blocked access. A site may have several; its tally has the count. */
typedef struct {
    uint64_t site;                       /* joins samples to their tally */
    uint64_t shader;                     /* joins them to its source */
    uint64_t order;                      /* samples with a lower one came from earlier work */
    int64_t offset;                      /* from the start of the range */
    uint64_t size;                       /* of the range that the access must stay in */
    uint64_t buffer_size, buffer_offset; /* the buffer that holds the range, and where */
    uint32_t api, kind, access, stage, known;
    uint32_t width;
    uint32_t line, column, instruction;
    uint32_t set, binding, element;
    uint32_t invocation[3];
    uint32_t grid[3];
    uint32_t command_index; /* counts from 1 among the commands of its kind in its batch */
} fl_access_event;
enum {
    FL_ACCESS_FUNCTION,
    FL_ACCESS_FILE,
    FL_ACCESS_SHADER_NAME,
    FL_ACCESS_VARIABLE,
    FL_ACCESS_BUFFER_NAME,
    FL_ACCESS_LABEL,
    FL_ACCESS_COMMAND,
    FL_ACCESS_STACK, /* uint64_t return addresses, innermost first */
    FL_ACCESS_BATCH_NAME,
};

/* How often a site failed. The probe updates it in place. */
typedef struct {
    uint64_t site;
    _Atomic uint64_t count;
    _Atomic uint64_t farthest; /* bytes past the end that any access reached; 0 if not known */
} fl_tally_event;

#endif
