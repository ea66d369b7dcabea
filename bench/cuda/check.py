"""What `faultline check` costs and finds, beside compute-sanitizer. Needs a GPU and nvcc.

usage: check.py FAULTLINE [kernels|short|launch|start|sanitizer|algorithms|score]...
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from cuda_driver import SOURCES, own_architecture

KERNELS = Path(__file__).resolve().with_name("kernels.cu")
ALGORITHMS = KERNELS.with_name("algorithms.cu")
GUILTY = sorted(SOURCES.glob("guilty*.cu"))
CHECK = [sys.argv[1], "check"]
SCRATCH = tempfile.TemporaryDirectory()
Rows = dict[str, tuple[float, str]]


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = ["timeout", "-sKILL", "120", *map(str, command)]
    environment = {**os.environ, "FAULTLINE_CACHE": SCRATCH.name}
    return subprocess.run(words, capture_output=True, text=True, env=environment)


@cache
def build(source: Path) -> Path:
    program = Path(SCRATCH.name, source.stem)
    run("nvcc", "-O2", "-lineinfo", own_architecture(), source, "-o", program).check_returncode()
    return program


def marks(source: Path, word: str) -> dict[str, int]:
    lines = enumerate(source.read_text().splitlines(), 1)
    return {m[1]: n for n, line in lines if (m := re.search(rf"// {word}: (\w+)", line))}


def measure(*command: object) -> Rows:
    result = run(*command)
    if result.returncode:
        sys.exit(result.stdout + result.stderr)
    rows = re.findall(r"^(\w+) ([\d.]+) (\w+)$", result.stdout, re.M)
    return {name: (float(time), digest) for name, time, digest in rows}


@cache
def bare_kernels() -> Rows:
    return measure(build(KERNELS), 41)


def compare(bare_rows: Rows, rows: Rows) -> None:
    ratios = []
    for name, (bare, digest) in bare_rows.items():
        time, other = rows[name]
        ratios.append(time / bare)
        same = "" if digest == other else "  RESULTS DIFFER"
        print(f"  {name:14} {bare:8.1f} µs {time:10.1f} µs {ratios[-1]:7.2f}x{same}")
    print(f"  geometric mean {statistics.geometric_mean(ratios):.3f}x, worst {max(ratios):.2f}x")


def kernels() -> None:
    compare(bare_kernels(), measure(*CHECK, build(KERNELS), 41))


def sanitizer() -> None:
    compare(bare_kernels(), measure("compute-sanitizer", build(KERNELS), 1))


def algorithms() -> None:
    for elements in 65_539, 4_194_317:
        bare = measure(build(ALGORITHMS), 41, elements)
        print(f"  {elements} elements under check")
        compare(bare, measure(*CHECK, build(ALGORITHMS), 41, elements))
        print(f"  {elements} elements under compute-sanitizer")
        compare(bare, measure("compute-sanitizer", build(ALGORITHMS), 1, elements))


def short() -> None:
    report = Path(SCRATCH.name, "short.json")
    run(*CHECK, "--json", report, build(KERNELS), "short")
    findings = json.loads(report.read_text())["findings"]
    found = sorted((f["shader"]["function"], f["kind"], f["shader"]["line"]) for f in findings)
    wanted = sorted((name, "oob-global", line) for name, line in marks(KERNELS, "short").items())
    print(f"  {len(set(found) & set(wanted))} of {len(wanted)} have the right kind and line")
    print(
        "  missed:", sorted(set(wanted) - set(found)), "others:", sorted(set(found) - set(wanted))
    )


def launch() -> None:
    ways: list[list[str]] = [[], CHECK]
    turns = [[measure(*way, build(KERNELS), "launches") for way in ways] for _ in range(3)]
    for name in turns[0][0]:
        bare, checked = (statistics.median(turn[i][name][0] for turn in turns) for i in (0, 1))
        print(f"  {name:10} {bare:6.2f} µs {checked:6.2f} µs {checked - bare:+6.2f}")


def start() -> None:
    """Every kernel runs once, so all their checked code is loaded."""

    def seconds(*way: object) -> float:
        began = time.perf_counter()
        measure(*way, build(KERNELS), 0)
        return time.perf_counter() - began

    for cached in Path(SCRATCH.name).glob("cuda/*"):
        cached.unlink()
    cold = seconds(*CHECK)
    bare = statistics.median(seconds() for _ in range(3))
    warm = statistics.median(seconds(*CHECK) for _ in range(3))
    print(f"  bare {bare:.2f} s, cold cache {cold - bare:+.2f} s, warm cache {warm - bare:+.2f} s")


def sanitize(source: Path, names: list[str]) -> str:
    """Cases share a process, until one ends it."""
    options = [
        "--destroy-on-device-error",
        "kernel",
        "--print-limit",
        "0",
        "--show-backtrace",
        "device",
    ]
    output = run("compute-sanitizer", *options, build(source), *names).stdout
    rest = [name for name in names[1:] if not re.search(rf"^{name}:", output, re.M)]
    return output + (sanitize(source, rest) if rest else "")


def score() -> None:
    """The planted bugs for which compute-sanitizer names the line, whatever it calls them."""
    for source in GUILTY:
        bugs = marks(source, "bug")
        build(source)
        with ThreadPoolExecutor(4) as pool:
            groups = [list(bugs)[i::4] for i in range(4)]
            output = "".join(pool.map(partial(sanitize, source), groups))
        missed = [
            name for name, n in bugs.items() if not re.search(rf"{source.name}:{n}\b", output)
        ]
        print(
            f"  {source.name}: it finds {len(bugs) - len(missed)} of {len(bugs)}, and misses",
            *missed,
        )


def main() -> None:
    in_order = kernels, short, launch, start, sanitizer, algorithms, score
    parts = {part.__name__: part for part in in_order}
    if not sys.argv[2:]:
        with ThreadPoolExecutor() as pool:
            list(pool.map(build, [KERNELS, ALGORITHMS, *GUILTY]))
    for name in sys.argv[2:] or parts:
        print(name, flush=True)
        parts[name]()


if __name__ == "__main__":
    main()
