"""What `run` and `time` cost ffmpeg as it uploads, filters and downloads each frame.

They take turns with the bare driver in one process, as in programs.py.
"""

import argparse

from ffmpeg import FILTERS, ON_VULKAN
from programs import describe_cost, take_turns

PLACEBO = "libplacebo={}:format=yuv420p"
# Each has its size, its filter, and the submissions in a turn: whole frames.
PIPELINES = {
    "scale, 320x180": ("320x180", FILTERS["scale"], 21),
    "scale, 1080p": ("1920x1080", FILTERS["scale"], 21),
    "Gaussian blur, 720p": ("1280x720", "gblur_vulkan", 21),
    "transpose, 540p": ("960x540", FILTERS["transpose"], 21),
    "box blur, 1080p": ("1920x1080", FILTERS["box blur"], 21),
    "libplacebo from 720p to 1080p": ("1280x720", PLACEBO.format("w=1920:h=1080"), 60),
    "libplacebo's debanding, 540p": ("960x540", PLACEBO.format("deband=1"), 60),
}
WAYS = {
    "run, GPU time": ("run", True),
    "run, by the clock": ("run", False),
    "time, by the clock": ("time", False),
}


def command(size: str, graph: str, frames: int) -> list[str]:
    return [
        *ON_VULKAN,
        *f"-f lavfi -i testsrc2=s={size}:r=100:d={frames / 100} -vf".split(),
        f"format=yuv420p,hwupload,{graph},hwdownload,format=yuv420p",
        *"-f null -".split(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1800)
    parser.add_argument("--pipelines", nargs="+", choices=PIPELINES, default=list(PIPELINES))
    options = parser.parse_args()
    for name in options.pipelines:
        size, graph, batches = PIPELINES[name]
        print(name)
        for way, (mode, gpu_time) in WAYS.items():
            turns = take_turns(mode, command(size, graph, options.frames), batches, gpu_time)
            print(f"  {way:18} {describe_cost(turns)}", flush=True)


if __name__ == "__main__":
    main()
