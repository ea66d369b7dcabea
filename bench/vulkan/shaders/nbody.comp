#version 450
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Forces { vec4 forces[]; };
layout(binding = 2) uniform Parameters { float softening; uint count; };

vec3 pull(vec3 position, uint other) {
    vec4 body = bodies[other];
    vec3 towards = body.xyz - position;
    float closeness = inversesqrt(dot(towards, towards) + softening);
    return towards * (body.w * closeness * closeness * closeness);
}

void main() {
    vec3 position = bodies[gl_GlobalInvocationID.x].xyz;
    vec3 force = vec3(0.0);
    for (uint other = 0; other < count; other++)
        force += pull(position, other);
    forces[gl_GlobalInvocationID.x] = vec4(force, 0.0); // short
}
