#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Table { float table[]; };
layout(binding = 1) readonly buffer Indices { uint indices[]; };
layout(binding = 2) writeonly buffer Target { float target[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    target[i] = table[indices[i]]; // short
}
