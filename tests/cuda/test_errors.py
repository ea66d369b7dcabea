"""Failed calls, on a new and an old stand-in driver."""

from harness import main
from stand_in import StandInCase, line

MADE = f"100-byte allocation made at driver_cases.c:{line('allocate')}"
CAUSES = {
    "big_block": "2048 threads in a block; this device allows 1024",
    "tall_grid": "grid y is 65536; this device allows 65535",
    "empty_grid": "grid x is 0; it must be at least 1",
    "shared": "65536 bytes of dynamic shared memory; this kernel's limit is 49152",
    "huge_shared": "1048576 bytes of shared memory in a block (1048576 dynamic, 0 static); "
    "this device allows 166912",
    "registers": "1024 threads of 128 registers each need 131072; this device has 65536 for a "
    "block, which is room for 512 such threads",
    "no_image": "there is no code in it for this GPU, which is sm_87",
    "bad_device": "there is no device 3; this process sees 1 device, numbered from 0",
    "big_copy": f"200 bytes into a {MADE}",
    "late_copy": f"8 bytes from offset 96 of a {MADE}",
    "inner_free": f"the pointer is 16 bytes into a {MADE}, not at its start",
    "double_free": f"the pointer is to a {MADE}, already freed at "
    f"driver_cases.c:{line('first free')}",
    "foreign_free": "0x1230 is not memory that CUDA allocated",
}


class NewDriver(StandInCase):
    def test_causes(self):
        for name, cause in CAUSES.items():
            with self.subTest(name):
                result = self.case(name)
                finding = self.only_finding(result)
                self.assert_has(finding, kind="api-error", severity="error", message=cause)
                self.assert_at(finding["host_stack"], name)
                self.assertEqual(result.returncode, 1)
                self.assert_as_bare(result, name)

    def test_names_the_call_the_code_and_the_kernel(self):
        result = self.case("big_block")
        self.assert_has(
            self.only_finding(result),
            api="cuda",
            call="cuLaunchKernel",
            code="CUDA_ERROR_INVALID_VALUE",
            code_number=1,
            code_text="invalid argument",
            shader={"function": "scale"},
        )
        self.assertIn("SHAPED(guilty, 1, 1, 2048, 0)", result.stderr)
        self.assertEqual("the shape is not allowed" in result.stderr, self.driver == "new")

    def test_wrong_kind_of_free(self):
        message = self.only_finding(self.case("wrong_free"))["message"]
        self.assertRegex(
            message, "4096-byte pinned host allocation .*; free that with cudaFreeHost"
        )

    def test_questions_are_silent(self):
        result = self.case("clean")
        self.assert_clean(result)
        self.assertEqual(result.stdout, "result 42\n")
        self.assertEqual(result.report["summary"]["work"], 3)
        self.assert_has(result.report["processes"][0]["devices"][0], api="cuda", name="stand-in")

    def test_repeats_are_one_finding(self):
        self.assert_has(self.only_finding(self.case("repeated")), count=100000)

    def test_out_of_memory_is_an_error_only_if_the_program_fails(self):
        for status, severity in [(0, "warning"), (1, "error")]:
            result = self.case("out_of_memory", "k", status)
            finding = self.only_finding(result)
            self.assertEqual(result.returncode, status)
            self.assert_has(
                finding,
                kind="out-of-memory",
                severity=severity,
                message="asked for 768.00 MiB; 448.00 MiB of 1.00 GiB are free; "
                "this process holds 576.00 MiB in 3 allocations",
            )
        largest = finding["largest_allocations"]
        self.assertEqual([entry["size"] for entry in largest], [512 << 20, 64 << 20, 100])
        self.assert_at(largest[0]["allocated"], "largest")

    def test_what_a_program_can_do_without_is_a_warning(self):
        finding = self.only_finding(self.case("missing"))
        self.assert_has(
            finding, severity="warning", message="the module has nothing named `missing`"
        )
        finding = self.only_finding(self.case("clean", CUDA_VISIBLE_DEVICES=""))
        self.assert_has(finding, severity="warning", code="CUDA_ERROR_NO_DEVICE")

    def test_functions_that_are_looked_up(self):
        result = self.case("looked_up")
        self.assertEqual(
            [finding["host_stack"][0]["line"] for finding in result.report["findings"]],
            [line("through dlsym"), line("through cuGetProcAddress")],
        )
        self.assert_as_bare(result, "looked_up")

    def test_only_what_the_runtime_returns_is_a_failure(self):
        self.assert_has(
            self.only_finding(self.case("runtime")),
            call="cudaSetDevice",
            code="cudaErrorInvalidDevice",
            message="there is no device 7; this process sees 1 device, numbered from 0",
        )

    def test_a_launch_that_the_runtime_refuses(self):
        self.assert_has(
            self.only_finding(self.case("runtime_launch")),
            code="cudaErrorInvalidConfiguration",
            code_text="invalid configuration argument",
            message=CAUSES["big_block"],
        )

    def test_a_profiler_sees_the_runtime_calls_that_it_asked_for(self):
        for call in "16", "10":
            result = self.case("runtime", STAND_IN_PROFILED_CALL=call)
            seen = [text for text in result.stdout.splitlines() if "profiler" in text]
            self.assertEqual(seen, [f"profiler saw {call}"] * 2)
            self.only_finding(result)

    def test_a_forked_child_has_its_own_recording(self):
        result = self.case("forks")
        self.assert_has(self.only_finding(result), count=2)
        self.assertEqual(len(result.report["processes"]), 2)

    def test_a_kernel_is_looked_up_once_in_each_context_and_again_after_either_ends(self):
        if self.driver == "old":
            self.skipTest("CUDA 11.4 has no libraries")
        for mode in "run", "check":
            result = self.case("library_kernel", mode=mode)
            self.assert_clean(result)
            self.assertEqual(result.stdout, "3 look-ups\n" * 2)

    def test_break(self):
        result = self.case("big_block", options=["--break"])
        self.assertEqual(result.returncode, 128 + 5)
        self.only_finding(result)
        self.assertEqual(self.case("out_of_memory", options=["--break"]).returncode, 0)


class OldDriver(NewDriver):
    driver = "old"


if __name__ == "__main__":
    main()
