"""The first inputs of each fuzz target, made from the tests' own. Each function yields bytes."""

import os
import shutil
import struct

import cuda_driver
import forms
import khronos
import test_logs
from harness import BUILD, DEMO, FAULTLINE, ROOT, SPANS, run

TESTS = ROOT / "tests"
NVCC = shutil.which(
    "nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin:{khronos.DEPS}/cuda/bin"
)


def ptx(scratch):
    yield from (path.read_bytes() for path in (TESTS / "ptx").glob("*.ptx"))
    for seed in range(30):
        yield run(BUILD / "tests" / "ptx" / "ptx_tool", "--random", seed).stdout.encode()
    if NVCC:
        source = cuda_driver.SOURCES / "dumped.cu"
        for flag in "-lineinfo", "-G":
            khronos.must(NVCC, "-ptx", flag, source, "-o", scratch / "out")
            yield (scratch / "out").read_bytes()


def fatbin(scratch):
    yield cuda_driver.fatbin_of((TESTS / "ptx" / "kernels.ptx").read_bytes())
    source = scratch / "k.cu"
    source.write_text("__global__ void k(int *p) { *p = 1; }")
    both = [f"-gencode=arch=compute_{n},code=[sm_{n},compute_{n}]" for n in (80, "90a")]
    for packing in ("speed", "size") if NVCC else ():
        out = scratch / "out"
        khronos.must(NVCC, "-fatbin", f"--compress-mode={packing}", *both, source, "-o", out)
        yield out.read_bytes()


def spirv(scratch):
    inputs = TESTS / "spirv" / "inputs"
    for source in inputs.glob("*.spvasm"):
        yield khronos.assemble(source, scratch / "out").read_bytes()
    for source in [
        *(ROOT / "bench" / "vulkan").glob("*shaders/*"),
        *inputs.glob("*.frag"),
        *inputs.glob("*.comp"),
    ]:
        for flags, optimise in (["-g"], False), (["-gVS"], False), ([], True):
            yield khronos.compile_glsl(
                source, scratch / "out", "--target-env", "vulkan1.2", *flags, optimise=optimise
            ).read_bytes()


def dump(scratch):
    return (path.read_bytes() for path in cuda_driver.DUMPS.glob("*.nvcudmp"))


def recorded_runs(scratch):
    """The options and program of each run, and its environment."""
    vulkan = khronos.PLAYER.parent
    yield ["check", DEMO], khronos.driver()
    yield ["time", DEMO], khronos.driver()
    spans = r'printf "0 1 10 5 9 7 k#\n1 2 0 90 2 50 copy\n6 1 0 99 1 0 all\n" | "$0"'
    yield ["time", "sh", "-c", spans, SPANS], {}
    yield ["check", vulkan / "calls", "misaligned"], khronos.validation(khronos.driver())
    yield ["run", vulkan / "calls", "huge"], khronos.injected(offers="")
    yield ["run", vulkan / "frames", "five"], khronos.injected(at=3, loss_ms=0)
    cases = cuda_driver.CASES
    if not cases.exists():
        return
    cuda = {
        **cuda_driver.driver(),
        **cuda_driver.dump_of("load"),
        "FAULTLINE_CACHE": str(scratch / "cache"),
    }
    for case in "big_block", "missing", "out_of_memory", "runtime_launch", "wrong_free":
        yield ["run", cases, case], cuda
    yield ["run", cases, "fault", "load", "700"], cuda
    yield ["run", "--hang-after=0.1", cases, "hang", "spin", "400"], cuda
    yield ["time", cases, "clean"], cuda
    yield ["check", *cuda_driver.CHECKED, "overrun"], cuda


def recording(scratch):
    """Each is cut at its last event, and followed by its first spans."""
    for number, ((mode, *words), env) in enumerate(recorded_runs(scratch)):
        kept = scratch / str(number)
        run(FAULTLINE, mode, "-o", kept, *words, env=env, timeout=60)
        for path in kept.glob("*.flr"):
            data = path.read_bytes()
            (end,) = struct.unpack_from("<Q", data, 16)
            spans = [file.read_bytes()[:4800] for file in sorted(kept.glob("*.flt"))]
            yield data[:end] + b"".join(spans[:1])


def log(scratch):
    for table in test_logs.CUDA, test_logs.VULKAN, test_logs.DRIVERS, test_logs.METAL:
        yield from (text.encode() for text, _ in test_logs.cases(table))
        for change in forms.DOCKER, forms.cut_at(60):
            yield change(table[:2000])
    yield from (change(test_logs.METAL[:600]) for change in forms.SAVED.values())
    yield from (text.encode() for text in [test_logs.HARMLESS, *test_logs.ENCODER_LISTS])


def suppressions(scratch):
    """The examples in the manual."""
    for page in (ROOT / "docs").glob("*.md"):
        blocks = page.read_text().split("```")[1::2]
        yield from (block.partition("\n")[2].encode() for block in blocks if "kind=" in block)
