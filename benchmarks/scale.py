"""Shows how time and memory grow with a conversation, and that a long job survives being killed."""

import csv
import subprocess
import time
from argparse import ArgumentParser
from functools import partial
from itertools import cycle
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory

from measure import DMCA, RSS_PER_GB, header, process, row, seconds
from transformers import pipeline
from workloads import example_threads, tree

from dmca.checkpoints.shipped import resolve_model


def growth(model: str) -> None:
    pipe = pipeline("dialogue-quad-extraction", model=model)
    pipe(tree([None, *range(99)]))
    header("Shape", "300 turns, s", "3,000 turns, s", "Ratio", "Peak memory, GB")
    for shape, parent in ("chain", lambda turn: turn - 1), ("star", lambda turn: 0):
        small, large = (seconds(partial(pipe, tree([None, *map(parent, range(1, size))]))) for size in (300, 3000))
        row(shape, small, large, large / small, getrusage(RUSAGE_SELF).ru_maxrss / RSS_PER_GB)


def long_job(model: str, folder: Path, comments: int = 20_000) -> None:
    source, whole, resumed = (folder / name for name in ("comments.csv", "whole.csv", "resumed.csv"))
    with source.open("w", encoding="utf-8", newline="") as file:
        writer, written = csv.writer(file), 0
        writer.writerow(["conversation_id", "id", "parent_id", "author", "text"])
        for number, thread in enumerate(cycle(example_threads())):
            for index, turn in enumerate(thread["turns"][: comments - written]):
                parent = "" if turn["reply_to"] is None else f"{number}-{turn['reply_to']}"
                writer.writerow([number, f"{number}-{index}", parent, turn["speaker"], turn["text"]])
                written += 1
            if written == comments:
                break

    extract = [*DMCA, "extract", str(source), "--model", model, "-o"]
    header(f"{comments:,} comments", "Seconds", "Peak memory, GB", "Same output")
    row("unbroken", *process(*extract, whole), "")
    with subprocess.Popen([*extract, resumed], stderr=subprocess.DEVNULL) as job:
        while job.poll() is None and not (resumed.exists() and resumed.stat().st_size > whole.stat().st_size / 2):
            time.sleep(0.1)
        job.kill()
    done = resumed.stat().st_size / whole.stat().st_size
    row(
        f"resumed after a kill at {done:.0%}",
        *process(*extract, resumed, "--resume"),
        resumed.read_bytes() == whole.read_bytes(),
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    path = resolve_model(parser.parse_args().model)
    with TemporaryDirectory() as scratch:
        long_job(path, Path(scratch))
    growth(path)
