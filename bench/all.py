"""Runs every benchmark that this machine can, or one by name with its own options.

usage: ./dev bench [NAME [OPTION...]]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import khronos
from measure import BUILD, FAULTLINE, ON_A_MAC, ROOT, Words

HAS_NVIDIA = bool(shutil.which("nvidia-smi"))
HAS_GPU = HAS_NVIDIA or any(Path("/dev/dri").glob("renderD*"))


def script(path: str, *words: str | Path) -> Words:
    return [sys.executable, "-B", ROOT / "bench" / path, *words]


BENCHMARKS: dict[str, Words] = {
    "startup": script("startup.py"),
    "cuda-run-and-time": script("cuda/cost.py", FAULTLINE),
    "cuda-check": script("cuda/check.py", FAULTLINE),
    "cuda-frameworks": script("cuda/frameworks.py", FAULTLINE),
    "vulkan-check": script("vulkan/run.py"),
    "vulkan-rays": script("vulkan/rays.py"),
    "vulkan-ffmpeg": script("vulkan/ffmpeg.py"),
    "vulkan-video": script("vulkan/video.py"),
    "vulkan-dispatches": script("vulkan/cost.py"),
    "vulkan-pipelines": script("vulkan/pipelines.py"),
    "metal": script("metal/cost.py", FAULTLINE),
    "library": [BUILD / "tests" / "library" / "library_cost"],
    "reports": script("reports.py"),
    "explain": script("explain.py"),
    "parsers": script("parsers.py"),
}
# The last two time a program that the options name.
NAMED = {
    **BENCHMARKS,
    "vulkan-program": script("vulkan/programs.py"),
    "vulkan-llama": script("vulkan/llama.py"),
}
USING_FFMPEG = "vulkan-ffmpeg vulkan-video vulkan-pipelines".split()


def lack(name: str) -> str:
    if name == "metal" and not ON_A_MAC:
        return "a Mac"
    if name not in ("startup", "metal") and ON_A_MAC:
        return "Linux"
    if name.startswith("cuda") and not HAS_NVIDIA:
        return "an NVIDIA GPU"
    if name.startswith("vulkan") and not HAS_GPU and not khronos.CONDA.exists():
        return "a GPU, or conda-forge's lavapipe"
    if name in USING_FFMPEG and not khronos.FFMPEG.exists():
        return "conda-forge's ffmpeg"
    return ""


def run(name: str, options: list[str]) -> int:
    """Debian's lavapipe lacks features and crashes ffmpeg, so the newest stands in for a GPU."""
    if lack(name):
        print(f"skipped: it needs {lack(name)}", flush=True)
        return 0
    driver = {} if HAS_GPU or not name.startswith("vulkan") else khronos.driver()
    if name in USING_FFMPEG:
        driver.pop("LD_LIBRARY_PATH", None)  # ffmpeg brings its own libraries
    return subprocess.run([*NAMED[name], *options], env={**os.environ, **driver}).returncode


def main(words: list[str]) -> int:
    if words and words[0] not in NAMED:
        sys.exit(f"{__doc__}\nNAME is one of: {' '.join(NAMED)}")
    if words:
        return run(words[0], words[1:])
    failed = []
    for name in BENCHMARKS:
        print(f"\n== {name}", flush=True)
        if run(name, []):
            failed.append(name)
    if failed:
        print(f"\nfailed: {' '.join(failed)}")
    return len(failed) > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
