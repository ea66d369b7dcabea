#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Bins { uint bins[]; };
layout(binding = 1) readonly buffer Keys { uint keys[]; };

void main() {
    atomicAdd(bins[keys[gl_GlobalInvocationID.x]], 1); // short
}
