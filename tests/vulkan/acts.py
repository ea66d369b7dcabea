"""Plays an act of a program in programs/, on the driver or on the fault-injecting layer."""

import unittest

import harness
import khronos

SOURCES = harness.ROOT / "tests" / "vulkan" / "programs"
BUILT = khronos.PLAYER.parent

on_lavapipe = unittest.skipIf(khronos.ON_GPU, "it counts on what lavapipe has and lacks")


def in_flight(names, at, state):
    """The states of passes in a row when number `at`, from 1, is in flight."""
    return list(zip(names, ["completed"] * (at - 1) + [state] + ["pending"] * (len(names) - at)))


class Case(harness.Case):
    executable = None

    def environment(self, **inject):
        return khronos.injected(**inject)

    def act(self, name, *options, mode="run", env=None, **inject):
        env = {**self.environment(**inject), **(env or {})}
        return self.faultline(
            mode, BUILT / self.executable, name, options=options, env=env, timeout=60
        )

    def assert_from(self, stack, marker):
        self.assert_line(stack[0], SOURCES / f"{self.executable}.c", marker)
