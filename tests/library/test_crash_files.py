"""fl_start in a stripped program that ships only the redistributable files, and --symbols."""

import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest

import cuda_driver
import khronos
from harness import FAULTLINE, ROOT, install, line_of, main, run
from installed import CUDA_INCLUDE, SOURCES, InstalledCase


STAND_IN = cuda_driver.BUILT / "stand_in"
LATE = SOURCES / "late.c"
PLUGIN = SOURCES / "plugin.c"


class Field(InstalledCase):
    """The user's machine is `shipped`, and the developer's is `directory`."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shipped = install(cls.directory / "shipped ü", "--component", "redistributable")

    @classmethod
    def ship(cls, program):
        khronos.must("strip", program, "-o", cls.shipped / "bin" / "game")
        return cls.shipped / "bin" / "game"

    @classmethod
    def flags(cls):
        return [*super().flags()[:3], "-Wl,-rpath,$ORIGIN/../lib"]

    def setUp(self):
        super().setUp()
        self.crashes = self.scratch / "crash reports"

    def report(self, path, *options):
        result = run(FAULTLINE, "report", path, "--format", "json", *options)
        self.assertEqual(result.returncode, 1, result.stderr)
        return json.loads(result.stdout)


class Vulkan(Field):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.example = cls.build_vulkan_example("example")
        cls.game = cls.ship(cls.example)
        cls.source = cls.examples / "library" / "vulkan_example.c"

    def play(self, crashes=None, env=None, **inject):
        env = {**khronos.injected(**inject), **(env or {})}
        return run(self.game, "--crashes", crashes or self.crashes, env=env, timeout=60)

    def crash(self):
        result = self.play(at=2, loss_ms=0, offers="markers")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("the program heard of: device-lost", result.stdout)
        self.assertIn(f"the file to send is {self.only_file(self.crashes)}\n", result.stderr)
        return self.only_file(self.crashes).rename(self.scratch / "attachment")

    def place(self, path, symbols):
        (finding,) = self.report(path, "--symbols", symbols)["findings"]
        return finding["host_stack"][0].get("line")

    def test_only_these_are_shipped(self):
        paths = [p for p in self.shipped.rglob("*") if p.is_file() and "doc" not in p.parts]
        files = {re.sub(r"[.\d]+$", "", p.name) for p in paths}
        self.assertEqual(
            files - {"game", "libfaultline_cuda.so"},
            {"faultline", "libfaultline.so", "libfaultline_vulkan.so", "faultline.json"},
        )

    def test_a_good_run_leaves_nothing(self):
        self.assertEqual(self.play().returncode, 0)
        self.assertEqual(list(self.crashes.iterdir()), [])

    def test_a_lost_device_leaves_one_private_file(self):
        path = self.crash()
        self.assertEqual(path.stat().st_mode & 0o777, 0o600)
        (finding,) = self.report(path)["findings"]
        self.assertEqual(
            [(item["label"], item["state"]) for item in finding["work"] + finding["signposts"]],
            [("positions", "completed"), ("velocities", "affected")]
            + [("positions are ready", "completed")],
        )
        self.assertNotIn("line", finding["host_stack"][0])
        self.assertIn(finding["host_stack"][0]["build_id"], run("readelf", "-n", self.game).stdout)

    def test_symbols_are_found_by_build_id(self):
        path = self.crash()
        line = line_of(self.source, "vkCmdDispatch")
        (build_id,) = re.findall(r"Build ID: (\w+)", run("readelf", "-n", self.example).stdout)
        tree = f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        for number, (name, options) in enumerate(
            [("renamed", []), ("v1/deep/game.dbg", ["--only-keep-debug"])]
            + [(tree, ["--only-keep-debug", "--compress-debug-sections"])]
        ):
            store = self.scratch / str(number)
            (store / name).parent.mkdir(parents=True)
            khronos.must("objcopy", *options, self.example, store / name)
            for decoy in "a", "z":
                shutil.copy(self.game, store / decoy)
            os.mkfifo(store / "fifo")
            (store / "loop").symlink_to(".")
            self.assertEqual(self.place(path, store), line, name)

    def test_another_build_is_never_used(self):
        path = self.crash()
        other = self.build_vulkan_example("other", "-O1")
        store = self.scratch / "store"
        store.mkdir()
        shutil.copy(other, store / "game")
        self.assertIsNone(self.place(path, store))
        (problem,) = self.report(path, "--symbols", store)["problems"]
        self.assertRegex(problem, r"--symbols has nothing .*game has the build id [0-9a-f]{40}")
        result = run(FAULTLINE, "report", path, "--symbols", store / "absent")
        self.assertEqual(result.returncode, 125)

    def test_a_damaged_file_is_refused(self):
        whole = self.crash().read_bytes()
        archive = gzip.decompress(whole)
        name = re.search(rb"\d{8}T[^\0]*", archive)[0]
        outside = archive.replace(name, b"../".ljust(len(name), b"x"))
        flipped = whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:]
        unpacked = self.scratch / "tmp"
        unpacked.mkdir()
        for content in b"", whole[: len(whole) // 2], flipped, gzip.compress(outside):
            path = self.scratch / "sent.flcrash"
            path.write_bytes(content)
            result = run(FAULTLINE, "report", path, env={"TMPDIR": str(unpacked)})
            self.assertEqual(result.returncode, 125)
            self.assertIn("sent.flcrash is damaged", result.stderr)
            self.assertEqual(list(unpacked.iterdir()), [])

    def test_the_program_runs_if_faultline_cannot(self):
        result = self.play(crashes=self.game / "inside")
        self.assertEqual(result.returncode, 0)
        self.assertIn("cannot leave crash files in", result.stderr)
        result = self.play(env={"FAULTLINE": "off"})
        self.assertEqual((result.returncode, result.stderr), (0, ""))


@unittest.skipUnless(CUDA_INCLUDE, "needs the CUDA headers")
class Cuda(Field):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cc = ["cc", "-g", "-D_GNU_SOURCE", f"-I{CUDA_INCLUDE}", f"-I{ROOT / 'src'}"]
        driver = STAND_IN / "old" / "libcuda.so"
        cls.game = cls.ship(cls.build("late", *cc, LATE, driver, "-Wl,-z,relro,-z,now"))
        cls.env = {
            **cuda_driver.driver(),
            **cuda_driver.dump_of("load"),
            "PLUGIN": str(cls.build("plugin", *cc, PLUGIN, "-shared", "-fPIC")),
        }

    def play(self, case, *options):
        return run(self.game, case, self.crashes, *options, env=self.env, timeout=60)

    def finding(self):
        report = self.report(self.only_file(self.crashes), "--symbols", self.directory)
        (finding,) = report["findings"]
        return finding

    def test_a_fault_keeps_its_dump_label_and_signpost(self):
        self.assertIn("heard cuda page-fault 1 dumped.cu:", self.play("fault").stdout)
        finding = self.finding()
        self.assert_has(finding, label="forward")
        self.assertIn("line", finding["shader"])
        self.assert_has(finding["host_stack"][0], line=line_of(LATE, "/* the launch */"))
        self.assertEqual(
            [(item["label"], item["state"]) for item in finding["signposts"]],
            [("early", "completed")],
        )

    def test_a_library_that_is_opened_later_is_followed(self):
        self.play("plugin")
        self.assert_has(self.finding()["host_stack"][0], line=line_of(PLUGIN, "in the plugin"))

    def test_a_flush_waits_for_the_callback_and_an_abort_loses_nothing(self):
        result = self.play("refused_abort")
        self.assertEqual(result.stdout, "started 1\nheard cuda api-error 1 :0 1\nflushed\n")
        self.assertEqual(result.returncode, -signal.SIGABRT)
        self.assert_has(self.finding(), call="cuLaunchKernel")

    def test_the_callback_does_not_hear_what_is_suppressed(self):
        rules, kept = self.scratch / "known", self.scratch / "kept"
        for kind, heard in ("api-error", False), ("timeout", True):
            rules.write_text(f"kind={kind}\n")
            started = self.play("refused", f"--suppressions '{rules}'")
            words = "--suppressions", rules, "-o", kept, self.game, "refused", self.crashes
            for result in started, run(FAULTLINE, "run", *words, env=self.env, timeout=60):
                self.assertIn("flushed", result.stdout)
                self.assertEqual("heard" in result.stdout, heard, result.stdout)
        self.assertEqual(list(kept.glob("*.suppressions")), [])

    def test_what_the_program_did_not_recover_from_is_an_error(self):
        self.assertEqual(self.play("memory").returncode, 3)
        self.assert_has(self.finding(), kind="out-of-memory", severity="error")

    def test_a_hang_that_the_user_ends_leaves_a_file(self):
        self.play("hang", "--hang-after 0.2")
        result = run(FAULTLINE, "report", self.only_file(self.crashes), "--format", "json")
        self.assert_has(
            json.loads(result.stdout)["findings"][0], kind="timeout", severity="warning"
        )

    def test_the_next_start_packs_what_a_killed_faultline_left(self):
        words = [self.game, "refused_wait", self.crashes]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, env={**os.environ, **self.env}, **pipes) as game:
            while game.stdout.readline() not in (b"flushed\n", b""):
                pass
            (left,) = self.crashes.iterdir()
            (recording,) = left.glob("*.flr")
            os.kill(int(re.search(r"Z-(\d+)", recording.name)[1]), signal.SIGKILL)
            game.kill()
            game.communicate()
        os.utime(left, (time.time() - 60,) * 2)
        self.assertEqual(self.play("clean").returncode, 0)
        self.assert_has(self.finding(), call="cuLaunchKernel")

    def test_it_says_when_it_is_too_late_or_an_option_is_bad(self):
        for words, cause in (["too_late"], "before the first GPU call"), (["x", "--bad"], "--bad"):
            result = self.play(*words)
            self.assertEqual((result.returncode, result.stdout), (0, "started 0\n"))
            self.assertIn(cause, result.stderr)

    def test_it_says_when_the_callback_has_begun_the_run(self):
        for mode, late in ("run", True), ("", False):
            result = run(self.game, "clean", self.crashes, env={**self.env, "FAULTLINE": mode})
            self.assertEqual("call it before fl_on_finding" in result.stderr, late, result.stderr)

    def test_labels_and_signposts_are_timed(self):
        for options in [], ["--no-cupti"]:
            result = self.faultline("time", self.game, "labels", options=options, env=self.env)
            rows = {r["name"]: r for r in result.report["timings"] if r["type"] == "label"}
            self.assertEqual(set(rows), {"forward", "halfway"})
            self.assert_has(rows["halfway"], count=1, total_ns=0)

    def test_under_the_launcher_that_run_goes_on(self):
        result = self.faultline("run", self.game, "refused", self.crashes, env=self.env)
        self.assertEqual(result.stdout.count("heard cuda api-error"), 1)
        self.assert_has(self.only_finding(result), call="cuLaunchKernel")
        self.assertFalse(self.crashes.exists())


if __name__ == "__main__":
    main()
