#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Sorted { uint sorted[]; };
layout(binding = 1) readonly buffer Keys { uint keys[]; };
layout(binding = 2) writeonly buffer Places { uint places[]; };
layout(push_constant) uniform Parameters { uint count; };

void main() {
    uint key = keys[gl_GlobalInvocationID.x], low = 0, high = count;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < key) // short
            low = middle + 1;
        else
            high = middle;
    }
    places[gl_GlobalInvocationID.x] = low;
}
