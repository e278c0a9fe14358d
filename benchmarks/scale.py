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
from workloads import example_threads, long_post, tree, write_lines

from dmca.checkpoints.shipped import resolve_model
from dmca.dialogues.dialogue_json import MAX_TURN_CHARACTERS


def growth(model: str) -> None:
    pipe = pipeline("dialogue-quad-extraction", model=model)
    pipe(tree([None, *range(99)]))
    header("Shape", "300 turns, s", "3,000 turns, s", "Ratio", "Peak memory, GB")
    shapes = {
        "chain": lambda size: tree([None, *range(size - 1)]),
        "star": lambda size: tree([None] + [0] * (size - 1)),
        "star under a long post": long_post,
    }
    for shape, make in shapes.items():
        small, large = (seconds(partial(pipe, make(size))) for size in (300, 3000))
        row(shape, small, large, large / small, getrusage(RUSAGE_SELF).ru_maxrss / RSS_PER_GB)


def longest_turn(model: str, folder: Path) -> None:
    """One Chinese turn at the size limit."""
    text = "".join(turn["text"] for thread in example_threads("zh") for turn in thread["turns"])
    text = (text * (MAX_TURN_CHARACTERS // len(text) + 1))[:MAX_TURN_CHARACTERS]
    source = write_lines(folder / "turn.jsonl", [{"turns": [{"text": text}]}])
    header("One turn, characters", "Seconds", "Peak memory, GB")
    row(f"{len(text):,}", *process(*DMCA, "extract", source, "--model", model))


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
    parser.add_argument("--only", choices=("growth", "job", "turn"), nargs="+", default=["job", "turn", "growth"])
    arguments = parser.parse_args()
    path = resolve_model(arguments.model)
    with TemporaryDirectory() as scratch:
        parts = {"job": partial(long_job, folder=Path(scratch)), "turn": partial(longest_turn, folder=Path(scratch))}
        for name in arguments.only:
            parts.get(name, growth)(path)
