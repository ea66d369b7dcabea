"""`time` on an NVIDIA GPU, by CUPTI and by events."""

import re
import unittest

from cuda_driver import SOURCES
from gpu import NVCC, FrameworkCase, GpuCase
from harness import main, run

WAYS = {"timed by CUPTI": [], "timed between events": ["--no-cupti"]}


def rows(result):
    return {row["name"]: row for row in result.report["timings"]}


@unittest.skipUnless(NVCC, "needs nvcc")
class Timed(GpuCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        program = cls.compile("timed", "-arch=native", SOURCES / "timed.cu")
        for way, options in WAYS.items():
            cls.start(way, program, "threads", mode="time", options=options, bare=False)

    def test_all_work_is_timed(self):
        for way in WAYS:
            with self.subTest(way):
                result = self.finished(way)
                self.assert_clean(result)
                self.assertIn(way, result.stderr)
                self.assertNotIn("incomplete", result.report)
                self.assertEqual(rows(result)["threaded"]["count"], 40000)
                for line in result.stdout.splitlines()[1:]:
                    name, count, own, _ = line.split("\t")
                    row = rows(result)[name]
                    self.assertEqual(row["count"], int(count), name)
                    self.assertTrue(100e3 < row["median_ns"] < 1.05 * int(own), (row, own))

    def test_a_program_with_cupti_linked_in(self):
        program = self.directory / "static_profiler"
        built = run(NVCC, SOURCES / "static_profiler.cu", "-lcupti_static", "-o", program)
        if re.search(r"cupti\.h: No such file|cannot find -lcupti_static", built.stderr):
            self.skipTest("needs CUPTI's static library")
        self.assertEqual(built.returncode, 0, built.stderr)
        self.start("static", program, mode="time")
        result = self.finished("static")
        self.assert_clean(result)
        self.assertEqual((result.stdout, rows(result)["profiled"]["count"]), ("5\n", 6))
        self.assertIn("the program has CUPTI linked in", result.stderr)


class Frameworks(FrameworkCase):
    mode = "time"
    needs = {"torch_profiler": ["torch"], "torch_bad_index": ["torch"], "jax_clean": ["jax"]}

    def test_the_programs_profiler_sees_what_it_did(self):
        for name in "torch_profiler", "jax_clean":
            with self.subTest(name):
                result = self.result(name)
                self.assert_clean(result)
                self.assertIn("then began to use CUPTI", result.stderr)
                self.assertGreater(len(rows(result)), 2)

    def test_a_fault_names_its_kernel(self):
        finding = self.only_finding(self.result("torch_bad_index"))
        self.assertRegex(finding["shader"]["function"], "index|gather")
        self.assertEqual(finding["code"], "cudaErrorAssert")


if __name__ == "__main__":
    main()
