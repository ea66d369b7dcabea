#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference : require
// Finds its mesh in a table of pointers, and lights a triangle of it.
layout(buffer_reference) readonly buffer Indices { uint at[]; };
layout(buffer_reference) readonly buffer Normals { vec4 at[]; };
struct Mesh { Indices indices; Normals normals; };
layout(binding = 1) readonly buffer Meshes { Mesh meshes[]; };
layout(binding = 2) readonly buffer Lights { vec4 lights[]; };
layout(push_constant) uniform Parameters { uint light_count; };
struct Hit { uint triangle; vec2 weights; };
hitAttributeEXT Hit hit;
layout(location = 0) rayPayloadInEXT vec3 colour;

void main() {
    Mesh mesh = meshes[gl_InstanceID];
    vec3 weights = vec3(hit.weights, 1 - hit.weights.x - hit.weights.y);
    vec3 normal = vec3(0);
    for (uint corner = 0; corner < 3; corner++)
        normal += weights[corner] * mesh.normals.at[mesh.indices.at[3 * hit.triangle + corner]].xyz;
    colour = vec3(0);
    for (uint i = 0; i < light_count; i++)
        colour += lights[i].w * max(dot(normalize(normal), lights[i].xyz), 0);
}
