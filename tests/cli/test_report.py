"""`faultline report` on files as users keep them: moved, re-saved, cut short or from the future."""

import json
import random
import struct

import khronos
from harness import BUILD, FAULTLINE, Case, main, run


class Report(Case):
    def setUp(self):
        super().setUp()
        self.kept = self.scratch / "kept"
        demo = BUILD / "libexec" / "faultline" / "demo"
        self.text = run(FAULTLINE, "check", "-o", self.kept, demo, env=khronos.driver()).stderr
        self.assertIn("error[FL0101]", self.text)
        (self.recording,) = self.kept.glob("*.flr")
        (self.saved,) = self.kept.glob("*.json")

    def report(self, data, name="input", *options):
        (self.scratch / name).write_bytes(data)
        return run(FAULTLINE, "report", self.scratch / name, *options)

    def test_a_report_saved_again_by_an_editor(self):
        data = b"\xef\xbb\xbf" + self.saved.read_bytes().replace(b"\n", b"\r\n")
        self.assertEqual(self.report(data).stdout, self.text)

    def test_a_run_whose_launcher_was_killed_has_only_its_recording(self):
        self.saved.unlink()
        self.assertEqual(run(FAULTLINE, "report", self.kept).stdout, self.text)

    def test_the_same_bug_in_two_inputs_is_one_finding(self):
        merged = json.loads(
            run(FAULTLINE, "report", self.saved, self.recording, "--format=json").stdout
        )
        self.assertEqual([finding["count"] for finding in merged["findings"]], [48])

    def test_bad_input_names_its_cause(self):
        recording = self.recording.read_bytes()
        for data, name, cause in [
            (b"", "empty", "it is empty"),
            (b"hello\n", "notes.txt", "not a recording or a JSON report"),
            (b"[1]", "list.json", "not a faultline report"),
            (b'{"version": 2, "findings": []}', "new.json", "format 2 is from a newer faultline"),
            (
                recording[:8] + struct.pack("<I", 9) + recording[12:],
                "new.flr",
                "format 9 is from a newer faultline",
            ),
            (recording[:10], "short.flr", "too short"),
        ]:
            with self.subTest(name):
                result = self.report(data, name)
                self.assertEqual((result.returncode, result.stdout), (125, ""))
                self.assertIn(cause, result.stderr)
        self.assertIn("holds no run", run(FAULTLINE, "report", self.scratch).stderr)
        self.assertIn("No such file", run(FAULTLINE, "report", self.scratch / "absent").stderr)

    def test_the_output_never_replaces_an_input(self):
        before = self.saved.read_bytes()
        self.assertEqual(run(FAULTLINE, "report", self.saved, "-o", self.saved).returncode, 125)
        self.assertEqual(self.saved.read_bytes(), before)

    def test_a_recording_cut_short_gives_what_it_holds(self):
        data = self.recording.read_bytes()
        (end,) = struct.unpack_from("<Q", data, 16)
        result = self.report(data[: end - 8])
        self.assertIn("damaged or cut short", result.stdout)

    def test_seeded_damage_never_crashes(self):
        data = self.recording.read_bytes()
        (end,) = struct.unpack_from("<Q", data, 16)
        rng = random.Random(1)
        for _ in range(200):
            damaged = bytearray(data[:end])
            for _ in range(rng.randrange(1, 6)):
                damaged[rng.randrange(end) // 4 * 4 + rng.choice([0, 0, 3])] = rng.choice(
                    [0, 1, 8, 255, rng.randrange(256)]
                )
            self.assertIn(self.report(bytes(damaged), "damaged.flr").returncode, (0, 1, 125))


if __name__ == "__main__":
    main()
