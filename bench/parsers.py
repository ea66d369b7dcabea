"""Shows how each parser's time and memory grow, from an input of a usual size to ten times that.

usage: parsers.py [WORD]

It runs the fuzz targets as the ordinary build has them. Each figure is the least of three runs,
less that of an empty input. Memory is the peak of what is resident, with the input itself.
"""

import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

import cuda_driver
import harness
import khronos
from explain import progress, traceback
from measure import BUILD, FAULTLINE, Words


def ptx_kernel(loops: int) -> bytes:
    """Loops in a row, each with a load and a store."""
    head = ".version 8.0\n.target sm_80\n.address_size 64\n"
    head += ".visible .entry k(.param .u64 p, .param .u32 n) {\n"
    head += ".reg .b64 %d, %a<#>; .reg .b32 %n, %i<#>, %v<#>;\n".replace("#", str(loops))
    head += f".reg .pred %q<{loops}>;\n"
    head += "ld.param.u64 %d, [p]; ld.param.u32 %n, [n];\n"
    body = (
        "mov.u32 %i#, %tid.x;\nL#: mad.wide.u32 %a#, %i#, 4, %d; ld.global.u32 %v#, [%a#];\n"
        "st.global.u32 [%a#+4], %v#; add.u32 %i#, %i#, 32; setp.lt.u32 %q#, %i#, %n; @%q# bra L#;\n"
    )
    return (head + "".join(body.replace("#", str(i)) for i in range(loops)) + "ret;\n}\n").encode()


def fatbin(entries: int) -> bytes:
    return bytes(cuda_driver.fatbin_of(ptx_kernel(200) * entries))


def shader(loops: int) -> bytes:
    """The same loops, in GLSL."""
    body = "for (uint i = gl_LocalInvocationIndex; i < a[#]; i += 32) a[i + #] = a[a[i]];\n"
    source = Path("k.comp").resolve()
    source.write_text(
        "#version 450\nlayout(binding = 0) buffer B { uint a[]; };\nvoid main() {\n"
        + "".join(body.replace("#", str(i)) for i in range(loops))
        + "}\n"
    )
    return bytes(khronos.compile_glsl(source, source.with_suffix(".spv")).read_bytes())


def dump(copies: int) -> bytes:
    """A dump of a running kernel, with its tables of blocks, warps and threads many times over."""
    data = bytearray((cuda_driver.DUMPS / "barrier.nvcudmp").read_bytes())
    start, count = struct.unpack_from("<Q", data, 40)[0], struct.unpack_from("<H", data, 60)[0]
    headers = [struct.unpack_from("<IIQQQQIIQQ", data, start + 64 * i) for i in range(count)]
    headers[0] = (0, 0, 0, 0, 0, count * copies, 0, 0, 0, 0)
    size = len(data)
    data *= copies
    struct.pack_into("<Q", data, 40, len(data))
    struct.pack_into("<H", data, 60, 0)  # the count goes in the first section instead
    for n in range(copies):
        for *first, offset, length, link, info, align, row in headers:
            moved = offset + n * size, length, link and link + n * count
            data += struct.pack("<IIQQQQIIQQ", *first, *moved, info, align, row)
    return bytes(data)


def recording(copies: int) -> bytes:
    """The demo's findings and shaders many times over, each copy with identities of its own."""
    with tempfile.TemporaryDirectory() as kept:
        harness.run(FAULTLINE, "check", "-o", kept, harness.DEMO, env=khronos.driver())
        data = next(Path(kept).glob("*.flr")).read_bytes()
    at, end = struct.unpack_from("<IQ", data, 12)
    out = bytearray(data[:end])
    coverage_to_tally = range(4, 9)
    while at < end:
        size, kind = struct.unpack_from("<IH", data, at)
        for n in range(1, copies) if kind in coverage_to_tally else ():
            event = bytearray(data[at : at + size]).replace(b"main\0", b"%04x\0" % n)
            struct.pack_into("<I", event, 24, n)
            out += event
        at += size
    struct.pack_into("<Q", out, 16, len(out))
    return bytes(out)


def log(lines: int) -> bytes:
    return "".join(progress(n) if n % 100 else traceback(n) for n in range(lines)).encode()


def suppressions(rules: int) -> bytes:
    return "".join(
        f"kind=oob-global kernel=k{n}_* file=a.cu:{n + 1}\n" for n in range(rules)
    ).encode()


INPUTS: list[tuple[str, Callable[[int], bytes], int, str]] = [
    ("ptx", ptx_kernel, 200, "loops"),
    ("fatbin", fatbin, 100, "kernels"),
    ("spirv", shader, 100, "loops"),
    ("dump", dump, 10, "copies"),
    ("recording", recording, 500, "findings"),
    ("log", log, 100_000, "lines"),
    ("suppressions", suppressions, 10_000, "rules"),
]


def measure(target: str, data: bytes) -> tuple[float, float]:
    """Milliseconds of CPU time, and megabytes."""
    Path("input.bin").write_bytes(data)
    costs = []
    for _ in range(3):
        command: Words = [BUILD / "tests" / "fuzz" / f"fuzz_{target}", "input.bin"]
        cpu, peak = subprocess.run(command, check=True, capture_output=True).stdout.split()
        costs.append((int(cpu) / 1e3, int(peak) / 1e3))
    return min(cost[0] for cost in costs), min(cost[1] for cost in costs)


def main() -> None:
    print(f"{'':30}{'input MB':>16}{'cpu ms':>16}{'memory MB':>16}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for target, make, count, unit in INPUTS:
            if sys.argv[1:] and sys.argv[1] not in target:
                continue
            base = measure(target, b"")
            rows = []
            for data in make(count), make(10 * count):
                cpu, memory = measure(target, data)
                rows.append((len(data) / 1e6, cpu - base[0], memory - base[1]))
            figures = "".join(f"{usual:8.2f}{large:8.2f}" for usual, large in zip(*rows))
            print(f"{f'{target}, {count} {unit}':30}{figures}", flush=True)


if __name__ == "__main__":
    main()
