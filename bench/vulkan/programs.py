"""Says what faultline costs a program such as llama.cpp or ffmpeg, by the clock or in GPU time.

The program runs once, and switch.c takes faultline out of its way in one turn of each pair.
"""

import argparse
import bisect
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import harness
import khronos

LAYERS = khronos.PLAYER.parent / "layers"


def stopwatch(laps: Path, others: dict[str, str]) -> dict[str, str]:
    """`others`, with the stopwatch above any layer that it names: that one's batches get no lap."""
    path = "VK_LAYER_PATH" if "VK_LAYER_PATH" in others else "VK_ADD_LAYER_PATH"
    own = {path: str(LAYERS), "VK_INSTANCE_LAYERS": "VK_LAYER_FAULTLINE_stopwatch"}
    both = {name: f"{own[name]}:{others[name]}" for name in own.keys() & others.keys()}
    return {**others, **own, **both, "STOPWATCH_FILE": str(laps)}


def environment(scratch: Path, batches: int, gpu_time: bool) -> dict[str, str]:
    """The loader puts the implicit layers of a configuration folder first."""
    manifest = json.loads((LAYERS / "switch.json").read_text())
    manifest["layer"]["library_path"] = str(LAYERS / manifest["layer"]["library_path"])
    manifest["layer"]["disable_environment"] = {"NO_SWITCH": "1"}
    folder = scratch / "vulkan" / "implicit_layer.d"
    folder.mkdir(parents=True)
    (folder / "switch.json").write_text(json.dumps(manifest))
    return {
        "XDG_CONFIG_DIRS": str(scratch),
        "SWITCH_FILE": str(scratch / "turns"),
        "SWITCH_BATCHES": str(batches),
        **(stopwatch(scratch / "laps", {"STOPWATCH_TRANSFERS": "1"}) if gpu_time else {}),
    }


def read_rows(path: Path) -> list[list[int]]:
    return [[int(word) for word in line.split()] for line in path.read_text().splitlines()]


def time_turns(scratch: Path, gpu_time: bool) -> list[tuple[int, float]]:
    """For each turn, whether faultline was in the way, and the microseconds for each submission."""
    turns = read_rows(scratch / "turns")
    laps = sorted(read_rows(scratch / "laps")) if gpu_time else []
    times = []
    for (start, through, before), (end, _, after) in zip(turns, turns[1:]):
        inside = laps[bisect.bisect(laps, [start]) : bisect.bisect(laps, [end])]
        took = sum(ns for _, ns in inside) if gpu_time else end - start
        times.append((through, took / (after - before) / 1e3))
    return times


class Turns(NamedTuple):
    bare_us: float  # for each submission
    costs: list[float]  # of each pair of turns, in rising order
    output: str


def take_turns(mode: str, command: list[str], batches: int, gpu_time: bool) -> Turns:
    """The first third is for warming up."""
    with tempfile.TemporaryDirectory() as folder:
        env = environment(Path(folder), batches, gpu_time)
        result = harness.run(harness.FAULTLINE, mode, "--", *command, env=env)
        if result.returncode or "incomplete" in result.stderr:
            sys.exit(f"{result.stderr}the program ended with status {result.returncode}")
        times = time_turns(Path(folder), gpu_time)
    pairs = [dict(pair) for pair in zip(times[::2], times[1::2])]
    pairs = pairs[len(pairs) // 3 :]
    if len(pairs) < 20:
        sys.exit("too few turns: let the program run longer, or lower --batches")
    costs = sorted(pair[1] / pair[0] - 1 for pair in pairs)
    return Turns(statistics.median(pair[0] for pair in pairs), costs, result.stdout)


def describe_cost(turns: Turns) -> str:
    """The median, with its 95% interval."""
    costs = turns.costs
    margin = int(len(costs) / 2 - 0.98 * len(costs) ** 0.5)
    return (
        f"{turns.bare_us:.2f} us for each submission, bare; "
        f"cost {statistics.median(costs):+.2%} ({costs[margin]:+.2%} to {costs[-1 - margin]:+.2%}) "
        f"over {len(costs)} pairs of turns"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", default="run", choices=["run", "time"])
    parser.add_argument("--gpu-time", action="store_true", help="from stopwatch.c, in every turn")
    parser.add_argument(
        "--batches", type=int, default=60, help="submissions in a turn: whole tokens or frames"
    )
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    turns = take_turns(options.mode, options.command, options.batches, options.gpu_time)
    print(describe_cost(turns))


if __name__ == "__main__":
    main()
