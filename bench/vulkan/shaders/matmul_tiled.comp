#version 450
#define TILE 16
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Parameters { uint n; };
shared float left[TILE][TILE], right[TILE][TILE];

void main() {
    uint row = gl_GlobalInvocationID.y, column = gl_GlobalInvocationID.x;
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    float sum = 0.0;
    for (uint start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x]; // short
        right[y][x] = b[(start + y) * n + column];
        barrier();
        for (uint k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        barrier();
    }
    c[row * n + column] = sum;
}
