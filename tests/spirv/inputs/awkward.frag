#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
// Forms that put a check where a new block or a phi is hard to place.
layout(buffer_reference) buffer Link { uint next; };
struct Node { Link link; vec2 at[2]; };
layout(location = 0) flat in int which;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform texture2D pictures[];
layout(binding = 1) uniform sampler smooth_sampler;
layout(binding = 2) readonly buffer Nodes { Node nodes[]; };
layout(binding = 3) readonly buffer Halves { f16vec2 halves[]; } lists[];
layout(binding = 4) uniform Table { int count; ivec4 steps[8]; };
layout(push_constant) uniform Push { mat4 turn; int limits[4]; };

int find(int from) {
    for (int i = from; i < count; i += steps[i].x)
        if (steps[i].y > limits[i & 3])
            return i;
    return 0;
}

void main() {
    Node node = nodes[which];
    colour = texture(sampler2D(pictures[nonuniformEXT(which)], smooth_sampler), nodes[which + 1].at[which & 1]);
    colour += textureLod(sampler2D(pictures[nonuniformEXT(which)], smooth_sampler), node.at[0], 1) *
              textureGather(sampler2D(pictures[nonuniformEXT(which + 1)], smooth_sampler), node.at[0]) *
              texelFetch(sampler2D(pictures[nonuniformEXT(which + 2)], smooth_sampler), ivec2(which), 0);
    int i = 0;
    do {
        switch (steps[i].z) {
        case 0:
            continue;
        case 1:
            demote;
            break;
        default:
            colour.xy += vec2(lists[nonuniformEXT(i)].halves[find(i)]);
        }
    } while (++i < steps[which].w);
    for (int k = 0; k < count; k++)
        for (int n = k; n >= 0; n -= 2)
            colour += turn * vec4(nodes[k * count + n].at[0], node.at[1]) + node.link.next;
}
