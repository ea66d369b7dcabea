"""Times Vulkan shaders bare, under `faultline check` and under Khronos GPU-AV, side by side.

It also runs each with one buffer an element short, which faultline must report.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import harness
import khronos
from workloads import Json, Workload, many_dispatches, workloads

HERE = Path(__file__).resolve().parent
PEER_PATIENCE_SECONDS = 60
TOOLS = ("bare", "faultline", "GPU-AV")
FEATURES = [
    "dynamicRendering",
    "bufferDeviceAddress",
    "runtimeDescriptorArray",
    "shaderStorageBufferArrayNonUniformIndexing",
    "shaderSampledImageArrayNonUniformIndexing",
]
NO_CACHES = {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}


class Failed(Exception):
    pass


class Unsupported(Failed):
    pass


class Bench:
    def __init__(
        self, scratch: Path, driver: str, optimise: bool, features: Sequence[str] = ()
    ) -> None:
        self.features = [*FEATURES, *features]
        self.scratch = scratch
        self.environment = {**khronos.driver(driver), **NO_CACHES}
        self.optimise = optimise
        self.device = ""

    def workloads(self, large: bool) -> list[Workload]:
        """Those that suit the device. A draw has lost an H200: see docs/vulkan.md."""
        works = workloads(large and "llvmpipe" not in self.device)
        return [w for w in works if "H200" not in self.device or w.shaders[0].endswith(".comp")]

    def shader(self, name: str) -> str:
        out = self.scratch / f"{name}.spv"
        if not out.exists():
            khronos.compile_glsl(HERE / "shaders" / name, out, "-g", optimise=self.optimise)
        return str(out)

    def scene(self, work: Workload, rounds: int, short: bool = False) -> Json:
        bindings: list[Json] = [
            {"uniform": buffer.get("uniform", False), "ranges": [{"buffer": i}]}
            for i, buffer in enumerate(work.buffers)
            if buffer["name"] != "picture"
        ]
        buffers = [dict(buffer) for buffer in work.buffers]
        if short:
            index, element = work.short
            buffers[index]["size"] -= element
        shaders = {name.split(".")[1]: self.shader(name) for name in work.shaders}
        batch = (
            {"repeat": 4, "barriers": True}
            if "comp" in shaders and "repeat" not in work.keys
            else {}
        )
        return {
            "shaders": shaders,
            "buffers": buffers,
            "bindings": bindings,
            "rounds": rounds,
            "label": work.name,
            **({} if short else batch),
            **work.keys,
        }

    def play(self, tool: str, scenes: list[Json], seconds: int = 300) -> tuple[list[Json], str]:
        """Each scene's result, and all else that was printed."""
        script = self.scratch / "scenes.json"
        script.write_text(json.dumps({"features": self.features, "scenes": scenes}))
        check = ["check", "--no-validation", "--json", self.scratch / "report.json"]
        launchers = {"faultline": [harness.FAULTLINE, *check], "run": [harness.FAULTLINE, "run"]}
        environment = self.environment
        if tool == "GPU-AV":
            environment = khronos.gpu_av(environment)
        command = [*launchers.get(tool, []), khronos.PLAYER, script]
        try:
            result = harness.run(*command, env=environment, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise Failed(f"{tool} gave no answer in {seconds} s") from None
        if result.returncode == khronos.UNSUPPORTED:
            raise Unsupported(result.stderr.splitlines()[0])
        rows = [json.loads(line) for line in result.stdout.splitlines() if line.startswith('{"')]
        if len(rows) != 1 + len(scenes):
            raise Failed(f"{tool} ended with status {result.returncode}\n{result.stderr[-2000:]}")
        self.device = rows[0]["device"]
        return rows[1:], result.stdout + result.stderr

    def findings(self) -> list[Json]:
        found: list[Json] = json.loads((self.scratch / "report.json").read_text())["findings"]
        return found


def check_short_buffers(bench: Bench, works: list[Workload]) -> bool:
    right = 0
    for work in works:
        bench.play("faultline", [bench.scene(work, 1, short=True)])
        index, element = work.short
        size = work.buffers[index]["size"] - element
        line = harness.line_of(HERE / "shaders" / work.shaders[0], "// short")
        found = [
            (
                f["kind"],
                f["shader"]["line"],
                f["resource"]["name"],
                f["resource"]["size"],
                f["resource"]["offset"],
            )
            for f in bench.findings()
        ]
        if found == [("oob-global", line, work.buffers[index]["name"], size, size)]:
            right += 1
        else:
            print(f"{work.name}, one element short, gave {found}")
    print(f"One element short: faultline gave the right finding for {right} of {len(works)}.")
    return right == len(works)


def peer_works(bench: Bench, scenes: list[Json]) -> bool:
    """The layer can fail to load in silence, so it must first report an overrun."""
    guilty = bench.scene(workloads(large=False)[0], 1, short=True)
    try:
        _, output = bench.play("GPU-AV", [*scenes, guilty], PEER_PATIENCE_SECONDS)
    except Failed as failure:
        print(f"GPU-AV is left out: {failure}")
        return False
    if not re.search("out of bounds", output, re.IGNORECASE):
        print("GPU-AV is left out: it missed a planted overrun, so it is not running")
        return False
    return True


def measure(bench: Bench, scenes: list[Json], tools: list[str], runs: int) -> dict[str, list[Json]]:
    """For each tool and scene, the median over runs. The tools take turns."""
    samples: dict[str, list[list[Json]]] = {tool: [] for tool in tools}
    for _ in range(runs):
        for tool in tools:
            # The first scene also pays for the driver's start, so it is played twice.
            samples[tool].append(bench.play(tool, scenes[:1] + scenes)[0][1:])
            if tool == "faultline" and bench.findings():
                sys.exit(f"a false finding: {bench.findings()}")
    for scene, bare, checked in zip(scenes, samples["bare"][0], samples["faultline"][0]):
        # Given words are inputs, and may be addresses that differ between runs.
        outputs = [i for i, buffer in enumerate(scene["buffers"]) if "words" not in buffer]
        if any(bare["buffers"][i] != checked["buffers"][i] for i in outputs):
            sys.exit(f"{scene['label']} computed something else under faultline")

    def summary(results: tuple[Json, ...]) -> Json:
        warm = {
            key: [t for r in results for t in r[key][len(r[key]) // 3 :]]
            for key in ("gpu_ms", "record_ms")
        }
        warm["create_ms"] = [r["create_ms"] for r in results]
        return {key: statistics.median(times) for key, times in warm.items()}

    return {tool: [summary(results) for results in zip(*samples[tool])] for tool in tools}


def print_table(title: str, key: str, names: list[str], times: dict[str, list[Json]]) -> None:
    """The last row is apart from the shaders, and not in their mean."""
    others = [tool for tool in times if tool != "bare"]
    ratios = {
        tool: [t[key] / b[key] for t, b in zip(times[tool], times["bare"])] for tool in others
    }
    rows = [
        [name, f"{times['bare'][i][key]:.3f}", *(f"{ratios[tool][i]:.2f}x" for tool in others)]
        for i, name in enumerate(names)
    ]
    means = [f"{statistics.geometric_mean(ratios[tool][:-1]):.2f}x" for tool in others]
    rows.insert(-1, ["geometric mean", "", *means])
    print()
    for row in [[title, "bare, ms", *others], ["---"] * (2 + len(others)), *rows]:
        print(f"| {row[0]:<24} | " + " | ".join(f"{cell:>9}" for cell in row[1:]) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--driver",
        default="gpu",
        choices=["gpu", "conda", "system"],
        help="the machine's own (default), or a lavapipe",
    )
    parser.add_argument("--runs", type=int, default=3, help="processes for each tool")
    parser.add_argument(
        "--rounds", type=int, default=15, help="submissions of each scene in a process"
    )
    parser.add_argument("--small", action="store_true", help="small sizes, the default on a CPU")
    parser.add_argument("--optimise", action="store_true", help="run spirv-opt -O on the shaders")
    parser.add_argument("--no-peer", action="store_true", help="leave out GPU-AV")
    parser.add_argument("--no-bugs", action="store_true", help="leave out the short buffers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.driver, options.optimise)
        bench.play("bare", [])
        print(f"Device: {bench.device}")
        works = bench.workloads(large=not options.small)
        trial = [bench.scene(work, 1) for work in bench.workloads(large=False)]
        tools = list(TOOLS if not options.no_peer and peer_works(bench, trial) else TOOLS[:2])
        timed = works + [many_dispatches()]
        times = measure(
            bench, [bench.scene(work, options.rounds) for work in timed], tools, options.runs
        )
        for title, key in (
            ("GPU time", "gpu_ms"),
            ("Recording time", "record_ms"),
            ("Pipeline creation", "create_ms"),
        ):
            print_table(title, key, [work.name for work in timed], times)
        print()
        sys.exit(not options.no_bugs and not check_short_buffers(bench, works))


if __name__ == "__main__":
    main()
