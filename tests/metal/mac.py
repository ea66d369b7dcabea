"""Runs the cases under a Mac's faultline: there against Metal, elsewhere against the stand-in."""

import os
import unittest
from pathlib import Path

from harness import BUILD, ON_A_MAC, Case, line_of

HERE = Path(__file__).resolve().parent
PREFIX = Path(
    os.environ.get("FL_METAL_PREFIX", BUILD if ON_A_MAC else BUILD / "tests/metal/mac")
).resolve()
CASES = BUILD / "tests/metal/metal_cases"
KERNELS = HERE / "kernels.metal"
PROBE = PREFIX / "lib/faultline" / f"libfaultline_metal.{'dylib' if ON_A_MAC else 'so'}"
PRELOAD = "DYLD_INSERT_LIBRARIES" if ON_A_MAC else "LD_PRELOAD"

only_stand_in = unittest.skipIf(ON_A_MAC, "it needs the stand-in, or would reset a real GPU")

if not ON_A_MAC:
    os.environ["PATH"] = f"{HERE / 'tools'}:{os.environ['PATH']}"
    os.environ["LD_LIBRARY_PATH"] = f"{CASES.parent}:{PREFIX}/lib"


class MacCase(Case):
    program = PREFIX / "bin/faultline"

    def setUp(self):
        super().setUp()
        if not CASES.exists():
            self.skipTest("the stand-in needs clang, libobjc and libBlocksRuntime")

    def case(self, mode, *words, **keywords):
        return self.faultline(mode, CASES, KERNELS, *words, timeout=60, **keywords)

    def assert_called_at(self, finding, marker, source="cases.m"):
        frame = finding["host_stack"][0]
        self.assertEqual(
            (Path(frame["file"]).name, frame["line"]), (source, line_of(HERE / source, marker))
        )
