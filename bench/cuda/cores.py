"""Keeps a framework's launching threads on one core. Left to roam, processes differ by a third."""

import contextlib
import os
from pathlib import Path
from typing import Iterator


def move_to(cores: set[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(FileNotFoundError):  # It has ended.
            name = Path("/proc/self/task", thread, "comm").read_text()
            if int(thread) == os.getpid() or name.startswith("pt_autograd"):
                os.sched_setaffinity(int(thread), cores)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    move_to({max(cores)})
    yield
    move_to(cores)
