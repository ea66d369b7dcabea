"""GPU time of ffmpeg's shaders on a small and a large frame, in each mode and under Khronos GPU-AV.

Only the checks for lavapipe are tuned to these. The frame stays on the GPU, and stopwatch.c
times it.
"""

import argparse
import math
import statistics
import sys
import tempfile
from pathlib import Path

from programs import read_rows, stopwatch

# These are on the path once `programs` is imported.
import harness
import khronos

FRAMES, FRAMES_OF_PEER = 24, 4  # GPU-AV takes a third of a second of the host's time for each.
FILTERS = {
    "box blur": "avgblur_vulkan",
    "Gaussian blur": "gblur_vulkan=sigma=2",
    "deinterlace": "bwdif_vulkan",
    "denoise": "nlmeans_vulkan=r=5:p=3",
}
UNSTEADY = ["Gaussian blur"]  # On NVIDIA's driver, its picture differs between bare runs.
MODES: dict[str, list[str | Path]] = {
    "run": [harness.FAULTLINE, "run"],
    "check": [harness.FAULTLINE, "check", "--no-validation"],
    "time": [harness.FAULTLINE, "time"],
}
WAYS = ["bare", *MODES, "GPU-AV"]


def measure(way: str, graph: str, size: str, laps: Path) -> tuple[float, str]:
    """The median microseconds of a frame, and a digest of the last."""
    peer = khronos.gpu_av({}) if way == "GPU-AV" else {}
    frames = FRAMES_OF_PEER if peer else FRAMES
    result = harness.run(
        *MODES.get(way, []),
        khronos.FFMPEG,
        *"-v error -init_hw_device vulkan=vk:0 -filter_hw_device vk -f lavfi -i".split(),
        f"testsrc2=s={size}:r=1:d=1",
        "-vf",
        f"format=yuv420p,hwupload,loop={frames}:1,{graph},"
        f"select=eq(n\\,{frames}),hwdownload,format=yuv420p",
        *"-f md5 -".split(),
        env=stopwatch(laps, peer),
    )
    if result.returncode and peer:
        return math.nan, ""
    if result.returncode:
        sys.exit(f"{result.stderr}{graph} ended with status {result.returncode} under {way}")
    return statistics.median(ns for _, ns in read_rows(laps)) / 1e3, result.stdout


def print_row(name: str, bare: str, ratios: list[float]) -> None:
    cells = ["crashed" if math.isnan(ratio) else f"{ratio:.2f}x" for ratio in ratios]
    print(f"| {name:14} |", *(f"{cell:>8} |" for cell in [bare, *cells]), flush=True)


def print_table(size: str, laps: Path) -> None:
    print(f"\n| {size} | bare, µs |", *(f"{way} |" for way in WAYS[1:]))
    rows = []
    for name, graph in FILTERS.items():
        times, digests = zip(*(measure(way, graph, size, laps) for way in WAYS))
        if len(set(digests[:-1])) > 1 and name not in UNSTEADY:
            sys.exit(f"{graph} gave different pictures: {dict(zip(WAYS, digests))}")
        rows.append([time / times[0] for time in times[1:]])
        print_row(name, f"{times[0]:.1f}", rows[-1])
    known = [[ratio for ratio in way if not math.isnan(ratio)] or [math.nan] for way in zip(*rows)]
    print_row("geometric mean", "", [statistics.geometric_mean(way) for way in known])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["320x180", "1920x1080"])
    with tempfile.TemporaryDirectory() as scratch:
        for size in parser.parse_args().sizes:
            print_table(size, Path(scratch, "laps"))


if __name__ == "__main__":
    main()
