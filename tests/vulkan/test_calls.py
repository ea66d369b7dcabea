"""Failed calls, misuse of the API, and running without the launcher."""

import json
import re
import shutil
import signal
from pathlib import Path

import acts
import harness
import khronos
import scenes

UNKNOWN, OUT_OF_POOL_MEMORY, OUT_OF_DATE = -13, -1000069000, -1000001004
MISALIGNED = "VUID-vkCmdFillBuffer-dstOffset-00025"


class Calls(acts.Case):
    executable = "calls"


class Failures(Calls):
    def test_a_bug_is_one_finding_with_a_count(self):
        for mode in "run", "check":
            result = self.act("fences", mode=mode, result=UNKNOWN)
            finding = self.only_finding(result)
            self.assertEqual((result.returncode, result.stdout), (1, f"{UNKNOWN}\n" * 3 + "0\n"))
            self.assert_has(finding, kind="api-error", severity="error", api="vulkan", count=3)
            self.assert_has(finding, call="vkCreateFence", code="VK_ERROR_UNKNOWN")
            self.assert_from(finding["host_stack"], "/* fence */")

    def test_a_full_pool_is_a_warning(self):
        result = self.act("fences", result=OUT_OF_POOL_MEMORY)
        self.assertEqual(result.returncode, 0)
        self.assert_has(self.only_finding(result), kind="out-of-memory", severity="warning")

    def test_answers_are_silent(self):
        self.assert_clean(self.act("fences", result=OUT_OF_DATE))
        result = self.act("questions")
        self.assert_clean(result)
        self.assertEqual(result.stdout, "-11\n0\n")

    @acts.on_lavapipe
    def test_out_of_memory(self):
        finding = self.only_finding(self.act("huge", offers=""))
        self.assert_has(finding, kind="out-of-memory", severity="warning")
        self.assertRegex(
            finding["message"], "asked for 1.00 PiB from heap 0.* 65536 bytes .* 1 all"
        )
        self.assert_has(finding["largest_allocations"][0], name="particles", size=65536)
        self.assert_from(finding["host_stack"], "/* huge */")
        result = self.act("fatal", offers="")
        self.assertEqual((result.returncode, self.only_finding(result)["severity"]), (3, "error"))

    @acts.on_lavapipe
    def test_what_the_device_lacks_is_named(self):
        for act, lack, code in (
            ("feature", "protectedMemory", "VK_ERROR_FEATURE_NOT_PRESENT"),
            ("extension", "VK_NV_optical_flow", "VK_ERROR_EXTENSION_NOT_PRESENT"),
        ):
            for options in ["--no-validation"], []:
                result = self.act(act, *options, mode="check" if options else "run")
                finding = self.only_finding(result)
                self.assert_has(finding, message=f"the device does not support {lack}", code=code)
                self.assert_has(finding, count=1, severity="warning")
                self.assert_from(finding["host_stack"], "/* device */")

    def test_break(self):
        result = self.act("fences", "--break", result=UNKNOWN)
        self.assertEqual(result.returncode, 128 + signal.SIGTRAP)
        self.assertEqual(self.only_finding(result)["count"], 1)
        self.assertEqual(self.act("huge", "--break", offers="").returncode, 0)


class Validated(Calls):
    driver = None

    def environment(self):
        found = khronos.validation(khronos.driver(self.driver))
        del found["VK_INSTANCE_LAYERS"]
        return found

    def check(self, name, *options, **keywords):
        return self.act(name, *options, mode="check", **keywords)


class Misuse(Validated):
    def assert_misaligned(self, result, times=1):
        many, once = result.report["findings"]
        self.assertEqual(result.returncode, 1)
        self.assert_has(many, kind="api-misuse", severity="error", code=MISALIGNED)
        self.assert_has(many, call="vkCmdFillBuffer", count=25 * times)
        self.assertIn("dstOffset", many["message"])
        self.assert_from(many["host_stack"], "/* misaligned */")
        self.assert_has(once, code=MISALIGNED, count=times)
        if "VK_LAYER_PATH" in self.environment():  # The older layer gives no label here.
            self.assertEqual((many["label"], once["label"]), ("clear", "frame"))
        self.assert_from(once["host_stack"], "/* once more */")

    def test_each_line_is_one_finding(self):
        result = self.check("misaligned")
        self.assert_misaligned(result)
        self.assertEqual((result.stdout, result.report["unchecked"]), ("0\n", []))

    def test_objects_are_named(self):
        finding = self.only_finding(self.check("leak"))
        self.assertEqual(finding["resource"], {"name": "forgotten"})
        self.assertIn(
            ("VkBuffer", "forgotten"), [(o["type"], o.get("name")) for o in finding["objects"]]
        )
        self.assertEqual(finding["host_stack"][0]["function"], "gpu_close")

    def test_it_judges_the_calls_before_checks_change_them(self):
        finding = self.only_finding(self.check("push"))
        self.assert_has(finding, code="VUID-vkCmdPushConstants-offset-01795", label="update")
        self.assert_from(finding["host_stack"], "/* far */")

    def test_two_instances(self):
        self.assert_misaligned(self.check("two"), times=2)

    def test_the_programs_messenger_hears_nothing_new(self):
        result = self.check("messenger")
        self.assert_misaligned(result)
        self.assertEqual(result.stdout, "heard mine\n0\n")

    def test_the_users_own_layer_prints_as_ever(self):
        enabled = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
        for mode in "run", "check":
            result = self.act("misaligned", mode=mode, env=enabled)
            self.assertIn(f"Validation Error: [ {MISALIGNED} ]", result.stdout)
            self.assertEqual(bool(result.report["findings"]), mode == "check")
        self.assertEqual(result.report["findings"][0]["code"], MISALIGNED)
        result = self.check("messenger", env=enabled)
        self.assertIn(f"heard {MISALIGNED}", result.stdout)
        self.assertNotIn("Validation Error", result.stdout)

    def test_it_can_be_turned_off(self):
        self.assert_clean(self.check("misaligned", "--no-validation"))
        self.assert_clean(self.act("misaligned"))

    def test_break(self):
        result = self.check("misaligned", "--break")
        self.assertEqual(result.returncode, 128 + signal.SIGTRAP)
        self.assertEqual(self.only_finding(result)["count"], 1)

    def test_a_missing_or_broken_layer_is_reported(self):
        manifest = self.scratch / "VkLayer_khronos_validation.json"
        (self.scratch / "broken.so").write_text("no library" * 100)
        for reason in "is not installed", "failed to load":
            result = self.check("misaligned", env={"VK_LAYER_PATH": str(self.scratch)})
            self.assert_clean(result)
            (entry,) = result.report["unchecked"]
            self.assertIn(reason, entry["reason"])
            manifest.write_text(json.dumps({"layer": {"library_path": "./broken.so"}}))
        self.assertIn("broken.so: invalid ELF header", result.stderr)


@acts.on_lavapipe
class MisuseWithTheSystemsLayer(Misuse):
    driver = "system"


@acts.on_lavapipe
class RecycledHandles(Validated):
    executable = "recycled"

    def test_another_thread_may_get_a_handle_as_soon_as_the_driver_frees_it(self):
        result = self.check("at-once")
        self.assert_clean(result)
        self.assertEqual(result.stdout, "1\n0\n")

    def test_or_that_of_a_descriptor_set(self):
        one_heap = {"GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0"}
        result = self.check("sets", env=one_heap)
        self.assert_clean(result)
        self.assertEqual(result.report["unchecked"], [])

    def test_a_new_object_does_not_get_the_old_ones_name(self):
        result = self.check("nameless")
        self.assertEqual(result.stdout, "1\n0\n")
        finding = self.only_finding(result)
        self.assertIn("VkBuffer", [o["type"] for o in finding["objects"]])
        self.assertNotIn("first", json.dumps([finding["objects"], finding["message"]]))


class RecycledHandlesWithTheSystemsLayer(RecycledHandles):
    driver = "system"


@acts.on_lavapipe
class OldLayer(scenes.Case):
    def test_it_is_not_used_on_what_it_does_not_know(self):
        folder = Path("/usr/share/vulkan/explicit_layer.d")
        if '"1.3.239"' not in (folder / "VkLayer_khronos_validation.json").read_text():
            self.skipTest("the system's validation layer is not the one from before shader objects")
        result = self.play(
            self.scene(scenes.FILL, [256], delivery="object"),
            features=["shaderObject", "dynamicRendering"],
            env={"VK_LAYER_PATH": str(folder), "LD_LIBRARY_PATH": ""},
            validate=False,
        )
        self.assert_clean(result)
        (entry,) = result.report["unchecked"]
        self.assertEqual(entry["function"], "VK_EXT_shader_object")
        self.assertEqual(result.buffers[0]["words"], [7] * 64)


class WithoutTheLauncher(Calls):
    def attached(self, mode, name, **inject):
        report = self.scratch / f"{mode}.json"
        env = {
            **self.environment(**inject),
            "XDG_DATA_DIRS": f"{harness.BUILD / 'share'}:/usr/share",
            "FAULTLINE": mode,
            "FAULTLINE_OPTIONS": f"--json '{report}'",
        }
        result = harness.run(acts.BUILT / "calls", name, env=env)
        result.report = json.loads(report.read_text()) if report.exists() else None
        return result

    def test_run(self):
        result = self.attached("run", "fences", result=UNKNOWN)
        self.assert_has(self.only_finding(result), call="vkCreateFence", count=3)
        self.assertIn("vkCreateFence failed with VK_ERROR_UNKNOWN", result.stderr)

    def test_check_with_two_instances(self):
        findings = self.attached("check", "two").report["findings"]
        self.assertEqual(
            [(f["code"], f["count"]) for f in findings], [(MISALIGNED, 50), (MISALIGNED, 2)]
        )

    def test_off(self):
        result = self.attached("off", "fences", result=UNKNOWN)
        self.assertEqual((result.report, result.stderr), (None, ""))

    def test_the_launcher_wins(self):
        shared = {"FAULTLINE": "check", "XDG_DATA_DIRS": f"{harness.BUILD / 'share'}:/usr/share"}
        result = self.act("fences", env=shared, result=UNKNOWN)
        self.assertEqual((self.only_finding(result)["count"], result.report["mode"]), (3, "run"))

    @acts.on_lavapipe
    def test_another_installed_copy_is_left_alone(self):
        """Of two layers with one name, Debian's loader takes the last that it finds."""
        for part in "share/vulkan", "lib/faultline":
            shutil.copytree(harness.BUILD / part, self.scratch / "other" / part)
        env = {
            **khronos.driver("system"),
            "XDG_DATA_DIRS": f"{self.scratch / 'other' / 'share'}:/usr/share",
            "LD_LIBRARY_PATH": "",
            "LD_DEBUG": "files",
        }
        loaded = re.findall(
            r"calling init: (.*faultline_vulkan.*)", self.act("two", env=env).stderr
        )
        self.assertEqual(
            {Path(path).resolve().parent for path in loaded},
            {(harness.BUILD / "lib" / "faultline").resolve()},
        )


if __name__ == "__main__":
    harness.main()
