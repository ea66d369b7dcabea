#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Source { float values[]; } sources[];
layout(binding = 1) writeonly buffer Target { float target[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    target[i] = sources[nonuniformEXT(i / 32 % 4)].values[i / 128 * 32 + i % 32]; // short
}
