#version 450
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Weights { float weights[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    weights[i] = 0.5 * float(i);
}
