"""What `faultline check` costs the programs of workloads.py, beside compute-sanitizer.

usage: frameworks.py FAULTLINE [--sanitizer] [NAME]...
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from turns import NoAnswer, Process, ask, finish, listen, start, take_turns

WORKLOADS = Path(__file__).with_name("workloads.py")
NAMES = [
    "eager",
    "compiled",
    "replayed",
    "graph",
    "cupy",
    "image",
    "small-means",
    "large-means",
    "jax",
]
WARM_STEPS, STEPS_A_TURN, SECONDS = 30, 20, 1.5


def warm(command: list[str], steps: int) -> Process:
    process = start(command)
    ask(process, steps)
    return process


def memory_of(pid: str) -> int:
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    rows = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    return next(int(size) for owner, size in (row.split(", ") for row in rows) if owner == pid)


def last_step(process: Process) -> tuple[float, str, int]:
    """The time and result of one more step, and the memory that the process then has."""
    ask(process, 1)
    time, result, pid = listen(process)
    memory = memory_of(pid)
    finish(process)
    return float(time), result, memory


def measure_peer(command: list[str], step_ns: float, memory: int) -> str:
    process = warm(command, 3)
    try:
        listen(process)
        time, _, more = last_step(process)
    except NoAnswer as failure:
        return f"under compute-sanitizer it {failure.args[0]}"
    return f"compute-sanitizer {time / step_ns:.1f}x, memory {more / memory:.2f}x"


def main(faultline: str, words: list[str], scratch: Path) -> None:
    commands = {
        name: [sys.executable, str(WORKLOADS), name]
        for name in [word for word in words if word in NAMES] or NAMES
    }
    pairs = {}
    for name, command in commands.items():
        check = [faultline, "check", "--json", f"{scratch}/{name}.json"]
        pairs[name] = warm(command, WARM_STEPS), warm(check + command, WARM_STEPS)
    for process in itertools.chain(*pairs.values()):
        listen(process)
    for name, (bare, checked) in pairs.items():
        times = take_turns([bare, checked], STEPS_A_TURN, SECONDS)
        (_, result, memory), (_, other, more) = last_step(bare), last_step(checked)
        line = f"{name:11} {times[bare] / 1e6:6.2f} ms {memory:5} MiB | check "
        line += f"{times[checked] / times[bare]:.2f}x, memory {more / memory:.2f}x, "
        line += "same results" if result == other else "RESULTS DIFFER"
        if "--sanitizer" in words:
            sanitizer = ["compute-sanitizer", f"--log-file={scratch}/{name}.log"]
            line += " | " + measure_peer(sanitizer + commands[name], times[bare], memory)
        print(line, flush=True)
    findings = [json.loads(path.read_text())["findings"] for path in scratch.glob("*.json")]
    print(f"{sum(map(len, findings))} findings in {len(findings)} reports")


# XLA would otherwise take most of the memory, and choose its kernels by timing them.
os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", XLA_FLAGS="--xla_gpu_autotune_level=0")
with tempfile.TemporaryDirectory() as directory:
    main(sys.argv[1], sys.argv[2:], Path(directory))
