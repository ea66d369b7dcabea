"""The timing stream and the table, from spans whose times are known."""

import json
import resource
import struct

from harness import FAULTLINE, SPANS, Case, main, run

KERNEL, COPY, GRAPH, COMMAND, PASS, SUBMIT, LABEL, FRAME = range(8)
MS = 1_000_000


def spans(kind, name, start, length, count=1, step=0, track=0):
    return f"{kind} {track} {start} {length} {count} {step} {name}\n"


class Timings(Case):
    def time(self, text, *options, **keywords):
        result = self.faultline("time", SPANS, input=text, options=options, **keywords)
        result.rows = {row["name"]: row for row in result.report["timings"]}
        return result

    def test_table(self):
        result = self.time(
            spans(KERNEL, "_Z5scalePfi", MS, MS, 98, 2 * MS)
            + spans(KERNEL, "_Z5scalePfi", 200 * MS, 26 * MS, 2, 30 * MS)
            + spans(COPY, "to the host", 260 * MS, 50_000)
            + spans(LABEL, "blur (x)\x1b[2J", MS, 3 * MS)
            + spans(FRAME, "frame", MS, 20 * MS, 13, 20 * MS)
        )
        self.assertEqual(
            result.stderr,
            "  share     total     count    median      99th  type     name\n"
            "           260 ms        13   20.0 ms   20.0 ms  frame    frame\n"
            " 100.0%    150 ms       100   1.00 ms   26.0 ms  kernel   scale\n"
            "   2.0%   3.00 ms         1   3.00 ms   3.00 ms  label    blur (x)\\x1b[2J\n"
            "   0.0%   50.0 us         1   50.0 us   50.0 us  copy     to the host\n"
            "frames: 13 at 50.0 a second; median 20.0 ms, 99th percentile 20.0 ms, worst 20.0 ms\n"
            "gpu: test device was busy 150 ms and idle 109 ms (42%) "
            "from its first work to its last\n"
            "faultline: 0 errors\n",
        )
        self.assert_has(result.rows["scale"], count=100, total_ns=150 * MS, median_ns=MS)

    def test_busy_time_is_the_union(self):
        result = self.time(
            spans(SUBMIT, "long", MS, 20 * MS)
            + spans(SUBMIT, "short", 18 * MS, 5 * MS)
            + spans(SUBMIT, "beside", 22 * MS, 4 * MS, track=1)
            + spans(SUBMIT, "later", 30 * MS, MS, track=1)
        )
        (gpu,) = result.report["gpus"]
        self.assert_has(gpu, busy_ns=26 * MS, idle_ns=4 * MS)
        self.assertEqual([track["busy_ns"] for track in gpu["tracks"]], [22 * MS, 5 * MS])

    def test_a_label_full_of_gaps_has_no_share(self):
        result = self.time(
            spans(KERNEL, "k", MS, MS, 2, 9 * MS) + spans(LABEL, "step", MS, 10 * MS)
        )
        self.assertEqual([row.get("share") for row in result.report["timings"]], [None, 1.0])

    def test_a_killed_program_keeps_its_spans(self):
        kept = self.scratch / "kept"
        result = self.time(spans(KERNEL, "k", MS, 700, 600_000, 1000) + "kill\n", "-o", kept)
        self.assertEqual(result.returncode, 137)
        self.assert_has(result.rows["k"], count=600_000, total_ns=700 * 600_000)
        (recording,) = kept.glob("*.flr")
        again = json.loads(run(FAULTLINE, "report", recording, "--format", "json").stdout)
        self.assertEqual(again["timings"], result.report["timings"])

        sorted(kept.glob("*.flt"))[0].unlink()
        self.assertIn("1 of its 3 .flt files are gone", run(FAULTLINE, "report", recording).stdout)

    def test_times_that_leave_the_calendar_are_damaged(self):
        kept = self.scratch / "kept"
        self.time(spans(KERNEL, "k", MS, 700, 1, 1000), "-o", kept)
        (recording,) = kept.glob("*.flr")
        data = bytearray(recording.read_bytes())
        (at,) = struct.unpack_from("<I", data, 12)
        while at + struct.unpack_from("<I", data, at)[0] < data.index(b".flt"):
            at += struct.unpack_from("<I", data, at)[0]
        # The span now starts before 1970, and ends after that.
        struct.pack_into("<Q", data, at + 24, struct.unpack_from("<Q", data, at + 16)[0] + MS + 350)
        recording.write_bytes(data)
        self.assertIn("1 of its 1 .flt files are gone", run(FAULTLINE, "report", recording).stdout)

    def test_kept_runs_merge_when_given_by_their_files(self):
        kept = self.scratch / "kept"
        for length in 1000, 3000:
            self.time(spans(KERNEL, "k", MS, length, 10, 5000), "-o", kept)
        for pattern in "*", "*.json":
            merged = run(FAULTLINE, "report", *sorted(kept.glob(pattern)), "--format=json")
            (row,) = json.loads(merged.stdout)["timings"]
            self.assert_has(row, count=20, total_ns=40_000)
        self.assertIn("give its directory", run(FAULTLINE, "report", *kept.glob("*.flt")).stderr)

    def test_spans_without_room_are_counted(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (960_000, 960_000))

        result = self.time(spans(KERNEL, "k", MS, 700, 50_000, 1000), preexec_fn=limit)
        self.assertEqual((result.returncode, result.rows["k"]["count"]), (0, 20_000))
        self.assertIn("lacks 30000 events", result.stderr)

    def test_names_past_the_limit_share_a_row(self):
        result = self.time(spans(LABEL, "step #", MS, 700, 70_000, 1000))
        self.assertEqual(result.rows["(other names)"]["count"], 70_000 - 65_536)
        self.assertIn("and 65507 more", result.stderr)


if __name__ == "__main__":
    main()
