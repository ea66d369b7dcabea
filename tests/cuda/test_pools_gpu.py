"""`check` inside the pools of PyTorch and CuPy, on an NVIDIA GPU."""

import importlib.util
import sys
import unittest

from cuda_driver import SOURCES
from gpu import NVCC, GpuCase
from harness import main, run
from programs import pooled

SCRIPT = SOURCES / "pooled.py"
WARMED = ["triton_overrun", "cupy_overrun", "extension_overrun"]
CORRECT = ["graph_of_temporaries", "freed_while_queued", "shared_with_child"]
GUILTY = [
    "triton_view",
    "triton_in_graph",
    "graph_outlives_input",
    "cupy_after_free",
    "closed_overrun",
    "closed_in_graph",
    "cublas_overrun",
]


@unittest.skipUnless(
    NVCC and all(map(importlib.util.find_spec, ["torch", "triton", "cupy"])),
    "needs nvcc, PyTorch, Triton and CuPy",
)
class Pools(GpuCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        caches = "TRITON_CACHE_DIR", "CUPY_CACHE_DIR", "TORCH_EXTENSIONS_DIR"
        env = {name: str(cls.directory / name) for name in caches}
        env["CLOSED"] = str(cls.directory / "closed.so")
        source = cls.directory / "closed.cu"
        source.write_text(pooled.SET_FIRST + pooled.LAUNCHER)
        build = [NVCC, "-shared", "-Xcompiler=-fPIC", "-arch=native", source, "-o", env["CLOSED"]]
        bare = [[sys.executable, SCRIPT, name] for name in WARMED]
        for result in cls.pool.map(lambda words: run(*words, env=env), [build, *bare]):
            assert result.returncode == 0, result.stderr
        for name in WARMED + CORRECT + GUILTY:
            command = sys.executable, SCRIPT, name
            cls.start(name, *command, mode="check", env=env, bare=name in CORRECT)
        command = sys.executable, SCRIPT, "cublas_reads_past"
        cls.start("guarded", *command, mode="check", options=["--guard"], env=env, bare=False)

    def assert_at(self, stack, marker):
        self.assert_line(stack[0], SCRIPT, f"# {marker}")

    def guilty(self, name, kind, launched, **resource):
        finding = self.only_finding(self.finished(name))
        self.assertEqual(finding["kind"], kind)
        self.assert_has(finding.get("resource", {}), **resource)
        if launched:
            self.assert_at(finding["host_stack"], launched)
        return finding

    def test_triton_with_a_missing_mask(self):
        for name, size in ("triton_overrun", 508), ("triton_view", 512):
            finding = self.guilty(name, "oob-global", "launch add", size=size, offset=size)
            self.assert_at([finding["shader"]], "no mask")
            self.assert_at(finding["resource"]["allocated"], "make tensors")

    def test_raw_kernels_and_extensions(self):
        for name, launched, memory in [
            ("cupy_overrun", "launch raw", {"type": "array", "size": 512, "offset": 512}),
            ("extension_overrun", "launch extension", {"type": "tensor", "offset": 400}),
        ]:
            shader = self.guilty(name, "oob-global", launched, **memory)["shader"]
            self.assert_has(shader, function="set_first", line=5)
            self.assertIn("out[i] = 7", shader["source"][-1]["text"])

    def test_a_temporary_in_a_graph(self):
        finding = self.guilty("triton_in_graph", "oob-global", "replay add", size=508, offset=508)
        self.assertEqual(finding["count"], 3)
        self.assert_at(finding["captured"], "launch add")

    def test_use_after_free(self):
        finding = self.guilty("cupy_after_free", "use-after-free", "launch late", size=400)
        self.assert_at(finding["resource"]["freed"], "free the array")
        finding = self.guilty("graph_outlives_input", "use-after-free", None, size=512)
        self.assert_at(finding["resource"]["freed"], "free the target")

    def test_kernels_without_ptx(self):
        finding = self.guilty("closed_overrun", "oob-global", "launch closed", offset=4096)
        self.assert_has(finding, count=1, width=4)
        self.assertEqual(finding["launch"]["first"], 2)
        finding = self.guilty("closed_in_graph", "oob-global", "capture closed", size=4000)
        self.assert_has(finding, count=2)
        self.guilty("cublas_overrun", "oob-global", "launch copy", size=512, offset=512)

    def test_guard_pages_catch_a_read(self):
        finding = self.guilty("guarded", "page-fault", "launch copy")
        self.assertRegex(finding["shader"]["function"], "(?i)copy")

    def test_correct_programs(self):
        for name in CORRECT:
            with self.subTest(name):
                self.assert_clean(self.finished(name))


if __name__ == "__main__":
    main()
