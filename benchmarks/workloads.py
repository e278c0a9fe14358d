"""What the benchmarks read: DiaASQ as people type, and trees built from the example threads' text."""

import json
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any

import regex

from dmca import load_diaasq

Record = dict[str, Any]
SHORT = {
    "turns": [
        {"text": "Got the Pixel 9, how is the battery?", "reply_to": None},
        {"text": "Really bad, but the camera is superb", "reply_to": 0},
    ]
}
_EXAMPLES = Path(__file__).parents[1] / "examples" / "data"
_SPLIT_BY_DIAASQ = regex.compile(r"(?<=\p{Han}) | (?=\p{Han}|[,.!?:;]|n't|'s)")


def diaasq(language: str, data_dir: str | None, count: int) -> list[Record]:
    """The first validation dialogues, Chinese unspaced and English punctuation attached."""
    return [
        {"turns": [turn | {"text": _SPLIT_BY_DIAASQ.sub("", turn["text"])} for turn in row["turns"]]}
        for row in load_diaasq(language, data_dir)["validation"].to_list()[:count]
    ]


def example_threads(language: str = "*") -> list[Record]:
    paths = sorted(_EXAMPLES.glob(f"products_{language}.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def _comments(language: str = "*") -> list[str]:
    return [turn["text"] for thread in example_threads(language) for turn in thread["turns"]]


def _text(words: int, random: Random) -> str:
    """An English text of so many words."""
    return " ".join(" ".join(random.choices(_comments("en"), k=words)).split()[:words])


def tree(parents: list[int | None], seed: int = 0) -> Record:
    """A conversation of that shape, whose turns repeat a sample of a hundred comments."""
    texts = Random(seed).sample(_comments(), 100)
    return {"turns": [{"text": text, "reply_to": parent} for parent, text in zip(parents, cycle(texts))]}


def forum_trees(count: int) -> list[Record]:
    """Conversations shaped like Reddit's: a median of 28 turns, forks anywhere, and a post of 150 words.

    A comment has a median of two of the example comments, and now and then many.
    """
    random, comments, trees = Random(0), _comments("en"), []
    for _ in range(count):
        turns = [{"text": _text(round(random.lognormvariate(5, 0.7)), random), "reply_to": None}]
        for last in range(round(random.lognormvariate(3.33, 0.7))):
            text = " ".join(random.choices(comments, k=max(1, round(random.lognormvariate(0.6, 0.8)))))
            turns.append({"text": text, "reply_to": random.choice([0, last, last, random.randint(0, last)])})
        trees.append({"turns": turns})
    return trees


def long_post(replies: int, words: int = 300) -> Record:
    """A long post with many one-line replies."""
    random = Random(0)
    lines = random.choices([text for text in _comments("en") if len(text) <= 80], k=replies)
    return {"turns": [{"text": _text(words, random)}, *({"text": line, "reply_to": 0} for line in lines)]}


def write_lines(path: Path, records: list[Record]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
