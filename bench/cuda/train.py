"""train.py MODEL: trains it for the benchmark. It prints a line when it is warm and has moved to
one core. Then, for each line with a number of steps, it prints their median nanoseconds."""

import gc
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Callable

import torch  # type: ignore

Model = tuple[torch.nn.Module, torch.Tensor]


def transformer(layers: int, width: int, batch: int, sequence: int) -> Model:
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    return torch.nn.TransformerEncoder(layer, layers), torch.randn(batch, sequence, width)


def resnet() -> Model:
    import torchvision  # type: ignore

    return torchvision.models.resnet50(), torch.randn(64, 3, 224, 224)


# The GPU bounds the first, and the launches the second.
MODELS: dict[str, Callable[[], Model]] = {
    "large": lambda: transformer(8, 1024, 16, 1024),
    "small": lambda: transformer(4, 128, 8, 64),
    "resnet": resnet,
}


def make_step(model: torch.nn.Module, data: torch.Tensor) -> Callable[[], float]:
    optimizer = torch.optim.AdamW(model.cuda().parameters())
    data = data.cuda()

    def step() -> float:
        start = time.perf_counter_ns()
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(data).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        return time.perf_counter_ns() - start

    return step


def main() -> None:
    step = make_step(*MODELS[sys.argv[1]]())
    for _ in range(4):
        step()
    torch.cuda.empty_cache()
    step()
    gc.freeze()
    core = max(os.sched_getaffinity(0))
    for thread in os.listdir("/proc/self/task"):
        name = Path("/proc/self/task", thread, "comm").read_text()
        if int(thread) == os.getpid() or name.startswith("pt_autograd"):
            os.sched_setaffinity(int(thread), {core})
    print(0, flush=True)
    for count in sys.stdin:
        step()  # Another process had the core and the GPU until now.
        print(statistics.median(step() for _ in range(int(count))), flush=True)


main()
