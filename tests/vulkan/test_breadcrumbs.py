"""A lost device or a hang: which work was in flight, and what is known of the rest."""

import json
import os
import signal
import subprocess
import time
import unittest

import acts
import harness
import khronos
from harness import states

PASSES = ["shadow", "geometry", "lighting", "bloom", "tonemap"]
LAYOUTS = ["one", "five", "secondaries", "rendered"]
OFFERS = ["", "markers", "checkpoints"]

endless = unittest.skipUnless(
    khronos.CONDA.exists() and khronos.driver() == khronos.driver("conda"),
    "only the newer lavapipe runs an endless loop, and can safely be left in one",
)


def frame(at, state):
    return acts.in_flight(PASSES, at, state)


def spans(finding):
    return [(item["state"], item["first"], item["last"]) for item in finding["work"]]


class Frames(acts.Case):
    executable = "frames"

    def lose(self, layout, at, *options, loss_ms=0, **keywords):
        result = self.act(layout, *options, at=at, loss_ms=loss_ms, **keywords)
        self.assertEqual(result.returncode, 1, result.stderr)
        return self.only_finding(result)


class Loss(Frames):
    def test_at_each_pass(self):
        for layout in LAYOUTS:
            for offers in OFFERS:
                for at in range(1, 6):
                    with self.subTest(layout=layout, offers=offers, at=at):
                        finding = self.lose(layout, at, offers=offers)
                        self.assertEqual(states(finding), frame(at, "affected"))
                        self.assert_has(finding, kind="device-lost", label=PASSES[at - 1])

    def test_at_each_pass_on_nvidias_driver(self):
        for layout in LAYOUTS:
            for at in range(1, 6):
                with self.subTest(layout=layout, at=at):
                    finding = self.lose(layout, at, offers="markers", nvidia=580)
                    self.assertEqual(states(finding), frame(at, "affected"))

    def test_only_on_nvidias_own_driver_a_barrier_ends_dispatches(self):
        """It is seen by what it holds back."""
        for version, state in (580, "pending"), (26, "affected"):
            finding = self.lose("apart", 1, offers="markers", nvidia=version)
            self.assertEqual(states(finding)[:2], [("shadow", "affected"), ("geometry", state)])

    def test_under_check(self):
        finding = self.lose("one", 3, mode="check", offers="markers")
        self.assertEqual(states(finding), frame(3, "affected"))
        self.assert_from(finding["host_stack"], "/* a pass */")

    @acts.on_lavapipe
    def test_checked_work_ends_with_a_barrier_though_secondaries_suspended_a_pass(self):
        """That barrier shows reports to the host. Here it is seen by what it holds back."""
        finding = self.lose("suspended-in-secondaries", 1, mode="check", offers="markers")
        self.assertIn(("geometry", "pending"), states(finding))

    def test_nvidias_driver_needs_no_such_barrier(self):
        finding = self.lose(
            "suspended-in-secondaries", 1, mode="check", offers="markers", nvidia=580
        )
        self.assertIn(("geometry", "affected"), states(finding))

    def test_under_time(self):
        """Marks then go before the program's own timestamps."""
        for layout, at in ("one", 3), ("stamped", 1), ("stamped", 2), ("stamped", 5):
            with self.subTest(layout=layout, at=at):
                finding = self.lose(layout, at, mode="time", offers="markers")
                self.assertEqual(states(finding), frame(at, "affected"))

    def test_what_the_finding_says(self):
        finding = self.lose("five", 3, offers="markers")
        self.assert_has(finding, code="VK_ERROR_DEVICE_LOST", severity="error", later_failures=2)
        self.assert_has(finding["command"], name="vkCmdDispatch", pipeline="spin", batch="lighting")
        self.assert_from(finding["host_stack"], "/* a pass */")
        self.assert_from(finding["consequences"][0]["stack"], "/* first wait */")
        self.assertEqual(states(finding, "command_buffers"), frame(3, "affected"))
        self.assertEqual(finding["command_buffers"][2]["submitted"][0]["function"], "gpu_submit")
        signposts = [(f"in {name}", state) for name, state in frame(3, "affected")]
        self.assertEqual(states(finding, "signposts"), signposts)

    def test_a_label_that_an_earlier_submission_left_open(self):
        """One that lies too deep to be kept is left out, and no other stands in for it."""
        for ended, label in (71, f"depth {1:200}"), (8, f"depth {64:200}"), (7, None):
            finding = self.lose("left-open", 1, offers="markers", env={"ENDED": str(ended)})
            self.assertEqual(finding.get("label"), label)

    def test_passes_that_may_overlap_are_all_in_flight(self):
        finding = self.lose("overlapping", 3, offers="markers,fault", offset=0)
        self.assertEqual(states(finding), [(name, "affected") for name in PASSES])
        self.assertNotIn("label", finding)

    def test_a_command_buffer_that_ran_before(self):
        for offers in OFFERS:
            finding = self.lose("again", 12, offers=offers)
            self.assertEqual(states(finding), frame(2, "affected"))
            self.assertEqual(finding["work"][0]["submission"], 3)

    def test_a_command_buffer_in_flight_several_times(self):
        finding = self.lose("at-once", 2, offers="markers,fault", offset=0)
        self.assertEqual(
            states(finding),
            [(name, "affected" if name == "geometry" else "unknown") for name in PASSES],
        )

    def test_scrambled_markers_are_not_believed(self):
        for how in "zeros", "ones", "noise":
            for offers in "fault", "markers,fault":
                finding = self.lose("one", 3, offers=offers, scramble=how, offset=0)
                for (_, state), (_, true) in zip(states(finding), frame(3, "affected")):
                    self.assertIn(state, {"unknown", "completed" if true == "completed" else ""})
                self.assertNotIn("host_stack", finding)

    def test_what_was_seen_before_the_scrambling_stands(self):
        finding = self.lose("one", 3, offers="markers", scramble="noise", loss_ms=300)
        self.assertEqual([s for _, s in states(finding)], ["completed"] * 2 + ["unknown"] * 3)

    @acts.on_lavapipe
    def test_checkpoints_survive_scrambling(self):
        for at in range(1, 6):
            finding = self.lose("one", at, offers="checkpoints", scramble="noise")
            self.assertEqual(states(finding), frame(at, "affected"))

    def test_slow_work_that_was_still_advancing(self):
        finding = self.lose("unlabelled", 51, offers="markers", pace_ms=40)
        self.assert_has(finding, kind="timeout", advancing=True)
        self.assertGreater(finding["age_ns"], 1.5e9)
        self.assertEqual(
            spans(finding), [("completed", 1, 50), ("affected", 51, 51), ("pending", 52, 100)]
        )
        self.assert_from(finding["host_stack"], "/* one of many */")

    def test_marks_thin_out_in_a_long_command_buffer(self):
        finding = self.lose("unlabelled", 70000, offers="markers", env={"DISPATCHES": "100000"})
        done, (state, first, last), waiting = spans(finding)
        self.assertEqual((done, state), (("completed", 1, first - 1), "affected"))
        self.assertEqual(waiting, ("pending", last + 1, 100000))
        self.assertTrue(first <= 70000 <= last < first + 500)

    def test_break(self):
        result = self.act("one", "--break", at=1, loss_ms=0)
        self.assertEqual(result.returncode, 128 + signal.SIGTRAP)
        self.assertEqual(self.only_finding(result)["kind"], "device-lost")


class Faults(Frames):
    def test_an_address_blames_the_lone_pass(self):
        for at in range(1, 6):
            finding = self.lose("one", at, offers="markers,fault,bindings", offset=8192)
            self.assertEqual(states(finding), frame(at, "faulted"))
            self.assertEqual(states(finding, "command_buffers"), [("frame", "faulted")])
            self.assert_has(finding, kind="page-fault", access="write")
            self.assert_has(finding["resource"], name="velocities", size=65536, offset=8192)

    def test_each_queue_has_its_own_states(self):
        finding = self.lose("queues", 2, offers="markers,fault", offset=0)
        self.assertEqual(states(finding), frame(2, "faulted") + [("physics", "completed")])
        finding = self.lose("queues", 6, offers="markers,fault", offset=0)
        self.assertEqual(
            states(finding), [("physics", "faulted")] + [(name, "completed") for name in PASSES]
        )
        self.assertEqual(finding["work"][0]["queue"], "queue 1 of family 0")

    def test_no_address_no_blame(self):
        finding = self.lose("one", 2, offers="markers,fault,bindings")
        self.assertEqual((finding["kind"], states(finding)), ("device-lost", frame(2, "affected")))
        self.assertNotIn("resource", finding)

    def test_a_freed_buffer(self):
        for offers in "fault,bindings", "fault":
            finding = self.lose("freed", 4, offers=offers, offset=16)
            self.assertIn("16 bytes into freed buffer `velocities`", finding["message"])
            self.assert_from(finding["resource"]["freed"], "/* too early */")
            self.assertIn("make_buffer", [f["function"] for f in finding["resource"]["allocated"]])

    def test_just_past_a_buffer(self):
        finding = self.lose("one", 4, offers="fault,bindings", offset=65536 + 4)
        self.assertIn("4 bytes past the end of buffer `velocities`", finding["message"])

    def test_far_from_any_buffer(self):
        finding = self.lose("one", 4, offers="fault,bindings", offset=1 << 30)
        self.assertEqual(finding["kind"], "page-fault")
        self.assertNotIn("resource", finding)


class Hangs(Frames):
    def test_at_each_pass(self):
        for layout in LAYOUTS:
            for offers in OFFERS if layout == "one" else ["markers"]:
                for at in range(1, 6):
                    with self.subTest(layout=layout, offers=offers, at=at):
                        result = self.act(layout, "--timeout", "0.02", at=at, offers=offers)
                        finding = self.only_finding(result)
                        self.assertEqual(result.returncode, 1)
                        self.assert_has(finding, kind="timeout", severity="error")
                        self.assertEqual(states(finding), frame(at, "faulted"))

    def test_a_warning_is_printed_while_the_program_waits(self):
        report = self.scratch / "report.json"
        command = [harness.FAULTLINE, "--hang-after", "0.3", "--json", report]
        with subprocess.Popen(
            [*command, acts.BUILT / "frames", "one"],
            env={**os.environ, **self.environment(at=2)},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            first = process.stderr.readline()
            time.sleep(0.1)
            process.terminate()
            process.stderr.read()
        self.assertRegex(first, r"warning\[FL0202\]: pass `geometry` has run for")
        self.assertEqual(process.returncode, 128 + signal.SIGTERM)
        (finding,) = json.loads(report.read_text())["findings"]
        self.assertIn("SIGTERM", finding["message"])

    def test_a_warning_becomes_an_error_with_the_loss(self):
        result = self.act("one", "--hang-after", "0.05", at=2, loss_ms=400)
        found = [(f["kind"], f["severity"], f["label"]) for f in result.report["findings"]]
        self.assertEqual(
            found, [("timeout", "error", "geometry"), ("device-lost", "error", "geometry")]
        )

    def test_work_that_advances_is_not_hung(self):
        options = "--hang-after", "0.7", "--timeout", "0.7"
        self.assert_clean(self.act("unlabelled", *options, offers="markers", pace_ms=10))


class OnTheDriver(Frames):
    """With the portable markers, which the driver really writes."""

    def test_work_that_is_held_or_done_is_not_hung(self):
        for name in "semaphore", "event", "unwaited":
            with self.subTest(name):
                self.assert_clean(self.act(name, "--hang-after", "1"))

    def test_marks_are_valid_and_change_nothing(self):
        for name in *LAYOUTS, "overlapping", "suspended", "again", "at-once":
            with self.subTest(name):
                validated = khronos.validation(khronos.driver())
                result = self.act(name, env=validated)
                self.assert_clean(result)
                bare = harness.run(acts.BUILT / "frames", name, env=khronos.driver())
                self.assertEqual(result.stdout, bare.stdout)

    def test_checks_put_nothing_between_the_parts_of_a_pass(self):
        for name in "suspended", "suspended-in-secondaries":
            validated = khronos.validation(khronos.driver())
            self.assert_clean(self.act(name, mode="check", env=validated))

    def test_threads_that_record_submit_and_free(self):
        for mode in "run", "check":
            result = self.act("threads", mode=mode)
            self.assert_clean(result)
            self.assertEqual(result.stdout, f"{4 * 100 * 5 * 4}\n")

    @endless
    def test_an_endless_loop(self):
        result = self.act("one", "--timeout", "1", env={"ENDLESS": "3"})
        self.assertEqual(states(self.only_finding(result)), frame(3, "faulted"))

    @endless
    def test_a_loop_that_loses_the_device_has_its_line(self):
        result = self.act("abandoned", mode="check", env={"ENDLESS": "2"}, reset_ms=3000)
        loop, loss = result.report["findings"]
        self.assert_has(loop, kind="runaway-loop", severity="error", label="geometry")
        self.assertEqual(
            loop["shader"]["line"], harness.line_of(acts.SOURCES / "spin.comp", "// loop")
        )
        self.assert_has(loss, kind="timeout", advancing=False, code="VK_ERROR_DEVICE_LOST")
        self.assertEqual(states(loss), frame(2, "affected"))


if __name__ == "__main__":
    harness.main()
