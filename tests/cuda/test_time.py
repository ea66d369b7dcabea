"""`time` on the stand-in drivers, by CUPTI and by events."""

import struct
import time
from collections import namedtuple

from cuda_driver import CASES, dump_of
from harness import main, run, states, unsanitized
from stand_in import PROFILER, StandInCase, needs_cupti

Span = namedtuple("Span", "start end call name track thread type")
KERNEL, LABEL = 0, 6


class EitherWay:
    options = []

    def time(self, *words, options=(), **env):
        options = [*self.options, *options]
        result = self.faultline("time", CASES, *words, options=options, env=self.environment(**env))
        result.rows = {row["name"]: row for row in result.report.get("timings", [])}
        result.counts = {name: row["count"] for name, row in result.rows.items()}
        return result

    def test_each_kind_of_work(self):
        result = self.time("timed")
        self.assert_clean(result)
        self.assertEqual(
            {name: (row["type"], row["count"]) for name, row in result.rows.items()},
            {
                "before": ("kernel", 1),
                "after": ("kernel", 9),
                "graph 1, of 3 kernels": ("graph", 1),
                "copy to the host": ("copy", 1),
                "step": ("label", 2),
                "inner": ("label", 2),
            },
        )
        self.assertTrue(200e6 <= result.rows["before"]["total_ns"] <= int(result.stdout) + 1000)
        (gpu,) = result.report["gpus"]
        self.assertEqual({track["name"] for track in gpu["tracks"]}, {"default stream", "stream 1"})
        self.assertIn(self.method, result.stderr)
        self.assertNotIn("incomplete", result.report)

    def timeline(self, case):
        result = self.time(case, options=["-o", self.scratch / "kept"])
        (file,) = self.scratch.glob("kept/*.flt")
        words = struct.iter_unpack("5Q2I", file.read_bytes())
        return result, sorted(Span(*span) for span in words)

    def test_one_clock_and_nested_ranges(self):
        began = time.monotonic_ns()
        _, spans = self.timeline("timed")
        ended = time.monotonic_ns()
        for span in spans:
            self.assertTrue(began < span.call <= span.start <= span.end < ended, span)
            self.assertEqual(span.thread, spans[0].thread)
        kernels = [span for span in spans if span.type == KERNEL]
        self.assertLess(kernels[1].call, kernels[0].end)
        ranges = [s for s in spans if s.type == LABEL and s.track == kernels[0].track]
        self.assertEqual(
            [(span.start, span.end) for span in ranges],
            [(kernels[first].start, kernels[last].end) for first, last in ((0, 6), (1, 3), (4, 6))],
        )

    def test_started_ranges_overlap_and_hold_the_work_of_any_thread(self):
        result, spans = self.timeline("started_ranges")
        self.assertEqual(result.counts, {"after": 15, "never ended": 1, "backward": 1, "late": 1})
        kernels = [span for span in spans if span.type == KERNEL]
        self.assertEqual(
            [(span.start, span.end) for span in spans if span.type == LABEL],
            [
                (kernels[first].start, kernels[last].end)
                for first, last in ((0, 14), (3, 8), (6, 11))
            ],
        )

    def test_many_ranges_for_each_launch(self):
        self.assertEqual(self.time("deep_ranges").counts, {"after": 6000, "deep": 24000})

    def test_ranges_wait_for_work_that_is_still_queued(self):
        result = self.time("ranges_behind_slow_work")
        self.assertEqual(result.counts, {"before": 1, "after": 300, "deep": 9600})
        self.assertNotIn("incomplete", result.report)

    def test_a_started_range_is_written_whatever_lies_outside_it(self):
        self.assert_has(self.time("ranges_beside_silence").counts, after=3, beside=1)

    def test_work_before_a_context_ends(self):
        self.assertEqual(self.time("timed_contexts").counts, {"after": 6})

    def test_a_fault_names_its_kernel(self):
        result = self.time("fault", "load", **dump_of("load"))
        finding = self.only_finding(result)
        self.assertEqual(finding["shader"]["function"], "load")
        self.assertIn(("load", "faulted"), states(finding))
        self.assertEqual("line" in finding["shader"], self.gives_lines)
        self.assertIn("not read before a fault", result.stderr)
        self.assert_as_bare(result, "fault", "load")


class WithProfiler:
    @needs_cupti
    def test_the_programs_profiler_comes_first(self):
        for more in {}, {"BY_NAME": "1"}:
            env = {"PROFILER": str(PROFILER), **more}
            result = self.time("profiled", **env)
            bare = run(CASES, "profiled", env=self.environment(**env))
            self.assertEqual([result.stdout, bare.stdout], ["the profiler saw before\n"] * 2)
            self.assertEqual(result.counts, {"before": 1, "after": 6})

    @unsanitized
    def test_a_long_run_loses_nothing_and_takes_no_more_memory(self):
        result = self.time("long_timed")
        self.assertEqual(result.counts, {"after": 200000, "step": 20000, "started": 20000})
        self.assertLess(int(result.stdout), 1024)


@needs_cupti
class ByCupti(EitherWay, WithProfiler, StandInCase):
    method = "timed by CUPTI, so a fault has a kernel but no line"
    gives_lines = False


class ByEvents(EitherWay, WithProfiler, StandInCase):
    options = ["--no-cupti"]
    method = "timed between events"
    gives_lines = True


class OldDriver(EitherWay, StandInCase):
    driver = "old"
    method = "timed between events"
    gives_lines = False


if __name__ == "__main__":
    main()
