#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer Materials { uint materials[]; };
layout(binding = 1) uniform usampler2D pictures[];
layout(binding = 2, r32ui) uniform writeonly uimage2D target;

void main() {
    vec2 at = vec2(gl_GlobalInvocationID.xy) / vec2(gl_NumWorkGroups.xy * gl_WorkGroupSize.xy);
    uint material = materials[gl_WorkGroupID.x]; // short
    uint sum = textureLod(pictures[nonuniformEXT(material)], at, 0).x + textureLod(pictures[nonuniformEXT(material + 1)], at, 0).x;
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), uvec4(sum));
}
