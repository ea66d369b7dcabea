"""The programs that the stress tests run: on the stand-in CUDA driver, and on lavapipe."""

import unittest

import khronos
from cuda_driver import PROBE, driver, dump_of
from harness import BUILD, Case

MODES = ["run", "check", "time"]
CUDA = BUILD / "tests" / "stress" / "cuda_load"
VULKAN = BUILD / "tests" / "stress" / "vulkan_load"
STAND_IN = {**driver(), **dump_of("load")}
LAVAPIPE = khronos.driver()
ATTACHED = {"FAULTLINE": "run", "LD_PRELOAD": str(PROBE)}

needs_cuda = unittest.skipUnless(CUDA.exists(), "needs the CUDA headers")


def shell(script, *words):
    """The command that runs a script, and then `words` in its place."""
    return ["sh", "-c", f'{script} && exec "$@"', "sh", *words]


def failures(report):
    return sum(finding["count"] for finding in report["findings"])


class LoadCase(Case):
    def assert_whole(self, result, count):
        """The program finished, and each of its failed calls was counted."""
        self.assertEqual(
            (result.stdout, result.returncode), ("done\n", int(count > 0)), result.stderr
        )
        self.assertEqual((failures(result.report), result.report.get("problems")), (count, None))
