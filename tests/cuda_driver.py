"""The stand-in CUDA driver of cuda/stand_in, and the code that it and real drivers are given."""

import struct
import sys

from harness import BUILD, ROOT, run

BUILT = BUILD / "tests" / "cuda"
SOURCES = ROOT / "tests" / "cuda" / "programs"
DUMPS = ROOT / "tests" / "cuda" / "dumps"
PROBE = BUILD / "lib" / "faultline" / "libfaultline_cuda.so"
CASES = BUILT / "driver_cases"
CHECKED = [sys.executable, "-B", SOURCES / "checked.py"]


def driver(age="new"):
    """The environment that selects the `new` one or the `old`."""
    return {"LD_LIBRARY_PATH": str(BUILT / "stand_in" / age)}


def dump_of(kernel):
    """The environment in which it writes the dump of that kernel of dumped.cu."""
    return {"STAND_IN_DUMP": str(DUMPS / f"{kernel}.nvcudmp")}


def own_architecture():
    """The option of nvcc for this machine's GPU, with its PTX."""
    query = run("nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader")
    return "-arch=sm_" + query.stdout.strip().replace(".", "")


def fatbin_of(ptx):
    ptx += bytes(-len(ptx) % 8)
    entry = struct.pack("<HHIQ6I3Q", 1, 0x101, 64, len(ptx), 0, 0, 0, 80, 0, 0, 0, 0, 0) + ptx
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry
