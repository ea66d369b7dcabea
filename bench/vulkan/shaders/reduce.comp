#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
layout(push_constant) uniform Parameters { uint count; };
shared float partial[256];

void main() {
    uint lane = gl_LocalInvocationID.x;
    float sum = 0.0;
    for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * 256)
        sum += values[i]; // short
    partial[lane] = sum;
    for (uint width = 128; width > 0; width /= 2) {
        barrier();
        if (lane < width)
            partial[lane] += partial[lane + width];
    }
    if (lane == 0)
        sums[gl_WorkGroupID.x] = partial[0];
}
