"""Bugs inside the frameworks' pools, and correct code that looks like them: pooled.py CASE."""

import ctypes
import os
import sys

SET_FIRST = r"""
extern "C" __global__ void set_first(float *out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = 7;
}
"""
LAUNCHER = r"""
extern "C" void launch(float *out, int count, cudaStream_t stream) {
    set_first<<<count / 128 + 1, 128, 0, stream>>>(out, count);
}
"""
BINDING = r"""
#include <pybind11/pybind11.h>
extern "C" void launch(long out, int count, long stream);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("launch", &launch); }
"""


def tensors(count):
    import torch

    return [torch.zeros(count, device="cuda") for _ in range(3)]  # make tensors


def triton_add():
    global tl
    import triton
    import triton.language as tl

    @triton.jit
    def add(source, target, count, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        value = tl.load(source + i, mask=i < count)
        tl.store(target + i, value + 1)  # no mask

    return lambda source, target: add[(1,)](source, target, len(source), BLOCK=128)  # launch add


def triton_overrun():
    source, target, _ = tensors(127)
    triton_add()(source, target)
    print(target.sum().item())


def triton_view():
    source, target, _ = tensors(128)
    triton_add()(source, target[1:])
    print(target.sum().item())


def triton_in_graph():
    import torch

    add, (source, _, _) = triton_add(), tensors(128)
    add(source, torch.empty_like(source))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        short = torch.empty(127, device="cuda")
        add(source, short)
        total = short.sum()
        del short
    for _ in range(3):
        graph.replay()  # replay add
    print(total.item())


def graph_outlives_input():
    import torch

    add, (source, target, _) = triton_add(), tensors(128)
    add(source, target)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(source, target)
    graph.replay()
    del target  # free the target
    graph.replay()
    torch.cuda.synchronize()


def graph_of_temporaries():
    import torch

    add, (source, target, _) = triton_add(), tensors(128)
    add(source, target)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for count in 128, 1000, 300, 128:
            temporary = torch.zeros(count, device="cuda")
            add(target, temporary[-128:])
            add(temporary[-128:], target)
            del temporary
    for _ in range(3):
        tensors(50)
        graph.replay()
    print(target.sum().item())


def cupy_overrun():
    import cupy

    arrays = [cupy.zeros(128, cupy.float32) for _ in range(3)]
    cupy.RawKernel(SET_FIRST, "set_first")((2,), (128,), (arrays[0], 129))  # launch raw
    print(float(arrays[0].sum()))


def cupy_after_free():
    import cupy

    kernel = cupy.RawKernel(SET_FIRST, "set_first")
    array = cupy.zeros(100, cupy.float32)
    kernel((1,), (128,), (array, 100))
    address = cupy.uint64(array.data.ptr)
    del array  # free the array
    kernel((1,), (128,), (address, 100))  # launch late
    cupy.cuda.Device().synchronize()


def extension():
    from torch.utils.cpp_extension import load_inline

    return load_inline("pooled", BINDING, SET_FIRST + LAUNCHER, no_implicit_headers=True)


def extension_overrun():
    target = tensors(100)
    extension().launch(target[1].data_ptr(), 101, 0)  # launch extension
    print(target[1].sum().item())


def closed_kernel():
    """$CLOSED is SET_FIRST and LAUNCHER, built without PTX."""
    launch = ctypes.CDLL(os.environ["CLOSED"]).launch
    launch.argtypes = ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p
    return launch


def closed_overrun():
    launch, targets = closed_kernel(), tensors(1024)
    for count in 1024, 1025, 1024:
        launch(targets[1].data_ptr(), count, None)  # launch closed
    print(targets[1].sum().item())


def closed_in_graph():
    import torch

    launch, graph = closed_kernel(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for count in 1024, 1000, 2000:
            temporary = torch.empty(count, device="cuda")
            stream = torch.cuda.current_stream().cuda_stream
            launch(temporary.data_ptr(), count + (count == 1000), stream)  # capture closed
            del temporary
    graph.replay()
    graph.replay()
    torch.cuda.synchronize()


def cublas_copy(source, target):
    import torch

    handle = ctypes.c_void_p(torch.cuda.current_blas_handle())
    source_at, target_at = (ctypes.c_void_p(t.data_ptr()) for t in (source, target))
    cublas = ctypes.CDLL(f"libcublas.so.{torch.version.cuda.split('.')[0]}")
    cublas.cublasScopy_v2(handle, 129, source_at, 1, target_at, 1)  # launch copy
    print(target[:128].sum().item())


def cublas_overrun():
    cublas_copy(tensors(200)[0], tensors(128)[0])


def cublas_reads_past():
    cublas_copy(tensors(128)[0], tensors(200)[0])


def freed_while_queued():
    import torch

    add = triton_add()
    add(*tensors(128)[:2])
    torch.cuda._sleep(100_000_000)
    for count in 128, 5000, 128:
        source, target, _ = tensors(count)
        add(source[-128:], target[:128])
    print(target.sum().item())


def add_in_child(shared):
    triton_add()(shared, shared)
    print(shared.sum().item(), flush=True)


def shared_with_child():
    import torch.multiprocessing

    _, shared, _ = tensors(128)
    child = torch.multiprocessing.get_context("spawn").Process(target=add_in_child, args=[shared])
    child.start()
    child.join()
    print(shared.sum().item())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
