"""Builds and runs programs on an NVIDIA GPU, several at a time."""

import importlib.util
import json
import os
import shutil
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cuda_driver import SOURCES
from harness import FAULTLINE, Case, run

FRAMEWORKS = SOURCES / "frameworks.py"
NVCC = shutil.which(os.environ.get("FL_NVCC") or "nvcc")


def has_gpu():
    return bool(shutil.which("nvidia-smi")) and "GPU 0" in run("nvidia-smi", "-L").stdout


@unittest.skipUnless(has_gpu(), "needs an NVIDIA GPU")
class GpuCase(Case):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.directory = Path(directory.name)
        cls.pool = ThreadPoolExecutor(int(os.environ.get("FL_GPU_JOBS", 4)))
        cls.addClassCleanup(cls.pool.shutdown)
        cls.runs = {}

    @classmethod
    def compile(cls, name, *words):
        """Gives the path of what nvcc makes."""
        result = run(NVCC, *words, "-o", cls.directory / name)
        assert result.returncode == 0, result.stderr
        return cls.directory / name

    @classmethod
    def start(cls, name, *command, mode="run", options=(), env=None, bare=True):
        """Starts a command under faultline, and perhaps without it."""
        report = cls.directory / f"{name}.json"
        under = [FAULTLINE, mode, "--json", report, *options, *command]
        cls.runs[name] = [
            cls.pool.submit(run, "timeout", "-sKILL", "60", *words, env=env)
            for words in [under, command][: 1 + bare]
        ]

    def finished(self, name):
        """The run under faultline, once it is known to have printed what the bare one did."""
        result, *bare = [future.result() for future in self.runs[name]]
        text = (self.directory / f"{name}.json").read_text()
        result.report = json.loads(text) if text else None
        if "FL_GPU_LOG" in os.environ:
            with open(os.environ["FL_GPU_LOG"], "a") as log:
                print(f"==== {name}: {result.returncode}\n{result.stdout}{result.stderr}", file=log)
        for other in bare:
            self.assertEqual(result.stdout, other.stdout, result.stderr)
            result.bare = other
        return result


class FrameworkCase(GpuCase):
    """Runs cases of frameworks.py. `needs` gives the modules that each imports."""

    mode = "run"
    needs = {}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        for name, modules in cls.needs.items():
            if all(map(importlib.util.find_spec, modules)):
                cls.start(name, sys.executable, FRAMEWORKS, name, mode=cls.mode, env=env)

    def result(self, name):
        if name not in self.runs:
            self.skipTest(f"needs {' and '.join(self.needs[name])}")
        result = self.finished(name)
        self.assertGreater(result.report["summary"]["work"], 0)
        return result
