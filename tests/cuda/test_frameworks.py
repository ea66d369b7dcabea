"""PyTorch, Triton, CuPy and JAX on an NVIDIA GPU, each beside the bare program."""

from gpu import FRAMEWORKS, FrameworkCase
from harness import main

NEEDS = {
    "torch_clean": ["torch"],
    "torch_profiler": ["torch"],
    "torch_bad_index": ["torch"],
    "triton_clean": ["torch", "triton"],
    "triton_wild": ["torch", "triton"],
    "triton_wild_then_killed": ["torch", "triton"],
    "cupy_clean": ["cupy"],
    "cupy_wild": ["cupy"],
    "jax_clean": ["jax"],
    "bad_index_in_profiler": ["torch"],
    "fault_after_profiler": ["torch", "cupy"],
}


class Frameworks(FrameworkCase):
    needs = NEEDS

    def test_correct_programs(self):
        for name in "torch_clean", "torch_profiler", "triton_clean", "cupy_clean", "jax_clean":
            with self.subTest(name):
                result = self.result(name)
                kinds = {finding["kind"] for finding in result.report["findings"]}
                self.assertEqual(kinds - {"out-of-memory"}, set(), result.stderr)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertGreater(len(result.stdout), 1)

    def assert_launched_at(self, finding, marker):
        self.assert_line(finding["host_stack"][0], FRAMEWORKS, f"# {marker}")

    def guilty(self, name, kind, error):
        result = self.result(name)
        finding = self.only_finding(result)
        self.assertEqual(finding["kind"], kind)
        self.assertIn(error, result.bare.stderr)
        self.assertIn(error, result.stderr.split("Traceback")[1].split("error[FL")[0])
        return finding

    def test_bad_index(self):
        finding = self.guilty("torch_bad_index", "device-assert", "device-side assert triggered")
        self.assertRegex(finding["shader"]["function"], "index|gather")
        self.assertEqual(finding["label"], "lookup")
        self.assert_launched_at(finding, "look up")

    def test_wild_pointer_in_triton(self):
        shader = self.guilty("triton_wild", "page-fault", "illegal memory access")["shader"]
        self.assert_line(shader, FRAMEWORKS, "# in shift", function="shift")

    def test_a_job_that_is_killed_after_its_fault(self):
        result = self.result("triton_wild_then_killed")
        finding = self.only_finding(result)
        self.assertEqual((result.returncode, finding["shader"]["function"]), (137, "shift"))
        self.assert_launched_at(finding, "launch shift")

    def test_wild_pointer_in_cupy(self):
        finding = self.guilty("cupy_wild", "page-fault", "illegal memory access")
        self.assertEqual(finding["shader"]["function"], "poke")
        self.assert_launched_at(finding, "poke")

    def test_a_fault_after_profiling(self):
        finding = self.guilty("fault_after_profiler", "page-fault", "illegal memory access")
        self.assertEqual(finding["shader"], {"function": "poke"})

    def test_a_bad_index_while_profiling(self):
        finding = self.guilty("bad_index_in_profiler", "device-assert", "assert triggered")
        self.assertRegex(finding["shader"]["function"], "index|gather")


if __name__ == "__main__":
    main()
