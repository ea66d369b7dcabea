"""Many threads and many processes: every call is counted."""

import os
import unittest

import khronos
from harness import SANITIZER, main
from loads import CUDA, LAVAPIPE, MODES, STAND_IN, VULKAN, LoadCase, needs_cuda, shell

UNDER_TSAN = "TSAN_OPTIONS" in os.environ and not SANITIZER


def timed(report, name):
    return sum(row["count"] for row in report["timings"] if row["name"] == name)


class Threads(LoadCase):
    @needs_cuda
    def test_64_threads_launch_kernels(self):
        for mode, *options in [[mode] for mode in MODES] + [["time", "--no-cupti"]]:
            with self.subTest(mode=mode, options=options):
                result = self.faultline(mode, CUDA, "threads", 200, options=options, env=STAND_IN)
                self.assert_whole(result, 64 * 20)
                self.assertEqual(result.report["summary"]["work"], 64 * 220)
                self.assertEqual(timed(result.report, "load"), 64 * 200 * (mode == "time"))

    def test_64_threads_submit_dispatches(self):
        for mode in MODES:
            with self.subTest(mode):
                result = self.faultline(mode, VULKAN, 64, 20, env=LAVAPIPE)
                self.assert_whole(result, 0)
                self.assertEqual(result.report["summary"]["work"], 64 * 20)
                self.assertEqual(timed(result.report, "step"), 64 * 20 * (mode == "time"))

    @unittest.skipIf(UNDER_TSAN, "the system's loader unloads drivers, which TSan cannot follow")
    def test_64_threads_label_and_free_under_the_systems_layer(self):
        """Debian 12's has a race between the two, which not every run meets."""
        for _ in range(5):
            result = self.faultline("check", VULKAN, 64, 100, env=khronos.driver("system"))
            self.assert_whole(result, 0)
            self.assertEqual(result.report["unchecked"], [])


@needs_cuda
class Processes(LoadCase):
    def test_1000_short_children(self):
        kept = self.scratch / "kept"
        words = shell("ulimit -n 64", CUDA, "children", 1000)
        result = self.faultline("run", *words, options=["-o", kept], env=STAND_IN)
        self.assert_whole(result, 1000)
        self.assertGreaterEqual(len(result.report["processes"]), 1000)
        self.assertLess(sum(path.stat().st_blocks * 512 for path in kept.iterdir()), 32 << 20)


if __name__ == "__main__":
    main()
