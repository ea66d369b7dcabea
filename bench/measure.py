"""What the benchmarks of whole commands share: where the build is, and how a command is timed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterable, NamedTuple

import harness

ROOT: Path = harness.ROOT
BUILD: Path = harness.BUILD
FAULTLINE: Path = harness.FAULTLINE
ON_A_MAC: bool = harness.ON_A_MAC
NOWHERE = Path(os.devnull)
GNU_TIME = "gtime" if ON_A_MAC else "time"
METAL_VALIDATION = ["env", "MTL_DEBUG_LAYER=1", "MTL_SHADER_VALIDATION=1"]

Words = list[str | Path]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure_once(command: Words, output: Path, blocks: Iterable[bytes] = ()) -> Cost:
    """`blocks` are its input. GNU time gives the memory, since the peak of a child of this process
    would start from Python's own."""
    with output.open("wb") as out, tempfile.NamedTemporaryFile() as peak:
        words: Words = [GNU_TIME, "--quiet", "--format=%M", f"--output={peak.name}", *command]
        start = time.perf_counter()
        child = subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=out, stderr=subprocess.DEVNULL
        )
        assert child.stdin
        with child.stdin:
            child.stdin.writelines(blocks)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            sys.exit(f"{command[0]} failed with {child.returncode}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1e3)


def measure(command: Words, output: Path = NOWHERE, times: int = 3) -> Cost:
    """The least of each cost."""
    runs = [measure_once(command, output) for _ in range(times)]
    return Cost(*(min(run[i] for run in runs) for i in range(len(Cost._fields))))
