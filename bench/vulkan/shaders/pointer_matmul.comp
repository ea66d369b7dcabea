#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Parameters { Floats a, b, c; uint n; };

void main() {
    uint row = gl_GlobalInvocationID.y, column = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint k = 0; k < n; k++)
        sum += a.at[row * n + k] * b.at[k * n + column]; // short
    c.at[row * n + column] = sum;
}
