#version 450
#extension GL_EXT_buffer_reference : require
// Each group finds its source in a table of pointers, as a renderer finds a mesh.
layout(local_size_x = 256) in;
layout(buffer_reference, buffer_reference_align = 16) buffer Vectors { vec4 at[]; };
layout(buffer_reference) readonly buffer Table { Vectors sources[4]; };
layout(push_constant) uniform Parameters { Table table; Vectors target; };

void main() {
    Vectors source = table.sources[gl_WorkGroupID.x % 4];
    target.at[gl_GlobalInvocationID.x] = source.at[gl_WorkGroupID.x / 4 * 256 + gl_LocalInvocationID.x]; // short
}
