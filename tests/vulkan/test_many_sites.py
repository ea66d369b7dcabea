"""Shaders with so many checks that, on a CPU, they keep their failures in a ledger."""

import test_loops
from harness import main
from scenes import TRIANGLE, Case, bound, newer_lavapipe, swiftshader, system_driver, wild

TAPS = 12
BUFFERS = """
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) readonly buffer Data { uint data[]; };
"""
COMPUTE = "layout(local_size_x = 8) in;" + BUFFERS + "#define ID gl_GlobalInvocationID.x\n"


def taps(index, array="data"):
    """Reads, each on its own line, by an index that no one test can cover."""
    return "".join(
        f"sum += {array}[{array}[0] + {index.format(tap=tap)}]; // tap {tap}.\n"
        for tap in range(TAPS)
    )


class ManySites(Case):
    def found(self, result, name="shader.comp"):
        """The count and the nearest offset of each tap that failed."""
        lines = {self.line(f"// tap {tap}.", name): tap for tap in range(TAPS)}
        findings = result.report["findings"]
        return {lines[f["shader"]["line"]]: (f["count"], f["resource"]["offset"]) for f in findings}

    def compute(self, body):
        shader = COMPUTE + "void main() { uint sum = 0;\n" + body + "results[ID] = sum + 1; }"
        return self.play(self.scene(shader, [32, {"size": 64, "step": 1}]))

    def test_each_site_keeps_its_own_count_and_nearest_failure(self):
        result = self.compute(taps("ID + 2 * {tap}"))
        expected = {tap: (min(2 * tap - 8, 8), max(64, 8 * tap)) for tap in range(5, TAPS)}
        self.assertEqual(self.found(result), expected)
        sums = [sum(i for i in range(n, n + 2 * TAPS, 2) if i < 16) + 1 for n in range(8)]
        self.assertEqual(result.buffers[0]["words"], sums)

    def test_a_site_that_fails_again_keeps_its_nearest_and_farthest(self):
        body = "for (uint i = 1; i != 8 + data[0]; i *= 2) {\n%s}\n"
        result = self.compute(body % taps("({tap} == 3 ? 18 + (i + 3) % 5 : 0)"))
        self.assertEqual(self.found(result), {3: (24, 72)})
        self.assertIn("others reach up to 28 bytes past the end", result.stderr)

    def test_an_early_return_loses_nothing(self):
        result = self.compute(taps("{tap} + 5") + "if (ID < 3) return;\n")
        self.assertEqual(self.found(result), {11: (8, 64)})
        self.assertEqual(result.buffers[0]["words"][2:4], [0, 111])

    def test_a_discard_loses_nothing(self):
        shader = BUFFERS + "layout(location = 0) out vec4 colour;\nvoid main() { uint sum = 0;\n"
        shader += taps("{tap} + 5") + "if (gl_FragCoord.x < 4) discard; colour = vec4(sum); }"
        scene = self.scene({"vert": TRIANGLE, "frag": shader}, [32, {"size": 64, "step": 1}])
        result = self.play(scene, features=["fragmentStoresAndAtomics"])
        self.assertEqual(self.found(result, "shader.frag"), {11: (64, 64)})

    @wild
    @newer_lavapipe
    def test_what_made_a_loop_run_on_is_reported_before_it_ends(self):
        if self.driver:
            self.skipTest("this driver has no clock")
        # No exit is passed by every iteration, so the program is ended inside the loop.
        body = """void main() { uint start = now(), sum = 0;\n%s
            for (uint i = 0;; i++) { if (i %% 2 == 0) { if (EXPIRED) break; } else sum++; }
            results[ID] = sum; }""" % taps(
            "{tap} + 245", array="results"
        )
        buffers = [1024, {"size": 8, "words": [0, 3500]}]
        scene = self.scene(test_loops.HEADER + body, buffers, [bound(0), bound(1, True)])
        result = self.play(scene, features=["shaderDeviceClock"], options=["--timeout", "0.2"])
        self.assertEqual(result.scenes, [])
        lines = [f["shader"]["line"] for f in result.report["findings"] if "resource" in f]
        self.assertEqual(lines, [self.line("// tap 11.")])


@system_driver
class OldestDriver(ManySites):
    driver = "system"

    def test_a_long_loop_keeps_all_its_iterations(self):
        for step in "", "if (sum == 100000 + data[0]) return;":
            spin = f"sum = 0; for (uint i = 0; i < 65000 + data[0]; i++) {{ sum++; {step} }}\n"
            result = self.compute(taps("{tap}") + spin)
            self.assert_clean(result)
            self.assertEqual(result.buffers[0]["words"], [65001] * 8)

    def test_the_newest_failure_outlasts_the_drivers_limit_of_iterations(self):
        spin = "for (uint i = 0; i < 100000 + data[0]; i++) sum ^= sum * 3 + i;\n"
        self.assertEqual(self.found(self.compute(taps("{tap} + 5") + spin)), {11: (8, 64)})


@swiftshader
class SwiftShader(ManySites):
    driver = "swiftshader"


if __name__ == "__main__":
    main()
