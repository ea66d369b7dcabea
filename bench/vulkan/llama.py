"""GPU time of each of llama.cpp's operations under `faultline check`, by its own logger.

That may end an operation in the next submission, so each shader is also timed alone.
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import harness
from programs import read_rows, stopwatch

LOGGED = re.compile(r"^(.+): \d+ x ([\d.e+]+) us", re.MULTILINE)
LONG_US = 30


def medians(times: dict[str, list[float]]) -> dict[str, float]:
    return {name: statistics.median(values) for name, values in times.items()}


def measure(*command: str | Path) -> dict[str, float]:
    """The median microseconds of each operation, in a second run. The first compiles the shaders,
    and the GPU slows its clock meanwhile."""
    start = time.monotonic()
    harness.run(*command)
    print(f"{Path(command[0]).name} first took {time.monotonic() - start:.1f} s")
    result = harness.run(*command, env={"GGML_VK_PERF_LOGGER": "1"})
    times: dict[str, list[float]] = {}
    for name, took in LOGGED.findall(result.stderr):
        times.setdefault(name, []).append(float(took))
    if result.returncode or not times:
        sys.exit(f"{result.stderr[-2000:]}status {result.returncode}, {len(times)} operations")
    return medians(times)


def measure_shaders(*command: str | Path) -> dict[str, float]:
    """The same for each pipeline and count of groups. Pipelines are numbered by their first use."""
    with tempfile.TemporaryDirectory() as scratch:
        laps = Path(scratch, "laps")
        result = harness.run(*command, env=stopwatch(laps, {"STOPWATCH_DISPATCHES": "each"}))
        if result.returncode:
            sys.exit(f"{result.stderr[-2000:]}status {result.returncode}")
        rows = read_rows(laps)
    numbers: dict[int, int] = {}
    times: dict[str, list[float]] = {}
    for pipeline, x, y, z, ns in rows:
        number = numbers.setdefault(pipeline, len(numbers))
        times.setdefault(f"pipeline {number}, {x} x {y} x {z} groups", []).append(ns / 1e3)
    return medians(times)


def compare(what: str, bare: dict[str, float], checked: dict[str, float]) -> None:
    if bare.keys() != checked.keys():
        sys.exit(f"the {what} differ under check: {sorted(bare.keys() ^ checked.keys())}")
    ratios = {name: checked[name] / bare[name] for name in bare}
    for name, ratio in ratios.items():
        print(f"{bare[name]:9.1f} µs {ratio:.2f}x  {name}")
    mean = statistics.geometric_mean(ratios.values())
    print(f"{len(ratios)} {what}: geometric mean {mean:.2f}x, worst {max(ratios.values()):.2f}x")
    long = sorted(ratio for name, ratio in ratios.items() if bare[name] > LONG_US)
    if long:
        print(f"those of over {LONG_US} µs: {long[0]:.2f}x to {long[-1]:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+", help="of llama-bench")
    command = parser.parse_args().command
    check = [harness.FAULTLINE, "check", "--no-validation", *command]
    compare("operations", measure(*command), measure(*check))
    compare("shaders alone", measure_shaders(*command), measure_shaders(*check))


if __name__ == "__main__":
    main()
