"""Compares ways of running a program, finely enough to show 1%.

Two processes of one program differ by more than that, through their memory layout, and a machine
drifts by more. So each way gets several processes, all on one core, which take short turns in a
shuffled order. A process's score is the median of its times, each relative to its round's median.
"""

import atexit
import contextlib
import math
import os
import random
import select
import signal
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

PATIENCE_SECONDS = 90
Ways = dict[str, list[str]]
Process = subprocess.Popen[str]


class NoAnswer(Exception):
    pass


def start(command: list[str]) -> Process:
    environment = {**os.environ, "PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=quiet,
        text=True,
        env=environment,
        start_new_session=True,
    )
    atexit.register(stop, process)
    return process


def stop(process: Process) -> None:
    """With the program that it has started, if it is a tool."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def finish(processes: list[Process]) -> None:
    def finish_one(process: Process) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=PATIENCE_SECONDS)
        stop(process)

    with ThreadPoolExecutor(len(processes) or 1) as pool:
        list(pool.map(finish_one, processes))


def ask(process: Process, request: int) -> None:
    with contextlib.suppress(BrokenPipeError):
        print(request, file=process.stdin, flush=True)


def listen(process: Process) -> list[str]:
    """The words of its one line of answer."""
    assert process.stdout
    ready, _, _ = select.select([process.stdout], [], [], PATIENCE_SECONDS)
    words = process.stdout.readline().split() if ready else []
    if not words:
        stop(process)
        raise NoAnswer(
            "ended early" if ready else f"gave no answer in {PATIENCE_SECONDS} s", process.args
        )
    return words


def answer(process: Process, request: int) -> float:
    ask(process, request)
    return float(listen(process)[0])


def take_turns(processes: list[Process], request: int, seconds: float) -> dict[Process, float]:
    """The typical time of each."""
    rounds: list[dict[Process, float]] = []
    end = time.monotonic() + seconds
    while len(rounds) < 3 or time.monotonic() < end:
        rounds.append({p: answer(p, request) for p in random.sample(processes, len(processes))})
    middles = [statistics.median(times.values()) for times in rounds]
    return {
        p: statistics.median(middles)
        * statistics.median(times[p] / middle for times, middle in zip(rounds, middles))
        for p in processes
    }


def error_of(values: list[float]) -> float:
    """The standard error of their mean."""
    return statistics.stdev(values) / math.sqrt(len(values)) if values[1:] else math.nan


def show(title: str, times: dict[str, list[float]]) -> None:
    """The first way is the base. After ± comes the standard error between processes."""
    base = statistics.mean(next(iter(times.values())))
    print(title)
    for way, values in times.items():
        mean, error = statistics.mean(values), error_of(values)
        print(
            f"  {way:12} {mean / 1e3:10.3f} µs ±{error / 1e3:.3f}  {(mean - base) / 1e3:+9.3f}"
            f"  {mean / base:.4f}x ±{error / base:.4f}",
            flush=True,
        )


def compare(titles: list[str], ways: Ways, copies: int, request: int, seconds: float) -> None:
    """A command prints a line when it is ready for a title's work, and then nanoseconds for each
    request that it reads. A request for 0 moves it on to the next."""
    groups = {way: [start(command) for _ in range(copies)] for way, command in ways.items()}
    processes = [process for group in groups.values() for process in group]
    for number, title in enumerate(titles):
        for process in processes if number else []:
            ask(process, 0)
        for process in processes:
            listen(process)
        typical = take_turns(processes, request, seconds)
        show(title, {way: [typical[process] for process in group] for way, group in groups.items()})
    finish(processes)
