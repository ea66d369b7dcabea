"""Python frames, pools, canaries and guard pages, on a stand-in driver and a stand-in PyTorch."""

import signal
import sys
import tempfile
from pathlib import Path

from cuda_driver import SOURCES
from harness import main, run
from stand_in import StandInCase

SCRIPT = SOURCES / "scripted.py"


class Scripted(StandInCase):
    def script(self, mode, case, options=(), **env):
        env = self.environment(
            FAULTLINE_CACHE=str(self.scratch), PYTHONDONTWRITEBYTECODE="1", **env
        )
        return self.faultline(mode, sys.executable, SCRIPT, case, options=options, env=env)

    def build_library(self, path, source):
        run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", path, input=source).check_returncode()

    def assert_at(self, frame, marker):
        self.assert_line(frame, SCRIPT, f"# {marker}")


class Frames(Scripted):
    def test_a_fault_names_the_line_that_launched_it(self):
        for case, status in ("fault_then_killed", 137), ("fault_in_thread", 1):
            result = self.script("run", case)
            stack = self.only_finding(result)["host_stack"]
            self.assertEqual(result.returncode, status)
            self.assert_at(stack[0], "launch closed")
            self.assert_at(stack[1], "the fault")
            self.assert_has(stack[1], function="fault", language="python")

    def test_code_that_takes_the_place_of_older_code(self):
        stack = self.only_finding(self.script("run", "fault_in_last_cell"))["host_stack"]
        self.assert_has(stack[1], file="cellü19", line=1)


class Closed(Scripted):
    def test_canaries_name_the_launch(self):
        result = self.script("check", "closed_overrun")
        finding = self.only_finding(result)
        self.assert_has(finding, kind="oob-global", count=2)
        self.assertEqual(finding["shader"]["function"], "closed")
        self.assert_has(finding["resource"], size=12, offset=12, argument=2)
        self.assertEqual(finding["launch"]["first"], 2)
        kernel = {"function": "closed", "checks": "canaries", "launches": 3, "watched": 3}
        self.assertEqual(result.report["kernels"], [kernel])
        self.assertIn("kernels: 1 had only canaries", result.stderr)

    def test_only_some_of_a_librarys_repeated_launches_are_watched(self):
        source = """typedef void *any;
            void repeat(int (*launch)(any, int, int, int, int, int, int, int, any, any, any),
                        any kernel, any arguments) {
                for (int i = 0; i < 2000; i++)
                    launch(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0);
            }"""
        for name in "own.so", "libcublas.so", "cub.cpython-312.so", "thrust.cpython-312.so":
            self.build_library(self.scratch / name, source)
            result = self.script("check", "repeated", CALLER=str(self.scratch / name))
            (kernel,) = result.report["kernels"]
            self.assertIn(kernel["watched"], [2000] if name == "own.so" else range(1, 2000), name)

    def test_a_kernel_that_is_left_out_is_not_watched(self):
        result = self.script("check", "closed_overrun", options=["--skip", "closed"])
        self.assert_clean(result)
        self.assertEqual(result.report["kernels"], [{"function": "closed", "checks": "none"}])

    def test_guard_pages_and_their_budget(self):
        result = self.script("check", "guarded", options=["--guard"])
        self.assertEqual((result.stdout, result.returncode), ("0 1\n", 128 + signal.SIGSEGV))
        self.assertEqual(result.report["kernels"][0]["checks"], "guard-pages")
        self.assertRegex(
            result.stderr, "no guard page, since --guard has used.*256-byte allocation"
        )


class Tensors(Scripted):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        core, cls.library = (Path(directory.name, f"libc10{end}.so") for end in ("", "_cuda"))
        build = ["g++", "-std=c++17", "-shared", "-fPIC", SCRIPT.with_name("torch_stand_in.cc")]
        run(*build, "-DCORE", "-o", core).check_returncode()
        run(*build, core, "-Wl,-soname,libc10_cuda.so", "-o", cls.library).check_returncode()

    def check(self, case):
        return self.script("check", case, TORCH=str(self.library))

    def test_an_overrun_inside_the_pool(self):
        result = self.check("overrun")
        resource = self.only_finding(result)["resource"]
        self.assert_has(resource, type="tensor", size=512, offset=512)
        self.assert_at(resource["allocated"][0], "make tensor")
        self.assertNotIn("freed", resource)
        self.assertEqual(result.stdout, "[1]\n4\n")

    def test_an_overrun_through_a_loaded_view(self):
        finding = self.only_finding(self.check("overrun_of_loaded_view"))
        self.assert_has(finding["resource"], type="tensor", size=16, offset=16)

    def test_only_the_launch_after_a_free_is_guilty(self):
        finding = self.only_finding(self.check("after_free"))
        self.assert_has(finding, kind="use-after-free", count=1)
        self.assert_at(finding["resource"]["freed"][0], "drop tensor")

    def test_shifted_pointers_and_workspaces_are_not_reported(self):
        result = self.check("correct")
        self.assert_clean(result)
        self.assertEqual(result.stdout, "[5]\n")
        checks = {entry["function"]: entry["checks"] for entry in result.report["kernels"]}
        self.assertEqual(checks, {"indirect": "full", "fill": "full", "closed": "canaries"})

    def test_a_write_from_a_kernel_without_ptx(self):
        finding = self.only_finding(self.check("closed_overrun"))
        self.assert_has(finding["resource"], type="tensor", size=510, offset=510)


class Arrays(Scripted):
    def with_cupy(self, name):
        package = self.scratch / "cupy"
        package.mkdir()
        (package / "__init__.py").write_text(SCRIPT.with_name("cupy_stand_in.py").read_text())
        self.build_library(package / "extension.so", "void PyInit_extension(void) {}")
        return self.script("check", name, PYTHONPATH=str(self.scratch))

    def test_only_real_requests_are_padded_and_bad_ones_fail_as_before(self):
        result = self.with_cupy("cupy_requests")
        self.assertEqual(result.stdout.split(), ["544", "0", "OverflowError", *["TypeError"] * 4])

    def test_an_arrays_stream_is_asked_for_once_there_are_several(self):
        self.assertEqual(self.with_cupy("cupy_streams").stdout.split(), ["0", "1"])

    def test_the_adapter_runs_as_cupy_is_imported(self):
        result = self.with_cupy("cupy_overrun")
        overrun, late = sorted(result.report["findings"], key=lambda finding: finding["kind"])
        self.assert_has(overrun["resource"], type="array", size=512, offset=512)
        self.assert_at(overrun["resource"]["allocated"][0], "make array")
        self.assertEqual(late["kind"], "use-after-free")
        self.assertEqual(result.stdout, "('-O1', '-lineinfo')\n")


if __name__ == "__main__":
    main()
