"""What each mode adds to the time and the memory of a program that does almost nothing: the demos.

Each figure is the least of several runs. Memory is the peak of the largest process.
"""

import shutil
import subprocess
from pathlib import Path

import khronos
from measure import BUILD, FAULTLINE, METAL_VALIDATION, Words, measure

DEMOS = BUILD / "libexec" / "faultline"
MODES: dict[str, Words] = {mode: [FAULTLINE, mode] for mode in ("run", "check", "time")}
GPU_AV = [f"{name}={value}" for name, value in khronos.gpu_av(khronos.driver("gpu")).items()]
PROGRAMS: dict[str, tuple[Path, dict[str, Words]]] = {
    "CUDA": (
        DEMOS / "demo-cuda",
        {"compute-sanitizer": ["compute-sanitizer", "--error-exitcode=1"]},
    ),
    "Vulkan": (DEMOS / "demo", {"GPU-AV": ["env", *GPU_AV]}),
    "Metal": (DEMOS / "demo-metal", {"its validation": [*METAL_VALIDATION]}),
}


def main() -> None:
    for name, (program, peers) in PROGRAMS.items():
        if not program.exists() or subprocess.run([program], capture_output=True).returncode:
            print(f"{name}: its program does not run here")
            continue
        bare = measure([program])
        print(f"{name}: bare {bare.wall:.3f} s, {bare.megabytes:.0f} MB", flush=True)
        for way, words in {**MODES, **peers}.items():
            if not shutil.which(words[0]):
                print(f"  {way:18} is not installed")
                continue
            cost = measure([*words, program])
            more = cost.wall - bare.wall, cost.megabytes - bare.megabytes
            print(f"  {way:18} {more[0]:+.3f} s {more[1]:+6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
