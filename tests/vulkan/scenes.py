"""Plays scenes, written as GLSL and dictionaries, with and without faultline."""

import json
import textwrap
import unittest

import harness
import khronos

wild = unittest.skipIf(khronos.ON_GPU, "a missed check here could lose a real device")

system_driver = unittest.skipUnless(
    khronos.driver("system")["VK_DRIVER_FILES"], "the system has no lavapipe"
)

swiftshader = unittest.skipUnless(
    khronos.SWIFTSHADER.exists() and khronos.CONDA.exists(), "Chromium's SwiftShader is not here"
)

OLD_TOOLS = not khronos.CONDA.exists()
newer_lavapipe = unittest.skipIf(
    "/usr/share" in khronos.driver().get("VK_DRIVER_FILES", ""),
    "Debian's lavapipe cuts loops short, and runs image accesses that no invocation reaches",
)

FILL = """
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Values { uint values[]; };
    void main() {
        values[gl_GlobalInvocationID.x] = 7; // bug
    }"""
TRIANGLE = """
    void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0.5, 1); }"""
WHITE = """
    layout(location = 0) out vec4 colour;
    void main() { colour = vec4(1); }"""
# The features for each way to update descriptors or deliver shaders.
NEEDS = {
    "push": ["pushDescriptor"],
    "push_template": ["pushDescriptor"],
    "late": [f"descriptorBinding{kind}BufferUpdateAfterBind" for kind in ("Uniform", "Storage")],
    "inline": ["graphicsPipelineLibrary"],
    "library": ["graphicsPipelineLibrary"],
    "object": ["shaderObject"],
    "binary": ["shaderObject"],
}


def bound(buffer, uniform=False, **keys):
    """A binding of one range."""
    place = {key: keys.pop(key) for key in ("offset", "range") if key in keys}
    return {"uniform": uniform, "ranges": [{"buffer": buffer, **place}], **keys}


class Case(harness.Case):
    driver = None
    optimise = False
    flags = ("-g",)
    misuses = False  # the scenes break rules that core validation knows

    def compile(self, stage, source, name="shader", flags=None):
        path = self.scratch / f"{name}.{stage}"
        path.write_text("#version 460\n" + textwrap.dedent(source).lstrip("\n") + "\n")
        flags = self.flags if flags is None else flags
        out = path.with_suffix(f".{stage}.spv")
        khronos.compile_glsl(path, out, *flags, optimise=self.optimise)
        if OLD_TOOLS and self.optimise and khronos.invalid(out):
            self.skipTest("Debian's spirv-opt made the shader invalid")
        return str(out)

    def line(self, marker="// bug", name="shader.comp"):
        return harness.line_of(self.scratch / name, marker)

    def scene(self, shaders, buffers, bindings=None, flags=None, **keys):
        """`shaders` is a compute shader, or GLSL by stage. Buffers are bound in order by default."""
        shaders = {"comp": shaders} if isinstance(shaders, str) else shaders
        files = {
            stage: source if source.endswith(".spv") else self.compile(stage, source, flags=flags)
            for stage, source in shaders.items()
        }
        buffers = [{"size": b} if isinstance(b, int) else b for b in buffers]
        bindings = [bound(i) for i in range(len(buffers))] if bindings is None else bindings
        if "comp" not in shaders:
            buffers = buffers + [{"size": 4 * keys.get("side", 8) ** 2}]
        buffers = [{"show": b["size"] <= 8192, **b} for b in buffers]
        return {"shaders": files, "buffers": buffers, "bindings": bindings, **keys}

    def play(self, *scenes, features=(), mode="check", options=(), env=None, validate=True):
        """Runs bare if `mode` is None. Otherwise the validation layer watches from below faultline."""
        if any("comp" not in scene["shaders"] for scene in scenes):
            features = [*features, "dynamicRendering"]
        script = self.scratch / "scenes.json"
        script.write_text(json.dumps({"features": list(features), "scenes": scenes}))
        environment = khronos.driver(self.driver)
        if mode and validate and not self.misuses and not any(s.get("held") for s in scenes):
            environment = khronos.validation(environment)
        keywords = {"env": {**environment, **(env or {})}, "cwd": self.scratch}
        if mode:
            result = self.faultline(mode, khronos.PLAYER, script, options=options, **keywords)
        else:
            result = harness.run(khronos.PLAYER, script, **keywords)
        if result.returncode == khronos.UNSUPPORTED:
            self.skipTest(result.stderr.splitlines()[0])
        self.assertNotIn("Validation Error", result.stdout + result.stderr)
        rows = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        result.device = rows[0] if rows else None
        result.scenes = [row["buffers"] for row in rows[1:]]
        result.buffers = result.scenes[0] if result.scenes else None
        return result

    def assert_unchanged(self, scene, **keywords):
        """A correct scene gives no finding, and the same memory as without faultline."""
        checked = self.play(scene, **keywords)
        self.assert_clean(checked)
        self.assertEqual(checked.scenes, self.play(scene, mode=None, **keywords).scenes)
        return checked

    def assert_found(self, result, kind, count, marker="// bug", name="shader.comp"):
        finding = self.only_finding(result)
        self.assertEqual(result.returncode, 1)
        self.assert_has(finding, kind=kind, severity="error", api="vulkan", count=count)
        if OLD_TOOLS and self.optimise and "line" not in finding["shader"]:
            self.skipTest("Debian's spirv-opt dropped the line")
        self.assert_has(finding["shader"], file=name, line=self.line(marker, name))
        return finding

    def assert_overrun(self, result, size, offset, count, marker="// bug", name="shader.comp"):
        finding = self.assert_found(result, "oob-global", count, marker, name)
        self.assert_has(finding["resource"], size=size, offset=offset)
        self.assertTrue(all(buffer["intact_after"] for buffer in result.buffers))
        return finding
