/* The driver stops the GPU, gathers the dump, and only then opens its file, which is a FIFO. While
 * it waits for the reader, the GPU still stands: that is the moment to read the markers. The reader
 * is a thread of the probe, so none of this needs the faultline process. */
#include "probe/cuda/dump.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/descriptors.h"
#include "probe/common/guest.h"
#include "probe/cuda/arming.h"
#include "probe/cuda/incident.h"
#include "probe/cuda/standstill.h"
#include "probe/cuda/true_code.h"
#include "record/timing.h"

enum { PATIENCE_MS = 10000, LONGEST_DUMP_MS = 14000, LONGEST_GATHERING_S = 120 };

static _Atomic(fl_incident_event *) requested;
static _Atomic uint64_t began_ns; /* of a dump that the driver is still gathering */
static atomic_bool delivered;

/* The dump is kept in memory too, since the error code depends on it and the disk may be full. */
static fl_bytes receive(int from, int to) {
    size_t capacity = 1 << 20;
    size_t size = 0;
    char *data = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char spill[4096];
    for (;;) {
        if (data != MAP_FAILED && size == capacity) {
            char *larger = mremap(data, capacity, 2 * capacity, MREMAP_MAYMOVE);
            if (larger == MAP_FAILED)
                munmap(data, capacity);
            data = larger;
            capacity *= 2;
        }
        char *at = data == MAP_FAILED ? spill : data + size;
        ssize_t got = read(from, at, at == spill ? sizeof spill : capacity - size);
        if (got <= 0)
            break;
        size += (size_t)got;
        if (to >= 0 && write(to, at, (size_t)got) != got)
            to = -1;
    }
    if (data == MAP_FAILED)
        return (fl_bytes){0};
    size = FL_MAX(size, 1);
    return (fl_bytes){mremap(data, capacity, size, 0), size};
}

static CUresult new_loss(const fl_cuda_context *context) {
    if (!context->handle || context->loss || !context->own_stream)
        return CUDA_SUCCESS;
    CUresult code = fl_cuda_true_code(FL_CU(cuStreamQuery, context->own_stream));
    return fl_cuda_is_loss(code) ? code : CUDA_SUCCESS;
}

void fl_cuda_dump_begins(void) {
    if (requested || fl_cuda_dumps % 2)
        return;
    fl_cuda_hold_calls();
    began_ns = fl_now_ns();
}

void fl_cuda_dump_may_not_come(void) {
    uint64_t began = began_ns;
    if (!began)
        return;
    bool over =
        !fl_cuda_live_contexts() || (fl_now_ns() - began) / 1000000000 > LONGEST_GATHERING_S;
    for (const fl_cuda_context *context = fl_cuda_contexts; context; context = context->next)
        over |= new_loss(context) != CUDA_SUCCESS;
    if (over && atomic_exchange(&began_ns, 0))
        fl_cuda_release_calls();
}

static bool find_losses(uint64_t incident) {
    bool found = false;
    for (fl_cuda_context *context = fl_cuda_contexts; context; context = context->next) {
        CUresult code = new_loss(context);
        if (code)
            fl_cuda_record_outcome(incident, context, code);
        found |= code != CUDA_SUCCESS;
    }
    return found;
}

/* A context that is being destroyed holds the lock, and may be waiting for this very error. */
static void wait_for_loss(uint64_t incident) {
    for (int waited = 0; waited < PATIENCE_MS; waited++, usleep(1000)) {
        if (pthread_mutex_trylock(&fl_cuda_lifetimes))
            continue;
        bool found = find_losses(incident);
        bool any = fl_cuda_live_contexts();
        pthread_mutex_unlock(&fl_cuda_lifetimes);
        if (found)
            return;
        if (!any)
            break;
    }
    fl_cuda_record_outcome(incident, NULL, CUDA_SUCCESS);
}

static void read_dump(int fifo, int file) {
    fcntl(fifo, F_SETPIPE_SZ, 1 << 20);
    fl_bytes dump = receive(fifo, file);
    close(fifo);
    fl_cuda_learn_true_code(dump);
    if (dump.size)
        munmap((void *)dump.data, dump.size);
}

static void take_dump(int fifo) {
    fl_incident_event *request = requested;
    if (!request && !atomic_exchange(&began_ns, 0))
        fl_cuda_hold_calls();
    bool safe = request || fl_cuda_fail_dump_at_end(fifo);
    if (!safe)
        fl_cuda_no_dump = "this driver would let the GPU run on after a dump";
    char path[PATH_MAX];
    int file = safe ? fl_record_create_file(FL_CUDA_DUMP_SUFFIX, path) : -1;
    fl_incident_event fault = {.type = FL_INCIDENT_FAULT};
    uint64_t incident =
        fl_cuda_record_incident(request ? request : &fault, NULL, file < 0 ? NULL : path);
    if (safe)
        read_dump(fifo, file);
    else
        fl_cuda_refuse_dump(fifo);
    if (file >= 0)
        close(file);
    if (request) {
        fl_cuda_record_outcome(incident, NULL, CUDA_SUCCESS);
        delivered = true;
        return;
    }
    if (safe)
        fl_cuda_check_dump_failed();
    wait_for_loss(incident);
    fl_cuda_release_calls();
}

static void *read_dumps(void *fifo_path) {
    fl_cuda_adopt_thread();
    for (;;) {
        int fifo = fl_above_streams(open(fifo_path, O_RDONLY | O_CLOEXEC));
        if (fifo < 0) {
            usleep(10000); /* The program may be out of descriptors for now. */
            continue;
        }
        /* A small pipe keeps the driver waiting until the dump is read. */
        fcntl(fifo, F_SETPIPE_SZ, 4096);
        take_dump(fifo);
    }
    return NULL;
}

void fl_cuda_dump_last(fl_incident_event *incident, const fl_cuda_context *context) {
    for (; fl_cuda_dumps % 2; usleep(1000))
        fl_cuda_dump_may_not_come();
    fl_cuda_hold_calls();
    requested = incident;
    if (fl_cuda_trigger_dump())
        for (int waited = 0; !delivered && waited < LONGEST_DUMP_MS; waited++)
            usleep(1000);
    if (!incident->id)
        fl_cuda_record_outcome(fl_cuda_record_incident(incident, context, NULL), NULL,
                               CUDA_SUCCESS);
    fl_cuda_remove_trigger();
}

bool fl_cuda_start_reading_dumps(const char *fifo) {
    pthread_t reader;
    return fl_start_thread(&reader, "faultline-dump", read_dumps, (void *)fifo);
}
