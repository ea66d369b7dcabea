"""Work that makes no progress, on the stand-in drivers."""

import json
import os
import signal
import subprocess

from cuda_driver import CASES, DUMPS, dump_of
from harness import FAULTLINE, main, run, states
from stand_in import StandInCase, kernel_line


class NewDriver(StandInCase):
    line = kernel_line("in spin")

    def interrupt(self, name, milliseconds):
        """Sends SIGTERM once the warning has come, so the program was still running then."""
        report = self.scratch / "report.json"
        launcher = [FAULTLINE, "--hang-after=0.3", "--json", report]
        with subprocess.Popen(
            [*launcher, CASES, name, "spin", milliseconds],
            env={**os.environ, **self.environment(**dump_of("spin"))},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            self.assertRegex(process.stderr.readline(), "^warning.*kernel `spin` has run for")
            process.send_signal(signal.SIGTERM)
            output = process.communicate()[0]
        (finding,) = json.loads(report.read_text())["findings"]
        return process.returncode, output, finding

    def test_a_warning_and_the_program_goes_on(self):
        result = self.case("hang", "spin", 700, options=["--hang-after", "0.2"])
        finding = self.only_finding(result)
        self.assertEqual((result.returncode, result.stdout), (0, "waiting\ndone\n"))
        self.assert_has(finding, kind="timeout", severity="warning", shader={"function": "spin"})
        self.assertGreaterEqual(finding["age_ns"], 2e8)
        self.assert_at(finding["host_stack"], "hang")
        self.assertEqual(
            states(finding), [("before", "completed"), ("spin", "affected"), ("after", "pending")]
        )

    def test_timeout(self):
        options = ["--hang-after=0.1", "--timeout=0.3"]
        result = self.case("hang", "spin", 20000, options=options, **dump_of("spin"))
        finding = self.only_finding(result)
        self.assertEqual((result.returncode, result.stdout), (1, "waiting\n"))
        self.assert_has(finding, kind="timeout", severity="error")
        self.assertEqual(finding["shader"].get("line"), self.line)
        self.assertIn(("spin", "faulted"), states(finding))

    def test_a_signal_that_ends_the_program(self):
        status, output, finding = self.interrupt("hang", "20000")
        self.assertEqual((status, output), (128 + signal.SIGTERM, "waiting\n"))
        self.assert_has(
            finding, severity="error", message="still running when SIGTERM ended the program"
        )
        self.assertEqual(finding["shader"].get("line"), self.line)

    def test_a_signal_that_the_program_handles(self):
        status, output, finding = self.interrupt("hang_with_handler", "1500")
        self.assertEqual((status, output, finding["severity"]), (0, "waiting\ndone\n", "warning"))

    def test_a_warning_becomes_an_error_if_the_device_is_then_lost(self):
        result = self.case("hang_then_fault", options=["--hang-after=0.2"])
        self.assertEqual(
            [(finding["kind"], finding["severity"]) for finding in result.report["findings"]],
            [("timeout", "error"), ("page-fault", "error")],
        )

    def test_what_is_not_a_hang(self):
        for name in "waits_for_host", "idle", "slow_but_moving":
            with self.subTest(name):
                self.assert_clean(self.case(name, options=["--timeout=0.45"]))


class SlowDump(StandInCase):
    def test_a_fault_that_was_taken_for_a_hang(self):
        result = self.case("hang", "load", 20000, options=["--timeout=0.1"], **dump_of("load"))
        self.assert_has(self.only_finding(result), headline="illegal address in kernel `load`")

    def test_the_time_that_a_large_dump_takes_is_no_hang(self):
        dump = self.scratch / "large"
        dump.write_bytes((DUMPS / "load.nvcudmp").read_bytes() + bytes(30 << 20))
        options = ["--hang-after=0.2"]
        result = self.case("hang_then_fault", "load", options=options, STAND_IN_DUMP=str(dump))
        self.assert_has(self.only_finding(result), kind="page-fault")


class OldDriver(NewDriver):
    driver = "old"
    line = None


class Options(StandInCase):
    def test_bad_seconds(self):
        for value in "", "0", "-1", "nan", "1e99", "2s":
            result = run(FAULTLINE, "--timeout", value, "true")
            self.assertEqual(result.returncode, 125)
            self.assertIn("needs a number of seconds", result.stderr)


if __name__ == "__main__":
    main()
