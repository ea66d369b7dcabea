"""Runs the cases of programs/driver_cases.c on a stand-in driver."""

import unittest

import cuda_driver
from cuda_driver import BUILT, CASES, SOURCES
from harness import Case, line_of, run

SOURCE = SOURCES / "driver_cases.c"
PROFILER = BUILT / "libprofiler.so"

needs_cupti = unittest.skipUnless(PROFILER.exists(), "needs CUPTI's headers")


def line(marker):
    return line_of(SOURCE, f"/* {marker} */")


def kernel_line(marker):
    return line_of(SOURCES / "dumped.cu", marker)


class StandInCase(Case):
    driver = "new"

    def environment(self, **more):
        return {**cuda_driver.driver(self.driver), **more}

    def case(self, *words, mode="run", options=(), **env):
        return self.faultline(mode, CASES, *words, options=options, env=self.environment(**env))

    def assert_as_bare(self, result, *words, **env):
        """The same calls failed with the same codes, and the host saw the same."""
        self.assertEqual(result.stdout, run(CASES, *words, env=self.environment(**env)).stdout)

    def assert_at(self, stack, marker):
        self.assert_has(stack[0], file=str(SOURCE), line=line(marker))
