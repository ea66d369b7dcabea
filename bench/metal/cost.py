"""What each mode costs a Metal program, beside Metal's own validation."""

import argparse
import re
import subprocess
from pathlib import Path

from measure import BUILD, METAL_VALIDATION
from turns import Ways, compare

FRAMES = BUILD / "tests" / "metal" / "metal_frames"
SOURCE = Path(__file__).with_name("kernels.metal").read_text()
KERNELS = re.findall(r"kernel void (\w+)", SOURCE)
# Threads in a pass, and frames in a turn.
SIZES = {"small": (1 << 12, 16), "large": (1 << 22, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faultline")
    parser.add_argument("kernels", nargs="*", default=KERNELS, help=" ".join(KERNELS))
    parser.add_argument("--copies", type=int, default=3, help="processes a way")
    parser.add_argument("--seconds", type=float, default=6, help="of turns, in each comparison")
    options = parser.parse_args()
    ways: Ways = {
        "bare": [],
        **{mode: [options.faultline, mode] for mode in ("run", "check", "time")},
        "validation": METAL_VALIDATION,
    }
    for size, (threads, frames) in SIZES.items():
        program = [str(FRAMES), SOURCE, str(threads), *options.kernels]
        # The turns hide what a program says, and a kernel with a finding would time its report.
        trial = subprocess.run([*ways["check"], *program], input="", capture_output=True, text=True)
        if trial.returncode:
            parser.exit(1, trial.stderr)
        titles = [f"a frame of {kernel}, {size}" for kernel in options.kernels]
        commands = {way: [*prefix, *program] for way, prefix in ways.items()}
        compare(titles, commands, options.copies, frames, options.seconds)


if __name__ == "__main__":
    main()
