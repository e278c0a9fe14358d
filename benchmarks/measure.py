"""Clocks."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import torch

from dmca.modeling_dmca.encoder.int8 import multiply, round_weight
from dmca.modeling_dmca.encoder.layers import OneDnnLinear

DMCA = [sys.executable, "-m", "dmca_launcher"]
RSS_PER_GB = 1e9 if sys.platform == "darwin" else 1e6
# A child's peak memory starts at that of its parent, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def steady_seconds(work: Callable[[], object], budget: float = 3.0) -> float:
    """The median time of `work`, repeated until it has run for `budget` seconds."""
    times = [seconds(work)]
    while sum(times) < budget:
        times.append(seconds(work))
    return median(times)


def process(*command: object) -> tuple[float, float]:
    """The seconds that a command takes, and its peak memory in GB."""
    output = subprocess.run([sys.executable, "-c", _WATCHER, *map(str, command)], check=True, stdout=subprocess.PIPE)
    elapsed, peak = map(float, output.stdout.split())
    return elapsed, peak / RSS_PER_GB


@torch.inference_mode()
def matrix_speed(precision: str) -> float:
    """Operations a second in the fastest of many products of the size that an encoder's feed-forward layer has."""
    states, layer = torch.rand(1024, 3072), OneDnnLinear(3072, 768)
    if precision == "int8":
        product = partial(multiply, (255 * states).byte(), round_weight(layer.weight))
    else:
        dtype = getattr(torch, precision)
        product = partial(layer.to(dtype), states.to(dtype))
    return 2 * 1024 * 3072 * 768 / min(seconds(product) for _ in range(30))


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
