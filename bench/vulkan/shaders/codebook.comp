#version 450
// A gather from a table that stays in the nearest cache, so no wait for memory hides a check.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Book { float book[]; };
layout(binding = 1) readonly buffer Codes { uint codes[]; };
layout(binding = 2) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Parameters { uint count; };

void main() {
    float sum = 0.0;
    for (uint k = 0; k < count; k++)
        sum += book[codes[k * 32 + gl_LocalInvocationID.x % 32]]; // short
    target[gl_GlobalInvocationID.x] = sum;
}
