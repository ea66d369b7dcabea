"""The benchmark's scenes, in the form that tests/vulkan/player reads."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
HALF = 0x3F000000  # 0.5 as a float


@dataclass
class Workload:
    name: str
    shaders: list[str]  # the first has a line marked "// short"
    buffers: list[Json]  # bound in order; one with "uniform" as a uniform buffer
    keys: Json  # the rest of the scene
    short: tuple[int, int] = (
        0,
        4,
    )  # the buffer that the marked line overruns, and its element size


def floats(name: str, count: int, **keys: Any) -> Json:
    return {"name": name, "size": 4 * count, "floats": True, **keys}


def words(name: str, count: int, **keys: Any) -> Json:
    return {"name": name, "size": 4 * count, **keys}


def workloads(large: bool) -> list[Workload]:
    """Large ones fill a GPU and outgrow its cache; small ones suit a CPU."""
    n = 1 << (24 if large else 14)
    side = 4096 if large else 128
    order = 1024 if large else 64
    bodies = 32768 if large else 256
    pixels = 512 if large else 64
    corners = 3 * (1 << (18 if large else 10))
    line = {"groups": [n // 256]}
    matrices = [floats(name, order * order) for name in "abc"]
    product = {"groups": [order // 16, order // 16], "push": [order]}
    lit = [
        floats("materials", 4 * 1024),
        floats("scene", 72, words=[8, 1023], uniform=True),
        words("picture", pixels * pixels),
    ]
    layers = {"instances": 64 if large else 8, "side": pixels}
    sparse = [
        floats("x", n // 256),
        words("starts", n // 16 + 1, step=16),
        words("columns", n, below=n // 256),
        floats("values", n),
        floats("y", n // 16),
    ]
    skeleton = [
        floats("vertices", 8 * corners),
        words("joints", 4 * corners, below=64),
        floats("skeleton", 16 * 65, uniform=True),
        words("picture", 64),
    ]
    return [
        Workload("copy", ["copy.comp"], [floats("source", n), floats("target", n)], line),
        Workload(
            "saxpy",
            ["saxpy.comp"],
            [floats("x", n), floats("y", n), words("p", 2, words=[HALF, n // 4], uniform=True)],
            {"groups": [n // 1024]},
            (0, 16),
        ),
        Workload(
            "stencil",
            ["stencil.comp"],
            [floats("source", side * side), floats("target", side * side)],
            {"groups": [side // 32, side // 8], "push": [side]},
            (1, 4),
        ),
        Workload("matrix product", ["matmul.comp"], matrices, product),
        Workload("tiled matrix product", ["matmul_tiled.comp"], matrices, product),
        Workload(
            "reduction",
            ["reduce.comp"],
            [floats("values", 2 * n), floats("sums", n // 4096)],
            {"groups": [n // 4096], "push": [2 * n]},
        ),
        Workload(
            "gather",
            ["gather.comp"],
            [floats("table", n // 32), words("indices", n, below=n // 32), floats("target", n)],
            line,
        ),
        Workload("sparse product", ["sparse.comp"], sparse, {"groups": [n // 4096]}),
        Workload(
            "histogram",
            ["histogram.comp"],
            [words("bins", n // 256), words("keys", n, below=n // 256)],
            line,
        ),
        Workload(
            "convolution",
            ["convolve.comp"],
            [
                floats("source", order * order),
                floats("weights", 81),
                floats("target", order * order),
            ],
            {"groups": [order // 32, order // 8], "push": [order, 4]},
        ),
        Workload(
            "binary search",
            ["search.comp"],
            [
                words("sorted", n // 256, step=1),
                words("keys", n // 4, below=n // 256),
                words("places", n // 4),
            ],
            {"groups": [n // 1024], "push": [n // 256]},
        ),
        Workload(
            "cached gather",
            ["codebook.comp"],
            [floats("book", 32), words("codes", 32 * 128, below=32), floats("target", n // 16)],
            {"groups": [n // 4096], "push": [128]},
        ),
        Workload(
            "n-body",
            ["nbody.comp"],
            [
                floats("bodies", 4 * bodies),
                floats("forces", 4 * bodies),
                words("p", 2, words=[HALF, bodies], uniform=True),
            ],
            {"groups": [bodies // 128]},
            (1, 16),
        ),
        Workload(
            "blended overdraw",
            ["lights.frag", "layers.vert"],
            lit,
            {**layers, "blend": True},
            (0, 16),
        ),
        Workload(
            "hidden overdraw",
            ["lights.frag", "layers.vert"],
            lit,
            {**layers, "depth": True},
            (0, 16),
        ),
        Workload(
            "skinning", ["skinning.vert", "plain.frag"], skeleton, {"vertices": corners}, (1, 16)
        ),
        *pointer_workloads(large),
    ]


def pointer_workloads(large: bool) -> list[Workload]:
    """Those that reach memory through device addresses and arrays of descriptors."""
    n = 1 << (24 if large else 14)
    side = 4096 if large else 128
    order = 1024 if large else 64
    at = [{"address_of": i} for i in range(6)]
    quarters = [floats(f"source {i}", n // 4) for i in range(4)] + [floats("target", n)]
    pictures = {"type": "sampled", "ranges": [{"image": i} for i in range(3)]}
    return [
        Workload(
            "saxpy by address",
            ["pointer_saxpy.comp"],
            [floats("x", n), floats("y", n)],
            {"groups": [n // 256], "push": at[:2], "bindings": []},
        ),
        Workload(
            "product by address",
            ["pointer_matmul.comp"],
            [floats(name, order * order) for name in "abc"],
            {"groups": [order // 16, order // 16], "push": [*at[:3], order], "bindings": []},
        ),
        Workload(
            "table of addresses",
            ["pointer_table.comp"],
            [*quarters, words("table", 8, words=at[:4])],
            {"groups": [n // 1024], "push": [at[5], at[4]], "bindings": []},
            (0, 16),
        ),
        Workload(
            "bindless buffers",
            ["bindless_buffers.comp"],
            quarters,
            {
                "groups": [n // 256],
                "bindings": [
                    {"ranges": [{"buffer": i} for i in range(4)]},
                    {"ranges": [{"buffer": 4}]},
                ],
            },
        ),
        Workload(
            "bindless images",
            ["bindless_images.comp"],
            [words("materials", side // 32, below=2)],
            {
                "groups": [side // 32, side // 8],
                "images": [{"size": [side, side], "fill": i} for i in range(4)],
                "bindings": [
                    {"ranges": [{"buffer": 0}]},
                    pictures,
                    {"type": "image", "ranges": [{"image": 3}]},
                ],
            },
        ),
    ]


def many_dispatches() -> Workload:
    """Its time is the host's, and the cost of each command on the GPU."""
    buffers = [floats("source", 256), floats("target", 256)]
    return Workload("10,000 small dispatches", ["copy.comp"], buffers, {"repeat": 10000})
