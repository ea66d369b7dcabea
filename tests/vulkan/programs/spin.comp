#version 460
layout(push_constant) uniform Push { uint step; };
layout(binding = 0) buffer Values { uint values[]; };
void main() {
    for (uint i = 0; i < 4; i += step) // loop
        atomicAdd(values[0], 1);
}
