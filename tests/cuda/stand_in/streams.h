/* streams.h: what streams.c and graphs.c share. */
#ifndef STREAMS_H
#define STREAMS_H

#include "stand_in.h"

enum { DO_COPY = DO_SPIN_THEN_FAULT + 1, DO_WAIT, DO_CALL, DEPTH = 1024, MOST = 64 };

typedef struct CUgraphNode_st {
    int action;
    long value;
    void *target;
    const void *source;
    CUfunction function;
    unsigned grid, block;
    void *parameters[3];
} command;

struct CUstream_st {
    command ring[DEPTH];
    atomic_ulong queued, done;
    pthread_mutex_t lock;
    CUgraph capture;
};

/* The stream that a handle means, which may be one of the default streams. */
CUstream resolve(CUstream stream);
/* Queues the commands, which the tracer sees as one piece of work. */
CUresult queue_traced(CUstream stream, const command *commands, size_t count, bool is_graph);
void add_node(CUgraph graph, command c);

#endif
