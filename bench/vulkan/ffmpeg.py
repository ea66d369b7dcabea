"""GPU time of ffmpeg's filters on a small and a large frame, in each mode and under Khronos GPU-AV.

The frame stays on the GPU. stopwatch.c times its whole submission, and then its shaders alone.
GPU-AV takes ten seconds for each filter, so it gets only the untuned ones; it crashes on some.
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
TWICE = "split[a][b];[a][b]"
TUNED = {
    "box blur": "avgblur_vulkan",
    "Gaussian blur": "gblur_vulkan=sigma=2",
    "deinterlace": "bwdif_vulkan",
    "denoise": "nlmeans_vulkan=r=5:p=3",
    "transpose": "transpose_vulkan",
    "scale": "scale_vulkan=w=iw*2/3:h=ih*2/3",
}
UNTUNED = {
    "overlay": f"{TWICE}overlay_vulkan=x=16:y=16",
    "blend": f"{TWICE}blend_vulkan=all_mode=multiply",
    "scene change": "scdet_vulkan",
}
FILTERS = {**TUNED, **UNTUNED}
UNSTEADY = ["Gaussian blur"]  # On NVIDIA's driver, its picture differs between bare runs.
MODES: dict[str, list[str | Path]] = {
    "run": [harness.FAULTLINE, "run"],
    "check": [harness.FAULTLINE, "check", "--no-validation"],
    "time": [harness.FAULTLINE, "time"],
}


def measure(way: str, graph: str, size: str, shaders_alone: bool = False) -> tuple[float, str]:
    """The median microseconds of a frame, and a digest of the last."""
    peer = khronos.gpu_av({}) if way == "GPU-AV" else {}
    frames = FRAMES_OF_PEER if peer else FRAMES
    with tempfile.TemporaryDirectory() as scratch:
        laps = Path(scratch, "laps")
        result = harness.run(
            *MODES.get(way, []),
            khronos.FFMPEG,
            *"-v error -init_hw_device vulkan=vk:0 -filter_hw_device vk -f lavfi -i".split(),
            f"testsrc2=s={size}:r=1:d=1",
            "-vf",
            f"format=yuv420p,hwupload,loop={frames}:1,{graph},"
            f"select=eq(n\\,{frames}),hwdownload,format=yuv420p",
            *"-f md5 -".split(),
            env=stopwatch(laps, {"STOPWATCH_DISPATCHES": "1"} if shaders_alone else peer),
        )
        if result.returncode and peer:
            return math.nan, ""
        if result.returncode:
            sys.exit(f"{result.stderr}{graph} ended with status {result.returncode} under {way}")
        return statistics.median(ns for _, ns in read_rows(laps)) / 1e3, result.stdout


def print_row(name: str, bare: str, ratios: list[float]) -> None:
    cells = ["-" if math.isnan(ratio) else f"{ratio:.2f}x" for ratio in ratios]
    print(f"| {name:14} |", *(f"{cell:>8} |" for cell in [bare, *cells]), flush=True)


def print_table(size: str, names: list[str]) -> None:
    ways = ["check, shaders alone", *MODES, "GPU-AV"]
    print(f"\n| {size} | bare, µs |", *(f"{way} |" for way in ways))
    rows = []
    for name in names:
        graph = FILTERS[name]
        (bare, *times), digests = zip(*(measure(way, graph, size) for way in ["bare", *MODES]))
        if len(set(digests)) > 1 and name not in UNSTEADY:
            sys.exit(f"{graph} gave different pictures: {dict(zip(['bare', *MODES], digests))}")
        plain, checked = (measure(way, graph, size, True)[0] for way in ("bare", "check"))
        peer = measure("GPU-AV", graph, size)[0] if name in UNTUNED else math.nan
        rows.append([checked / plain, *(time / bare for time in [*times, peer])])
        print_row(name, f"{bare:.1f}", rows[-1])
    known = [[ratio for ratio in way if not math.isnan(ratio)] or [math.nan] for way in zip(*rows)]
    print_row("geometric mean", "", [statistics.geometric_mean(way) for way in known])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["320x180", "1920x1080"])
    parser.add_argument("--filters", nargs="+", choices=FILTERS, default=list(FILTERS))
    options = parser.parse_args()
    for size in options.sizes:
        print_table(size, options.filters)


if __name__ == "__main__":
    main()
