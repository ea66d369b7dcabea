/* objects.m: devices, and what they make. */
#include <Block.h>

#include "stand_in.h"

NSString *const MTLCommandBufferEncoderInfoErrorKey = @"MTLCommandBufferEncoderInfoErrorKey";
NSString *const MTLCommonCounterSetTimestamp = @"timestamp";

typedef struct {
    NSUInteger location, length;
} NSRange;

#define SAMPLE_INDEX(setter, which)     \
    -(void)setter : (NSUInteger)index { \
        samples[which] = index;         \
    }

@implementation Facts
SET(NSString *, label, setLabel)
SET(id, sampleBuffer, setSampleBuffer)
SET(uint64_t, signaledValue, setSignaledValue)
GET(NSString *, name)
GET(NSString *, domain)
GET(NSString *, localizedDescription)
GET(NSString *, description)
GET(NSString *, encoderLabel)
GET(NSString *, path)
GET(NSString *, functionName)
GET(NSArray *, debugSignposts)
GET(NSArray *, functionNames)
GET(id, userInfo)
GET(id, function)
GET(id, debugLocation)
GET(id, URL)
GET(NSInteger, code)
GET(NSInteger, errorState)
GET(NSUInteger, line)
GET(NSUInteger, column)
GET(NSUInteger, length)
GET(void *, contents)
SAMPLE_INDEX(setStartOfEncoderSampleIndex, 0)
SAMPLE_INDEX(setEndOfEncoderSampleIndex, 1)
SAMPLE_INDEX(setStartOfVertexSampleIndex, 0)
SAMPLE_INDEX(setEndOfVertexSampleIndex, 1)
SAMPLE_INDEX(setStartOfFragmentSampleIndex, 2)
SAMPLE_INDEX(setEndOfFragmentSampleIndex, 3)
- (id)objectForKey:(id)key {
    return key == MTLCommandBufferEncoderInfoErrorKey ? encoders : nil;
}
- (uint64_t)gpuAddress {
    return (uintptr_t)contents;
}
- (const void *)bytes {
    return contents;
}
- (id)resolveCounterRange:(NSRange)range {
    Facts *data = [Facts new];
    data->contents = (uint64_t *)contents + range.location;
    data->length = range.length * sizeof(uint64_t);
    return data;
}
/* A library keeps its source as its description, and so does a function. */
- (id)newFunctionWithName:(NSString *)wanted {
    for (NSUInteger i = 0; i < [functionNames count]; i++) {
        NSString *known = [functionNames objectAtIndexedSubscript:i];
        if (!strcmp([known UTF8String], [wanted UTF8String])) {
            Facts *made = [self copy];
            made->name = wanted;
            return made;
        }
    }
    return nil;
}
@end

@interface MTLCounterSampleBufferDescriptor : Facts
@end
@implementation MTLCounterSampleBufferDescriptor
- (void)setCounterSet:(id)set {
    function = set;
}
- (void)setStorageMode:(NSUInteger)mode {
    code = mode;
}
- (void)setSampleCount:(NSUInteger)count {
    length = count * sizeof(uint64_t);
}
@end

@interface MTLComputePipelineDescriptor : Facts
@end
@implementation MTLComputePipelineDescriptor
SET(id, computeFunction, setComputeFunction)
SET(NSArray *, binaryArchives, setBinaryArchives)
@end

@implementation PassDescriptor
GET(NSArray *, sampleBufferAttachments)
- (id)init {
    sampleBufferAttachments = [NSArray new];
    for (int i = 0; i < 4; i++)
        [sampleBufferAttachments add:[Facts new]];
    return self;
}
- (id)copy {
    PassDescriptor *copy = [super copy];
    copy->sampleBufferAttachments = [NSArray new];
    for (int i = 0; i < 4; i++)
        [copy->sampleBufferAttachments
            add:[[sampleBufferAttachments objectAtIndexedSubscript:i] copy]];
    return copy;
}
@end
@interface MTLComputePassDescriptor : PassDescriptor
@end
@implementation MTLComputePassDescriptor
@end
@interface MTLRenderPassDescriptor : PassDescriptor
@end
@implementation MTLRenderPassDescriptor
@end

@implementation MTLCommandBufferDescriptor
SET(NSUInteger, errorOptions, setErrorOptions)
- (BOOL)retainedReferences {
    return !unretained;
}
- (void)setRetainedReferences:(BOOL)retained {
    unretained = !retained;
}
@end

@implementation Device
- (id)newCommandQueueWithMaxCommandBufferCount:(NSUInteger)count {
    return [[Queue alloc] initWithDevice:self buffers:count];
}
- (id)newCommandQueue {
    return [self newCommandQueueWithMaxCommandBufferCount:64];
}
- (id)newMTL4CommandQueue {
    return [Facts new];
}
- (id)newSharedEvent {
    return [Facts new];
}
- (id)newBufferWithLength:(NSUInteger)size options:(NSUInteger)options {
    Facts *buffer = size && size < 1ul << 32 ? [Facts new] : nil;
    if (buffer)
        buffer->contents = calloc(buffer->length = size, 1);
    return buffer;
}
- (id)newLibraryWithSource:(NSString *)source options:(id)options error:(NSError **)error {
    Facts *made = [Facts new];
    if (strstr([source UTF8String], "#error")) {
        made->domain = @"MTLLibraryErrorDomain";
        made->code = 3;
        made->localizedDescription = @"program_source:1:2: error: planted\n#error planted\n ^\n";
        if (error)
            *error = made;
        return nil;
    }
    made->description = source;
    made->functionNames = [NSArray new];
    for (const char *at = [source UTF8String]; (at = strstr(at, "kernel void "));) {
        at += strlen("kernel void ");
        [made->functionNames add:formatted("%.*s", (int)strcspn(at, "("), at)];
    }
    return made;
}
static void *run_block(void *block) {
    ((void (^)(void))block)();
    return NULL;
}
- (void)newLibraryWithSource:(NSString *)source
                     options:(id)options
           completionHandler:(void (^)(id, NSError *))handler {
    NSError *error = nil;
    id library = [self newLibraryWithSource:source options:options error:&error];
    pthread_t thread;
    pthread_create(&thread, NULL, run_block, Block_copy(^{
      handler(library, error);
    }));
}
- (id)newComputePipelineStateWithFunction:(id)kernel error:(NSError **)error {
    return kernel;
}
- (id)newComputePipelineStateWithDescriptor:(id)descriptor
                                    options:(NSUInteger)options
                                 reflection:(id *)reflection
                                      error:(NSError **)error {
    return [descriptor computeFunction];
}
- (BOOL)supportsFamily:(NSInteger)family {
    return samples_at_stages ? family == 1006 : family == 2001;
}
- (BOOL)supportsCounterSampling:(NSUInteger)point {
    return samples_at_stages == (point == 0);
}
- (NSArray *)counterSets {
    Facts *statistics = [Facts new];
    Facts *timestamps = [Facts new];
    statistics->name = @"statistic";
    timestamps->name = @"timestamp";
    return [[[NSArray new] add:statistics] add:timestamps];
}
- (id)newCounterSampleBufferWithDescriptor:(Facts *)descriptor error:(NSError **)error {
    BOOL valid = descriptor->length <= 32768 && !descriptor->code &&
                 !strcmp([[descriptor->function name] UTF8String], "timestamp");
    return valid ? [self newBufferWithLength:descriptor->length options:0] : nil;
}
- (void)sampleTimestamps:(uint64_t *)cpu gpuTimestamp:(uint64_t *)gpu {
    double now = host_time();
    *cpu = (uint64_t)(now * 1e9);
    *gpu = gpu_ticks(now);
}
@end

/* The second is of the older kind, and the class of its command buffers derives from the first's.
 * As in Metal, the variables count only until there is a device. */
static NSArray *devices(void) {
    static NSArray *all;
    if (all)
        return all;
    all = [NSArray new];
    for (int i = 0; i < 2; i++) {
        Device *device = [Device new];
        device->name = i ? @"Older stand-in" : @"Stand-in";
        device->samples_at_stages = !i;
        device->buffer_class = objc_getClass(i ? "DerivedBuffer" : "Buffer");
        [all add:device];
    }
    validates_api = is_on("MTL_DEBUG_LAYER");
    validates_shaders = is_on("MTL_SHADER_VALIDATION");
    return all;
}

id<MTLDevice> MTLCreateSystemDefaultDevice(void) {
    return [devices() objectAtIndexedSubscript:0];
}

NSArray *MTLCopyAllDevices(void) {
    return devices();
}

@interface CAMetalLayer : NSObject
@end
@implementation CAMetalLayer
- (id)preferredDevice {
    return [devices() objectAtIndexedSubscript:0];
}
@end
