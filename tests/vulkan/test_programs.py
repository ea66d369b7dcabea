"""Real programs give the same output under `run`, `time` and `check`, with their shaders checked and no finding."""

import shutil
import sys
import unittest

import khronos
from harness import ROOT, Case, main, run
from khronos import FFMPEG

FILTERS = [
    "gblur_vulkan",
    "nlmeans_vulkan=r=3:p=3",
    "scdet_vulkan,metadata=print:file=-",
    "blackdetect_vulkan=pix_th=0.9:pic_th=0.1,metadata=print:file=-",
    "avgblur_vulkan",
    "bwdif_vulkan",
    "scale_vulkan=160:120",
    "transpose_vulkan",
    "libplacebo=w=160:h=120",
]
NOT_ON_A_GPU = {
    "gblur_vulkan": "on NVIDIA's driver, its picture differs between bare runs",
    "libplacebo=w=160:h=120": "on NVIDIA's driver, it really stores one column past its images",
}


class Benchmark(Case):
    @classmethod
    def setUpClass(cls):
        sys.path += [str(ROOT / "bench"), str(ROOT / "bench" / "vulkan")]

    @unittest.skipUnless(FFMPEG.exists(), "ffmpeg comes from conda-forge, which needs micromamba")
    def test_the_switch_keeps_libplacebos_labels_out_with_the_rest(self):
        import pipelines
        import programs

        env = {**khronos.driver(), "LD_LIBRARY_PATH": ""}
        env |= programs.environment(self.scratch, 60, gpu_time=False)
        command = pipelines.command("64x36", pipelines.PLACEBO.format("w=96:h=54"), 100)
        rows = self.faultline("time", *command, env=env).report["timings"]
        counts = {row["type"]: row["count"] for row in rows if row["name"] == "vk_pass_run"}
        self.assertGreater(counts["submit"], 100)
        self.assertEqual(counts["label"], counts["submit"])

    def test_the_switch_keeps_step_with_no_rotation(self):
        import programs

        env = {**khronos.driver(), **programs.environment(self.scratch, 1, gpu_time=False)}
        self.faultline("run", khronos.PLAYER.with_name("rapid"), "stream", env=env)
        ways = [through for _, through, _ in programs.read_rows(self.scratch / "turns")]
        self.assertEqual([a + b for a, b in zip(ways[::2], ways[1::2])], [1] * 100)
        for period in range(2, 9):
            for phase in range(period):
                self.assertEqual(set(ways[phase::period]), {0, 1})

    def test_an_h200_gets_no_draws(self):
        from run import Bench

        bench = Bench(self.scratch, "gpu", optimise=False)
        for bench.device, stages in [
            ("NVIDIA H200", {"comp"}),
            ("NVIDIA H100 80GB HBM3", {"comp", "vert", "frag"}),
        ]:
            shaders = [name for work in bench.workloads(large=False) for name in work.shaders]
            self.assertEqual({name.split(".")[1] for name in shaders}, stages)

    def test_the_stopwatch_times_each_dispatch_apart(self):
        import programs

        laps = self.scratch / "laps"
        env = programs.stopwatch(laps, {**khronos.driver(), "STOPWATCH_DISPATCHES": "each"})
        run(khronos.PLAYER.with_name("rapid"), "steps", env={**env, "THIRD_SIDE": "3"})
        rows = programs.read_rows(laps)
        self.assertEqual([row[1:4] for row in rows[201:]], [[1, 1, 1], [3, 3, 1], *[[1, 1, 1]] * 2])
        self.assertEqual(len({row[0] for row in rows}), 1)
        self.assertTrue(all(row[0] and row[4] for row in rows))


class Programs(Case):
    def assert_checked(self, result):
        self.assert_clean(result)
        summary = result.report["summary"]
        self.assertGreater(summary["proved"] + summary["checked"], 0, result.stderr)

    @unittest.skipUnless(FFMPEG.exists(), "ffmpeg comes from conda-forge, which needs micromamba")
    def test_ffmpeg(self):
        environment = {**khronos.driver(), "LD_LIBRARY_PATH": ""}
        for name in FILTERS:
            with self.subTest(name):
                if khronos.ON_GPU and name in NOT_ON_A_GPU:
                    self.skipTest(NOT_ON_A_GPU[name])
                command = [
                    FFMPEG,
                    "-v",
                    "error",
                    "-init_hw_device",
                    "vulkan=vk:0",
                    "-filter_hw_device",
                    "vk",
                ]
                command += ["-f", "lavfi", "-i", "testsrc2=s=320x240:r=5:d=1"]
                command += [
                    "-vf",
                    f"format=yuv420p,hwupload,{name},hwdownload,format=yuv420p",
                    "-f",
                    "md5",
                    "-",
                ]
                checked = self.faultline(
                    "check", *command, options=["--no-validation"], env=environment
                )
                self.assert_checked(checked)
                self.assertIn("MD5=", checked.stdout)
                self.assertEqual(checked.stdout, run(*command, env=environment).stdout)
                for mode in "run", "time":
                    followed = self.faultline(mode, *command, env=environment)
                    self.assert_clean(followed)
                    self.assertEqual(checked.stdout, followed.stdout)
                self.assertIn("submit", [row["type"] for row in followed.report["timings"]])
                self.assertFalse(followed.report.get("problems"))

    @unittest.skipUnless(
        shutil.which("vkcube") and shutil.which("xvfb-run"), "needs vkcube and Xvfb"
    )
    def test_vkcube(self):
        pictures = []
        snapshot = khronos.PLAYER.with_name("libsnapshot.so")
        plain = khronos.driver("system")
        watched = khronos.validation(plain)
        # In the last, faultline itself brings in the validation layer.
        for mode, environment in (
            (None, plain),
            ("run", watched),
            ("time", watched),
            ("check", watched),
            ("check", plain),
        ):
            launcher = [khronos.BUILD / "bin" / "faultline", mode] if mode else []
            cube = ["env", f"LD_PRELOAD={snapshot}", *launcher, "vkcube", "--c", "20"]
            server = "-screen 0 400x400x24 -fbdir ."
            # The last server may still be running, and removes its screen's file as it ends.
            directory = self.scratch / str(len(pictures))
            directory.mkdir()
            result = run(
                "xvfb-run",
                "-a",
                "-s",
                server,
                *cube,
                env=environment,
                cwd=directory,
            )
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertNotIn("Validation", result.stdout + result.stderr)
            for kind in ["frame", "pass", "submit"] if mode == "time" else []:
                self.assertRegex(result.stderr, rf" 20 +[\d.]+ .s +[\d.]+ .s +{kind} ")
            pictures.append((directory / "picture").read_bytes())
        self.assertRegex(result.stderr, r"0 errors; sites: [1-9]\d* proved, [1-9]")
        self.assertGreater(len(set(pictures[0])), 100, "the picture is blank")
        self.assertTrue(len(set(pictures)) == 1, "the pictures differ")


if __name__ == "__main__":
    main()
