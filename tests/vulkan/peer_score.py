"""Plays the test suite's scenes under Khronos GPU-AV too, and counts what each checker reports.

usage: peer_score.py [DRIVER.json]   (a driver for GPU-AV, if the default one does not suit it)

A scene is guilty if its test holds faultline to an error finding. GPU-AV scores for any error that it
prints, whatever the kind and line. Its core validation is on, as users have it.
"""

import collections
import importlib
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import harness  # noqa: E402
import khronos  # noqa: E402
import scenes  # noqa: E402

SUITE = {
    "buffers": [
        "accesses.Accesses",
        "bindings.Descriptors",
        "bindings.Graphics",
        "hlsl.Hlsl",
        "correct.Correct",
    ],
    "device addresses": ["pointers.Pointers"],
    "arrays": ["arrays.Arrays", "hlsl.BothSides"],
    "image stores": ["arrays.Images"],
    "descriptors": ["descriptors.Descriptors"],
    "loops": ["loops.Loops"],
}


def peer_verdict(case):
    environment = {**khronos.gpu_av(khronos.driver()), "VK_LAYER_VALIDATE_CORE": "1"}
    environment.update({"VK_DRIVER_FILES": sys.argv[1]} if sys.argv[1:] else {})
    try:
        result = harness.run(
            khronos.PLAYER, case.scratch / "scenes.json", env=environment, timeout=30
        )
    except subprocess.TimeoutExpired:
        return "did not finish"
    if "Validation Error" in result.stdout:
        return "reported"
    return "did not finish" if result.returncode else "silent"


def main():
    own_play = scenes.Case.play
    sound = True
    for group, names in SUITE.items():
        score = collections.Counter()

        def play(case, *played, **keywords):
            result = own_play(case, *played, **keywords)
            if played and keywords.get("mode", "check") == "check":
                guilty = any(f["severity"] == "error" for f in result.report["findings"])
                score["guilty" if guilty else "correct", peer_verdict(case)] += 1
            return result

        scenes.Case.play = play
        tests = unittest.TestSuite()
        for name in names:
            module, case = name.split(".")
            tests.addTests(
                unittest.defaultTestLoader.loadTestsFromTestCase(
                    getattr(importlib.import_module(f"test_{module}"), case)
                )
            )
        sound &= tests.run(unittest.TestResult()).wasSuccessful()
        print(
            f"{group}: "
            + ", ".join(f"{n} {kind} ({verdict})" for (kind, verdict), n in sorted(score.items()))
        )
    sys.exit(not sound)


if __name__ == "__main__":
    main()
