// plugin.cu: a library of one kernel, which gpu_cases.cu loads and unloads.
__global__ void add_one(int *total) {
    ++*total;
}

extern "C" void add_three(int *total) {
    for (int i = 0; i < 3; i++)
        add_one<<<1, 1>>>(total);
}
