"""Builds and runs programs on an NVIDIA GPU, several at a time."""

import json
import os
import shutil
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import FAULTLINE, ROOT, Case, run

SOURCES = ROOT / "tests" / "cuda" / "programs"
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
