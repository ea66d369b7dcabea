"""The benchmark does the work that it says it does. Its figures are not looked at."""

import re
import sys

from harness import BUILD, ROOT, main, run
from mac import MacCase

BENCH = ROOT / "bench"
KERNELS = ["saxpy", "stencil", "gather", "product", "reduction"]


class Benchmark(MacCase):
    def frames(self, mode, requests):
        source = (BENCH / "metal/kernels.metal").read_text()
        program = BUILD / "tests/metal/metal_frames"
        result = self.faultline(mode, program, source, 4096, *KERNELS, input=requests)
        self.assert_clean(result)
        return result

    def cost(self, *kernels):
        options = ["--copies", 1, "--seconds", 0]
        command = [sys.executable, "-B", BENCH / "metal/cost.py", self.program, *kernels, *options]
        return run(*command, env={"PYTHONPATH": f"{BENCH}:{ROOT / 'tests'}"})

    def test_each_kernel_runs_under_check_with_no_finding(self):
        self.assertEqual(len(self.frames("check", "").stdout.split()), len(KERNELS))

    def test_a_request_runs_that_many_frames_of_the_current_kernel(self):
        rows = self.frames("time", "2\n0\n3\n1\n").report["timings"]
        passes = {row["name"]: row["count"] for row in rows if row["type"] == "pass"}
        self.assertEqual(passes, dict(zip(KERNELS, [12, 20, 4, 4, 4])))

    def test_every_mode_and_the_peer_run_at_both_sizes(self):
        result = self.cost("gather")
        self.assertEqual(result.returncode, 0, result.stderr)
        ways = ["bare", "run", "check", "time", "validation"]
        rows = re.findall(r"(?:gather, |^  )(\w+)", result.stdout, re.MULTILINE)
        self.assertEqual(rows, ["small", *ways, "large", *ways])

    def test_a_program_that_fails_is_not_timed(self):
        result = self.cost("absent")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("no such device or kernel", result.stderr)


if __name__ == "__main__":
    main()
