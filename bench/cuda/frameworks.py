"""What `faultline check` costs the programs of workloads.py, beside compute-sanitizer."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from turns import NoAnswer, Process, ask, error_of, finish, listen, start, take_turns

WORKLOADS = Path(__file__).with_name("workloads.py")
NAMES = "eager compiled replayed graph cupy image small-means large-means jax".split()
WARM_STEPS, WARM_STEPS_OF_PEER, STEPS_A_TURN, SECONDS = 30, 3, 10, 2.5


class Step(NamedTuple):
    ns: float
    result: str
    megabytes: int


def warm(tool: list[str], name: str, steps: int) -> Process:
    process = start([*tool, sys.executable, "-B", str(WORKLOADS), name])
    ask(process, steps)
    return process


def last_steps(processes: list[Process]) -> list[Step]:
    """One more step of each, with the memory that it then has."""
    answers = []
    for process in processes:
        ask(process, 1)
        answers.append(listen(process))
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    rows = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    memory = dict(row.split(", ") for row in rows)
    return [Step(float(time), result, int(memory[pid])) for time, result, pid in answers]


def measure(name: str, bare: list[Process], checked: list[Process]) -> Step:
    """Prints the cost, and returns a bare step."""
    typical = take_turns(bare + checked, STEPS_A_TURN, SECONDS)
    times, checked_times = ([typical[process] for process in way] for way in (bare, checked))
    steps = last_steps(bare + checked)
    base = steps[0]._replace(ns=statistics.mean(times))
    error = math.hypot(error_of(times), error_of(checked_times))
    print(
        f"{name:11} {base.ns / 1e6:6.2f} ms {base.megabytes:5} MiB |",
        f"check {statistics.mean(checked_times) / base.ns:.2f}x ±{error / base.ns:.2f},",
        f"memory {steps[-1].megabytes / base.megabytes:.2f}x,",
        "same results" if len({step.result for step in steps}) == 1 else "RESULTS DIFFER",
        flush=True,
    )
    return base


def measure_check(faultline: str, names: list[str], copies: int, scratch: Path) -> dict[str, Step]:
    """All are warm before any is timed."""
    groups = {}
    for name in names:
        tools = [[faultline, "check", "--json", f"{scratch}/{name}{i}.json"] for i in range(copies)]
        groups[name] = [warm([], name, WARM_STEPS) for _ in tools]
        groups[name] += [warm(tool, name, WARM_STEPS) for tool in tools]
    processes = [process for group in groups.values() for process in group]
    for process in processes:
        listen(process)
    steps = {name: measure(name, group[:copies], group[copies:]) for name, group in groups.items()}
    finish(processes)
    findings = [json.loads(path.read_text())["findings"] for path in scratch.glob("*.json")]
    print(f"{sum(map(len, findings))} findings in {len(findings)} reports", flush=True)
    return steps


def measure_peer(bare: dict[str, Step], scratch: Path) -> None:
    tool = ["compute-sanitizer", f"--log-file={scratch}/%p.log"]
    processes = {name: warm(tool, name, WARM_STEPS_OF_PEER) for name in bare}
    for name, process in list(processes.items()):
        try:
            listen(process)
        except NoAnswer as failure:
            print(f"{name:11} under compute-sanitizer it {failure.args[0]}")
            del processes[name]
    for name, step in zip(processes, last_steps(list(processes.values()))):
        time, memory = step.ns / bare[name].ns, step.megabytes / bare[name].megabytes
        print(f"{name:11} compute-sanitizer {time:.1f}x, memory {memory:.2f}x")
    finish(list(processes.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faultline")
    parser.add_argument("--programs", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--copies", type=int, default=3, help="processes a way")
    parser.add_argument("--no-peer", action="store_true", help="leave out compute-sanitizer")
    options = parser.parse_args()
    # XLA would otherwise take most of the memory, and choose its kernels by timing them. PyTorch
    # would start a pool of compilers for each process, which would still be starting later.
    os.environ.update(
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        XLA_FLAGS="--xla_gpu_autotune_level=0",
        TORCHINDUCTOR_COMPILE_THREADS="1",
    )
    with tempfile.TemporaryDirectory() as scratch:
        bare = measure_check(options.faultline, options.programs, options.copies, Path(scratch))
        if not options.no_peer:
            measure_peer(bare, Path(scratch))


main()
