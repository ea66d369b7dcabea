"""train.py small|large MODEL...: trains each in turn. It prints a line when one is
warm. Then, for each line with a number of steps, it prints their median nanoseconds, until a 0."""

import gc
import statistics
import sys
import time
from typing import Callable

import torch  # type: ignore
from cores import one_core

Model = tuple[torch.nn.Module, torch.Tensor]


def transformer(large: bool) -> Model:
    layers, width, batch, sequence = (6, 1024, 12, 1024) if large else (4, 128, 8, 64)
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    return torch.nn.TransformerEncoder(layer, layers), torch.randn(batch, sequence, width)


def images(large: bool) -> torch.Tensor:
    return torch.randn(64, 3, 224, 224) if large else torch.randn(4, 3, 64, 64)


def resnet(large: bool) -> Model:
    import torchvision  # type: ignore

    return torchvision.models.resnet50(), images(large)


# Nothing in faultline is tuned to the next two.
def gpt2(large: bool) -> Model:
    from transformers import GPT2Config, GPT2Model  # type: ignore

    layers, width, batch, sequence = (4, 1024, 8, 1024) if large else (2, 256, 4, 64)
    config = GPT2Config(vocab_size=4096, n_layer=layers, n_embd=width, n_head=8, use_cache=False)
    model = GPT2Model(config)
    model.register_forward_hook(lambda model, tokens, output: output.last_hidden_state)
    return model, torch.randint(config.vocab_size, (batch, sequence))


def convnext(large: bool) -> Model:
    import torchvision

    return torchvision.models.convnext_tiny(), images(large)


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


def serve(step: Callable[[], float]) -> None:
    for _ in range(4):
        step()
    torch.cuda.empty_cache()
    step()
    gc.freeze()
    with one_core():
        print(0, flush=True)
        while count := int(sys.stdin.readline() or 0):
            step()  # Another process had the core and the GPU until now.
            print(statistics.median(step() for _ in range(count)), flush=True)
    gc.unfreeze()


def main() -> None:
    models = {model.__name__: model for model in (transformer, resnet, gpt2, convnext)}
    for name in sys.argv[2:]:
        serve(make_step(*models[name](sys.argv[1] == "large")))
        gc.collect()
        torch.cuda.empty_cache()


main()
