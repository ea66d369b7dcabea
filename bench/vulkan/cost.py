"""Times small dispatches bare and under `faultline run`, side by side.

There are 10,000 in one command buffer, and then one in each submission.
"""

import argparse
import dataclasses
import os
import statistics
import tempfile
from pathlib import Path

import khronos
from programs import describe_cost, take_turns
from run import Bench
from workloads import Json, many_dispatches

TOOLS = ("bare", "run")
CORES = 3


def print_row(name: str, times: dict[str, list[list[float]]]) -> None:
    """From each process's samples. The spread of bare processes shows what is only noise."""
    medians = {tool: [statistics.median(samples) for samples in times[tool]] for tool in TOOLS}
    bare, followed = (statistics.median(medians[tool]) for tool in TOOLS)
    best_bare, best_followed = (min(sum(times[tool], [])) for tool in TOOLS)
    spread = (max(medians["bare"]) - min(medians["bare"])) / bare
    costs = f"{followed / bare - 1:+.1%} | {best_followed / best_bare - 1:+.1%}"
    print(f"| {name} | {bare:.3f} | {costs} | {spread:.1%} |")


def time_scenes(bench: Bench, scenes: list[Json], runs: int) -> None:
    results: dict[str, list[list[Json]]] = {tool: [] for tool in TOOLS}
    for _ in range(runs):
        for tool in TOOLS:
            results[tool].append(bench.play(tool, scenes)[0])
    for i, scene in enumerate(scenes):
        titles = {"gpu_ms": "GPU", **({"record_ms": "recording"} if scene["rounds"] > 10 else {})}
        for key, title in titles.items():
            times = {
                tool: [run[i][key][scene["rounds"] // 3 :] for run in found]
                for tool, found in results.items()
            }
            print_row(f"{scene['label']}, {title}", times)


def time_streams() -> None:
    for depth in 1, 2:
        settings = ["env", "HOST_RESET=1", "STREAK=5000", f"DEPTH={depth}"]
        command = [*settings, str(khronos.PLAYER.parent / "rapid"), "stream"]
        turns = take_turns("run", command, 20, gpu_time=True)
        print(f"One group, {depth} in flight: {describe_cost(turns)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="gpu", choices=["gpu", "conda", "system"])
    parser.add_argument("--runs", type=int, default=5, help="processes for each tool")
    parser.add_argument("--shaders", action="store_true", help="also time the shader workloads")
    options = parser.parse_args()
    # Left to roam over many cores, processes differ by a third.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-CORES:])
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.driver, optimise=False)
        bench.play("bare", [])
        print(f"Device: {bench.device}\n")
        print("| Work | bare, ms | median | fastest | spread |\n| --- | --- | --- | --- | --- |")
        plain = many_dispatches()
        barriers = dataclasses.replace(
            plain, name=f"{plain.name} with barriers", keys={**plain.keys, "barriers": True}
        )
        scenes = [bench.scene(work, 15) for work in (plain, barriers)]
        if options.shaders:
            scenes += [bench.scene(w, 9) for w in bench.workloads(large=True)]
        time_scenes(bench, scenes, options.runs)
    print()
    time_streams()


if __name__ == "__main__":
    main()
