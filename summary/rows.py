"""A quad as a row of a spreadsheet, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..dialogues.dialogue import ROLES, Dialogue, Quad, Span
from .files import utf8
from .wording import UNNAMED

CONTEXT = 150  # characters quoted on each side of an opinion
LONGEST_CELL = 16_000  # a spreadsheet cell holds 32,767 UTF-16 units
SEPARATOR = " | "  # between several names in one cell
COLUMNS = (
    *("conversation_id", "comment_id", "speaker", *ROLES, "sentiment", "score", "context"),
    *("reference", "target_comment_id", "aspect_comment_id"),
    *(f"{role}_{field}" for role in ROLES for field in Span._fields),
    *("theme", "versus", "time", "likes"),
)
SUMMARY_COLUMNS = ("product", "kind", "rivals", "person")  # what counting adds to a quad
_FORMULA = re.compile(r"[\t\r\n]|[\s\0]*[-+=@－＋＝＠]")


def kept_columns(kept: Iterable[str]) -> dict[str, str]:
    """The column for each key of the turns' metadata: its own name, or kept_NAME where a quad's column has that."""
    taken = {*COLUMNS, *SUMMARY_COLUMNS}
    columns = {}
    for key in dict.fromkeys(kept):
        column = key
        while column.casefold() in taken:
            column = f"kept_{column}"
        taken.add(column.casefold())
        columns[key] = column
    return columns


def quad_row(
    dialogue: Dialogue, quad: Quad[Span], versus: Sequence[Span | None], kept: dict[str, str]
) -> dict[str, Any]:
    """A quad's cells by column. Empty ones are None or left out.

    Args:
        dialogue: the one that holds the quad.
        quad: the quad.
        versus: the targets on the other side of its comparison.
        kept: from `kept_columns`.
    """
    comment = dialogue.turns[quad.opinion.turn]
    rivals = [UNNAMED["en"] if target is None else dialogue.text(target) for target in versus]
    row = {
        "conversation_id": dialogue.id,
        "speaker": comment.speaker,
        "sentiment": quad.sentiment,
        "score": round(quad.score, 4),
        "context": context(dialogue, quad.opinion, CONTEXT),
        # Spreadsheets round ids of more than 15 digits, such as Weibo's. Joined like this, they are text.
        "reference": f"{dialogue.id}#{quad.opinion.turn if comment.id is None else comment.id}",
        "theme": quad.theme,
        "versus": SEPARATOR.join(rivals) or None,
        "time": comment.time,
        "likes": comment.likes,
    }
    for role, span in zip(ROLES, quad.spans, strict=True):
        if span is not None:
            row[role] = dialogue.text(span)
            row["comment_id" if role == "opinion" else f"{role}_comment_id"] = dialogue.turns[span.turn].id
            row[f"{role}_turn"], row[f"{role}_start"], row[f"{role}_end"] = span
    for key, value in (comment.metadata or {}).items():
        if key in kept:
            row[kept[key]] = value
    return row


def context(dialogue: Dialogue, span: Span, reach: int) -> str:
    """A span with up to `reach` characters on each side, and an ellipsis where its comment goes on."""
    text = dialogue.turns[span.turn].text
    low, high = max(0, span.start - reach), span.end + reach
    return "…" * (low > 0) + text[low:high] + "…" * (high < len(text))


def csv_header(columns: Iterable[str]) -> bytes:
    """The first line of a file. The byte order mark makes Excel read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerow(map(safe_cell, columns))
    return utf8("\ufeff" + text.getvalue())


def csv_rows(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> bytes:
    """The lines below `csv_header`."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow([safe_cell(row.get(column)) for column in columns])
    return utf8(text.getvalue())


def looks_like_formula(text: str) -> bool:
    """Whether a spreadsheet would run a text that was typed or imported into a cell."""
    return _FORMULA.match(text) is not None


def fitted(text: str) -> str:
    """A text cut to what a cell holds."""
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"


def safe_cell(value: Any) -> Any:
    """A value for a CSV file. Text that looks like a formula gets a leading apostrophe."""
    if not isinstance(value, str):
        return value
    return "'" + fitted(value) if looks_like_formula(value) else fitted(value)


def as_typed(cell: str) -> str:
    """A cell without the apostrophe that `safe_cell` gave it."""
    return cell[1:] if cell.startswith("'") and looks_like_formula(cell[1:]) else cell
