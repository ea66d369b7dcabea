#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Vector { float x[]; };
layout(binding = 1) readonly buffer Starts { uint starts[]; };
layout(binding = 2) readonly buffer Columns { uint columns[]; };
layout(binding = 3) readonly buffer Values { float values[]; };
layout(binding = 4) writeonly buffer Result { float y[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint j = starts[row]; j < starts[row + 1]; j++)
        sum += values[j] * x[columns[j]]; // short
    y[row] = sum;
}
