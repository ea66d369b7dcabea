"""SIGKILL at random moments loses nothing that was recorded, and never stops the other side."""

import json
import mmap
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import FAULTLINE, main, run
from loads import CUDA, MODES, STAND_IN, LoadCase, failures, needs_cuda

MOMENTS = int(os.environ.get("FL_KILLS", 200))
CALLS = 400


def pause_until(condition):
    limit = time.monotonic() + 60
    while not condition() and time.monotonic() < limit:
        time.sleep(0.0002)


@needs_cuda
class Kills(LoadCase):
    def start(self, number, calls):
        """Gives the launcher, its directory, and what the program tells: its id and its count."""
        directory = self.scratch / str(number)
        directory.mkdir()
        with open(directory / "told", "w+b") as file:
            file.truncate(8)
            told = memoryview(mmap.mmap(file.fileno(), 8)).cast("I")
        words = [MODES[number % 3], "-o", directory, CUDA, "chatter", calls, directory / "told"]
        launcher = subprocess.Popen(
            [FAULTLINE, *map(str, words)],
            env={**os.environ, **STAND_IN},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        return launcher, directory, told

    def recorded(self, directory):
        result = run(FAULTLINE, "report", directory, "--format", "json")
        self.assertIn(result.returncode, (0, 1), result.stderr)
        return json.loads(result.stdout)

    def kill_program(self, number):
        launcher, directory, told = self.start(number, 1 << 31)
        moment = max(random.Random(number).randrange(-CALLS // 10, CALLS), 0)
        pause_until(lambda: told[0] and told[1] >= moment)
        os.kill(told[0] or launcher.pid, signal.SIGKILL)
        _, text = launcher.communicate(timeout=60)
        self.assertEqual(launcher.returncode, 128 + signal.SIGKILL, text)
        self.assertGreaterEqual(told[1], moment, text)
        (path,) = directory.glob("*.json")
        report = json.loads(path.read_text())
        self.assertIn(failures(report) - told[1], (0, 1), text)
        if told[1]:  # or else it may have been making its recording
            self.assertIsNone(report.get("problems"), text)

    def kill_faultline(self, number):
        """The moments reach from the program's start to past the writing of the report."""
        launcher, directory, told = self.start(number, CALLS)
        pause_until(lambda: told[0])
        time.sleep(random.Random(number).random() ** 2 * self.span)
        launcher.kill()
        output, text = launcher.communicate(timeout=60)
        self.assertEqual((output, told[1]), ("done\n", CALLS), text)
        report = self.recorded(directory)
        # A JSON report that was cut short is named, and the recording is used instead.
        problems = [line for line in report.get("problems", []) if ".json" not in line]
        self.assertEqual((failures(report), problems), (CALLS, []), text)

    def at_every_moment(self, kill):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(kill, range(MOMENTS)))

    def test_the_program(self):
        self.at_every_moment(self.kill_program)

    def test_faultline(self):
        began = time.monotonic()
        self.start(MOMENTS, CALLS)[0].communicate(timeout=60)
        self.span = 1.2 * (time.monotonic() - began)
        self.at_every_moment(self.kill_faultline)


if __name__ == "__main__":
    main()
