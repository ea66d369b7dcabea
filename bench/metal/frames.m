/* frames.m: `frames SOURCE THREADS KERNEL...` runs frames of the first kernel: one, and then as
 * many as each line of input says. Each time it prints the nanoseconds that a frame took. A line
 * with 0 moves it on to the next kernel. */
#import <Metal/Metal.h>
#include <stdio.h>
#include <stdlib.h>

#include "record/timing.h"

enum { PASSES = 4, GROUP = 64 };

static id<MTLCommandQueue> queue;
static id<MTLBuffer> out, values;
static NSUInteger threads;

static id need(id made, NSError *const *error) {
    if (made)
        return made;
    fprintf(stderr, "frames: %s\n",
            *error ? [[*error localizedDescription] UTF8String] : "no such device or kernel");
    exit(2);
}

static id<MTLCommandBuffer> commit_frame(id<MTLComputePipelineState> pipeline, NSString *label) {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    for (int pass = 0; pass < PASSES; pass++) {
        id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
        [encoder setLabel:label];
        [encoder setComputePipelineState:pipeline];
        [encoder setBuffer:out offset:0 atIndex:0];
        [encoder setBuffer:values offset:0 atIndex:1];
        [encoder dispatchThreadgroups:MTLSizeMake(threads / GROUP, 1, 1)
                threadsPerThreadgroup:MTLSizeMake(GROUP, 1, 1)];
        [encoder endEncoding];
    }
    [commands commit];
    return commands;
}

static void time_frames(id<MTLComputePipelineState> pipeline, NSString *label, long count) {
    @autoreleasepool {
        uint64_t start = fl_now_ns();
        for (long frame = 1; frame < count; frame++)
            commit_frame(pipeline, label);
        id<MTLCommandBuffer> last = commit_frame(pipeline, label);
        [last waitUntilCompleted];
        if ([last status] != MTLCommandBufferStatusCompleted)
            exit(1);
        printf("%.1f\n", (double)(fl_now_ns() - start) / (double)count);
        fflush(stdout);
    }
}

int main(int argc, char **argv) {
    @autoreleasepool {
        NSError *error = nil;
        id<MTLDevice> device = need(MTLCreateSystemDefaultDevice(), &error);
        NSString *source = [NSString stringWithUTF8String:argv[1]];
        id<MTLLibrary> library =
            need([device newLibraryWithSource:source options:nil error:&error], &error);

        threads = strtoul(argv[2], NULL, 10);
        NSUInteger size = threads * sizeof(float);
        queue = [device newCommandQueue];
        out = [device newBufferWithLength:size options:MTLResourceStorageModeShared];
        values = [device newBufferWithLength:size options:MTLResourceStorageModeShared];
        float *indices = [values contents];
        for (NSUInteger i = 0; i < threads; i++)
            indices[i] = (float)((NSUInteger)random() % threads);

        for (int kernel = 3; kernel < argc; kernel++) {
            NSString *name = [NSString stringWithUTF8String:argv[kernel]];
            id<MTLFunction> function = need([library newFunctionWithName:name], &error);
            id<MTLComputePipelineState> pipeline =
                need([device newComputePipelineStateWithFunction:function error:&error], &error);
            long count = 1;
            do
                time_frames(pipeline, name, count);
            while (scanf("%ld", &count) == 1 && count > 0);
        }
    }
    return 0;
}
