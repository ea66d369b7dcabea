"""Times `faultline report` in each format, on small and large inputs, and the merging of ranks.

usage: reports.py [--only WORD] [--keep DIRECTORY]

The peers only copy the same input as text: jq for JSON reports, and od for spans. Times are the
best of three, and `cpu` is user and system time together.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

import cuda_driver
import harness
from measure import BUILD, FAULTLINE, ROOT, Words, measure

RANK = BUILD / "tests" / "cluster" / "rank"
DRIVER = {**cuda_driver.driver(), **cuda_driver.dump_of("load")}
KERNEL, LABEL, FRAME = 0, 6, 7


def record(mode: str, kept: Path, *program: str | Path, text: str = "", **env: str) -> None:
    command: Words = [FAULTLINE, mode, "-o", kept, *program]
    subprocess.run(command, input=text, text=True, capture_output=True, env={**os.environ, **env})


def make_findings(kept: Path, count: int) -> None:
    """Copies of a real finding, each with its own identity and line."""
    record("check", kept, harness.DEMO)
    (path,) = kept.glob("*.json")
    report = json.loads(path.read_text())
    (first,) = report["findings"]
    with path.open("w") as out:
        out.write(json.dumps({**report, "findings": []}).replace('"findings": [], ', "")[:-1])
        for i in range(count):
            finding = {**first, "id": f"{i:016x}", "shader": {**first["shader"], "line": i + 1}}
            out.write((", " if i else ', "findings": [') + json.dumps(finding, indent=2))
        out.write("]}")


def frames(count: int) -> Iterator[str]:
    """Frames of a hundred spans of random lengths on two queues, each written when it ends."""
    rng = random.Random(1)
    now = 10**9
    for _ in range(count):
        frame_start = now
        for label in range(9):
            label_start = now
            for _ in range(10):
                length = int(rng.lognormvariate(10, 1))
                yield f"{KERNEL} {label % 2} {now} {length} 1 0 kernel {rng.randrange(300)}\n"
                now += length + rng.randrange(3000)
            yield f"{LABEL} {label % 2} {label_start} {now - label_start} 1 0 layer {label}\n"
        yield f"{FRAME} 0 {frame_start} {now - frame_start} 1 0 frame\n"


def make_spans(kept: Path, count: int) -> None:
    command: Words = [FAULTLINE, "time", "-o", kept, harness.SPANS]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        assert child.stdin
        child.stdin.writelines(frames(count // 100))


def make_ranks(kept: Path, count: int) -> None:
    """Every rank has a stack to resolve: half have a failed call, and half a fault with a dump."""

    def start(rank: int) -> None:
        place = {"SLURM_JOB_ID": "1", "SLURM_PROCID": str(rank), "SLURM_NTASKS": str(count)}
        record("run", kept, RANK, "fault" if rank % 2 else "careless", **DRIVER, **place)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(start, range(count)))


def make_bare_ranks(kept: Path, count: int) -> None:
    make_ranks(kept, count)
    for path in kept.glob("*.json"):
        path.unlink()


class Input(NamedTuple):
    name: str
    make: Callable[[Path, int], None]
    size: int
    formats: list[str]
    peer: list[str]
    suffix: str


FINDINGS = ["text", "json", "sarif", "html"], ["jq", "."], ".json"
SPANS = ["html", "perfetto"], ["od", "-An", "-tu8"], ".flt"
INPUTS = [
    Input("finding", make_findings, 1, *FINDINGS),
    Input("findings", make_findings, 20_000, *FINDINGS),
    Input("spans", make_spans, 10_000, *SPANS),
    Input("spans", make_spans, 1_000_000, *SPANS),
    Input("ranks", make_ranks, 1024, ["text"], ["jq", "."], ".json"),
    Input("ranks, recordings alone", make_bare_ranks, 1024, ["text"], [], ""),
]


def browser_times(page: Path) -> str:
    command: Words = ["node", ROOT / "tests" / "page" / "open_time.js", page]
    runs = [subprocess.run(command, capture_output=True, text=True) for _ in range(3)]
    if runs[0].returncode:
        return "  (no browser)"
    wall, cpu = (min(float(run.stdout.split()[i]) for run in runs) for i in (0, 1))
    return f"  opens in {wall:.2f} s, of which {cpu:.2f} s on its main thread"


def run_input(given: Input, title: str, directory: Path) -> None:
    kept = directory / title.replace(",", "").replace(" ", "-")
    if not kept.exists():
        given.make(kept, given.size)
    peer = None
    if given.peer and shutil.which(given.peer[0]):
        peer = measure([*given.peer, *kept.glob("*" + given.suffix)], directory / "out")
    for name in given.formats:
        output = directory / f"out.{name}"
        cost = measure([FAULTLINE, "report", kept, "--format", name], output)
        ratio = f"{cost.cpu / peer.cpu:.2f}x {given.peer[0]}" if peer else ""
        print(
            f"{title:30} {name:9} {cost.wall:7.3f} {cost.cpu:7.3f} {cost.megabytes:7.0f}",
            f"{output.stat().st_size / 1e6:7.1f} {ratio:>9}",
            browser_times(output) if name == "html" and shutil.which("node") else "",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the inputs with this in their name")
    parser.add_argument("--keep", type=Path, help="keep the inputs here, and use them again")
    options = parser.parse_args()
    print(f"{'input':30} format     wall s   cpu s  RSS MB  out MB  cpu/peer")
    with tempfile.TemporaryDirectory() as scratch:
        for given in INPUTS:
            title = f"{given.size:,} {given.name}"
            if "ranks" in title and not RANK.exists():
                print(f"{title:30} skipped: it needs a build with CUDA's headers")
            elif options.only in title:
                run_input(given, title, options.keep or Path(scratch))


main()
