"""Faults on the stand-in drivers, with dumps that a real one wrote."""

import json
import random
import shutil

from cuda_driver import BUILT, CASES, DUMPS, dump_of
from harness import FAULTLINE, main, run, states
from stand_in import PROFILER, StandInCase, kernel_line, line, needs_cupti

AROUND = [("before", "completed"), ("load", "faulted"), ("after", "pending")]
LEAKS = ["copy", "blocking_copy", "callback", "kernel", "guilty_kernel", "query"]


class EitherDriver:
    def fault(self, name, kernel="load", code=700, dump=None, options=()):
        dump = dump or DUMPS / f"{kernel}.nvcudmp"
        result = self.case(name, kernel, code, options=options, STAND_IN_DUMP=str(dump))
        self.assert_as_bare(result, name, kernel, code)
        return result

    def test_one_finding_with_the_work_around_it(self):
        result = self.fault("fault")
        finding = self.only_finding(result)
        self.assert_has(finding, kind="page-fault", code="CUDA_ERROR_ILLEGAL_ADDRESS", count=1)
        self.assert_has(finding, label="forward ü", later_failures=101)
        self.assertEqual(finding["shader"]["function"], "load")
        self.assertEqual(states(finding), AROUND)
        self.assert_at(finding["host_stack"], "fault")
        self.assert_at(finding["consequences"][0]["stack"], "noticed")
        self.assertEqual([call["count"] for call in finding["consequences"]], [1, 100])
        self.assertIn("not at fault", result.stderr)
        self.assertEqual(result.returncode, 1)

    def test_one_of_many_launches(self):
        finding = self.only_finding(self.fault("thousand"))
        launch = finding["launch"]
        self.assertTrue(launch["first"] <= 500 <= launch["last"] < launch["first"] + 64, launch)
        self.assertNotIn("faulted", [state for _, state in states(finding)])
        self.assert_at(finding["host_stack"], "thousand")

    def test_among_other_kernels(self):
        finding = self.only_finding(self.fault("alternating"))
        self.assertEqual(finding["shader"]["function"], "load")
        self.assertTrue(finding["launch"]["first"] <= 120 <= finding["launch"]["last"])
        self.assert_at(finding["host_stack"], "alternating")

    def test_work_that_no_call_waits_for(self):
        for name, status in ("at_exit", 1), ("then_killed", 137):
            result = self.fault(name)
            self.assertEqual(result.returncode, status)
            self.assert_at(self.only_finding(result)["host_stack"], name)

    def test_threads(self):
        self.assert_at(self.only_finding(self.fault("threads"))["host_stack"], "thread")

    def test_nothing_from_after_a_fault_gets_out(self):
        for name in [*(f"leak_by_{way}" for way in LEAKS), "leak_in_graph"]:
            with self.subTest(name):
                output = self.fault(name).stdout
                self.assertIn(": 700", output)
                self.assertNotIn("sees 1", output)

    def test_nor_when_faultline_has_been_killed(self):
        env = self.environment(TMPDIR=str(self.scratch))
        result = run(FAULTLINE, CASES, "leak_without_faultline", env=env)
        self.assertEqual(result.returncode, -9)
        self.assertRegex(result.stdout, ": 700\nthe host sees 0\n")

    def test_break(self):
        result = self.case("fault", "load", options=["--break"])
        self.assertEqual(result.returncode, 128 + 5)
        self.only_finding(result)


class OldDriver(EitherDriver, StandInCase):
    driver = "old"

    def test_says_why_there_is_no_line(self):
        result = self.fault("fault")
        self.assertEqual(self.only_finding(result)["shader"], {"function": "load"})
        self.assertIn("progress markers only: this driver cannot dump", result.stderr)

    def test_does_not_guess_among_a_graphs_kernels(self):
        finding = self.only_finding(self.fault("leak_in_graph"))
        self.assertNotIn("shader", finding)
        self.assertEqual(states(finding), [("graph", "faulted")])


class NewDriver(EitherDriver, StandInCase):
    def test_line_inlined_frames_and_thread(self):
        finding = self.only_finding(self.fault("fault"))
        self.assert_has(finding, block=[1, 0, 0], thread=[5, 0, 0])
        self.assertRegex(finding["shader"]["file"], "/dumped.cu$")
        self.assertEqual(finding["shader"]["line"], kernel_line("in fetch"))
        self.assertEqual(
            [(frame["function"], frame["line"]) for frame in finding["shader"]["frames"]],
            [("fetch", kernel_line("in fetch")), ("load", kernel_line("in load"))],
        )

    def test_a_store_whose_thread_has_gone(self):
        finding = self.only_finding(self.fault("fault", "store"))
        self.assert_has(finding["shader"], function="store", line=kernel_line("in store"))
        self.assertNotIn("thread", finding)

    def test_an_assert_keeps_its_code(self):
        finding = self.only_finding(self.fault("fault", "check", 710))
        self.assert_has(finding, kind="device-assert", code="CUDA_ERROR_ASSERT")
        self.assert_has(finding["shader"], function="check", line=kernel_line("in check"))

    def test_trap(self):
        finding = self.only_finding(self.fault("fault", "give_up", 719))
        self.assert_has(finding, kind="device-assert", block=[1, 0, 0], thread=[5, 0, 0])
        self.assert_has(finding["shader"], function="give_up", line=kernel_line("in give_up"))

    def test_stack_overflow(self):
        finding = self.only_finding(self.fault("fault", "recurse"))
        self.assertEqual(finding["headline"], "stack overflow in kernel `recurse`")

    def test_graph(self):
        finding = self.only_finding(self.fault("leak_in_graph"))
        self.assertEqual(finding["shader"]["function"], "load")
        self.assert_at(finding["host_stack"], "replay")
        self.assert_at(finding["captured"], "fault_before")

    def test_a_kernel_that_was_not_seen_is_not_tied_to_another_launch(self):
        finding = self.only_finding(self.fault("fault", "other", dump=DUMPS / "load.nvcudmp"))
        self.assertEqual(finding["shader"]["function"], "load")
        self.assertNotIn("host_stack", finding)

    def test_a_bad_dump_gives_a_weaker_report(self):
        whole = (DUMPS / "load.nvcudmp").read_bytes()
        for data in b"", whole[: len(whole) // 2], random.Random(1).randbytes(5000):
            (self.scratch / "dump").write_bytes(data)
            result = self.fault("fault", dump=self.scratch / "dump")
            finding = self.only_finding(result)
            self.assertEqual((finding["shader"], states(finding)), ({"function": "load"}, AROUND))
            self.assertIn("dump is cut short", result.stderr)

    def test_the_dump_is_kept_and_read_again(self):
        kept, moved = self.scratch / "kept 100%", self.scratch / "moved"
        finding = self.only_finding(self.fault("fault", options=["-o", kept]))
        self.assertEqual({path.suffix for path in kept.iterdir()}, {".flr", ".json", ".nvcudmp"})
        whole = (DUMPS / "load.nvcudmp").read_bytes()
        self.assertTrue((kept / finding["dump"]).read_bytes().startswith(whole))
        shutil.move(kept, moved)
        again = run(FAULTLINE, "report", "--format=json", *moved.glob("*.flr"))
        self.assertEqual(json.loads(again.stdout)["findings"], [finding])

    def test_a_slow_dump_is_no_hang_and_the_exit_waits_for_it(self):
        env = {"STAND_IN_SLOW_DUMP": "1", **dump_of("load")}
        result = self.case("at_exit", "load", options=["--hang-after", "0.7"], **env)
        self.assertEqual(self.only_finding(result)["shader"]["line"], kernel_line("in fetch"))

    def test_a_context_can_be_ended_after_a_fault(self):
        result = self.fault("fault_then_release")
        self.assertEqual(result.report["program_status"], 0)

    def test_a_dump_whose_end_is_missed_is_reported(self):
        self.assertNotIn("may have run on", self.fault("fault").stderr)
        self.assertIn("may have run on", self.case("fault", STAND_IN_NO_TABLE="1").stderr)

    def test_a_dump_that_never_comes(self):
        result = self.case("fault", "load", STAND_IN_NO_DUMP="1")
        self.assert_as_bare(result, "fault", "load")
        self.assertEqual(states(self.only_finding(result)), AROUND)

    @needs_cupti
    def test_a_fault_after_a_profiler_has_attached(self):
        env = {"PROFILER": str(PROFILER)}
        for code in 700, 710:
            words = "fault_while_profiled", "load", code
            result = self.case(*words, options=["--timeout", "10"], **env)
            self.assert_as_bare(result, *words, **env)
            self.assert_has(
                self.only_finding(result), code_number=code, shader={"function": "load"}
            )
            self.assertIn("a profiler uses CUPTI", result.stderr)

    def test_a_dump_that_cannot_be_made_safe_is_refused(self):
        other = shutil.copy(BUILT / "stand_in/new/libcudadebugger.so.1", self.scratch / "other")
        result = self.case("leak_by_guilty_kernel", "load", STAND_IN_DEBUGGER=str(other))
        self.assert_as_bare(result, "leak_by_guilty_kernel", "load")
        self.assertEqual(self.only_finding(result)["shader"], {"function": "load"})
        self.assertIn("would let the GPU run on", result.stderr)

    def test_the_users_dump_settings_come_first(self):
        result = self.case("fault", "load", CUDA_ENABLE_COREDUMP_ON_EXCEPTION="0")
        self.assertEqual(states(self.only_finding(result)), AROUND)
        self.assertIn("its own CUDA core dump settings", result.stderr)

    def test_a_long_run_has_the_same_report_and_takes_no_more_memory(self):
        result = self.case("long_run", "load", **dump_of("load"))
        finding = self.only_finding(result)
        self.assertLess(int(result.stdout.split()[2]), 64, result.stdout)
        self.assertEqual(finding["launch"]["last"], 600000)
        self.assertEqual(finding["host_stack"][0]["line"], line("long_run"))
        self.assertEqual(finding["work"][-1]["range"], "step 599999")


if __name__ == "__main__":
    main()
