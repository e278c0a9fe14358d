"""The findings in a few lines: for the terminal, and for the first sheet of the workbook."""

from typing import Any, NamedTuple

import regex

from .findings import Findings
from .phrases import phrase
from .wording import UNNAMED, theme_name

TERMINAL_LINES = 3  # in each section, and two more of products
_LONGEST = 60  # characters of a name in a line
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Bidi_Control}]")  # a terminal would obey these


class Section(NamedTuple):
    heading: str
    lines: list[str]


def digest(summary: Findings) -> str:
    """The main findings as plain text."""
    lines = [headline(summary, "en")]
    for section in sections(summary, "en", TERMINAL_LINES):
        lines += ["", section.heading]
        lines += ["  " + _UNPRINTABLE.sub(" ", line) for line in section.lines]
    return "\n".join(lines)


def headline(summary: Findings, language: str) -> str:
    """How much the findings rest on."""
    tally = summary.tally
    return phrase(
        "headline",
        language,
        opinions=len(summary.opinions),
        repeats=len(tally.opinions) - len(summary.opinions),
        products=len(tally.spellings),
        people=summary.opinions["person"].nunique(),
        comments=tally.comments,
    )


def sections(summary: Findings, language: str, count: int) -> list[Section]:
    """The first rows of each table as sentences. A table without rows has no section.

    Args:
        summary: the findings.
        language: "en" or "zh".
        count: the most lines in a section. That of products has two more.
    """
    liked = summary.most_liked.loc[summary.most_liked["kind"] == "complaint"].drop_duplicates("quote")
    tables = {
        "products": summary.products.head(count + 2),
        "complaints": summary.complaints.head(count),
        "praise": summary.praise.head(count),
        "comparisons": summary.comparisons.head(count),
        "most_liked": liked.head(count),
        "timeline": summary.timeline.tail(count),
    }
    found = []
    for name, table in tables.items():
        lines = [_line(name, row, language) for row in _records(table)]
        period = phrase(summary.period or "day", language)
        if lines:
            found.append(Section(phrase(f"{name} heading", language, period=period), lines))
    return found


def _records(table: Any) -> list[dict[Any, Any]]:
    """The rows, without their empty cells."""
    return [row.dropna().to_dict() for _, row in table.iterrows()]


def _line(table: str, row: dict[str, Any], language: str) -> str:
    for column in ("product", "winner", "loser"):
        if column in row:
            row[column] = UNNAMED[language] if row[column] == UNNAMED["en"] else _short(row[column])
    if "theme" in row:
        row["theme"] = _short(theme_name(row["theme"], language))
    if "period" in row:
        row["period"] = row["period"].date().isoformat()
    row["people"] = phrase("person" if row.get("people") == 1 else "people", language, count=row.get("people", 0))
    line = phrase(f"{table} line", language, **row)
    if "positive_share" in row:
        line += phrase("share", language, **row)
    return line


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
