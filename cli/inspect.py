"""`dmca inspect`: shows how the input is understood, without a model."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from ..dialogues.dialogue import Dialogue, Turn
from .reading import FirstReading, printable

_TURNS = 12  # shown of each thread
_CHARACTERS = 80  # shown of each turn


def run(args: Namespace) -> int:
    reading = FirstReading(args)
    threads = []
    for number, dialogue in enumerate(reading):
        if number < args.threads:
            threads += ["", *_tree(dialogue)]
    for line in reading.skipped():
        print(line, file=sys.stderr)
    text = "\n".join(map(printable, [*reading.reader.summary.lines(unused=True), *threads]))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))
    return reading.status


def _tree(dialogue: Dialogue) -> Iterator[str]:
    yield f"Conversation {_short(str(dialogue.id))}"
    depths: dict[int | None, int] = {None: 0}
    for index in dialogue.reading_order()[:_TURNS]:
        turn = dialogue.turns[index]
        depths[index] = depths[turn.reply_to] + 1
        yield "  " * depths[index] + "- " + _line(turn)
    if len(dialogue.turns) > _TURNS:
        yield f"  ... and {len(dialogue.turns) - _TURNS:,} more"


def _line(turn: Turn) -> str:
    notes = ["topic"] if turn.topic else []
    if turn.time:
        notes.append(turn.time)
    if turn.likes is not None:
        notes.append(f"likes: {turn.likes:,}")
    notes += [f"{name}: {_short(value)}" for name, value in (turn.metadata or {}).items()]
    speaker = f"{_short(turn.speaker)}: " if turn.speaker else ""
    return speaker + (_short(turn.text) or "(empty)") + (f"  [{'; '.join(notes)}]" if notes else "")


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"
