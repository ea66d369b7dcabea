#version 450
// Each instance covers the whole picture, a little farther away than the last.
layout(location = 0) flat out uint layer;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0;
    layer = gl_InstanceIndex;
    gl_Position = vec4(corner, 0.1 + float(layer) / 4096.0, 1.0);
}
