"""What the benchmarks read: DiaASQ as people type, and trees built from the example threads' text."""

import json
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any

import regex

from dmca import load_diaasq

Record = dict[str, Any]
SHORT = {"turns": [{"text": "Got the Pixel 9, how is the battery?"}, {"text": "Really bad, but the camera is superb"}]}
_EXAMPLES = Path(__file__).parents[1] / "examples" / "data"
_SPLIT_BY_DIAASQ = regex.compile(r"(?<=\p{Han}) | (?=\p{Han}|[,.!?:;]|n't|'s)")


def diaasq(language: str, data_dir: str | None, count: int) -> list[Record]:
    """The first validation dialogues, Chinese unspaced and English punctuation attached."""
    return [
        {"turns": [turn | {"text": _SPLIT_BY_DIAASQ.sub("", turn["text"])} for turn in row["turns"]]}
        for row in load_diaasq(language, data_dir)["validation"].to_list()[:count]
    ]


def example_threads() -> list[Record]:
    lines = (line for path in sorted(_EXAMPLES.glob("products_*.jsonl")) for line in path.read_bytes().splitlines())
    return [json.loads(line) for line in lines]


def tree(parents: list[int | None], seed: int = 0) -> Record:
    """A conversation of that shape, whose turns repeat a sample of a hundred comments."""
    texts = Random(seed).sample([turn["text"] for thread in example_threads() for turn in thread["turns"]], 100)
    return {"turns": [{"text": text, "reply_to": parent} for parent, text in zip(parents, cycle(texts))]}


def forum_trees(count: int) -> list[Record]:
    """Conversations shaped like Reddit's: a median of 28 turns, forks anywhere, now and then 1,500 words in a turn."""
    random, trees = Random(0), []
    for seed in range(count):
        size = max(2, round(random.lognormvariate(3.33, 0.7)))
        trees.append(tree([None, *(random.choice([0, i, i, random.randint(0, i)]) for i in range(size - 1))], seed))
        if seed % 5 == 0:
            words = " ".join(turn["text"] for turn in tree([None] * 300, seed)["turns"]).split()
            random.choice(trees[-1]["turns"])["text"] = " ".join(words[:1500])
    return trees


def write_lines(path: Path, records: list[Record]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
