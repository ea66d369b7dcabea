"""What `faultline run` and `time` cost a CUDA program, beside CUDA_LAUNCH_BLOCKING=1 and a bare
CUPTI tracer. Needs a GPU and nvcc."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from turns import Ways, compare

HERE = Path(__file__).resolve().parent
MODELS = ["transformer", "resnet", "gpt2", "convnext"]
USUAL_WAYS = ["bare", "run", "blocking", "time", "tracer"]
PROGRAMS = {
    "launches": [HERE / "launches.cu", "-arch=native"],
    "timed": [HERE.parent.parent / "tests" / "cuda" / "programs" / "timed.cu", "-arch=native"],
    "tracer.so": [HERE / "tracer.c", "-shared", "-Xcompiler=-fPIC", "-cudart=none", "-lcupti"],
}


def output(*command: object, text: str = "") -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, input=text).stdout


class Benchmark:
    def __init__(self, options: argparse.Namespace, directory: Path) -> None:
        self.options = options
        self.directory = directory
        for name, arguments in PROGRAMS.items():
            if not (directory / name).exists():
                output("nvcc", "-O2", *arguments, "-o", directory / name)
        tracer = ["env", f"CUDA_INJECTION64_PATH={directory / 'tracer.so'}"]
        self.ways: Ways = {
            "bare": [],
            "run": [options.faultline],
            "no-dump": ["env", "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=0", options.faultline],
            "blocking": ["env", "CUDA_LAUNCH_BLOCKING=1"],
            "time": [options.faultline, "time"],
            "events": [options.faultline, "time", "--no-cupti"],
            "tracer": tracer,
            "tracer+calls": [*tracer, "TRACE_CALLS=1"],
        }

    def chosen(self, *usual: str) -> Ways:
        return {way: self.ways[way] for way in self.options.ways or usual or self.ways}

    def compare(
        self, titles: list[str], ways: Ways, copies: int, request: int, *command: object
    ) -> None:
        commands = {way: [*prefix, *map(str, command)] for way, prefix in ways.items()}
        compare(titles, commands, self.options.copies or copies, request, self.options.seconds)

    def empty(self) -> None:
        title = "a launch of an empty kernel"
        self.compare([title], self.chosen(), 3, 5000, self.directory / "launches", 0)

    def brief(self) -> None:
        title = "a launch of a 20 µs kernel"
        self.compare([title], self.chosen(), 2, 1000, self.directory / "launches", 20)

    def train(self, size: str, copies: int, steps: int) -> None:
        titles = [f"a step of {model}, {size}" for model in MODELS]
        command = [sys.executable, HERE / "train.py", size, *MODELS]
        self.compare(titles, self.chosen(*USUAL_WAYS), copies, steps, *command)

    def large(self) -> None:
        """The GPU sets the pace. Ten of these fit a card of 80 GB."""
        self.train("large", 2, 1)

    def small(self) -> None:
        """The host sets the pace."""
        self.train("small", 4, 2)

    def start(self) -> None:
        ways = self.chosen(*USUAL_WAYS)
        samples: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(self.options.copies or 3):
            for way, prefix in ways.items():
                began = time.perf_counter()
                output(*prefix, self.directory / "launches", 0)
                samples[way].append(time.perf_counter() - began)
        print("a program that launches once, from start to end")
        for way, values in samples.items():
            print(f"  {way:12} {statistics.median(values):.3f} s")

    def report(self, way: str, *command: object, text: str = "") -> tuple[str, dict[str, Any]]:
        """The program's output, and the rows of faultline's table."""
        path = self.directory / f"{way}.json"
        printed = output(*self.ways[way], "--json", path, *command, text=text)
        return printed, {
            row["name"]: row for row in json.loads(path.read_text()).get("timings", [])
        }

    def memory(self) -> None:
        print("resident KiB after each million launches")
        for way in self.chosen("run", "time").keys() & {"run", "time", "events"}:
            printed, rows = self.report(way, self.directory / "launches", 0, text="1000000\n" * 10)
            timed = sum(row["count"] for row in rows.values())
            print(f"  {way:12}", *printed.split()[3::2], f"({timed} timed)")

    def agreement(self) -> None:
        for way in self.chosen().keys() & {"time", "events"}:
            print(f"medians by `{way}`, and by the program's own events and timestamps")
            printed, rows = self.report(way, self.directory / "timed")
            idle, *lines = printed.splitlines()
            print(f"  the events alone take {float(idle.split()[2]) / 1e3:.1f} µs")
            for name, _, *own in (line.split("\t") for line in lines):
                ours = rows[name]["median_ns"]
                theirs = [f"{t / 1e3:8.1f} µs {ours / t - 1:+7.2%}" for t in map(float, own) if t]
                print(f"  {name:22} {ours / 1e3:8.1f} µs", *theirs)


def main() -> None:
    parts = ["empty", "brief", "large", "small", "start", "memory", "agreement"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faultline")
    parser.add_argument("parts", nargs="*", default=parts, help=" ".join(parts))
    parser.add_argument("--ways", nargs="+", help="the first is the base")
    parser.add_argument("--copies", type=int, help="processes a way")
    parser.add_argument("--seconds", type=float, default=6, help="of turns, in each comparison")
    parser.add_argument("--keep", type=Path, help="a directory for the programs that it builds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, options.keep or Path(scratch))
        for name in options.parts:
            getattr(benchmark, name)()


main()
