"""A full disk, a read-only home, odd paths, closed streams, and a container's first process."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
import unittest

from cuda_driver import CHECKED
from harness import DEMO, FAULTLINE, install, main, run
from loads import ATTACHED, CUDA, LAVAPIPE, MODES, STAND_IN, VULKAN
from loads import LoadCase, failures, needs_cuda, shell

UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]
CONTAINER = [*UNSHARE, "--pid", "--fork", "--mount-proc", "--kill-child"]
needs_namespaces = unittest.skipUnless(
    shutil.which("unshare") and not run(*CONTAINER, "true").returncode, "needs user namespaces"
)


class Surroundings(LoadCase):
    def inside(self, script, mode, *command, env):
        """Runs faultline after a script, with mounts of its own."""
        before = [*UNSHARE, *shell(script)]
        return self.faultline(mode, *command, before=before, env=env, timeout=120)


@needs_namespaces
class FullDisk(Surroundings):
    def on_disk(self, free_kib, mode, *command, env):
        disk = self.scratch / "disk"
        disk.mkdir(exist_ok=True)
        quoted = shlex.quote(str(disk))
        script = f"mount -t tmpfs -o size={free_kib + 4}k none {quoted} && echo >{quoted}/used"
        places = {"TMPDIR": str(disk), "FAULTLINE_CACHE": str(disk)}
        return self.inside(script, mode, *command, env={**env, **places})

    @needs_cuda
    def test_cuda_runs_on_and_the_loss_is_told(self):
        for mode in MODES:
            for free_kib in 0, 100, 520:
                with self.subTest(mode=mode, free_kib=free_kib):
                    result = self.on_disk(free_kib, mode, CUDA, "calls", 1500, env=STAND_IN)
                    self.assertEqual(result.stdout, "done\n", result.stderr)
                    self.assertRegex(str(result.report["problems"]), "no room|disk full")
                    self.assertEqual(failures(result.report) > 100, free_kib > 512)

    @needs_cuda
    def test_a_fault_is_reported_without_room_for_its_dump(self):
        result = self.on_disk(512, "run", CUDA, "faults", 0, env=STAND_IN)
        self.assertEqual(result.stdout, "done\n", result.stderr)
        self.assert_has(self.only_finding(result), kind="page-fault")

    @needs_cuda
    def test_a_kernel_is_checked_without_room_for_the_cache(self):
        result = self.on_disk(512, "check", *CHECKED, "overrun", env=STAND_IN)
        self.assert_has(self.only_finding(result), kind="oob-global")

    def test_vulkan_runs_on(self):
        for mode in MODES:
            for free_kib in 0, 512:
                with self.subTest(mode=mode, free_kib=free_kib):
                    result = self.on_disk(free_kib, mode, VULKAN, 2, 50, env=LAVAPIPE)
                    self.assertEqual((result.stdout, result.returncode), ("done\n", 0))
                    self.assertEqual("problems" in result.report, not free_kib or mode == "time")


class FullDevice(LoadCase):
    def test_a_report_that_cannot_be_written_is_an_error(self):
        result = run(FAULTLINE, "check", "--json", "/dev/full", DEMO, env=LAVAPIPE)
        self.assertEqual(result.returncode, 125)
        self.assertRegex(result.stderr, r"(?s)out-of-bounds write.*No space left")


@needs_namespaces
class ReadOnlyHome(Surroundings):
    def at_home(self, *command, env):
        home = self.scratch / "home"
        home.mkdir(exist_ok=True)
        quoted = shlex.quote(str(home))
        script = f"mount -t tmpfs -o ro none {quoted} && cd {quoted}"
        script += " && unset XDG_CACHE_HOME FAULTLINE_CACHE"
        return self.inside(script, "check", *command, env={**env, "HOME": str(home)})

    def test_vulkan(self):
        self.assert_has(self.only_finding(self.at_home(DEMO, env=LAVAPIPE)), kind="oob-global")

    @needs_cuda
    def test_cuda(self):
        self.assert_has(
            self.only_finding(self.at_home(*CHECKED, "overrun", env=STAND_IN)), kind="oob-global"
        )


class OddPaths(LoadCase):
    """faultline, the program, its directory and every file lie under one awkward name."""

    def setUp(self):
        super().setUp()
        self.odd = self.scratch / "a b 'ü\" 日本語 100% [x]*$HOME"
        install(self.odd)

    def kinds(self, program, *words, env):
        places = dict.fromkeys(["TMPDIR", "HOME", "FAULTLINE_CACHE"], str(self.odd))
        copy = shutil.copy(program, self.odd / "my prögram")
        faultline = self.odd / "bin" / "faultline"
        env = {**env, **places, "LC_ALL": "C"}
        found = []
        for keep in [], ["-o", self.odd / "kept"]:
            result = run(
                faultline, "check", *keep, "--json", "r.json", copy, *words, env=env, cwd=self.odd
            )
            found.append(json.loads((self.odd / "r.json").read_text()))
            self.assertEqual(result.returncode, 1, result.stderr)
        (recording,) = (self.odd / "kept").glob("*.flr")
        found.append(json.loads(run(faultline, "report", recording, "--format", "json").stdout))
        for report in found:
            (finding,) = report["findings"]
            self.assertIn("line", finding["shader"])
            self.assertIn("line", finding["host_stack"][0])
            self.assertEqual(report["processes"][0]["program"], str(copy))
        return {report["findings"][0]["kind"] for report in found}

    def test_vulkan(self):
        self.assertEqual(self.kinds(DEMO, env=LAVAPIPE), {"oob-global"})

    @needs_cuda
    def test_cuda(self):
        self.assertEqual(self.kinds(CUDA, "faults", 0, env=STAND_IN), {"page-fault"})


@needs_cuda
class ClosedStreams(LoadCase):
    def both_ways(self):
        """The words and the environment, with the launcher and without, and the report's path."""
        path = self.scratch / "report.json"
        yield [FAULTLINE, "--json", path], STAND_IN, path
        path.unlink()
        yield [], {**STAND_IN, **ATTACHED, "FAULTLINE_OPTIONS": f"--json '{path}'"}, path

    def test_closed_standard_error_and_input(self):
        for words, env, path in self.both_ways():
            result = run(*shell("exec 2>&- <&-", *words, CUDA, "closed", 20), env=env, timeout=60)
            self.assertEqual(result.stdout, "done\n")
            self.assertEqual(failures(json.loads(path.read_text())), 40)

    def test_standard_error_whose_reader_has_gone(self):
        for words, env, path in self.both_ways():
            reader, writer = os.pipe()
            os.close(reader)
            result = subprocess.run(
                [*words, CUDA, "calls", "20"],
                env={**os.environ, **env},
                stdout=subprocess.PIPE,
                stderr=writer,
                timeout=60,
            )
            os.close(writer)
            self.assertEqual((result.stdout, result.returncode), (b"done\n", len(words) > 0))
            self.assertEqual(failures(json.loads(path.read_text())), 20)


@needs_namespaces
class FirstProcess(LoadCase):
    def start(self, script, *words):
        """Gives the container once the script has printed a line, and faultline's id outside it."""
        container = subprocess.Popen(
            ["env", "--default-signal", *CONTAINER, FAULTLINE, "sh", "-c", script, "sh", *words],
            env={**os.environ, **STAND_IN},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(container.communicate)
        self.addCleanup(container.kill)
        self.assertEqual(container.stdout.readline(), "1\n")
        return container, int(run("ps", "-o", "pid=", "--ppid", container.pid).stdout)

    def test_signals_are_passed_on(self):
        for name in "TERM", "INT", "HUP", "QUIT", "USR1":
            number = signal.Signals[f"SIG{name}"]
            for script, status in [
                (f"trap 'exit 7' {name}; echo $PPID; sleep 20 & wait", 7),
                ("ulimit -c 0; echo $PPID; exec sleep 20", 128 + number),
            ]:
                with self.subTest(script=script, signal=name):
                    container, faultline = self.start(script)
                    time.sleep(0.02)
                    os.kill(faultline, number)
                    self.assertEqual(container.wait(timeout=15), status)

    @needs_cuda
    def test_orphans_are_reaped_and_their_findings_kept(self):
        script = """echo $PPID
            for i in $(seq 50); do ("$1" quiet 1 &); done
            for i in $(seq 300); do
                set -- /proc/[0-9]*
                [ $# -le 2 ] && exit 0
                sleep 0.05
            done
            exit 5"""
        container, _ = self.start(script, CUDA)
        _, text = container.communicate(timeout=60)
        self.assertEqual(container.returncode, 1, text)
        self.assertIn("50 times", text)


if __name__ == "__main__":
    main()
