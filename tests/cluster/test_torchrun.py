"""Ranks under torchrun, and memory shared between processes, on an NVIDIA GPU."""

import importlib.util
import json
import sys
import unittest

from harness import FAULTLINE, ROOT, main, run

sys.path.append(str(ROOT / "tests" / "cuda"))
from gpu import GpuCase  # noqa: E402

TRAIN = ROOT / "tests" / "cluster" / "train.py"
SHARE = ROOT / "tests" / "cluster" / "share.py"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
TORCHRUN += ["--local-addr=127.0.0.1"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class Torchrun(GpuCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.start("guilty", *TORCHRUN, TRAIN, 1, env=LOOPBACK, bare=False)
        cls.start("clean", *TORCHRUN, TRAIN, -1, mode="check", env=LOOPBACK, bare=False)
        cls.start("share", sys.executable, SHARE, mode="check", bare=False)
        each = [FAULTLINE, "-o", cls.directory / "kept", sys.executable, TRAIN, 1]
        cls.each = cls.pool.submit(run, *TORCHRUN, "--no-python", *each, env=LOOPBACK, timeout=60)

    def assert_rank_1_is_guilty(self, report):
        found = [(finding["kind"], finding["ranks"]) for finding in report["findings"]]
        self.assertEqual(found, [("device-assert", [1]), ("victim", [0])])
        self.assertRegex(report["findings"][0]["devices"][0]["bus"], r"^[0-9A-Fa-f:]+\.\d$")
        self.assertNotIn("missing_ranks", report)

    def test_faultline_in_front_of_torchrun(self):
        self.assert_rank_1_is_guilty(self.finished("guilty").report)

    def test_a_launcher_for_each_rank(self):
        self.each.result()
        merged = run(FAULTLINE, "report", self.directory / "kept", "--format=json")
        self.assert_rank_1_is_guilty(json.loads(merged.stdout))

    def test_correct_ranks(self):
        result = self.finished("clean")
        self.assert_clean(result)
        ranks = {process.get("rank") for process in result.report["processes"]}
        self.assertEqual(ranks - {None}, {0, 1})  # torchrun itself looks at the GPUs too

    def test_shared_memory_under_check(self):
        result = self.finished("share")
        self.assert_clean(result)
        self.assertEqual((result.stdout, len(result.report["processes"])), ("3000.0\n", 2))


if __name__ == "__main__":
    main()
