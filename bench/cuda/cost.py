"""What `faultline run` costs a CUDA program, beside CUDA_LAUNCH_BLOCKING=1. Needs a GPU and nvcc.

usage: cost.py FAULTLINE [launch|start|memory|training]...
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
WAYS: dict[str, list[str]] = {
    "bare": [],
    "faultline": [sys.argv[1]],
    "blocking": ["env", "CUDA_LAUNCH_BLOCKING=1"],
}
Samples = dict[str, list[float]]


def rounds(*command: object) -> list[list[float]]:
    words = [str(word) for word in command]
    output = subprocess.run(words, check=True, capture_output=True, text=True).stdout
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def show(title: str, samples: Samples, unit: str, nanoseconds: float) -> None:
    bare = statistics.median(samples["bare"])
    print(title)
    for way, values in samples.items():
        median = statistics.median(values)
        low, _, high = (value / nanoseconds for value in statistics.quantiles(values))
        print(
            f"  {way:10} {median / nanoseconds:8.3f} {unit}  {(median - bare) / nanoseconds:+7.3f}"
            f"  {median / bare:.3f}x  (quartiles {low:.3f} to {high:.3f})",
            flush=True,
        )


def launch(program: Path) -> None:
    for microseconds, count, repeats in (0, 10000, 5), (20, 1000, 2):
        samples: Samples = {way: [] for way in WAYS}
        for _ in range(repeats):
            for way, prefix in WAYS.items():
                size = count // 10 if way == "blocking" else count
                samples[way] += [
                    row[0] for row in rounds(*prefix, program, microseconds, size, 9)[1:]
                ]
        show(f"a launch of a {microseconds} µs kernel", samples, "µs", 1e3)


def start(program: Path) -> None:
    samples: Samples = {"bare": [], "faultline": []}
    for _ in range(5):
        for way, values in samples.items():
            began = time.perf_counter_ns()
            rounds(*WAYS[way], program, 0, 1, 1)
            values.append(time.perf_counter_ns() - began)
    show("a program that launches once, from start to end", samples, "s", 1e9)


def memory(program: Path) -> None:
    sizes = [int(row[1]) for row in rounds(*WAYS["faultline"], program, 0, 1000000, 10)]
    print("resident KiB under faultline after each million launches:", *sizes)


def training(_: Path) -> None:
    """The three ways take turns, so that the machine's drift meets them all alike."""
    trainers = {
        way: subprocess.Popen(
            [*prefix, sys.executable, str(HERE / "train.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for way, prefix in WAYS.items()
    }
    for model, steps, turns in ("large", 3, 12), ("small", 5, 40):
        samples: Samples = {way: [] for way in WAYS}
        for turn in range(-1, turns):
            for way, trainer in trainers.items():
                assert trainer.stdin and trainer.stdout
                print(model, steps, file=trainer.stdin, flush=True)
                took = float(trainer.stdout.readline())
                samples[way] += [took] if turn >= 0 else []
        show(f"a training step of the {model} transformer", samples, "ms", 1e6)
    for trainer in trainers.values():
        trainer.communicate()


def main() -> None:
    parts = {part.__name__: part for part in (launch, start, memory, training)}
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "launches")
        rounds("nvcc", "-O2", "-arch=native", HERE / "launches.cu", "-o", program)
        for name in sys.argv[2:] or parts:
            parts[name](program)


main()
