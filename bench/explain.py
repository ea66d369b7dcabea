"""Times `faultline explain` on large logs of several kinds.

usage: explain.py [MEGABYTES]

Each log is a block of 10 MB, sent through a pipe until it has that size (default 1000). The peer is
grep, which only counts the lines that hold one of a few words. `cpu` is user and system time.
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path
from typing import Callable

from measure import FAULTLINE, Words, measure_once

GREP: Words = ["grep", "-aciE", "cuda.?error|VK_ERROR|NVRM: Xid|VUID-|IOAF code|failed assertion"]
BLOCK = 10_000_000


def progress(n: int) -> str:
    loss = random.Random(n).random()
    return (
        f"2026-03-01 10:15:{n % 60:02},{n % 997:03} [rank{n % 8}]: INFO epoch 3 step {n} "
        f"loss {loss:.4f} on device cuda:{n % 8}, {n % 80000} MiB of memory in use\n"
    )


def traceback(n: int) -> str:
    return (
        f'Traceback (most recent call last):\n  File "/srv/net.py", line {n % 50}, in step\n'
        "    total += loss.item()\nRuntimeError: CUDA error: device-side assert triggered\n"
    )


def failed_call(n: int) -> str:
    return (
        f"[10:15:{n % 60:02}.{n % 997:03}] [error] vkQueueSubmit failed: VK_ERROR_DEVICE_LOST (-4) "
        f"at src/render/queue.cpp:{n % 3}\n"
    )


def assertion(n: int) -> str:
    return (
        f"/srv/ops/gather.cu:146: gather: block: [{n // 128},0,0], thread: [{n % 128},0,0] "
        "Assertion `row < count` failed.\n"
    )


LOGS: dict[str, Callable[[int], str]] = {
    "training, with a rare traceback": lambda n: progress(n) if n % 5000 else traceback(n),
    "the same as lines of JSON": lambda n: json.dumps({"log": progress(n), "stream": "out"}) + "\n",
    "the same in one endless line": lambda n: progress(n).replace("\n", " "),
    "lines of 12 bytes": lambda n: f"step {n:06}\n",
    "a failed call on every line": failed_call,
    "a device assert on every line": assertion,
    "a different error on every line": lambda n: f"cudaFree failed: invalid argument, c.cu:{n}\n",
    "failed calls in one endless line": lambda n: failed_call(n).replace("\n", " "),
}


def block_of(line: Callable[[int], str]) -> bytes:
    block = bytearray()
    for n in range(BLOCK):
        if len(block) >= BLOCK:
            break
        block += line(n).encode()
    return bytes(block)


def measure(command: Words, block: bytes, times: int) -> str:
    # grep stops at the first match if its output goes nowhere.
    with tempfile.NamedTemporaryFile() as output:
        cost = measure_once(command, Path(output.name), [block] * times)
    return f"{cost.wall:6.1f} {cost.cpu:6.1f} {cost.megabytes:6.0f}"


def main() -> None:
    times = max(1, int(sys.argv[1] if sys.argv[1:] else 1000) * 1_000_000 // BLOCK)
    os.environ["LC_ALL"] = "C"
    print(f"{'':34}{'faultline':>20}{'grep':>21}\n{'':34}" + "wall s  cpu s     MB " * 2)
    for name, line in LOGS.items():
        block = block_of(line)
        own = measure([FAULTLINE, "explain", "-"], block, times)
        peer = measure(GREP, block, times) if b"\n" in block else "  it holds the line"
        print(f"{name:34}{own} {peer}", flush=True)


if __name__ == "__main__":
    main()
