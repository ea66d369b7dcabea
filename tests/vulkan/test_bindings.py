"""The bound range is the limit, however descriptors, shaders and commands reach the driver."""

import khronos
from harness import FAULTLINE, main, run
from scenes import FILL, NEEDS, OLD_TOOLS, TRIANGLE, WHITE, Case, bound, swiftshader, system_driver

BOTH = """
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Values { uint values[]; };
    layout(binding = 1) uniform Table { uvec4 table[64]; };
    void main() {
        uint entry = table[gl_GlobalInvocationID.x].x; // read
        values[gl_GlobalInvocationID.x] = entry; // write
    }"""


class Descriptors(Case):
    def both(self, features=(), storage=None, uniform=None, **keys):
        buffers = [{"name": "values", "size": 2048}, {"name": "table", "size": 2048, "fill": 5}]
        bindings = [
            bound(0, range=248, **(storage or {"offset": 256})),
            bound(1, True, range=976, **(uniform or {"offset": 512})),
        ]
        result = self.play(self.scene(BOTH, buffers, bindings, **keys), features=features)
        times = keys.get("repeat", 1) * keys.get("submits", 1) * keys.get("rounds", 1)
        found = {
            f["resource"]["name"]: (
                f["shader"]["line"],
                f["count"],
                f["resource"]["size"],
                f["resource"]["offset"],
                f["resource"]["buffer_offset"],
            )
            for f in result.report["findings"]
        }
        expected = {
            "values": (self.line("// write"), 2 * times, 248, 248, 256),
            "table": (self.line("// read"), 3 * times, 976, 976, 512),
        }
        self.assertEqual(found, expected, result.stderr)
        self.assertEqual(result.buffers[0]["words"][63:128], [0] + [5] * 61 + [0] * 3)
        return result

    def test_every_way_to_update(self):
        for update in "write", "template", "copy", "push", "push_template", "late":
            with self.subTest(update):
                self.both(NEEDS.get(update, ()), update=update)

    def test_every_way_to_deliver_a_shader(self):
        for delivery in "inline", "object", "binary":
            with self.subTest(delivery):
                self.both(NEEDS[delivery], delivery=delivery)

    def test_dynamic_offsets(self):
        self.both(storage={"dynamic": 256}, uniform={"offset": 256, "dynamic": 256})

    def test_secondary_command_buffers_inherit_the_label(self):
        for finding in self.both(secondary=True, label="outer").report["findings"]:
            self.assertEqual(finding["label"], "outer")

    def test_commands_that_are_repeated_resubmitted_and_recorded_again(self):
        self.both(repeat=700, barriers=True, submits=2, rounds=3)

    def test_two_queues(self):
        self.both(submits=4, alternate=True)

    def test_indirect_dispatch(self):
        buffers = [256, {"size": 12, "words": [3, 1, 1]}]
        result = self.play(self.scene(FILL, buffers, [bound(0)], indirect=1))
        finding = self.assert_overrun(result, 256, 256, 128)
        self.assertEqual(finding["command"], {"name": "vkCmdDispatchIndirect", "index": 1})

    def test_arrays_of_descriptors(self):
        for uniform, kind in (False, "Storage"), (True, "Uniform"):
            with self.subTest(kind):
                shader = f"""
                    layout(binding = 0) buffer Results {{ uint results[]; }};
                    layout(binding = 1) {"uniform" if uniform else "buffer"} In {{ uvec4 data[4]; }} inputs[3];
                    void main() {{
                        uint which = gl_WorkGroupID.x;
                        results[which] = inputs[which].data[gl_NumWorkGroups.x].x; // bug
                    }}"""
                buffers = [12, *({"name": f"in{i}", "size": 64, "fill": i + 1} for i in range(3))]
                ranges = [{"buffer": 1}, {"buffer": 2, "range": 48}, {"buffer": 3}]
                scene = self.scene(
                    shader, buffers, [bound(0), {"uniform": uniform, "ranges": ranges}], groups=[3]
                )
                result = self.play(scene, features=[f"shader{kind}BufferArrayDynamicIndexing"])
                self.assert_has(
                    self.assert_overrun(result, 48, 48, 1)["resource"], name="in1", element=1
                )
                self.assertEqual(result.buffers[0]["words"], [1, 0, 3])

    def test_an_inline_uniform_block(self):
        shader = """
            layout(local_size_x = 3) in;
            layout(binding = 0) buffer Results { uint results[]; };
            layout(binding = 1) uniform In { uvec4 data[3]; };
            void main() { results[gl_LocalInvocationIndex] = data[gl_LocalInvocationIndex].x; } // bug"""
        scene = self.scene(shader, [12], [bound(0), {"inline": 32}])
        self.assert_overrun(self.play(scene, features=["inlineUniformBlock"]), 32, 32, 1)

    def test_sets_keep_their_own_sizes_however_many_push_constants_are_left(self):
        limit, sets = self.play(mode=None).device["push_limit"] // 4, range(4)
        buffers = [{"size": 256 - 4 * n, "name": f"in set {n}"} for n in sets]
        for words in limit - 2, limit - 4, limit - 6, limit - 8, 2:
            shader = "\n".join(
                [
                    "layout(local_size_x = 64) in;",
                    f"layout(push_constant) uniform Push {{ uint rest[{words - 1}], last; }};",
                    *(
                        f"layout(set = {n}, binding = {n}) buffer B{n} {{ uint v{n}[]; }};"
                        for n in sets
                    ),
                    "void main() {",
                    *(f"v{n}[gl_LocalInvocationID.x] = last;" for n in sets),
                    "}",
                ]
            )
            bindings = [bound(n, set=n) for n in sets]
            with self.subTest(words):
                result = self.play(
                    self.scene(shader, buffers, bindings, sets=4, push=list(range(words)))
                )
                self.assertEqual(
                    {f["resource"]["name"]: f["count"] for f in result.report["findings"]},
                    {f"in set {n}": n for n in sets if n},
                )
                self.assertEqual({b["words"][0] for b in result.buffers}, {words - 1})

    def test_every_set_and_every_push_constant_in_use(self):
        device = self.play(mode=None).device
        words, sets = device["push_limit"] // 4, min(device["set_limit"], 16)
        declaration = f"""
            layout(local_size_x = 64) in;
            layout(set = {sets - 1}, binding = 0) buffer Values {{ uint values[]; }};
            layout(push_constant) uniform Push {{ uint first; uint rest[{words - 2}]; uint last; }};"""
        shader = (
            declaration
            + "\nvoid main() { values[gl_GlobalInvocationID.x] = first + rest[1] + last; } // bug"
        )
        other = declaration + f"\nvoid main() {{ values[0] = rest[{words - 3}] + last; }}"
        then = {"shaders": {"comp": self.compile("comp", other, "other")}}
        push = [1000 + i for i in range(words)]
        scene = self.scene(
            shader, [252], [bound(0, set=sets - 1)], sets=sets, push=push, then=then, barriers=True
        )
        result = self.play(scene, options=["--skip", "other.comp"])
        self.assert_overrun(result, 252, 252, 1)
        self.assertEqual(
            result.buffers[0]["words"][:2], [push[-2] + push[-1], push[0] + push[2] + push[-1]]
        )


READS = "layout(binding = 0) readonly buffer In { vec4 data[]; };"
STAGES = {
    "vert": (
        "vertex",
        [2, 0],
        1,
        READS
        + """
        void main() {
            gl_Position = data[gl_VertexIndex]; // bug
        }""",
    ),
    "frag": (
        "fragment",
        [2, 0],
        6,
        READS
        + """
        layout(location = 0) out vec4 colour;
        void main() {
            if (gl_FragCoord.y < 1)
                colour = data[uint(gl_FragCoord.x)]; // bug
        }""",
    ),
    "geom": (
        "geometry",
        [0, 2],
        1,
        READS
        + """
        layout(triangles, invocations = 3) in;
        layout(points, max_vertices = 1) out;
        void main() {
            gl_Position = data[gl_InvocationID]; // bug
            EmitVertex();
        }""",
    ),
    "tesc": (
        "tessellation-control",
        [0, 2],
        1,
        READS
        + """
        layout(vertices = 3) out;
        void main() {
            gl_out[gl_InvocationID].gl_Position = data[gl_InvocationID]; // bug
            gl_TessLevelInner[0] = gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 1;
        }""",
    ),
}
EVALUATION = "layout(triangles) in; void main() { gl_Position = gl_in[0].gl_Position; }"


class Graphics(Case):
    def draw(self, stage, features=(), **keys):
        name, invocation, count, source = STAGES[stage]
        shaders = {"vert": TRIANGLE, "frag": WHITE, stage: source, **keys.pop("more", {})}
        buffers = [{"size": 256, "floats": True}, {"size": 16, "words": [3, 1, 0, 0]}]
        # Debian's validation layer wants a linked pipeline to repeat its libraries' depth state.
        validate = not (OLD_TOOLS and keys.get("delivery") == "library")
        result = self.play(
            self.scene(shaders, buffers, [bound(0, range=32)], **keys),
            features=features,
            validate=validate,
            options=[] if validate else ["--no-validation"],
        )
        finding = self.assert_overrun(result, 32, 32, count, name=f"shader.{stage}")
        self.assertEqual((finding["shader"]["stage"], finding["invocation"]), (name, invocation))
        return finding

    def test_vertex_and_fragment_shaders(self):
        for stage in "vert", "frag":
            for delivery in "module", "library", "object":
                with self.subTest((stage, delivery)):
                    self.draw(stage, NEEDS.get(delivery, ()), delivery=delivery)

    def test_geometry(self):
        self.draw("geom", ["geometryShader"])

    def test_tessellation(self):
        self.draw("tesc", ["tessellationShader"], more={"tese": EVALUATION})

    def test_indirect_draw(self):
        self.assertEqual(self.draw("vert", indirect=1)["command"]["name"], "vkCmdDrawIndirect")

    def test_mesh(self):
        mesh = (
            """#extension GL_EXT_mesh_shader : require
            layout(local_size_x = 3) in;
            layout(triangles, max_vertices = 3, max_primitives = 1) out;"""
            + READS
            + """
            void main() {
                SetMeshOutputsEXT(3, 1);
                gl_MeshVerticesEXT[gl_LocalInvocationIndex].gl_Position = data[gl_LocalInvocationIndex]; // bug
                gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            }"""
        )
        flags = ("-g", "--target-env", "vulkan1.2")
        scene = self.scene({"mesh": mesh, "frag": WHITE}, [256], [bound(0, range=32)], flags=flags)
        self.assert_overrun(
            self.play(scene, features=["meshShader"]), 32, 32, 1, name="shader.mesh"
        )

    def test_the_depth_test_is_late_if_a_feedback_loop_may_be_turned_on(self):
        """Only the second triangle overruns, and the first hides it."""
        vertex = "layout(location = 0) flat out int layer;" + TRIANGLE.replace(
            "gl_Position", "layer = gl_InstanceIndex; gl_Position"
        )
        fragment = f"""{READS}
            layout(location = 0) flat in int layer;
            layout(location = 0) out vec4 colour;
            void main() {{ colour = data[layer]; }} // bug"""
        scene = self.scene({"vert": vertex, "frag": fragment}, [16], instances=2, depth=True)
        self.assert_clean(self.play(scene))
        late = self.play(
            {**scene, "feedback": True}, features=["attachmentFeedbackLoopDynamicState"]
        )
        self.assert_overrun(late, 16, 16, 64, name="shader.frag")

    def test_stages_share_full_push_constants(self):
        words = self.play(mode=None).device["push_limit"] // 4
        fragment = f"""
            layout(push_constant) uniform Push {{ layout(offset = {4 * words - 4}) uint last; }};
            layout(location = 0) out vec4 colour;
            void main() {{ colour = unpackUnorm4x8(last); }}"""
        vertex = READS + TRIANGLE.replace("0.5", "data[0].x")
        scene = self.scene({"vert": vertex, "frag": fragment}, [16], push=[0x01020304] * words)
        result = self.assert_unchanged(scene)
        self.assertEqual(result.buffers[1]["words"], [0x01020304] * 64)
        self.assert_has(result.report["summary"], proved=1, unchecked=0)


@system_driver
class OldestDriver(Descriptors):
    """Debian's own lavapipe, loader and validation layer."""

    driver = "system"


@swiftshader
class CoreAddressesOnly(Descriptors):
    """This driver has device addresses, but does not list their extension."""

    driver = "swiftshader"

    def test_a_program_of_vulkan_1_0_gets_them_legally(self):
        environment = khronos.validation(khronos.driver(self.driver))
        result = run(FAULTLINE, "demo", "vulkan", env=environment)
        self.assertIn("error[FL0101]", result.stderr)
        self.assertNotIn("VUID", result.stdout + result.stderr)


if __name__ == "__main__":
    main()
