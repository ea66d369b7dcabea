"""FAULTLINE=run: the preloaded probe starts faultline itself."""

import json

from cuda_driver import CASES, PROBE, dump_of
from harness import main, run
from stand_in import StandInCase


class Attached(StandInCase):
    def attached(self, *words, mode="run", options=""):
        env = self.environment(
            LD_PRELOAD=str(PROBE),
            FAULTLINE=mode,
            FAULTLINE_OPTIONS=options,
            TMPDIR=str(self.scratch),
            **dump_of("load"),
        )
        return run(CASES, *words, env=env, cwd=self.scratch)

    def test_a_fault_is_reported_and_the_status_is_the_programs(self):
        result = self.attached("fault", "load", options=" --json 'a b'\"'*\".json  --timeout=5 ")
        (path,) = self.scratch.iterdir()
        report = json.loads(path.read_text())
        self.assertEqual((path.name, result.returncode), ("a b'*.json", 0))
        self.assert_has(report["findings"][0], kind="page-fault", label="forward ü")
        self.assertIn("illegal address in kernel `load`", result.stderr)
        self.assert_as_bare(result, "fault", "load")

    def test_the_program_is_killed(self):
        result = self.attached("then_killed", "load")
        self.assertEqual(result.returncode, -9)
        self.assertIn("faultline: 1 error", result.stderr)

    def test_the_status_decides_what_was_recovered_from(self):
        self.assertIn("0 errors, 1 warning", self.attached("out_of_memory", "k", 0).stderr)
        self.assertIn("faultline: 1 error", self.attached("out_of_memory", "k", 1).stderr)

    def test_children_join_the_run(self):
        result = self.attached("forks")
        self.assertEqual(result.stderr.count("faultline: 1 error"), 1)
        self.assertIn("2 times", result.stderr)

    def test_a_bad_setting_is_explained_and_the_program_runs(self):
        for mode, options, cause in [
            ("on", "", "FAULTLINE=on is no mode"),
            ("run", "--wrong", "unknown option --wrong"),
            ("run", "word", "`word`, which is no option"),
            ("run", "-o 'open", "not closed"),
        ]:
            result = self.attached("clean", mode=mode, options=options)
            self.assertEqual((result.returncode, result.stdout), (0, "result 42\n"))
            self.assertIn(cause, result.stderr)

    def test_off(self):
        for mode in "", "off":
            self.assertEqual(self.attached("big_block", mode=mode).stderr, "")


if __name__ == "__main__":
    main()
