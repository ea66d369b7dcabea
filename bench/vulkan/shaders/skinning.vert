#version 450
struct Vertex { vec4 position, weights; };
layout(binding = 0) readonly buffer Vertices { Vertex vertices[]; };
layout(binding = 1) readonly buffer Joints { uvec4 joints[]; };
layout(binding = 2) uniform Skeleton { mat4 projection; mat4 bones[64]; };

void main() {
    Vertex vertex = vertices[gl_VertexIndex];
    uvec4 joint = joints[gl_VertexIndex]; // short
    mat4 skin = vertex.weights.x * bones[joint.x] + vertex.weights.y * bones[joint.y] +
                vertex.weights.z * bones[joint.z] + vertex.weights.w * bones[joint.w];
    gl_Position = projection * skin * vertex.position;
}
