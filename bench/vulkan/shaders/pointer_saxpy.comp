#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 256) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Parameters { Floats x, y; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    y.at[i] += 0.5 * x.at[i]; // short
}
