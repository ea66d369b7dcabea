"""The stand-in CUDA driver of cuda/stand_in, and the programs that run on it."""

import sys

from harness import BUILD, ROOT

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
