"""Shaders from HLSL, whose buffers and indices are laid out differently."""

import khronos
from harness import line_of, main
from scenes import Case, bound

HEADER = """
[[vk::binding(0)]] RWStructuredBuffer<uint> results;
#define MAIN [numthreads(64, 1, 1)] void main(uint id : SV_GroupIndex)
"""


class HlslCase(Case):
    def hlsl(self, body, *more, bindings=None):
        source = self.scratch / "shader.hlsl"
        source.write_text(HEADER + body)
        shader = khronos.compile_glsl(
            source, self.scratch / "shader.spv", "-D", "-e", "main", "-S", "comp", "-g"
        )
        return self.scene(str(shader), [{"size": 256, "step": 1}, *more], bindings)

    def guilty(self, kind, count, *arguments, **keywords):
        finding = self.only_finding(self.play(self.hlsl(*arguments, **keywords)))
        self.assert_has(finding, kind=kind, count=count)
        self.assert_has(
            finding["shader"],
            file="shader.hlsl",
            line=line_of(self.scratch / "shader.hlsl", "// bug"),
        )


class Hlsl(HlslCase):
    def test_guilty_structured_buffer(self):
        body = """struct Particle { float3 at; uint age; };
            [[vk::binding(1)]] StructuredBuffer<Particle> particles;
            MAIN {
                results[id] = particles[id].age; // bug
            }"""
        self.guilty("oob-global", 1, body, 63 * 16)

    def test_guilty_byte_address_buffer(self):
        body = """[[vk::binding(1)]] RWByteAddressBuffer bytes;
            MAIN {
                bytes.Store(id * 8, id); // bug
            }"""
        self.guilty("oob-global", 32, body, 256)

    def test_guilty_constant_buffer(self):
        body = """[[vk::binding(1)]] cbuffer Table { uint4 table[64]; };
            MAIN {
                results[id] = table[id].x; // bug
            }"""
        self.guilty("oob-global", 4, body, 960, bindings=[bound(0), bound(1, True)])

    def test_guilty_groupshared_row(self):
        body = """groupshared uint tile[9][8];
            MAIN {
                tile[id / 8][id % 8 + 1] = id; // bug
                GroupMemoryBarrierWithGroupSync();
                results[id] = tile[id / 8][1];
            }"""
        self.guilty("oob-shared", 8, body)

    def test_correct_prefix_sum(self):
        body = """[[vk::binding(1)]] StructuredBuffer<uint> values;
            MAIN {
                uint count, stride, sum = 0;
                values.GetDimensions(count, stride);
                for (uint i = 0; i <= id && i < count; i++)
                    sum += values[i];
                results[id] = sum;
            }"""
        self.assert_unchanged(self.hlsl(body, {"size": 200, "step": 3}))


class BothSides(HlslCase):
    def eager(self, statement):
        """This compiler evaluates both sides of ?:, && and ||. Only the first 4 of `i` are inside."""
        return f"""static uint table[4] = {{1, 2, 3, 0}};
            MAIN {{
                uint i = results[id], sum = 0;
                {statement} // bug
                results[id] = sum;
            }}"""

    def test_correct_reads_of_a_local_array_that_are_thrown_away(self):
        for statement in (
            "sum = i < 4 ? table[i] * 2 : 9;",
            "sum = i >= 4 ? 9 : table[table[i]];",
            "sum = i < 8 ? (i >= 4 ? table[i - 4] : table[i]) : 9;",
            "sum = length(i < 4 ? float3(table[i], 1, 2) : float3(3, 4, 5));",
            "if (i < 4 && table[i] > 1) sum = 1;",
            "if (i >= 4 || table[i] > 1) sum = 1;",
            "for (uint k = 0; k < i % 8; k++) sum += k + i < 4 ? table[k + i] : 0;",
        ):
            with self.subTest(statement):
                self.assert_unchanged(self.hlsl(self.eager(statement)))

    def test_guilty_reads_of_a_local_array_that_are_kept(self):
        for statement, count in (
            ("sum = i < 6 ? table[i] : 9;", 2),
            ("sum = i < 4 ? 9 : table[i];", 60),
            ("sum = length(i < 6 ? float3(table[i], 1, 2) : float3(3, 4, 5));", 2),
            ("bool2 c = bool2(i < 4, i < 99); sum = length(c ? (float2)table[i] : 3);", 60),
            ("if (i < 6 && table[i] > 1) sum = 1;", 2),
            ("if (i >= 6 || table[i] > 1) sum = 1;", 2),
            ("if (table[i] > 1 && i < 4) sum = 1;", 60),
            ("bool c = i < 4, d = i < 6; uint x = table[i]; sum = (d ? x : 8) + (c ? x : 9);", 60),
            ("uint x; sum = (i < 4 ? x = table[i] : 9) + x;", 60),
        ):
            with self.subTest(statement):
                self.guilty("oob-local", count, self.eager(statement))


if __name__ == "__main__":
    main()
