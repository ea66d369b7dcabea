"""The rewriter on its own: valid output, checks where they belong, and damaged input."""

import json
import os
import re
import struct
import unittest

import khronos
from harness import BUILD, ROOT, Case, main, run

INPUTS = ROOT / "tests" / "spirv" / "inputs"
BENCH = ROOT / "bench" / "vulkan" / "shaders"
GLSL = sorted(BENCH.iterdir()) + [INPUTS / "awkward.frag", INPUTS / "addresses.comp"]
RAYS = sorted(BENCH.with_name("ray_shaders").iterdir())
ASSEMBLY = sorted(INPUTS.glob("*.spvasm"))
PREAMBLE = """#version 450
    layout(binding = 0) buffer B { uint v[]; };
    layout(binding = 1, r32ui) uniform uimage2D plain[4];
    layout(binding = 2, r32ui) uniform volatile uimage2D changing[4];
"""


class Rewriter(Case):
    def build(self, source, *flags, optimise=False):
        out = self.scratch / f"{source.name}{len(flags)}{optimise}.spv"
        if source.suffix == ".spvasm":
            return khronos.assemble(source, out)
        return khronos.compile_glsl(source, out, *flags, optimise=optimise)

    def rewrite(self, module, *channel):
        out = self.scratch / "out.spv"
        out.unlink(missing_ok=True)
        facts = json.loads(khronos.must(khronos.REWRITE_TOOL, module, out, *channel))
        return facts, out

    def listing(self, source, *flags):
        _, out = self.rewrite(self.build(source))
        return khronos.must(khronos.tool("spirv-dis"), "--no-header", "--no-indent", *flags, out)

    def loops(self, name):
        """The text of each loop of the shader proper, from its header to its merge block."""
        text = self.listing(BENCH / name, "--raw-id").split("OpFunctionEnd")[0]
        return [
            text[m.end() : text.index(f"{m[1]} = OpLabel")]
            for m in re.finditer(r"OpLoopMerge (%\d+)", text)
        ]

    def shader(self, body):
        source = self.scratch / "own.comp"
        source.write_text(f"{PREAMBLE}void main() {{ {body} }}")
        return source

    def test_valid_input_stays_valid(self):
        modules = [self.build(source) for source in ASSEMBLY]
        modules += [self.build(source, "--target-env", "vulkan1.2", "-g") for source in RAYS]
        for source in GLSL:
            modules += [
                self.build(source, "--target-env", "vulkan1.0", "-g"),
                self.build(source, "--target-env", "vulkan1.3", "-gVS", "-Od"),
                self.build(source, optimise=True),
            ]
        for module in modules:
            for channel in [], ["unusual"]:
                with self.subTest((module.name, channel)):
                    facts, out = self.rewrite(module, *channel)
                    if "decoration_group" not in module.name:
                        self.assertEqual(facts["failure"], "")
                    if facts["sites"] and not khronos.invalid(module):
                        self.assertEqual(khronos.invalid(out), "")

    @unittest.skipUnless(khronos.CONDA.exists(), "the system's SPIR-V tools may be too old")
    def test_newer_instructions_leave_a_shader_checked(self):
        for name, extension, statement in (
            ("own.comp", "GL_EXT_abort", 'if (v[0] > 9) abortEXT("bad"); v[v[0]] = 1;'),
            ("own.frag", "GL_EXT_shader_tile_image", "v[stencilAttachmentReadEXT()] = 1;"),
            (
                "own.comp",
                "GL_NV_cooperative_matrix",
                "fcoopmatNV<32, gl_ScopeSubgroup, 16, 8> tile;"
                "uint parts[tile.length()]; parts[0] = 1; v[v[0]] = parts[0];",
            ),
        ):
            with self.subTest(extension):
                source = self.scratch / name
                source.write_text(
                    f"#version 460\n#extension {extension} : require\n"
                    "#extension GL_KHR_memory_scope_semantics : require\n"
                    f"layout(binding = 0) buffer B {{ uint v[]; }}; void main() {{ {statement} }}"
                )
                facts, out = self.rewrite(self.build(source, "--target-env", "vulkan1.3"))
                self.assertEqual(facts["failure"], "")
                self.assertGreater(facts["in_buffers"], 0)
                self.assertEqual(sum(facts["gaps"].values()), 0)
                self.assertEqual(khronos.invalid(out), "")

    @unittest.skipUnless(khronos.CONDA.exists(), "the system's SPIR-V tools may be too old")
    def test_only_64_bit_indexing_asks_whether_a_size_is_unknown(self):
        for pragma in "", "\n#pragma shader_64bit_indexing\n":
            text = self.listing(self.shader(f"v[v[0]] = 1; {pragma}"))
            asks = re.search(r"OpIEqual %bool \S+ %uint_4294967295\n.* OpLogicalOr", text)
            self.assertEqual(bool(asks), bool(pragma))

    def test_the_emitted_code(self):
        golden = INPUTS / "pointer_parameter.golden.txt"
        text = self.listing(INPUTS / "pointer_parameter.spvasm", "--raw-id")
        self.assert_golden(text, golden)

    def test_one_copy_of_an_affine_loop_has_no_check(self):
        for name in (
            "matmul.comp",
            "reduce.comp",
            "nbody.comp",
            "codebook.comp",
            "pointer_matmul.comp",
        ):
            with self.subTest(name):
                fast, checked = self.loops(name)[:2]
                self.assertNotIn("OpSelectionMerge", fast)
                self.assertIn("OpFunctionCall", checked)

    def test_indices_are_followed_through_vectors(self):
        _, fast, _ = self.loops("convolve.comp")
        self.assertNotIn("OpSelectionMerge", fast)

    def test_a_counted_loop_reports_after_it_ends_and_another_at_once(self):
        counted = self.loops("sparse.comp")[0]
        self.assertIn("OpSelectionMerge", counted)
        self.assertEqual(counted.count("OpFunctionCall"), 1, "only to look at the clock")
        (open_ended,) = self.loops("search.comp")
        self.assertEqual(open_ended.count("OpFunctionCall"), 2)

    def test_one_copy_of_a_loop_over_a_length_has_no_check(self):
        fast, checked = self.loops(self.shader("for (int i = 0; i < v.length(); i++) v[i]++;"))
        self.assertNotIn("OpSelectionMerge", fast)
        self.assertIn("OpFunctionCall", checked)

    def test_a_loop_with_constant_bounds_holds_no_report(self):
        source = self.shader("for (int i = 0; i < 4; i++) {" + "v[v[i]]++;" * 5 + "}")
        fast, checked = self.loops(source)
        self.assertNotIn("OpFunctionCall", fast + checked)
        self.assertIn("DontUnroll", self.listing(source))

    def test_many_indices_into_an_array_share_a_test(self):
        start = "uint at = v[0], table[40]; table[v[1]] = 1; at += table[at];"
        for count, copies in (11, 0), (12, 2):
            taps = "".join(f"if (at > {n}) sum += table[from + {n}];" for n in range(count))
            body = f"{start} if (at > 0) {{ uint from = v[at], sum = 0; {taps} v[0] = sum; }}"
            loops = self.loops(self.shader(body))
            self.assertEqual([loop.count("OpFunctionCall") for loop in loops], [0, 12][:copies])

    def test_neighbouring_loads_share_a_test(self):
        blocks = self.listing(BENCH / "stencil.comp").split("OpLabel")
        self.assertEqual(max(block.count("OpLoad %float") for block in blocks), 5)

    def test_neighbouring_image_reads_share_a_test_unless_they_are_volatile(self):
        for images, together in ("plain", 3), ("changing", 1):
            reads = [f"imageLoad({images}[gl_WorkGroupID.z], ivec2({x}, 0)).x" for x in range(3)]
            blocks = self.listing(self.shader(f"v[0] = {' + '.join(reads)};")).split("OpLabel")
            self.assertEqual(max(block.count("OpImageRead") for block in blocks), together)

    def test_the_depth_test_stays_early_unless_the_shader_could_tell(self):
        self.assertIn("EarlyFragmentTests", self.listing(BENCH / "lights.frag"))
        self.assertNotIn("EarlyFragmentTests", self.listing(INPUTS / "awkward.frag"))

    def test_what_is_not_understood_is_refused_with_its_cause(self):
        good = self.build(BENCH / "copy.comp").read_bytes()
        for data, cause in [
            (b"", "not SPIR-V"),
            (b"#version 450\nvoid main() {}\n", "not SPIR-V"),
            (good[:-4], "damaged"),
            (good[:4] + struct.pack("<I", 0x10700) + good[8:], "newer than version 1.6"),
            (good[:12] + struct.pack("<I", 2**31) + good[16:], "too many ids"),
            (good + struct.pack("<I", 1 << 16 | 0xFFF0), "does not know"),
        ]:
            with self.subTest(cause):
                (self.scratch / "in.spv").write_bytes(data)
                facts, out = self.rewrite(self.scratch / "in.spv")
                self.assertIn(cause, facts["failure"])
                self.assertFalse(out.exists())

    def test_seeded_damage(self):
        modules = [
            self.build(s, *f, optimise=not f) for s in GLSL + ASSEMBLY for f in ([], ["-gVS"])
        ]
        modules += [self.build(source, "--target-env", "vulkan1.2") for source in RAYS]
        result = run(
            BUILD / "tests" / "vulkan" / "mutate", os.environ.get("FL_ROUNDS", "300"), *modules
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stdout, r"^\d{4,} refused, \d{3,} rewritten")


if __name__ == "__main__":
    main()
