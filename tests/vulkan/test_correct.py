"""Correct but awkward programs are left alone, and what is not checked is listed."""

import unittest

import khronos
from harness import main, needed_libraries, run
from scenes import FILL, TRIANGLE, Case, bound, wild


def reasons(result):
    return " / ".join(entry["reason"] for entry in result.report["unchecked"])


class Correct(Case):
    def test_the_validation_layer_really_watches(self):
        scene = self.scene(FILL, [256], [bound(0, range=512)])
        with self.assertRaisesRegex(AssertionError, "VUID-VkDescriptorBufferInfo-range"):
            self.play(scene)

    def test_an_exact_fit_is_fully_checked(self):
        result = self.assert_unchanged(self.scene(FILL, [256]))
        self.assert_has(result.report["summary"], checked=1, unchecked=0)
        self.assertEqual(result.report["unchecked"], [])

    def test_padding_after_the_last_element_need_not_be_bound(self):
        shader = """
            layout(local_size_x = 4) in;
            layout(binding = 0) buffer Points { vec3 points[]; };
            void main() { points[gl_LocalInvocationIndex] += vec3(1, 2, 3); }"""
        self.assert_unchanged(self.scene(shader, [{"size": 60, "floats": True}]))

    def test_loops_that_would_overrun_if_they_ran_to_their_bound(self):
        shader = """
            layout(local_size_x = 64) in;
            layout(binding = 0) buffer Results { uint results[]; };
            layout(binding = 1) buffer In { uint data[]; };
            layout(binding = 2) uniform Partly { uint count; uvec4 table[100]; };
            void main() {
                int id = int(gl_GlobalInvocationID.x);
                uint sum = 0;
                for (uint i = 0; i < 100; i++) {
                    if (i >= count)
                        break;
                    sum += table[i].x;
                }
                for (int i = id - 3; i <= id + 3; i++)
                    if (i >= 0 && i < data.length())
                        sum += data[i];
                if (count > 50)
                    sum += table[99].x;
                results[id] = sum;
            }"""
        buffers = [256, {"size": 256, "step": 3}, {"size": 48, "fill": 2}]
        self.assert_unchanged(self.scene(shader, buffers, [bound(0), bound(1), bound(2, True)]))

    def test_barriers_and_subgroups_in_a_loop_that_some_would_overrun(self):
        shader = """
            #extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 64) in;
            layout(binding = 0) buffer Results { uint results[]; };
            layout(binding = 1) buffer In { uint data[]; };
            shared uint tile[64];
            void main() {
                uint id = gl_LocalInvocationIndex, sum = 0;
                for (uint i = 0; i < 3; i++) {
                    tile[id] = id * 3 + i < 100 ? data[id * 3 + i] : 1;
                    barrier();
                    sum += subgroupAdd(tile[63 - id]);
                    barrier();
                }
                results[id] = sum;
            }"""
        self.assert_unchanged(self.scene(shader, [256, {"size": 400, "step": 1}]))

    def test_specialisation_constants_size_arrays(self):
        shader = """
            layout(constant_id = 0) const int COUNT = 100;
            layout(binding = 0) buffer Values { uint values[COUNT]; };
            void main() { for (int i = 0; i < COUNT; i++) values[i] = values[COUNT - 1] + i; }"""
        self.assert_unchanged(self.scene(shader, [16], constant=4))

    def test_discarded_fragments_write_no_depth(self):
        vertex = "layout(location = 0) flat out int layer;" + TRIANGLE.replace(
            "gl_Position", "layer = gl_InstanceIndex; gl_Position"
        )
        fragment = """
            layout(location = 0) flat in int layer;
            layout(location = 0) out vec4 colour;
            layout(binding = 0) readonly buffer In { vec4 colours[]; };
            void main() {
                colour = colours[layer];
                if (layer == 0)
                    discard;
            }"""
        buffers = [{"size": 32, "floats": True}]
        result = self.assert_unchanged(
            self.scene({"vert": vertex, "frag": fragment}, buffers, instances=2, depth=True)
        )
        self.assertNotIn(0, result.buffers[1]["words"])

    def test_robust_access_makes_an_overrun_legal(self):
        scene = self.scene(FILL, [512], [bound(0, range=128)])
        self.assertIn(
            "robust", reasons(self.assert_unchanged(scene, features=["robustBufferAccess"]))
        )

    def test_a_pipelines_own_robustness_wins(self):
        scene = self.scene(FILL, [512], [bound(0, range=128)])
        self.assert_clean(self.play({**scene, "robust": True}, features=["pipelineRobustness"]))
        result = self.play(
            {**scene, "robust": False}, features=["pipelineRobustness", "robustBufferAccess"]
        )
        self.assert_overrun(result, 128, 128, 32)

    @unittest.skipIf(khronos.ON_GPU, "an open fault: it hangs on NVIDIA's driver")
    def test_a_forked_child_that_calls_exit(self):
        for self.driver in None, "system":
            with self.subTest(self.driver):
                result = self.play(self.scene(FILL, [256], fork=True), validate=False)
                self.assert_clean(result)
                self.assertEqual(result.report["unchecked"], [])  # so the Khronos layer is loaded
                self.assertIn("the child's last words\nthe child's status is 7\n", result.stdout)

    def test_null_descriptors(self):
        shader = """
            layout(binding = 0) buffer Results { uint result; };
            layout(binding = 1) buffer Absent { uint absent[]; };
            layout(binding = 2) uniform Missing { uvec4 missing[4]; };
            void main() { result = 1 + absent[gl_NumWorkGroups.x] + missing[gl_NumWorkGroups.x].x; }"""
        bindings = [bound(0), {"ranges": [{}]}, {"uniform": True, "ranges": [{}]}]
        self.assert_unchanged(self.scene(shader, [4], bindings), features=["nullDescriptor"])

    def test_any_index_into_a_null_descriptor(self):
        shader = """
            layout(binding = 0) buffer Results { int result; };
            layout(binding = 1) buffer Absent { int absent[]; };
            void main() { result = 1 + absent[result - 1]; }"""
        scene = self.scene(shader, [4], [bound(0), {"ranges": [{}]}])
        self.assert_unchanged(scene, features=["nullDescriptor"])

    @wild
    def test_indices_past_4_gib_in_a_range_that_large(self):
        """lavapipe has no such buffers. It takes the range on trust, and its offsets wrap."""
        shader = """
            layout(binding = 0) buffer Results { uint results[]; };
            layout(binding = 1) buffer Huge { uint huge[]; };
            void main() {
                uint far = results[0] + (1 << 30);
                results[0] = huge[far + 3];
                results[far] = 1; // bug
            }"""
        bindings = [bound(0), {"ranges": [{"buffer": 1, "range": 5 << 30}]}]
        scene = self.scene(shader, [4, {"size": 16, "step": 1}], bindings, wide=True)
        for delivery, features in ("module", []), ("object", ["shaderObject"]):
            with self.subTest(delivery):
                result = self.play(
                    {**scene, "delivery": delivery},
                    features=features,
                    validate=False,
                    options=["--no-validation"],
                )
                self.assertEqual(result.buffers[0]["words"], [3])
                self.assert_overrun(result, 4, 4 << 30, 1)

    def test_what_is_not_checked_is_listed(self):
        shader = """
            layout(binding = 0) buffer Results { uint result; };
            layout(binding = 1) uniform In { uint value; };
            void main() { result = value; }"""
        bindings = [bound(0, range=4), bound(1, True, range=4)]
        scene = self.scene(shader, [4, {"size": 4, "fill": 9}], bindings, update="buffer")
        result = self.assert_unchanged(scene, features=["descriptorBuffer", "bufferDeviceAddress"])
        self.assertIn("descriptor buffers", reasons(result))
        self.assert_has(result.report["summary"], proved=1, unchecked=1)

    def test_a_module_that_is_not_understood_runs_unchanged(self):
        source = khronos.ROOT / "tests" / "spirv" / "inputs" / "decoration_group.spvasm"
        shader = str(khronos.assemble(source, self.scratch / "groups.spv"))
        result = self.assert_unchanged(self.scene(shader, [4], name="grouped"))
        self.assertEqual(result.buffers[0]["words"], [7])
        (entry,) = result.report["unchecked"]
        self.assert_has(
            entry, function="main", shader="grouped", reason="the SPIR-V uses decoration groups"
        )

    def test_an_extension_that_rules_checks_out_leaves_the_device_unchanged(self):
        scene = self.scene(FILL, [256])
        result = self.assert_unchanged(scene, features=["generatedCommands"])
        self.assertIn("the program enables VK_EXT_device_generated_commands", reasons(result))
        self.assert_has(result.report["summary"], proved=0, checked=0)

    def test_run_mode_changes_no_shader(self):
        result = self.play(self.scene(FILL, [512], [bound(0, range=128)]), mode="run")
        self.assert_clean(result)
        self.assert_has(result.report["summary"], checked=0)
        self.assertNotIn("no GPU work", result.stderr)

    def test_the_layer_is_a_quiet_guest(self):
        layer = khronos.BUILD / "lib" / "faultline" / "libfaultline_vulkan.so"
        exported = run("nm", "-D", "--defined-only", "--just-symbols", layer).stdout.split()
        self.assertEqual(
            exported, ["faultline_probe_entry", "vkNegotiateLoaderLayerInterfaceVersion"]
        )
        needed = [name for name in needed_libraries(layer) if "san.so" not in name]
        self.assertEqual(needed, ["libc.so.6"])


if __name__ == "__main__":
    main()
