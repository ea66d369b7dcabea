#version 450
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) readonly buffer Weights { float weights[]; };
layout(binding = 2) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Parameters { int side, radius; };

void main() {
    ivec2 centre = ivec2(gl_GlobalInvocationID.xy);
    float sum = 0.0;
    int tap = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        for (int dx = -radius; dx <= radius; dx++) {
            ivec2 at = clamp(centre + ivec2(dx, dy), 0, side - 1);
            float weight = weights[tap++];
            sum += weight * source[at.y * side + at.x]; // short
        }
    }
    target[centre.y * side + centre.x] = sum;
}
