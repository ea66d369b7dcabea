"""The stages of ray tracing pipelines are checked like any other."""

import khronos
from harness import main
from scenes import Case, bound, wild

FEATURES = ["bufferDeviceAddress", "accelerationStructure", "rayTracingPipeline", "maintenance4"]
HEADER = """#extension GL_EXT_ray_tracing : require
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_shader_realtime_clock : enable
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) readonly buffer Data { uint data[]; };
    layout(buffer_reference) buffer Words { uint at[]; };
    struct Load { uint sum, parts[4]; };
    #define ID gl_LaunchIDEXT.x
"""
PAYLOAD = "layout(location = 0) rayPayloadInEXT Load load;"
# Of eight rays, the odd ones hit. Every stage adds its own digit, and BODY is a test's to replace.
SHADERS = {
    "rgen": """
        layout(shaderRecordEXT) buffer Record { uvec2 world; uint two[2]; };
        layout(location = 0) rayPayloadEXT Load load;
        layout(location = 1) callableDataEXT Load called;
        void main() {
            load.sum = called.sum = 0;
            BODY
            traceRayEXT(accelerationStructureEXT(world), 0, 0xff, 0, 0, ID / 4,
                        vec3(ID % 2 == 1 ? 0.5 : 9, 0.5, 0), 0, vec3(0, 0, 1), 9, 0);
            executeCallableEXT(0, 1);
            results[ID] = load.sum + called.sum;
        }""",
    "rmiss": PAYLOAD + "void main() { load.sum += 1;\nBODY\n}",
    "second.rmiss": PAYLOAD + "void main() { load.sum += 2;\nBODY\n}",
    "rint": "hitAttributeEXT Load load; void main() { load.sum = 0;\nBODY\nreportIntersectionEXT(1, 0); }",
    "rahit": PAYLOAD + "void main() { load.sum += 10;\nBODY\n}",
    "rchit": PAYLOAD
    + "hitAttributeEXT Load hit; void main() { load.sum += 100 + hit.sum;\nBODY\n}",
    "rcall": "layout(location = 1) callableDataInEXT Load load; void main() { load.sum += 1000;\nBODY\n}",
}
SUMS = [1001, 1110, 1001, 1110, 1002, 1110, 1002, 1110]
# For each shader: its stage's name, and which rays run it.
RUNS = {
    "rgen": ("ray-generation", range(8)),
    "rmiss": ("miss", [0, 2]),
    "second.rmiss": ("miss", [4, 6]),
    "rint": ("intersection", [1, 3, 5, 7]),
    "rahit": ("any-hit", [1, 3, 5, 7]),
    "rchit": ("closest-hit", [1, 3, 5, 7]),
    "rcall": ("callable", range(8)),
}
OVERRUN = "load.sum += data[8 + ID]; // bug"


class Rays(Case):
    flags = ("-g", "--target-env", "vulkan1.2")

    def rays(self, bodies, declared="", buffers=(), bindings=(), **keys):
        shaders = {
            stage: HEADER + declared + source.replace("BODY", bodies.get(stage, ""))
            for stage, source in SHADERS.items()
        }
        buffers = [32, {"size": 32, "step": 1, "name": "data"}, *buffers]
        return self.scene(shaders, buffers, [bound(0), bound(1), *bindings], groups=[8], **keys)

    def play(self, *scenes, features=(), **keywords):
        return super().play(*scenes, features=[*FEATURES, *features], **keywords)

    def assert_each_overruns(self, result):
        """Every shader reads past the end, gets zero, and has a finding of its own."""
        self.assertEqual(result.buffers and result.buffers[0]["words"], SUMS, result.stderr)
        findings = {f["shader"]["file"]: f for f in result.report["findings"]}
        self.assertEqual(len(result.report["findings"]), len(RUNS), result.stderr)
        for key, (stage, rays) in RUNS.items():
            finding = findings[f"shader.{key}"]
            self.assert_has(finding, kind="oob-global", count=len(rays), invocation=[rays[0], 0, 0])
            self.assert_has(finding["shader"], stage=stage, line=self.line(name=f"shader.{key}"))
            self.assert_has(finding["resource"], name="data", size=32, offset=32 + 4 * rays[0])
            self.assert_has(finding["command"], name="vkCmdTraceRaysKHR", grid=[8, 1, 1])
            self.assertEqual(finding["host_stack"][0]["function"], "trace_rays")

    def test_correct(self):
        result = self.assert_unchanged(self.rays(dict.fromkeys(RUNS, "load.sum += data[ID] - ID;")))
        self.assertEqual(result.buffers[0]["words"], SUMS)
        self.assertEqual(result.report["unchecked"], [])

    def test_many_checks_before_a_trace_or_a_reported_intersection(self):
        bodies = dict.fromkeys(RUNS, OVERRUN)
        many = "".join(f"load.sum += data[data[0] * {n}];" for n in range(1, 4))
        bodies.update(rgen=many + OVERRUN, rint=many + OVERRUN)
        self.assert_each_overruns(self.play(self.rays(bodies), options=["--hang-after", "100"]))

    def test_guilty_in_every_stage_however_the_pipeline_is_made(self):
        scene = self.rays(dict.fromkeys(RUNS, OVERRUN))
        for keys in {}, {"delivery": "library"}, {"update": "push"}, {"secondary": True}:
            with self.subTest(keys):
                self.assert_each_overruns(self.play({**scene, **keys}, features=["pushDescriptor"]))

    def test_guilty_in_a_deferred_pipeline(self):
        scene = self.rays(dict.fromkeys(RUNS, OVERRUN), delivery="library")
        # Given a deferred operation, the Khronos layer crashes on lavapipe. On NVIDIA's driver 580
        # the player does, also without faultline, if it defers the linking of libraries.
        whole = self.rays(dict.fromkeys(RUNS, OVERRUN), deferred="result")
        on_the_driver = self.play(whole, validate=False, options=["--no-validation"])
        self.assert_each_overruns(on_the_driver)
        for asked, act in ("join", ""), ("result", "idle"), ("concurrency", "idle"):
            with self.subTest(asked):
                self.assert_each_overruns(self.defer({**scene, "deferred": asked}, act))

    def on_the_layer(self, scene, act=""):
        layer = {**khronos.small_layer("ray_driver"), "RAY_DRIVER": act}
        return self.play(scene, env=layer, validate=False, options=["--no-validation"])

    def defer(self, scene, act):
        result = self.on_the_layer(scene, act)
        self.assertIn("the pipeline was deferred", result.stderr)
        return result

    def test_a_deferred_pipeline_that_the_driver_refuses_runs_unchanged(self):
        result = self.defer(self.rays({}, deferred="result"), "refuse")
        self.assert_clean(result)
        self.assertEqual(result.buffers[0]["words"], SUMS)
        self.assertIn("the driver refused", result.report["unchecked"][0]["reason"])

    def test_a_vendor_pipeline_runs_unchanged_and_is_listed(self):
        result = self.on_the_layer(self.rays({}, vendor=True))
        self.assert_clean(result)
        self.assertEqual(result.buffers[0]["words"], SUMS)
        self.assertEqual(
            [entry["reason"] for entry in result.report["unchecked"]],
            ["pipelines of VK_NV_ray_tracing are not checked"] * len(SHADERS),
        )

    def test_guilty_in_a_set_that_the_first_library_lacks(self):
        declared = "layout(set = 2, binding = 2) buffer More { uint more[]; };"
        scene = self.rays(
            {"rchit": "more[ID] = 1; // bug"},
            declared,
            [28],
            [bound(2, set=2)],
            sets=3,
            first_sets=1,
            delivery="library",
        )
        result = self.play(scene, validate=False, options=["--no-validation"])
        self.assert_overrun(result, 28, 28, 1, name="shader.rchit")

    def test_guilty_pointer_into_a_neighbour(self):
        scene = self.rays(
            {"rchit": "words.at[57 + ID] = 1; // bug"},
            "layout(push_constant) uniform Push { Words words; };",
            [256, 256],
            push=[{"address_of": 2}],
        )
        result = self.play(scene)
        self.assert_overrun(result, 256, 256, 1, name="shader.rchit")
        self.assertEqual(result.buffers[3]["words"], [0] * 64)

    def test_guilty_with_every_push_constant_in_use(self):
        words = self.play(mode=None).device["push_limit"] // 4
        declared = f"layout(push_constant) uniform Push {{ uint rest[{words - 1}], last; }};"
        bodies = dict.fromkeys(RUNS, OVERRUN.replace("8", "last"))
        self.assert_each_overruns(self.play(self.rays(bodies, declared, push=[8] * words)))

    def test_libraries_with_every_push_constant_in_use_are_listed(self):
        words = self.play(mode=None).device["push_limit"] // 4
        result = self.assert_unchanged(self.rays({}, push=[8] * words, delivery="library"))
        self.assertIn("compiled apart", result.report["unchecked"][0]["reason"])

    @wild
    def test_guilty_indices_into_what_the_stages_hand_on(self):
        for key in "rgen", "rint", "rchit", "rcall":
            with self.subTest(key):
                result = self.play(self.rays({key: "load.parts[ID / 7 * 4] = 1; // bug"}))
                self.assert_found(result, "oob-local", 1, name=f"shader.{key}")

    def test_guilty_index_into_a_shader_record(self):
        body = "load.parts[1] = two[ID / 7 * 2]; // bug"
        self.assert_found(self.play(self.rays({"rgen": body})), "oob-local", 1, name="shader.rgen")

    @wild
    def test_guilty_descriptor_that_was_never_written(self):
        scene = self.rays(
            {"rchit": "load.sum += meshes[data[1]].first; // bug"},
            "layout(binding = 2) buffer Mesh { uint first; } meshes[2];",
            bindings=[{"ranges": [{"buffer": 1}, None]}],
            partial=True,
        )
        result = self.play(
            scene,
            features=["descriptorBindingPartiallyBound", "shaderStorageBufferArrayDynamicIndexing"],
        )
        self.assert_found(result, "null-resource", 4, name="shader.rchit")

    def test_failures_in_a_loop_are_counted_once_however_the_stage_ends(self):
        loop = "for (uint i = 0; i < data[3]; i++) {\nload.sum += data[data[i] + 6]; // bug\n}\n"
        for key, bodies in (
            ("rahit", {"rahit": loop + "ignoreIntersectionEXT;"}),
            ("rahit", {"rahit": loop + "terminateRayEXT;"}),
            ("rint", {"rint": loop, "rahit": "terminateRayEXT;"}),
            ("rint", {"rint": loop}),
        ):
            with self.subTest(bodies):
                result = self.play(self.rays(bodies))
                self.assert_overrun(result, 32, 32, 4, name=f"shader.{key}")

    def test_guilty_loop_is_ended(self):
        body = """uint start = clockRealtime2x32EXT().x;
            for (uint i = 0; i < 4; i += data[0]) // bug
                if ((clockRealtime2x32EXT().x - start) >> 20 > 2500) { load.sum = 0; break; }"""
        result = self.play(
            self.rays({"rchit": body}), features=["shaderDeviceClock"], options=["--timeout", "0.2"]
        )
        (finding,) = [f for f in result.report["findings"] if f["kind"] != "timeout"]
        self.assert_has(finding, kind="runaway-loop", severity="error")
        self.assert_has(finding["shader"], stage="closest-hit", line=self.line(name="shader.rchit"))
        self.assertEqual(result.buffers[0]["words"], SUMS)


if __name__ == "__main__":
    main()
