"""The launcher's contract: statuses, streams, signals and files."""

import os
import signal
import subprocess
import time

from harness import FAULTLINE, Case, main, run


class Launcher(Case):
    def test_status_is_the_programs_own(self):
        self.assertEqual(run(FAULTLINE, "true").returncode, 0)
        self.assertEqual(run(FAULTLINE, "check", "sh", "-c", "exit 7").returncode, 7)
        self.assertEqual(run(FAULTLINE, "run", "sh", "-c", "kill -KILL $$").returncode, 137)

    def test_a_fatal_signal_is_named(self):
        result = self.faultline("run", "sh", "-c", "kill -KILL $$")
        self.assertIn("killed: the program was ended by SIGKILL\n", result.stderr)
        self.assert_has(result.report, program_status=137, program_signal="SIGKILL")
        for script, name in ("exit 137", None), ("kill -PIPE $$", "SIGPIPE"):
            result = self.faultline("run", "sh", "-c", script)
            self.assertNotIn("killed", result.stderr)
            self.assert_has(result.report, program_signal=name)

    def test_own_failures(self):
        plain = self.scratch / "plain"
        plain.write_text("")
        for words, status, cause in [
            (["no-such-program"], 127, "No such file"),
            ([plain], 126, "Permission denied"),
            (["check"], 125, "no program"),
            (["--wrong", "true"], 125, "unknown option --wrong"),
            (["check", "--json"], 125, "--json needs a value"),
            (["--json", self.scratch / "no" / "r.json", "true"], 125, "cannot write"),
            (["-o", plain, "true"], 125, "Not a directory"),
            (["--only", "", "true"], 125, "not empty"),
        ]:
            with self.subTest(words):
                result = run(FAULTLINE, *words)
                self.assertEqual(result.returncode, status)
                self.assertIn(cause, result.stderr)

    def test_likely_slips_are_pointed_out(self):
        for words, advice in [
            (["--break", "time", "true"], "as the mode, it goes before the options"),
            (["--only", "k", "true"], "--only does nothing here; it is for `faultline check`"),
            (["check", "--each-command", "true"], "it is for `faultline time`"),
            (["chek", "true"], "for the commands, see faultline --help"),
        ]:
            with self.subTest(words):
                self.assertIn(advice, run(FAULTLINE, *words).stderr)
        for words in ["--", "time", "true"], ["run", "time", "true"], ["check", "--guard", "true"]:
            self.assertNotRegex(run(FAULTLINE, *words).stderr, "as the mode|does nothing")

    def test_every_command_has_help(self):
        for command in "run", "check", "time", "report", "explain", "doctor", "demo":
            result = run(FAULTLINE, command, "--help")
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            self.assertIn(f"\n  {command}  ", result.stdout)

    def test_a_failed_start_leaves_an_earlier_report(self):
        report = self.scratch / "r.json"
        report.write_text("earlier")
        run(FAULTLINE, "--json", report, "no-such-program")
        self.assertEqual(report.read_text(), "earlier")

    def test_streams_and_arguments_are_the_programs(self):
        result = run(FAULTLINE, "sh", "-c", 'cat; echo "$0" "$1"', "--json", "-o", input="in\n")
        self.assertEqual(result.stdout, "in\n--json -o\n")

    def test_says_when_there_was_no_gpu_work(self):
        result = self.faultline("check", "true")
        self.assertIn("no GPU work was seen", result.stderr)
        self.assert_has(result.report, version=1, findings=[], unchecked=[], timings=[])

    def test_signals_reach_the_program(self):
        script = "trap 'exit 9' TERM; echo ready; for i in $(seq 200); do sleep 0.05; done"
        with subprocess.Popen(
            [FAULTLINE, "sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGTERM)
            self.assertEqual(process.wait(), 9)

    def test_signal_state_is_inherited_unchanged(self):
        command = ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]
        self.assertEqual(run(FAULTLINE, *command).stdout, run(*command).stdout)

    def test_closed_standard_error(self):
        report = self.scratch / "r.json"
        result = run("sh", "-c", '"$0" --json "$1" true 2>&-', FAULTLINE, report)
        self.assertEqual(result.returncode, 0)
        self.assertTrue(report.read_text().startswith("{"))

    def test_a_report_to_a_standard_stream_spares_what_its_file_holds(self):
        log = self.scratch / "log"
        for path, fd in ("/dev/stderr", 2), ("/dev/fd/1", 1), (log, 1), (log, 2):
            with self.subTest(path=path, fd=fd):
                script = f'"$0" --json "$1" sh -c "echo own >&{fd}" {fd}>"$2"'
                run("sh", "-c", script, FAULTLINE, path, log)
                self.assertRegex(log.read_text(), r'(?s)\Aown\n.*"findings": \[\]')

    def test_temporary_files_are_removed(self):
        run(FAULTLINE, "true", env={"TMPDIR": str(self.scratch)})
        self.assertEqual(os.listdir(self.scratch), [])

    def test_old_leftovers_are_removed_and_nothing_else(self):
        def leave(age_in_days, script="kill -KILL $PPID"):
            before = set(self.scratch.iterdir())
            wait = 'until [ -e "$FAULTLINE_PROBE_DIRECTORY/.in-use" ]; do sleep 0.01; done'
            launcher = subprocess.Popen(
                [FAULTLINE, "sh", "-c", f"{wait}; sleep 0.05; echo; {script}"],
                env={**os.environ, "TMPDIR": str(self.scratch)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            self.addCleanup(launcher.communicate)
            launcher.stdout.readline()
            if "KILL" in script:
                launcher.wait()
            (directory,) = set(self.scratch.iterdir()) - before
            os.utime(directory, (0, time.time() - age_in_days * 86400))
            return directory

        foreign = self.scratch / "faultline-master"
        foreign.mkdir()
        os.utime(foreign, (0, 0))
        kept = {foreign, leave(6), leave(8, "cat")}
        leave(8)
        run(FAULTLINE, "true", env={"TMPDIR": str(self.scratch)})
        self.assertEqual(set(self.scratch.iterdir()), kept)

    def test_kept_runs_are_never_overwritten(self):
        kept = self.scratch / "a" / "b"
        for _ in range(2):
            run(FAULTLINE, "-o", kept, "true")
        self.assertEqual(len(list(kept.glob("*.json"))), 2)


if __name__ == "__main__":
    main()
