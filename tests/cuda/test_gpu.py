"""Planted bugs on an NVIDIA GPU, each beside the same program without faultline."""

import ctypes.util
import signal
import unittest

from cuda_driver import SOURCES
from gpu import NVCC, GpuCase
from harness import line_of, main

CUPTI = ctypes.util.find_library("cupti")
SOURCE = SOURCES / "gpu_cases.cu"


def line(marker):
    return line_of(SOURCE, f"/* {marker} */")


MADE = f"4096-byte allocation made at gpu_cases.cu:{line('allocate')}"

# The kernel, and a pattern for the cause.
ERRORS = {
    "big_block": ("nothing", "2048 threads in a block; this device allows 1024"),
    "late_error": ("nothing", "2048 threads in a block"),
    "tall_grid": ("nothing", "grid y is 65536; this device allows 65535"),
    "empty_grid": ("nothing", "grid x is 0"),
    "deep_block": ("nothing", "block z is 65; this device allows 64"),
    "shared": ("nothing", "65536 bytes of dynamic shared memory; this kernel's limit is 49152"),
    "registers": ("heavy", r"1024 threads of \d+ registers each need \d+; this device has 65536"),
    "launch_bounds": ("bounded", "256 threads in a block; this kernel's launch bounds allow 128"),
    "cooperative": ("nothing", r"1000000 blocks in a cooperative launch; this device holds \d+"),
    "shared_limit": (None, r"1048576 bytes of dynamic shared memory; this device allows \d+"),
    "no_image": ("nothing", r"no code in it for this GPU, which is sm_\d+"),
    "bad_device": (None, "there is no device 99"),
    "inner_free": (None, f"16 bytes into a {MADE}"),
    "wrong_free": (None, f"{MADE}; free that with cudaFree"),
    "double_free": (None, f"{MADE}, already freed at gpu_cases.cu:{line('first free')}"),
    "big_copy": (None, f"8192 bytes into a {MADE}"),
    "big_fill": (None, f"200 bytes to offset 4000 of a {MADE}"),
    "bad_kind": (None, "9 is not a cudaMemcpyKind"),
    "big_symbol": (None, "32 bytes at offset 0 of a 16-byte variable"),
    "bad_pitch": (None, "rows of 16 bytes, but the destination's pitch is 8"),
    "out_of_memory": (None, "asked for 1.00 TiB; .* holds 64.00 MiB in 2 allocations"),
}

# The kind, the kernel, the function whose line is guilty, and what happened.
FAULTS = {
    "bad_load": ("page-fault", "load", "load", "illegal address"),
    "bad_store": ("page-fault", "store", "store", "illegal address"),
    "null_store": ("page-fault", "store", "store", "illegal address"),
    "bad_atomic": ("page-fault", "add<float>", "add", "illegal address"),
    "inlined": ("page-fault", "nested", "inner", "illegal address"),
    "called": ("page-fault", "caller", "callee", "illegal address"),
    "misaligned": ("misaligned", "unaligned", "unaligned", "misaligned address"),
    "asserts": ("device-assert", "gather", "gather", "failed assertion"),
    "unnoticed_assert": ("device-assert", "gather", "gather", "failed assertion"),
    "traps": ("device-assert", "give_up", "give_up", "trap"),
    "overflow": ("page-fault", "recurse", "descend", "stack overflow"),
    "bad_shared": ("page-fault", "tile", "tile", "shared or local address out of range"),
    "bad_jump": ("page-fault", "jump", "jump", "jump to an address that holds no code"),
    "illegal": ("other", "bad_barrier", "bad_barrier", "illegal instruction"),
    "many_misaligned": ("misaligned", "scatter", "scatter", "misaligned address"),
    "many_wild": ("page-fault", "scatter", "scatter", "illegal address"),
    "at_exit": ("page-fault", "store", "store", "illegal address"),
    "after_reset": ("page-fault", "store", "store", "illegal address"),
    "own_context": ("page-fault", "store", "store", "illegal address"),
    "thousand": ("page-fault", "store", "store", "illegal address"),
    "threads": ("page-fault", "store", "store", "illegal address"),
    "graph": ("page-fault", "load", "load", "illegal address"),
}

LEAKS = [
    "leak_by_copy",
    "leak_by_blocking_copy",
    "leak_by_other_stream",
    "leak_by_callback",
    "leak_by_kernel",
    "leak_by_pointer_in_memory",
    "leak_by_guilty_kernel",
    "leak_by_managed_memory",
    "leak_by_guilty_kernel_to_registered_memory",
    "leak_by_guilty_kernel_to_managed_memory",
    "leak_by_hidden_pointer",
    "leak_in_conditional_graph",
    "leak_by_query",
    "leak_without_faultline",
    "leak_to_peer",
]
PROFILED = ["bad_load", "misaligned", "asserts", "traps", "overflow", "bad_jump", "illegal"]
PROFILED += ["after_reset", "own_context"]
CORRECT = [
    "questions",
    "waits_for_host",
    "graph_update",
    "graph_memory",
    "relaunches",
    "reloads",
    "plugins",
]
BUILDS = {
    "debug": ["-g", "-lineinfo", "-arch=native"],
    "device debug": ["-g", "-G", "-arch=native", "-default-stream=per-thread"],
    "plain": ["-O2", "-cudart=shared"],
    "other": [
        "-g",
        "-lineinfo",
        "-DFOR_ANOTHER_GPU",
        "-w",
        "-gencode=arch=compute_121,code=sm_121",
    ],
}


@unittest.skipUnless(NVCC, "needs nvcc")
class Planted(GpuCase):
    @classmethod
    def build(cls, name):
        return cls.compile(name, *BUILDS[name], "-Xlinker=-E", SOURCE)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        debug, device_debug, plain, other = cls.pool.map(cls.build, BUILDS)
        for name in [*FAULTS, *LEAKS, *ERRORS, "two_contexts"]:
            cls.start(name, other if name == "no_image" else debug, name)
        for name in "bad_load", "big_block":
            cls.start(f"plain {name}", plain, name, bare=False)
        cls.start("device debug", device_debug, "bad_load")
        cls.start("blocking", debug, "bad_load", env={"CUDA_LAUNCH_BLOCKING": "1"})
        no_dump = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "0"}
        cls.start("no dump", debug, "bad_load", env=no_dump)
        for name in PROFILED if CUPTI else []:
            cls.start(f"profiled {name}", debug, name, env={"CUPTI": CUPTI})
        plugin = cls.compile("plugin.so", "-shared", "-Xcompiler=-fPIC", SOURCES / "plugin.cu")
        # Processes take turns on a GPU, so these run alone.
        for name in cls.runs:
            for future in cls.runs[name]:
                future.result()
        for name in CORRECT:
            cls.start(name, debug, name, options=["--hang-after", "1"], env={"PLUGIN": str(plugin)})
        cls.start("slow", debug, "slow", options=["--hang-after", "1"], bare=False)
        cls.runs["slow"][0].result()
        cls.start("hang", debug, "hang", options=["--timeout", "1"], bare=False)
        cls.start("terminated", debug, "terminated", bare=False)

    def finding(self, name):
        return self.only_finding(self.finished(name))

    def assert_at(self, place, marker):
        self.assert_has(place, file=str(SOURCE), line=line(marker))

    def test_failed_calls(self):
        for name, (kernel, cause) in ERRORS.items():
            with self.subTest(name):
                finding = self.finding(name)
                self.assertEqual(finding["severity"], "error")
                self.assertRegex(finding["message"], cause)
                self.assertRegex(finding["code"], "^cudaError")
                self.assertEqual(finding.get("shader", {}).get("function"), kernel)
                self.assert_at(finding["host_stack"][0], name)

    def test_faults(self):
        for name, (kind, kernel, function, what) in FAULTS.items():
            with self.subTest(name):
                result = self.finished(name)
                finding = self.only_finding(result)
                self.assertEqual(result.report["program_status"], result.bare.returncode)
                self.assert_has(finding, kind=kind, severity="error")
                self.assertEqual(finding["shader"]["function"], kernel)
                self.assert_at(finding["host_stack"][0], name)
                # The driver does not always dump a jump to nowhere.
                if name != "bad_jump" or "dump" in finding:
                    self.assertIn(what, finding["headline"])
                    self.assert_at(finding["shader"], f"in {function}")

    def test_what_surrounds_a_fault(self):
        finding = self.finding("bad_load")
        self.assert_has(finding, label="forward", block=[1, 0, 0], thread=[5, 0, 0], count=1)
        self.assert_has(finding, code="cudaErrorIllegalAddress")
        self.assertEqual(
            [(item["label"], item["state"]) for item in finding["work"]][:4],
            [
                ("fill", "completed"),
                ("set", "completed"),
                ("load", "faulted"),
                ("nothing", "pending"),
            ],
        )
        self.assertGreaterEqual(finding["later_failures"], 102)

    def test_other_ways_to_build_and_run(self):
        for name in "device debug", "blocking":
            with self.subTest(name):
                finding = self.finding(name)
                self.assert_at(finding["shader"], "in load")
                self.assert_at(finding["host_stack"][0], "bad_load")

    @unittest.skipUnless(CUPTI, "needs CUPTI")
    def test_a_fault_under_a_profiler_has_its_code_and_kernel(self):
        for name in PROFILED:
            with self.subTest(name):
                finding = self.finding(f"profiled {name}")
                self.assertEqual(finding["shader"], {"function": FAULTS[name][1]})
                self.assert_at(finding["host_stack"][0], name)

    def test_two_contexts(self):
        finding = self.finding("two_contexts")
        self.assertEqual(finding["shader"]["function"], "store")
        self.assert_at(finding["host_stack"][0], "two_contexts")

    def test_device_stacks(self):
        stacks = {"inlined": ["inner", "outer", "nested"], "called": ["callee", "caller"]}
        for name, functions in stacks.items():
            self.assertEqual(
                [
                    (frame["function"], frame["line"])
                    for frame in self.finding(name)["shader"]["frames"]
                ],
                [(function, line(f"in {function}")) for function in functions],
            )

    def test_one_of_a_thousand(self):
        launch = self.finding("thousand")["launch"]
        self.assertTrue(launch["first"] <= 500 <= launch["last"] < launch["first"] + 64, launch)

    def test_graph(self):
        finding = self.finding("graph")
        self.assertEqual(finding["launch"], {"first": 2, "last": 2})
        self.assert_at(finding["captured"][0], "captured")

    def test_the_assertion_is_still_printed(self):
        for name in "asserts", "unnoticed_assert":
            result = self.finished(name)
            printed = [
                text.count("Assertion `index") for text in (result.stderr, result.bare.stderr)
            ]
            self.assertEqual(printed, [64, 64])

    def test_nothing_from_after_a_fault_gets_out(self):
        for name in LEAKS:
            with self.subTest(name):
                output = self.finished(name).stdout
                self.assertIn(": 700", output)
                self.assertNotIn("sees 1", output)

    def test_the_kernel_is_named_without_line_information_or_a_dump(self):
        self.assertEqual(self.finding("plain bad_load")["shader"], {"function": "load"})
        self.assertEqual(self.finding("plain big_block")["shader"], {"function": "nothing"})
        finding = self.finding("no dump")
        self.assertEqual(finding["shader"], {"function": "load"})
        self.assert_at(finding["host_stack"][0], "bad_load")

    def test_correct_programs(self):
        for name in CORRECT:
            with self.subTest(name):
                self.assert_clean(self.finished(name))

    def test_slow_work_is_a_warning(self):
        result = self.finished("slow")
        finding = self.only_finding(result)
        self.assertEqual((result.returncode, result.stdout), (0, "done\n"))
        self.assert_has(finding, kind="timeout", severity="warning", shader={"function": "spin"})
        self.assert_has(finding["work"][-1], label="nothing", state="pending")

    def test_an_ended_hang_has_its_line(self):
        for name, status in ("hang", 1), ("terminated", 128 + signal.SIGALRM):
            with self.subTest(name):
                result = self.finished(name)
                finding = self.only_finding(result)
                self.assertEqual((result.returncode, result.stdout), (status, ""))
                self.assert_at(finding["shader"], "in spin")
                self.assert_at(finding["host_stack"][0], "hang")


if __name__ == "__main__":
    main()
