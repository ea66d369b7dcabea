"""On NVIDIA's driver, rapid short submissions leave it to their signals to tell that they ended."""

import unittest

import acts
import harness
import khronos
from harness import states

STREAK = 200
PASSES = ["upload", "scale", "denoise", "sharpen", "download"]
NVIDIA = {"offers": "markers,fault", "nvidia": 580}
DRAWS = khronos.GRAPHICS | khronos.COMPUTE


def passes(at, state):
    return acts.in_flight(PASSES, at, state)


class Rapid(acts.Case):
    executable = "rapid"
    timeline = "0"

    def environment(self, **inject):
        return {**super().environment(**inject), "TIMELINE": self.timeline}

    def stop(self, name, at, *options, **keywords):
        """The states, once the dispatch of that number after the streak never ends."""
        result = self.act(name, *options, at=STREAK + at, **{**NVIDIA, **keywords})
        self.assertEqual(result.returncode, 1, result.stderr)
        return states(self.only_finding(result))

    def submitted(self, name, queue_flags=khronos.COMPUTE, **keywords):
        """The commands after the streak: W is work, P a pipeline and | a barrier. Markers at the
        top of the pipe are t, and those at the bottom b."""
        keywords = {"late_signals": 1, **NVIDIA, **keywords}
        result = self.act(name, trace=1, queue_flags=queue_flags, **keywords)
        self.assert_clean(result)
        return result.stdout.splitlines()[STREAK:-1]


class OneQueue(Rapid):
    def test_a_fault_at_each_pass(self):
        for mode in "run", "time":
            for at in range(1, 6):
                found = self.stop("five", at, mode=mode, loss_ms=0, offset=0)
                self.assertEqual(found, passes(at, "faulted"))

    def test_a_hang_at_each_pass(self):
        for at in range(1, 6):
            self.assertEqual(self.stop("five", at, "--timeout", "0.02"), passes(at, "faulted"))

    def test_a_hang_in_a_pass_that_signals_nothing_after_all(self):
        found = self.stop("five", 5, "--timeout", "0.02", env={"SILENT": "5"})
        self.assertEqual(found, passes(5, "faulted"))

    def test_a_fault_in_the_pass_after_the_last_such_one(self):
        found = self.stop("five", 5, loss_ms=0, offset=0, env={"SILENT": "4"})
        self.assertEqual(found, passes(5, "faulted"))

    def test_the_signals_of_a_lost_device_clear_no_work(self):
        for at in 2, 5:
            found = self.stop("five", at, loss_ms=200, false_signals=1)
            self.assertEqual(found, passes(at, "affected"))

    def test_finished_work_is_not_hung(self):
        for name, silent in ("five", "0"), ("five", "5"), ("discarded", "0"):
            env = {"IDLE_MS": "400", "SILENT": silent}
            self.assert_clean(self.act(name, "--hang-after", "0.1", env=env, **NVIDIA))


class TwoQueues(Rapid):
    def last_pass(self, name="beside", at=1, loss_ms=0, **keywords):
        """Its state, when it has ended and work on the other queue loses the device."""
        found = dict(self.stop(name, at, "--no-validation", loss_ms=loss_ms, **keywords))
        self.assertEqual([found[name] for name in PASSES[:-1]], ["completed"] * 4)
        self.assertEqual(found["physics"], "affected")
        return found[PASSES[-1]]

    def test_a_last_pass_stays_a_suspect_without_proof_that_the_device_was_sound(self):
        self.assertEqual(self.last_pass(env={"MARKED": "1"}, loss_ms=200), "affected")

    def test_a_signal_that_has_not_come_is_such_proof(self):
        self.assertEqual(self.last_pass(loss_ms=400), "completed")

    def test_so_is_work_that_began_after_the_wait(self):
        self.assertEqual(self.last_pass("before", at=6), "completed")

    def test_other_work_keeps_its_last_mark(self):
        for env, keywords in [
            ({}, {"mode": "check"}),
            ({}, {"nvidia": 26}),
            ({"LAST_LENGTH": "17"}, {}),
            ({"SILENT": "4"}, {}),
            ({"PAUSE_MS": "15"}, {}),
        ]:
            with self.subTest(env=env, **keywords):
                self.assertEqual(
                    self.last_pass(env={"MARKED": "1", **env}, **keywords), "completed"
                )


@acts.on_lavapipe
class OneComputeQueue(OneQueue):
    def environment(self, **inject):
        return super().environment(queue_flags=khronos.COMPUTE, **inject)


class OneQueueWithSemaphores(OneQueue):
    timeline = "1"


class TwoQueuesWithSemaphores(TwoQueues):
    timeline = "2"

    def test_other_work_keeps_its_last_mark(self):
        """A semaphore that is signalled after some stages says nothing of the rest."""
        self.assertEqual(self.last_pass(env={"MARKED": "1", "SIGNAL_STAGES": "4096"}), "completed")


@acts.on_lavapipe
class Transfers(Rapid):
    def test_those_that_nothing_saw_end_are_suspects(self):
        found = self.stop("five", 3, loss_ms=0, queue_flags=khronos.TRANSFER)
        self.assertEqual(found[2:], [(name, "affected") for name in PASSES[2:]])

    def test_one_that_takes_long_may_be_waiting(self):
        for length in "1", "40":
            late = {
                "loss_ms": 1500,
                "queue_flags": khronos.TRANSFER,
                "env": {"LAST_LENGTH": length},
            }
            found = self.stop("five", 3, "--hang-after", "0.1", **late)
            self.assertEqual([state for _, state in found], ["completed"] * 2 + ["unknown"] * 3)


@acts.on_lavapipe
class FirstMarks(Rapid):
    def test_on_a_compute_queue_it_comes_first(self):
        self.assertEqual(self.submitted("openings", khronos.COMPUTE)[1:], ["|tPW", "|t|PW", "|t"])

    def test_on_a_graphics_queue_it_comes_before_a_barrier_and_adds_none(self):
        self.assertEqual(self.submitted("openings", DRAWS)[1:], ["PtbW", "tb|PW", ""])

    def test_one_before_a_wait_for_the_host_vouches_for_the_work_before(self):
        found = self.stop("waiting", 2, loss_ms=0, late_signals=1, queue_flags=khronos.COMPUTE)
        self.assertEqual(found[0], ("upload", "completed"))

    def test_none_parts_a_suspended_pass_and_that_ends_the_streak(self):
        self.assertEqual(self.submitted("resumed", DRAWS), ["tb", "W", "PWb", "P|ttW|t"])


@acts.on_lavapipe
class Lockstep(Rapid):
    """A program that waits for each submission before it records the next gets no marks."""

    BARE, MARKED, PRELUDE = "PW", "|tPW", "|t"
    HELD_UP = [
        ("gated", {"SHUT_MS": "1"}),
        ("gated", {"BEFORE": "1"}),
        ("gated", {"BEFORE": "2"}),
        ("gated", {"PRESENTS": "1"}),
        ("binary", {}),
    ]

    def environment(self, **inject):
        return super().environment(**{"late_signals": 1, **inject})

    def test_it_has_no_marks(self):
        for name, flags in ("steps", khronos.COMPUTE), ("steps", DRAWS), ("gated", DRAWS):
            self.assertEqual(self.submitted(name, flags), [self.BARE] * 5)

    def test_only_the_first_after_a_wait_has_none(self):
        self.assertEqual(self.submitted("five"), [self.BARE] + [self.MARKED] * 4)

    def test_a_mark_follows_one_that_ended_before_the_device_was_seen_sound(self):
        found = self.submitted("steps", late_signals=0)
        self.assertNotIn((self.BARE, self.BARE), zip(found, found[1:]))

    def test_one_that_may_be_held_up_gets_a_prelude_and_brings_the_marks_back(self):
        led = [self.PRELUDE, self.BARE]
        for name, env in self.HELD_UP:
            with self.subTest(name, env=env):
                self.assertEqual(self.submitted(name, env=env), led + [self.MARKED] * 4)
        self.assertEqual(self.submitted("swapped"), [self.MARKED] + led + [self.MARKED] * 3)
        self.assertEqual(self.submitted("paired"), [self.MARKED] + led)

    def test_without_memory_for_a_prelude_it_runs_and_its_state_is_unknown(self):
        given = {"env": {"SHUT_MS": "1"}, "one_pool": 1, "queue_flags": khronos.COMPUTE}
        self.assertEqual(self.submitted("gated", **given), [self.BARE] + [self.MARKED] * 4)
        found = self.stop("gated", 1, loss_ms=0, offset=0, **given)
        self.assertEqual(found, [("upload", "unknown")])

    def test_a_fault_or_a_hang_around_a_prelude(self):
        cases = [(name, env, 1, 1) for name, env in self.HELD_UP]
        cases += [(name, {}, at, 2) for name in ("swapped", "paired", "behind") for at in (1, 2)]
        for name, env, at, count in [*cases, ("paired", {"LENGTH": "40"}, 1, 2)]:
            with self.subTest(name, env=env, at=at):
                wanted = passes(at, "faulted")[:count]
                given = {"env": env, "queue_flags": khronos.COMPUTE}
                self.assertEqual(self.stop(name, at, "--timeout", "0.02", **given), wanted)
                found = self.stop(name, at, mode="time", loss_ms=0, offset=0, **given)
                self.assertEqual(found, wanted)

    def test_a_fault_or_a_hang_at_each_pass(self):
        for at in range(1, 6):
            last = passes(at, "faulted")[:at]
            for mode in "run", "time":
                self.assertEqual(self.stop("steps", at, mode=mode, loss_ms=0, offset=0), last)
            self.assertEqual(self.stop("steps", at, "--timeout", "0.02"), last)

    def test_checkpoints_keep_their_marks(self):
        given = {"offers": "checkpoints,fault", "scramble": "zeros", "loss_ms": 0, "offset": 0}
        self.assertEqual(self.stop("steps", 3, **given)[-1], ("denoise", "faulted"))

    def test_it_has_not_begun_while_another_queue_may_hold_it_up(self):
        found = self.stop("overtaken", 1, loss_ms=0, offset=0, queue_flags=khronos.COMPUTE)
        self.assertEqual(dict(found), {"physics": "faulted", "upload": "pending"})

    def test_nor_while_its_call_is_on_the_host(self):
        given = {"env": {"LAST_LENGTH": "40"}, "slow_after": STREAK + 4, **NVIDIA}
        self.assert_clean(self.act("steps", "--timeout", "0.3", **given))

    def test_a_hang_early_in_one_that_grew_long(self):
        found = self.stop("steps", 5, "--timeout", "0.02", env={"LAST_LENGTH": "40"})
        self.assertEqual(found, passes(5, "faulted"))

    def test_the_signals_of_a_lost_device_clear_no_work(self):
        found = self.stop("steps", 5, loss_ms=200, false_signals=1)
        self.assertEqual(found, passes(5, "affected"))

    def test_nor_does_a_submission_that_it_refuses(self):
        found = self.act("steps", at=STREAK + 3, loss_ms=0, false_signals=2, offset=0, **NVIDIA)
        self.assertEqual(
            states(self.only_finding(found)),
            passes(3, "affected")[:3] + [("sharpen", "affected")],
        )


class LockstepWithSemaphores(Lockstep):
    timeline = "2"


class OnTheDriver(Rapid):
    """The driver runs the work. Where it is not NVIDIA's, the layer says that it is."""

    def environment(self, **inject):
        return khronos.driver() if khronos.ON_GPU else khronos.injected(nvidia=580, period=1)

    @unittest.skipUnless(khronos.ON_GPU, "needs a GPU")
    def test_a_signal_holds_up_the_passes_after_a_slow_one(self):
        for timeline in "0", "2":
            env = {"THIRD_SIDE": "10000", "TIMELINE": timeline}
            result = self.act("five", "--hang-after", "0.05", env=env)
            self.assertEqual(states(self.only_finding(result))[-5:], passes(3, "affected"))

    @unittest.skipUnless(khronos.ON_GPU, "needs a GPU")
    def test_a_slow_pass_is_seen_without_a_mark(self):
        for timeline in "0", "2":
            env = {"THIRD_SIDE": "10000", "TIMELINE": timeline}
            result = self.act("steps", "--hang-after", "0.05", env=env)
            self.assertEqual(states(self.only_finding(result))[-3:], passes(3, "affected")[:3])

    def test_a_prelude_is_valid_and_no_time_is_missing_for_it(self):
        layers = self.environment()
        khronos_layer = khronos.validation(layers)
        for name in "VK_INSTANCE_LAYERS", "VK_LAYER_PATH":
            own = layers.get(name.replace("LAYER_PATH", "ADD_LAYER_PATH"))
            if own and name in khronos_layer:
                khronos_layer[name] += f":{own}"
        for mode, name, timeline in [
            ("run", "paired", "0"),
            ("time", "paired", "0"),
            ("time", "swapped", "2"),
        ]:
            result = self.act(name, mode=mode, env={**khronos_layer, "TIMELINE": timeline})
            self.assert_clean(result)
            self.assertNotRegex(result.stdout + result.stderr, "VUID|incomplete")

    def test_nothing_is_hung_or_changed(self):
        for name, env, dispatches in [
            ("five", {"IDLE_MS": "1300"}, 5),
            ("five", {"IDLE_MS": "1300", "SILENT": "5"}, 5),
            ("five", {"IDLE_MS": "1300", "TIMELINE": "1"}, 5),
            ("five", {"IDLE_MS": "1300", "TIMELINE": "2"}, 5),
            ("steps", {"IDLE_MS": "1300"}, 5),
            ("gated", {"SHUT_MS": "1300"}, 5),
            ("gated", {"SHUT_MS": "1300", "TIMELINE": "2"}, 5),
            ("gated", {"SHUT_MS": "1300", "BEFORE": "1"}, 5),
            ("paired", {}, 2),
            ("behind", {}, 5),
            ("half-freed", {}, 3),
            ("openings", {}, 3),
            ("resumed", {}, 1),
            ("held", {}, 1),
            ("shared", {}, 3),
        ]:
            with self.subTest(name, env=env):
                if name == "shared" and khronos.ON_GPU:
                    self.skipTest("a GPU may be reset while it waits that long for an event")
                result = self.act(name, "--hang-after", "1", env=env)
                self.assert_clean(result)
                self.assertEqual(result.stdout, f"{4 * (STREAK + dispatches)}\n")


if __name__ == "__main__":
    harness.main()
