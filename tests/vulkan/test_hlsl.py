"""Shaders from HLSL, whose buffers and indices are laid out differently."""

import khronos
from harness import line_of, main
from scenes import Case, bound

HEADER = """
[[vk::binding(0)]] RWStructuredBuffer<uint> results;
#define MAIN [numthreads(64, 1, 1)] void main(uint id : SV_GroupIndex)
"""


class Hlsl(Case):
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


if __name__ == "__main__":
    main()
