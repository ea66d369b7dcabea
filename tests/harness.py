"""Runs programs under the built faultline, for the tests that use it as a user would."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("FL_BUILD", ROOT / "build")).resolve()
FAULTLINE = BUILD / "bin" / "faultline"
DEMO = BUILD / "libexec" / "faultline" / "demo"
SPANS = BUILD / "tests" / "spans"  # stands in for a probe under `time`
HOSTED = ROOT / "tests" / "hosted.py"
ON_A_MAC = sys.platform == "darwin"
SANITIZER = os.environ.get("FL_SANITIZER")  # ASan's library, if the build has it

unsanitized = unittest.skipIf(SANITIZER, "a sanitizer changes what this looks at")


def run(*command, env=None, timeout=300, **options):
    """Runs a command to its end, with `env` added to the environment."""
    env = env or {}
    if SANITIZER and (FAULTLINE in command or "FAULTLINE" in env):
        # A probe then needs that library to come first, also in a program built without it.
        env = {**env, "LD_PRELOAD": f"{SANITIZER} {env.get('LD_PRELOAD', '')}"}
    return subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **env},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )


def install(prefix, *options):
    """Installs the build and moves it to `prefix`. $FL_PREFIX names an installation to copy."""
    if "FL_PREFIX" in os.environ:
        return shutil.copytree(os.environ["FL_PREFIX"], prefix, symlinks=True)
    first = prefix.with_name("first")
    result = run("cmake", "--install", BUILD, "--prefix", first, *options)
    assert result.returncode == 0, result.stderr
    return first.rename(prefix)


def needed_libraries(binary):
    """Those that it is linked against, apart from the dynamic loader."""
    names = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", binary).stdout)
    return [name for name in names if not name.startswith("ld-")]


class Case(unittest.TestCase):
    maxDiff = None
    program = FAULTLINE

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="faultline test ü ")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def faultline(self, mode, *command, options=(), before=(), **keywords):
        """Returns the finished process, with the JSON report as its `report`."""
        path = self.scratch / "report.json"
        words = [*before, self.program, mode, "--json", path, *options, "--", *command]
        result = run(*words, **keywords)
        self.assertTrue(path.exists(), result.stderr)
        result.report = json.loads(path.read_text())
        path.unlink()
        return result

    def only_finding(self, result):
        self.assertEqual(len(result.report["findings"]), 1, result.stderr)
        return result.report["findings"][0]

    def assert_clean(self, result):
        self.assertEqual((result.returncode, result.report["findings"]), (0, []), result.stderr)

    def assert_has(self, actual, **expected):
        self.assertEqual({key: actual.get(key) for key in expected}, expected)

    def assert_line(self, frame, path, marker, **more):
        self.assert_has(frame, file=str(path), line=line_of(path, marker), **more)

    def assert_golden(self, text, golden):
        if os.environ.get("FL_UPDATE_GOLDEN"):
            golden.write_text(text)
        self.assertEqual(text, golden.read_text())

    def assert_scripted(self, stack):
        """It starts with the lines of HOSTED, and goes on with those of its library."""
        for frame, marker in zip(stack, ("# into the library", "# the script")):
            self.assert_line(frame, HOSTED, marker, language="python")
        self.assertEqual(stack[-1]["function"], "main")


def states(finding, key="work"):
    return [(item["label"], item["state"]) for item in finding[key]]


def line_of(path, marker):
    """The number of the one line of a file that holds `marker`."""
    lines = Path(path).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if marker in line]
    return number


def main():
    """Runs the file's tests. Each skip is printed with its reason; status 77 means all skipped."""
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
