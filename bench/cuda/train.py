"""Trains a transformer for the benchmark: for each line of input, which holds a model's name and a
number of steps, it prints the median nanoseconds of a step."""

import statistics
import sys
import time
from typing import Callable

import torch  # type: ignore

# Layers, width, batch and sequence. The GPU bounds the first, and the launches the second.
MODELS = {"large": (8, 1024, 16, 1024), "small": (4, 128, 8, 64)}


def make_step(layers: int, width: int, batch: int, sequence: int) -> Callable[[], float]:
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    data = torch.randn(batch, sequence, width).pin_memory()

    def step() -> float:
        start = time.perf_counter_ns()
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(data.cuda(non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        return time.perf_counter_ns() - start

    return step


def main() -> None:
    steps = {name: make_step(*shape) for name, shape in MODELS.items()}
    for request in sys.stdin:
        name, count = request.split()
        print(statistics.median(steps[name]() for _ in range(int(count))), flush=True)


main()
