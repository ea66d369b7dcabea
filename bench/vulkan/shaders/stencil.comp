#version 450
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Parameters { int side; };

void main() {
    int x = int(gl_GlobalInvocationID.x);
    int y = int(gl_GlobalInvocationID.y);
    int left = max(x - 1, 0), right = min(x + 1, side - 1);
    int up = max(y - 1, 0), down = min(y + 1, side - 1);
    float around = source[y * side + left] + source[y * side + right] + source[up * side + x] + source[down * side + x];
    target[y * side + x] = 0.5 * source[y * side + x] + 0.125 * around; // short
}
