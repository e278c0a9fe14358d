"""Clocks."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

import torch

from dmca.layers import OneDnnLinear

DMCA = [sys.executable, "-m", "dmca_launcher"]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def process(*command: object) -> tuple[float, float]:
    """The seconds that a command takes, and its peak memory in GB."""
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


@torch.inference_mode()
def matrix_speed(dtype: torch.dtype) -> float:
    """Operations a second in one product of the size that an encoder's feed-forward layer has."""
    states, layer = torch.randn(2048, 768, dtype=dtype), OneDnnLinear(768, 3072, dtype=dtype)
    return 2 * 2048 * 768 * 3072 / seconds(lambda: layer(states), 21)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
