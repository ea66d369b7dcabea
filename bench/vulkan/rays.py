"""Times a ray tracing pipeline bare, under `faultline check` and under Khronos GPU-AV."""

import tempfile
from pathlib import Path

import khronos
from run import HERE, TOOLS, Bench, Unsupported, measure, peer_works
from workloads import Json, floats, words

FEATURES = ["accelerationStructure", "rayTracingPipeline"]
TRIANGLES = 256 * 256
LIGHTS = 8


def scene(scratch: Path, side: int) -> Json:
    flags = "-g", "--target-env", "vulkan1.2"
    shaders = {
        source.suffix[1:]: str(khronos.compile_glsl(source, scratch / source.name, *flags))
        for source in (HERE / "ray_shaders").iterdir()
    }
    buffers = [
        words("pixels", 4 * side * side),
        words("meshes", 4, words=[{"address_of": 3}, {"address_of": 4}]),
        floats("lights", 4 * LIGHTS),
        words("indices", 3 * TRIANGLES, below=TRIANGLES),
        floats("normals", 4 * TRIANGLES),
    ]
    return {
        "label": f"{side} x {side} pixels",
        "shaders": shaders,
        "buffers": buffers,
        "bindings": [{"ranges": [{"buffer": i}]} for i in range(3)],
        "push": [LIGHTS],
        "groups": [side, side],
        "rounds": 15,
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), "gpu", optimise=False, features=FEATURES)
        try:
            bench.play("bare", [])
        except Unsupported as lack:
            print(f"skipped: {lack}")
            return
        print(f"Device: {bench.device}\n")
        sides = (64, 256) if "llvmpipe" in bench.device else (256, 2048)
        scenes = [scene(Path(scratch), side) for side in sides]
        tools = list(TOOLS if peer_works(bench, scenes[:1]) else TOOLS[:2])
        times = measure(bench, scenes, tools, runs=3)
        print("| Work | bare, ms | " + " | ".join(tools[1:]) + " |")
        print("| --- " * (1 + len(tools)) + "|")
        for i, played in enumerate(scenes):
            for key, title in ("gpu_ms", "GPU time"), ("create_ms", "pipeline creation"):
                bare = times["bare"][i][key]
                ratios = " | ".join(f"{times[tool][i][key] / bare:.2f}x" for tool in tools[1:])
                print(f"| {played['label']}, {title} | {bare:.3f} | {ratios} |")


if __name__ == "__main__":
    main()
