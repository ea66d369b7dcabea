#version 450
layout(location = 0) flat in uint layer;
layout(location = 0) out vec4 colour;
layout(binding = 0) readonly buffer Materials { vec4 materials[]; };
layout(binding = 1) uniform Scene { uint light_count, pixel_mask; vec4 ambient; vec4 lights[16]; };

void main() {
    uint pixel = uint(gl_FragCoord.y) * 64 + uint(gl_FragCoord.x) + layer;
    vec4 material = materials[pixel & pixel_mask]; // short
    vec3 light = ambient.rgb * 0.1;
    for (uint i = 0; i < light_count; i++) {
        vec3 towards = lights[i].xyz - vec3(gl_FragCoord.xy / 1024.0, 0.0);
        light += 0.02 * lights[i].w * max(normalize(towards).z, 0.0);
    }
    colour = vec4(material.rgb * light, 0.25);
}
