"""The programs that frameworks.py times: workloads.py NAME. For each number that it reads, it takes
that many steps and prints their median nanoseconds, its last result and its process id."""

import os
import statistics
import sys
import time
from typing import Any, Callable

from cores import one_core

Step = Callable[[], Any]


def transformer(kind: str, width: int = 256, batch: int = 16, length: int = 128) -> Step:
    import torch  # type: ignore

    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    layer = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True)
    model = torch.nn.Sequential(
        torch.nn.Embedding(1000, width),
        torch.nn.TransformerEncoder(layer, 2),
        torch.nn.Linear(width, 1000),
    ).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), capturable=kind == "graph")
    tokens = torch.randint(1000, (batch, length + 1), device="cuda")

    def forward(tokens: Any) -> Any:
        # The faster kinds of attention add up their gradients in no fixed order.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            logits = model(tokens[:, :-1])
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())

    if kind in ("compiled", "replayed"):
        model[0].requires_grad_(False)  # Compiled, its gradient has no fixed order either.
        forward = torch.compile(forward, mode="reduce-overhead" if kind == "replayed" else None)

    def train() -> Any:
        optimizer.zero_grad()
        loss = forward(tokens)
        loss.backward()
        optimizer.step()
        return loss.detach()

    if kind != "graph":
        return lambda: train().item()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        train().item()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = train()
    return lambda: graph.replay() or loss.item()


def cupy_heat(size: int = 1024) -> Step:
    import cupy  # type: ignore

    field = cupy.random.RandomState(0).rand(size, size, dtype=cupy.float32)

    def step() -> float:
        for _ in range(10):
            around = field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2]
            field[1:-1, 1:-1] = 0.25 * around
        modes = cupy.abs(cupy.fft.rfft(field[::8])).mean(axis=0)
        return float((field @ field[0]).max() + modes[cupy.argsort(modes)[-8:]].sum())

    return step


def cupy_means(count: int, clusters: int = 16) -> Step:
    """Nothing in faultline is tuned to these kernels."""
    import cupy

    points = cupy.random.RandomState(0).rand(count, 8, dtype=cupy.float32)
    centres = points[:clusters].copy()

    def step() -> float:
        distances = ((points[:, None] - centres) ** 2).sum(axis=2)
        members = distances.argmin(axis=1) == cupy.arange(clusters)[:, None]
        sizes = cupy.maximum(members.sum(axis=1, keepdims=True), 1)
        centres[:] = (members[:, :, None] * points).sum(axis=1) / sizes
        return float(distances.min(axis=1).mean())

    return step


def cupy_filters(size: int = 4096) -> Step:
    import cupy
    from cupyx.scipy import ndimage  # type: ignore

    image = cupy.random.RandomState(0).rand(size, size, dtype=cupy.float32)

    def step() -> float:
        smooth = ndimage.gaussian_filter(ndimage.median_filter(image, 3), 2)
        edges = ndimage.sobel(ndimage.rotate(smooth, 20, reshape=False, order=1))
        return float(ndimage.zoom(ndimage.grey_dilation(edges, 5), 0.75, order=1).max())

    return step


def jax_network(width: int = 512, batch: int = 1024) -> Step:
    import jax  # type: ignore

    keys = jax.random.split(jax.random.key(0), 5)
    weights = [jax.random.normal(key, (width, width)) / width**0.5 for key in keys[1:]]
    data = jax.random.normal(keys[0], (batch, width))

    def loss(weights: Any, x: Any) -> Any:
        for weight in weights:
            x = jax.nn.standardize(jax.nn.gelu(x @ weight))
        return -jax.nn.log_softmax(x)[:, 0].mean()

    def train(weights: Any, x: Any) -> Any:
        value, slopes = jax.value_and_grad(loss)(weights, x)
        return value, [weight - 0.01 * slope for weight, slope in zip(weights, slopes)]

    compiled = jax.jit(train)

    def step() -> float:
        value, weights[:] = compiled(weights, data)
        return float(value)

    return step


def take_steps(step: Step, count: int) -> None:
    times = []
    for _ in range(count):
        start = time.perf_counter_ns()
        result = step()
        times.append(time.perf_counter_ns() - start)
    print(statistics.median(times), result.hex(), os.getpid(), flush=True)


def main() -> None:
    name = sys.argv[1]
    makers: dict[str, Callable[[], Step]] = {
        "cupy": cupy_heat,
        "image": cupy_filters,
        "small-means": lambda: cupy_means(1 << 10),
        "large-means": lambda: cupy_means(1 << 18),
        "jax": jax_network,
    }
    step = makers[name]() if name in makers else transformer(name)
    take_steps(step, int(input()))  # These compile, on any core.
    with one_core():
        for request in sys.stdin:
            take_steps(step, int(request))


main()
