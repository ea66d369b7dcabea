/* format.h: what a recording holds. See "The recording" in docs/architecture.md.
 *
 * A file is a header followed by events. An event is a fixed body followed by parts, which are
 * strings or arrays. To stay readable, add types, body fields, parts and enum values only at the
 * end: a reader skips what it does not know, and reads what is absent as zero or empty. */
#ifndef FL_RECORD_FORMAT_H
#define FL_RECORD_FORMAT_H

#include <stdatomic.h>
#include <stdbool.h>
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
    FL_EVENT_FAILURE,
    FL_EVENT_REGION,
    FL_EVENT_INCIDENT,
    FL_EVENT_WORK,
    FL_EVENT_GRAPH_NODE,
    FL_EVENT_OUTCOME,
    FL_EVENT_PROGRESS,
    FL_EVENT_BATCH,    /* a command buffer at an incident, as an fl_work_event */
    FL_EVENT_SIGNPOST, /* an inserted label, likewise */
    FL_EVENT_FAULT_ADDRESS,
    FL_EVENT_MISUSE, /* a message of a validation layer, as an fl_failure_event */
    FL_EVENT_SPANS,  /* span.h has the bodies of these four */
    FL_EVENT_SPAN_NAME,
    FL_EVENT_TRACK,
    FL_EVENT_TIMING_NOTE,
    FL_EVENT_SCRIPT_LINE,
    FL_EVENT_KERNEL,
    FL_EVENT_METAL_REPORT, /* see metal_report.h */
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

typedef struct {
    uint32_t job;          /* the same on all its ranks; 0 for a process that is not in a job */
    uint32_t number, size; /* the size is 0 if the launcher does not give it */
} fl_rank;

/* The first event of each file. A process that has a rank updates the last fields in place. */
typedef struct {
    uint32_t pid;
    fl_rank rank;
    _Atomic uint64_t alive_ns; /* when it was last seen running */
    uint32_t exited, exit_status;
} fl_process_event;
enum { FL_PROCESS_RUN, FL_PROCESS_MODE, FL_PROCESS_HOST, FL_PROCESS_PROGRAM, FL_PROCESS_DIRECTORY };

/* A program or library that a later stack passes through. */
typedef struct {
    uint64_t start, end;
    uint64_t bias;   /* run-time address less link-time address */
    uint32_t hidden; /* the probe, or an API's own plumbing: not the program's call */
} fl_module_event;
enum { FL_MODULE_PATH, FL_MODULE_BUILD_ID };

/* A line of Python that a later stack passes through. Its id follows the return addresses there. */
#define FL_SCRIPT_FRAME (1ULL << 63)
typedef struct {
    uint64_t id; /* with that bit set */
    uint32_t line;
} fl_script_line_event;
enum { FL_SCRIPT_FUNCTION, FL_SCRIPT_FILE };

typedef struct {
    uint32_t api;
} fl_device_event;
enum { FL_DEVICE_NAME, FL_DEVICE_DRIVER, FL_DEVICE_BUS /* its PCI address */ };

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

/* How well a kernel is checked, from least to most. id, name in reports */
#define FL_CHECKS(X) \
    X(NONE, "none") X(CANARIES, "canaries") X(GUARD_PAGES, "guard-pages") X(FULL, "full")
#define FL_AS_CHECKS(id, name) FL_CHECKS_##id,
typedef enum { FL_CHECKS(FL_AS_CHECKS) FL_CHECKS_COUNT } fl_checks;

/* A kernel that `check` has met. The probe updates it in place. */
typedef struct {
    _Atomic uint64_t launches, watched; /* by canaries; both count only if it lacks full checks */
    _Atomic uint32_t checks;
} fl_kernel_event;
enum { FL_KERNEL_NAME };

/* Source text that a shader carries in its debug information. */
typedef struct {
    uint64_t shader; /* 0 if the file's name is enough to tell it by */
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
    FL_STAGE_RAY_GENERATION,
    FL_STAGE_INTERSECTION,
    FL_STAGE_ANY_HIT,
    FL_STAGE_CLOSEST_HIT,
    FL_STAGE_MISS,
    FL_STAGE_CALLABLE,
    FL_STAGE_COUNT,
} fl_stage;

static inline bool fl_stage_traces_rays(fl_stage stage) {
    return stage >= FL_STAGE_RAY_GENERATION;
}
static inline bool fl_stage_draws(fl_stage stage) {
    return stage > FL_STAGE_COMPUTE && !fl_stage_traces_rays(stage);
}

enum {
    FL_KNOWN_OFFSET = 1,
    FL_KNOWN_INVOCATION = 2,
    FL_KNOWN_BINDING = 4,
    FL_KNOWN_ELEMENT = 8,
    FL_KNOWN_BUFFER = 16,
    FL_KNOWN_GRID = 32,
    FL_KNOWN_THREAD = 64, /* `block` and `thread` */
    FL_KNOWN_ARGUMENT = 128,
    FL_KNOWN_ADDRESS = 256,
    FL_KNOWN_NEIGHBOUR = 512, /* the access lands in another live allocation */
    FL_KNOWN_CANARY = 1024,   /* it was not blocked: `width` bytes were found overwritten */
};

/* What a check looked at. */
typedef enum {
    FL_SUBJECT_RANGE,       /* bytes of a buffer: `offset` and `size` */
    FL_SUBJECT_ARRAY,       /* index `at[0]` of `extent[0]`; bytes too with FL_KNOWN_OFFSET */
    FL_SUBJECT_DESCRIPTORS, /* the same, in an array of descriptors */
    FL_SUBJECT_DESCRIPTOR,  /* one that cannot be used; the kind says why */
    FL_SUBJECT_TEXEL,       /* at `at` in `extent`, whose unused dimensions are 0 */
    FL_SUBJECT_LOOP,
} fl_subject;

/* What a range of bytes is. id, what reports call it */
#define FL_OBJECTS(X)                \
    X(BUFFER, "buffer")              \
    X(ALLOCATION, "allocation")      \
    X(VARIABLE, "device variable")   \
    X(CONSTANT, "constant variable") \
    X(SHARED, "shared array")        \
    X(LOCAL, "local array")          \
    X(TEXTURE, "texture object")     \
    X(SURFACE, "surface object")     \
    X(HOST, "host memory")           \
    X(NONE, "memory")                \
    X(PIECE, "sub-allocation")       \
    X(TENSOR, "tensor")              \
    X(ARRAY, "array")
#define FL_AS_OBJECT(id, name) FL_OBJECT_##id,
typedef enum { FL_OBJECTS(FL_AS_OBJECT) FL_OBJECT_COUNT } fl_object;

typedef enum {
    FL_LOOP_ENDED,     /* by --timeout */
    FL_LOOP_TIMED_OUT, /* but it could not be ended */
    FL_LOOP_OVERDUE,   /* past --hang-after */
    FL_LOOP_LONG,      /* only reported if the device is then lost */
} fl_loop_state;

/* One sample of a blocked access, or of a loop that runs on, whose `order` is its fl_loop_state. A
 * site may have several; its tally has the count. */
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
    uint32_t subject;
    uint32_t alignment; /* that a misaligned access needs */
    int32_t at[3];
    uint32_t extent[3];
    uint64_t elapsed_ns; /* of a loop */
    uint64_t address;
    uint64_t launch; /* counts from 1 among the launches of its kernel or graph */
    uint32_t block[3], thread[3], block_size[3];
    uint32_t argument; /* of the kernel, from 0, that the pointer came from */
    uint32_t object;   /* an fl_object */
    uint32_t memory;   /* the fl_space of an allocation */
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
    FL_ACCESS_MADE, /* the stacks that made and freed the resource */
    FL_ACCESS_FREED,
    FL_ACCESS_CAPTURED,    /* the stack that put its launch into a graph */
    FL_ACCESS_FRAMES,      /* a uint32_t line and column for each inlined frame, innermost first */
    FL_ACCESS_FRAME_NAMES, /* a function and a file for each, each ending in a zero byte */
};

/* How often a site failed. The probe updates it in place. */
typedef struct {
    uint64_t site;
    _Atomic uint64_t count;
    _Atomic uint64_t farthest; /* bytes past the end that any access reached; 0 if not known */
} fl_tally_event;

/* Kernels are being compiled with checks, and that is taking a while. */
typedef struct {
    uint32_t finished;
} fl_progress_event;
enum { FL_PROGRESS_KERNEL };

/* What a failed call means. */
typedef enum {
    FL_CLASS_BUG,
    FL_CLASS_QUESTION,    /* the failure is the answer; it is not recorded */
    FL_CLASS_RECOVERABLE, /* a warning, and an error if the program then fails */
    FL_CLASS_ECHO,        /* it only passes on an earlier fault of the device */
} fl_error_class;

/* An argument of a failed call, or a limit that bears on it. */
typedef struct {
    char name[32];
    uint64_t value;
} fl_fact;

/* A failed API call. Repeats from the same place only raise its count. */
typedef struct {
    uint64_t id;
    uint64_t incident; /* that an echo passes on */
    _Atomic uint64_t count;
    uint32_t api, kind, error_class;
    int32_t code;
    uint32_t argument_count; /* the first facts are the call's arguments */
} fl_failure_event;
enum {
    FL_FAILURE_CALL,
    FL_FAILURE_CODE_NAME,
    FL_FAILURE_CODE_TEXT,
    FL_FAILURE_STACK,
    FL_FAILURE_LABEL,
    FL_FAILURE_FACTS,
    FL_FAILURE_LOG,          /* the driver's own words */
    FL_FAILURE_SUBJECT,      /* the name of the kernel or symbol that the call is about */
    FL_FAILURE_INNER_CALL,   /* the driver's call, if the program's went to a runtime above it */
    FL_FAILURE_RUNTIME_NAME, /* of the code, if the stack turns out to pass through a runtime */
    FL_FAILURE_SYMBOL,       /* a stack of one frame, in the host's twin of a kernel or variable */
};

/* The facts of a misuse are the objects that it is about. */
typedef struct {
    uint64_t handle;
    char type[48], name[128];
} fl_misuse_object;

/* id, what reports call memory of that kind */
#define FL_SPACES(X)                 \
    X(DEVICE, "device")              \
    X(POOL, "pool")                  \
    X(MANAGED, "managed")            \
    X(PINNED, "pinned host")         \
    X(REGISTERED, "registered host") \
    X(MAPPED, "mapped")              \
    X(IMPORTED, "imported")
#define FL_AS_SPACE(id, name) FL_SPACE_##id,
typedef enum { FL_SPACES(FL_AS_SPACE) FL_SPACE_COUNT } fl_space;

/* An allocation that bears on a failure, which follows it. */
typedef struct {
    uint64_t failure;
    uint64_t address, size;
    uint32_t space, freed;
} fl_region_event;
enum {
    FL_REGION_ARGUMENT, /* the name of the one that points into it; empty for one of the largest */
    FL_REGION_MADE,
    FL_REGION_FREED,
    FL_REGION_NAME,
    FL_REGION_NOUN, /* buffer, image or memory */
};

typedef enum {
    FL_INCIDENT_FAULT,
    FL_INCIDENT_HANG,    /* --hang-after ran out */
    FL_INCIDENT_TIMEOUT, /* --timeout ran out */
    FL_INCIDENT_SIGNAL,  /* a signal ended the program while work made no progress */
} fl_incident_type;

/* Something that befell a device. Its work comes before it, and its outcome after. */
typedef struct {
    uint64_t id;
    uint64_t stalled_ns;
    uint64_t front; /* the `order` of the oldest unfinished work, if it stalled */
    uint32_t api, type;
    uint32_t signal;
    uint32_t overdue;      /* the stall had lasted longer than --hang-after */
    uint32_t may_be_fault; /* a profiler is attached, under which a fault looks like a hang */
} fl_incident_event;
enum {
    FL_INCIDENT_DUMP,     /* the name of a file beside the recording */
    FL_INCIDENT_NO_DUMP,  /* why there is none */
    FL_INCIDENT_EVIDENCE, /* how the progress of the work is known */
    FL_INCIDENT_LOG,      /* the driver's own words */
};

/* How an incident ended. It is absent if the process was killed first. */
typedef struct {
    uint64_t incident;
    uint64_t context;        /* that was lost; 0 if none was */
    _Atomic uint64_t echoes; /* calls that have returned the code since */
    int32_t code;
    uint32_t kind;
} fl_outcome_event;
enum { FL_OUTCOME_CODE_NAME, FL_OUTCOME_CODE_TEXT, FL_OUTCOME_RUNTIME_NAME };

#define FL_STATES(X)          \
    X(UNKNOWN, "unknown")     \
    X(COMPLETED, "completed") \
    X(FAULTED, "faulted")     \
    X(AFFECTED, "affected")   \
    X(PENDING, "pending")
#define FL_AS_STATE(id, name) FL_STATE_##id,
typedef enum { FL_STATES(FL_AS_STATE) FL_STATE_COUNT } fl_state;

typedef enum {
    FL_WORK_KERNEL,
    FL_WORK_GRAPH,
    FL_WORK_COPY,
    FL_WORK_WAIT,     /* for other work */
    FL_WORK_HOST,     /* a callback, or a wait for what may be the host */
    FL_WORK_MORE,     /* stands for items that are not listed */
    FL_WORK_PASS,     /* commands `nth` to `last` of a command buffer, from submission `detail` */
    FL_WORK_SIGNPOST, /* only in a lane; it is recorded as an FL_EVENT_SIGNPOST */
} fl_work_type;

/* Equal items that follow each other in one lane, as they stood at an incident. */
typedef struct {
    uint64_t incident, context;
    uint64_t lane, queue;
    uint64_t order;  /* of the first item, among all work of the process */
    uint64_t nth;    /* of the first item, among the launches of its kernel or graph, from 1 */
    uint64_t last;   /* the same for the last item */
    uint64_t count;  /* of items */
    uint64_t detail; /* the bytes of a copy, or the identity of a graph */
    uint32_t type, state;
    uint32_t grid[3], block[3];
    uint64_t running_ns, still_ns; /* of a batch that was seen running, and at one mark */
} fl_work_event;
/* The `order` of a pass has that of its command buffer's run above this many bits. */
enum { FL_RUN_ORDER_SHIFT = 24 };
enum { FL_WORK_NAME, FL_WORK_STACK, FL_WORK_LABEL, FL_WORK_BATCH, FL_WORK_PIPELINE, FL_WORK_QUEUE };

typedef enum {
    FL_FAULT_READ,
    FL_FAULT_WRITE,
    FL_FAULT_EXECUTE,
} fl_fault_access;

/* An address at which the driver says that the device faulted. Regions with its `id` follow. */
typedef struct {
    uint64_t id, incident;
    uint64_t address, precision; /* the access lay in the aligned range of that size */
    uint32_t access;
} fl_fault_address_event;

/* A kernel in a graph that an incident caught running. */
typedef struct {
    uint64_t graph;
    uint32_t grid[3], block[3];
} fl_graph_node_event; /* Its parts are those of work; the stack is where it was captured. */

#endif
