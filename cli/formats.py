"""The output formats: a dialogue's quads as bytes, and those bytes as quads again."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..dialogues.dialogue import ROLES, Dialogue, InputError, Quad, Span
from ..dialogues.dialogue_json import quad_json, turns_json

Quads = list[Quad[Span]]

CONTEXT = 150  # characters quoted on each side of an opinion
LONGEST_CELL = 16_000  # a spreadsheet cell holds 32,767 UTF-16 units
COLUMNS = (
    *("conversation_id", "comment_id", "speaker", *ROLES, "sentiment", "score", "context"),
    *("reference", "target_comment_id", "aspect_comment_id"),
    *(f"{role}_{field}" for role in ROLES for field in Span._fields),
)
_FORMULA = re.compile(r"[\t\r\n]|[\s\0]*[-+=@－＋＝＠]")


def result_json(dialogue: Dialogue, quads: Quads, with_turns: bool) -> dict[str, Any]:
    turns = {"turns": turns_json(dialogue)} if with_turns else {}
    return {"id": dialogue.id, **turns, "quads": [quad_json(dialogue, quad) for quad in quads]}


@dataclass(frozen=True)
class JsonLines:
    """One line for each dialogue."""

    with_turns: bool
    header = b""

    def encode(self, dialogue: Dialogue, quads: Quads) -> bytes:
        return utf8(json.dumps(result_json(dialogue, quads, self.with_turns), ensure_ascii=False) + "\n")

    def decode(self, data: bytes) -> Quads:
        def span(found: Any) -> Any:
            return found and Span(*(found[field] for field in Span._fields))

        return [
            Quad(span(q["target"]), span(q["aspect"]), span(q["opinion"]), q["sentiment"], q["score"])
            for q in json.loads(data)["quads"]
        ]


class Csv:
    """One row for each quad. The byte order mark makes Excel read UTF-8."""

    header = (",".join(COLUMNS) + "\r\n").encode("utf-8-sig")

    def encode(self, dialogue: Dialogue, quads: Quads) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows({name: _cell(value) for name, value in _row(dialogue, quad)} for quad in quads)
        return utf8(text.getvalue())

    def decode(self, data: bytes) -> Quads:
        def span(row: dict[str, str], role: str) -> Any:
            return Span(*(int(row[f"{role}_{field}"]) for field in Span._fields)) if row[f"{role}_turn"] else None

        return [
            Quad(span(row, "target"), span(row, "aspect"), span(row, "opinion"), row["sentiment"], float(row["score"]))
            for row in csv.DictReader(io.StringIO(data.removeprefix(self.header).decode(), newline=""), COLUMNS)
        ]


def choose_format(path: Path | None, with_turns: bool) -> JsonLines | Csv:
    """The format that a file's name asks for; JSON Lines on standard output."""
    if path is None or path.suffix.lower() in (".jsonl", ".ndjson"):
        return JsonLines(with_turns)
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the output's name must end in .jsonl or .csv")
    if with_turns:
        raise InputError(f"{path}: a CSV file cannot hold dialogues; --include-dialogue needs a .jsonl output")
    return Csv()


def _row(dialogue: Dialogue, quad: Quad[Span]) -> Iterable[tuple[str, Any]]:
    record, (turn, start, end) = quad_json(dialogue, quad), quad.opinion
    comment = dialogue.turns[turn]
    low, high = max(0, start - CONTEXT), end + CONTEXT
    yield "conversation_id", dialogue.id
    # Spreadsheets round ids of more than 15 digits, such as Weibo's. Joined like this, they are text.
    yield "reference", f"{dialogue.id}#{turn if comment.id is None else comment.id}"
    yield "context", "…" * (low > 0) + comment.text[low:high] + "…" * (high < len(comment.text))
    yield from ((name, record[name]) for name in ("speaker", "sentiment", "score"))
    for role in ROLES:
        if span := record[role]:
            yield role, span["text"]
            yield "comment_id" if role == "opinion" else f"{role}_comment_id", span.get("comment_id")
            yield from ((f"{role}_{field}", span[field]) for field in Span._fields)


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(value, str):
        return value
    text = value if len(value) <= LONGEST_CELL else value[:LONGEST_CELL] + "…"
    return "'" + text if _FORMULA.match(text) else text


def utf8(text: str) -> bytes:
    """Half an emoji, which exports that cut text often hold, has no UTF-8 form; it is written as JSON escapes it."""
    return text.encode(errors="backslashreplace")
