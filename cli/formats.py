"""The output formats: a dialogue's quads as bytes, and those bytes as quads again."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..dialogues.derived import versus
from ..dialogues.dialogue import ROLES, Dialogue, InputError, Quad, Span
from ..dialogues.dialogue_json import quads_json, turns_json
from ..summary.files import utf8
from ..summary.rows import COLUMNS, as_typed, csv_header, csv_rows, kept_columns, quad_row

Quads = list[Quad[Span]]


def result_json(dialogue: Dialogue, quads: Quads, with_turns: bool) -> dict[str, Any]:
    """A dialogue's line. Each quad has its comment's time, likes and metadata, where the comment has them."""
    records = quads_json(dialogue, quads)
    for record, quad in zip(records, quads, strict=True):
        comment = dialogue.turns[quad.opinion.turn]
        notes = {"time": comment.time, "likes": comment.likes, "metadata": comment.metadata}
        record.update({key: value for key, value in notes.items() if value is not None})
    turns = {"turns": turns_json(dialogue)} if with_turns else {}
    return {"id": dialogue.id, **turns, "quads": records}


@dataclass(frozen=True)
class JsonLines:
    """One line for each dialogue."""

    with_turns: bool
    header = b""

    def encode(self, dialogue: Dialogue, quads: Quads) -> bytes:
        return utf8(json.dumps(result_json(dialogue, quads, self.with_turns), ensure_ascii=False) + "\n")

    def decode(self, data: bytes) -> Quads:
        quads = []
        for record in json.loads(data)["quads"]:
            target, aspect, opinion = (_json_span(record[role]) for role in ROLES)
            quads.append(Quad(target, aspect, opinion, record["sentiment"], record["score"], record.get("theme")))
        return quads


class Csv:
    """One row for each quad. `kept` names the turns' metadata, which makes the last columns."""

    def __init__(self, kept: Iterable[str] = ()) -> None:
        self._kept = kept_columns(kept)
        self._columns = [*COLUMNS, *self._kept.values()]
        self.header = csv_header(self._columns)

    def encode(self, dialogue: Dialogue, quads: Quads) -> bytes:
        rows = []
        for quad, other_side in zip(quads, versus(dialogue, quads), strict=True):
            rows.append(quad_row(dialogue, quad, other_side, self._kept))
        return csv_rows(rows, self._columns)

    def decode(self, data: bytes) -> Quads:
        quads = []
        lines = io.StringIO(data.removeprefix(self.header).decode(), newline="")
        for row in csv.DictReader(lines, self._columns):
            target, aspect, opinion = (_csv_span(row, role) for role in ROLES)
            theme = as_typed(row["theme"] or "") or None
            quads.append(Quad(target, aspect, opinion, row["sentiment"], float(row["score"]), theme))
        return quads


def choose_format(path: Path | None, with_turns: bool, kept: Iterable[str] = ()) -> JsonLines | Csv:
    """The format that a file's name asks for; JSON Lines on standard output.

    Args:
        path: the output's name.
        with_turns: whether each dialogue's turns are written too.
        kept: the keys of the turns' metadata.
    """
    if path is None or path.suffix.lower() in (".jsonl", ".ndjson"):
        return JsonLines(with_turns)
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the output's name must end in .jsonl or .csv")
    if with_turns:
        raise InputError(f"{path}: a CSV file cannot hold dialogues; --include-dialogue needs a .jsonl output")
    return Csv(kept)


def _json_span(record: Mapping[str, int] | None) -> Any:
    return None if record is None else Span(record["turn"], record["start"], record["end"])


def _csv_span(row: Mapping[str, str], role: str) -> Any:
    if not row[f"{role}_turn"]:
        return None
    return Span(int(row[f"{role}_turn"]), int(row[f"{role}_start"]), int(row[f"{role}_end"]))
