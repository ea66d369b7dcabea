"""`faultline time`: which spans a program gives, and that their times are right."""

import collections
import statistics
import struct
import time
import unittest

import acts
import harness
import khronos
import scenes

plays_clock = unittest.skipIf(khronos.ON_GPU, "the injecting layer knows only lavapipe's clock")
Span = collections.namedtuple("Span", "start end call name track thread type others")
SUBMIT = 5
MS = 1_000_000


def counts(result, *types):
    rows = result.report["timings"]
    return {row["name"]: row["count"] for row in rows if row["type"] in types}


def row(result, name):
    (found,) = [row for row in result.report["timings"] if row["name"] == name]
    return found


def own_times(result, name):
    lines = [line.split() for line in result.stdout.splitlines()]
    return [int(words[1]) for words in lines if words[0] == name]


class Timed(acts.Case):
    """On lavapipe, relays copy each timestamp out."""

    executable = "timed"
    clock = {}

    def time(self, name, *options, env=None, missing=(), **inject):
        """The validation layer watches from below. Adds the `spans`, by their start."""
        below = self.environment(**{**self.clock, **inject})
        watched = khronos.validation(below)
        if "INJECT_PERIOD" in below:
            watched["VK_INSTANCE_LAYERS"] += ":" + below["VK_INSTANCE_LAYERS"]
            if "VK_LAYER_PATH" in watched:
                watched["VK_LAYER_PATH"] += ":" + below["VK_ADD_LAYER_PATH"]
        kept = self.scratch / f"run{len(list(self.scratch.iterdir()))}"
        began = time.monotonic_ns()
        result = self.act(name, "-o", kept, *options, mode="time", env={**watched, **(env or {})})
        self.assert_clean(result)
        self.assertNotIn("Validation", result.stdout + result.stderr)
        problems = result.report.get("problems", [])
        self.assertEqual(len(problems), len(missing), problems)
        for problem, pattern in zip(problems, missing):
            self.assertRegex(problem, pattern)
        data = b"".join(path.read_bytes() for path in kept.glob("*.flt"))
        result.spans = sorted(Span(*fields) for fields in struct.iter_unpack("5QI2H", data))
        for span in result.spans:
            self.assertTrue(began < span.call and span.start <= span.end and span.thread, span)
        return result

    def assert_on_the_hosts_clock(self, result, slack=MS // 10):
        """The program waits for each submission before it makes the next."""
        submits = [span for span in result.spans if span.type == SUBMIT]
        for span, next_call in zip(submits, [s.call for s in submits[1:]] + [time.monotonic_ns()]):
            self.assertTrue(span.call - slack < span.start < span.end < next_call + slack, span)

    def assert_agrees(self, result):
        """A busy machine can hold lavapipe up between any two timestamps, so its best counts."""
        for name in "short", "long":
            own = own_times(result, name)
            self.assert_has(row(result, name), type="label", count=len(own))
            self.assertGreater(min(own), 100_000)
        labels = [span.end - span.start for span in result.spans if span.type == SUBMIT + 1]
        for name, ours in ("short", labels[::2]), ("long", labels[1::2]):
            errors = [abs(a / b - 1) for a, b in zip(ours, own_times(result, name))]
            self.assertLess((statistics.median if khronos.ON_GPU else min)(errors), 0.02, name)

    def test_times_agree_with_the_programs_own(self):
        for simultaneous in "0", "1":
            with self.subTest(simultaneous=simultaneous):
                result = self.time("own", env={"SIMULTANEOUS": simultaneous, "GROUPS_EACH": "8"})
                self.assert_agrees(result)
                self.assert_on_the_hosts_clock(result)
                self.assertEqual(counts(result, "command"), {"busy.comp": 5 * 21})

    def test_commands_that_may_overlap_are_timed_together(self):
        result = self.time("groups")
        together = {"spin": 1, "spin (several)": 1, "spin + vkCmdFillBuffer": 1}
        self.assertEqual(counts(result, "command"), together)
        self.assertEqual(counts(result, "copy"), {"vkCmdFillBuffer": 1})

    def test_each_command(self):
        result = self.time("groups", "--each-command")
        self.assertEqual(counts(result, "command", "copy"), {"spin": 4, "vkCmdFillBuffer": 2})
        spans = [span for span in result.spans if span.type != SUBMIT]
        self.assertTrue(all(a.end <= b.start for a, b in zip(spans, spans[1:])), spans)

    def test_labels_nest_across_submissions(self):
        result = self.time("nested")
        names = ["queue", "across", "first", "empty", "second", "third"]
        self.assertEqual(counts(result, "label"), dict.fromkeys(names, 1))
        total = {name: row(result, name)["total_ns"] for name in names}
        self.assertEqual(total["empty"], 0)
        self.assertGreater(total["across"], total["first"] + total["second"])
        self.assertGreaterEqual(total["queue"], total["across"] + total["third"])

    def test_labels_that_are_too_deep_are_counted(self):
        result = self.time("deep", missing=["^6 times are missing: .* 64 deep"])
        self.assertEqual(counts(result, "label"), {"level": 64})

    def test_simultaneous_use_of_a_primary_and_its_secondary(self):
        result = self.time("repeated")
        self.assertEqual(counts(result, "label"), {"outer": 3, "inner": 180})
        commands = [span for span in result.spans if span.type == SUBMIT - 2]
        self.assertEqual(len({span.end for span in commands}), 180)

    def test_secondaries_that_are_kept_or_recorded_anew(self):
        result = self.time("rerecorded")
        self.assertEqual(counts(result, "label"), {"kept": 50, "fresh": 50})
        self.assert_on_the_hosts_clock(result)

    def test_multiview(self):
        result = self.time("multiview")
        expected = {"stereo": 2, "two views": 40, "three views": 40}
        self.assertEqual(counts(result, "label", "pass", "command"), expected)
        self.assertLess(row(result, "two views")["total_ns"], row(result, "stereo")["total_ns"])
        each = self.time("multiview", "--each-command")
        self.assertEqual(counts(each, "command"), {"point.vert": 80})

    def test_side_by_side(self):
        result = self.time("side-by-side")
        first, second = [span for span in result.spans if span.type == SUBMIT]
        union = max(first.end, second.end) - first.start - max(0, second.start - first.end)
        self.assertEqual(counts(result, "submit"), {"long": 1, "short": 1})
        self.assertEqual(result.report["gpus"][0]["busy_ns"], union)

    def test_the_last_queue_family_that_only_transfers(self):
        result = self.time("transfers")
        self.assertEqual(counts(result, "copy"), {"vkCmdCopyBuffer": 5})
        self.assert_on_the_hosts_clock(result)

    def test_a_program_that_exits_without_cleaning_up(self):
        self.assertEqual(counts(self.time("undestroyed"), "submit"), {"command buffer": 1})

    def test_pools_grow_and_nothing_is_dropped(self):
        result = self.time("many", env={"FRAMES": "20"})
        self.assertEqual(counts(result, "label", "copy"), {"level": 18000, "vkCmdFillBuffer": 2000})


@plays_clock
class OnAPlayedGpu(Timed):
    """The host reads each timestamp, of a 32-bit counter that soon wraps and is not in nanoseconds."""

    clock = {"period": 52.083, "bits": 32}

    def test_times_agree_with_the_programs_own(self):
        for period in 52.083, 0.5:
            with self.subTest(period=period):
                paced = {"PAUSE_US": "10000", "GROUPS_EACH": "8"}
                result = self.time("own", env=paced, period=period)
                self.assert_agrees(result)
                self.assert_on_the_hosts_clock(result)

    def test_simultaneous_use_of_a_primary_and_its_secondary(self):
        self.skipTest("the injecting layer does not change ticks that a relay copies")

    def test_the_counter_wraps_inside_a_span(self):
        result = self.time("side-by-side", stamps_ms="90 110 110 111", period=1)
        self.assertAlmostEqual(row(result, "long")["total_ns"], 20 * MS, delta=0.002 * 20 * MS)

    def test_overlapping_work_keeps_its_times_and_counts_once(self):
        result = self.time("side-by-side", stamps_ms="0 20 18 23")
        (gpu,) = result.report["gpus"]
        found = row(result, "long")["total_ns"], row(result, "short")["total_ns"], gpu["busy_ns"]
        self.assertEqual([round(ns / MS, 1) for ns in found], [20, 5, 23])

    def test_a_queue_that_only_transfers(self):
        # No real device has only this family, so pipelines and query pools are not allowed on it.
        unused = {"VK_LAYER_MESSAGE_ID_FILTER": "0xe230a06f,0x3eec3b61"}
        result = self.time("transfers", queue_flags=khronos.TRANSFER, env=unused)
        self.assertEqual(counts(result, "copy"), {"vkCmdCopyBuffer": 5})

    def test_a_queue_without_timestamps(self):
        result = self.time("groups", bits=0, missing=["^5 times are missing: .* no timestamps"])
        self.assertEqual(result.report["timings"], [])

    def test_commands_that_come_too_fast_are_sampled(self):
        result = self.act("rapid", mode="time", **self.clock)
        # Once in a thousand runs, one of them shares a counter with the frequent command.
        exact = [r for r in result.report["timings"] if r["count"] == 10 and "estimated" not in r]
        self.assertTrue({r["name"] for r in exact} & {"spin", "vkCmdUpdateBuffer"})
        self.assert_has(row(result, "command buffer"), count=200, estimated=None)
        fills = row(result, "vkCmdFillBuffer")
        self.assertTrue(fills["estimated"])
        self.assertAlmostEqual(fills["count"], 70_000, delta=3_000)
        self.assertRegex(result.stderr, r"\d~ .* vkCmdFillBuffer\n(.*\n)*note: .* marked ~")

    def test_without_calibration(self):
        result = self.time("own", uncalibrated=1, env={"GROUPS_EACH": "8"})
        self.assert_agrees(result)
        self.assertTrue(all(span.call <= span.start for span in result.spans))
        self.assertRegex(result.report["timing_notes"][0], "no calibrated timestamps")


class Waiting(acts.Case):
    executable = "timed"

    def test_reading_never_waits_for_the_queue(self):
        self.assertEqual(counts(self.act("held", mode="time"), "label"), {"again": 2})

    def test_a_command_buffer_on_two_queues_at_once_is_counted_as_missing(self):
        result = self.act("two-queues", mode="time")
        if result.returncode == khronos.UNSUPPORTED:
            self.skipTest("the device has only one queue")
        self.assertEqual(counts(result, "label"), {"shared": 4})
        (problem,) = result.report["problems"]
        self.assertRegex(problem, "^12 times are missing: .* used again")

    @scenes.wild
    def test_times_that_were_never_read_are_counted(self):
        result = self.act("held", mode="time", env={"ABANDON": "1"})
        (problem,) = result.report["problems"]
        self.assertRegex(problem, r"^(3|6) times are missing: the work had not ended")
        read = sum(row["count"] for row in result.report["timings"])
        self.assertEqual(read + int(problem[0]), 6)


class Frames(acts.Case):
    """The frames that the breadcrumbs' tests record in several ways."""

    executable = "frames"
    time = Timed.time
    clock = {}

    def test_each_pass_is_timed_once_for_each_execution(self):
        passes = ["shadow", "geometry", "lighting", "bloom", "tonemap"]
        ways = {
            "five": 1,
            "secondaries": 1,
            "rendered": 1,
            "again": 3,
            "at-once": 3,
            "threads": 400,
        }
        for name, count in ways.items():
            # Debian 12's validation layer crashes on labels from threads, also without faultline.
            unwatched = scenes.OLD_TOOLS and name == "threads"
            with self.subTest(name):
                result = self.time(name, env={"VK_INSTANCE_LAYERS": ""} if unwatched else None)
                self.assertEqual(counts(result, "label"), dict.fromkeys(passes, count))

    def test_a_suspended_pass_is_one_span(self):
        found = counts(self.time("suspended"), "pass", "submit", "label")
        self.assertEqual(found, {"render pass 8x8": 1, "first": 1, "shadow": 1, "geometry": 1})


class Names(scenes.Case):
    def names(self, shaders, delivery="module", **keys):
        scene = self.scene(shaders, [256], delivery=delivery, **keys)
        features = scenes.NEEDS.get(delivery, ())
        validate = not (scenes.OLD_TOOLS and delivery == "library")
        result = self.play(
            scene, features=features, mode="time", options=["--each-command"], validate=validate
        )
        self.assert_clean(result)
        self.assertEqual(result.scenes, self.play(scene, features=features, mode=None).scenes)
        return list(counts(result, "command"))

    def test_a_dispatch_goes_by_its_source_file(self):
        for delivery in "module", "inline", "object":
            with self.subTest(delivery):
                self.assertEqual(self.names(scenes.FILL, delivery), ["shader.comp"])

    def test_a_draw_goes_by_its_fragment_shader(self):
        for delivery in "module", "library", "object":
            with self.subTest(delivery):
                shaders = {"vert": scenes.TRIANGLE, "frag": scenes.WHITE}
                self.assertEqual(self.names(shaders, delivery), ["shader.frag"])

    def test_shaders_that_share_an_entry_point_stay_apart(self):
        keys = {"flags": ("-e", "blur", "--source-entrypoint", "main"), "entry": "blur"}
        names = [self.names(scenes.FILL.replace("7", digit), **keys)[0] for digit in "78"]
        self.assertRegex(names[0], "^shader [0-9a-f]{8}:blur$")
        self.assertNotEqual(*names)

    def test_without_debug_information_the_name_is_a_hash_of_the_code(self):
        first, again = (self.names(scenes.FILL, flags=()) for _ in range(2))
        self.assertRegex(first[0], "^shader [0-9a-f]{8}$")
        self.assertEqual(first, again)
        self.assertNotEqual(first, self.names(scenes.FILL.replace("7", "8"), flags=()))


if __name__ == "__main__":
    harness.main()
