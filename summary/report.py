"""Quads as HTML: a report on many conversations, and one conversation for a notebook.

Both are a page that holds its data as JSON and draws it with the scripts in assets/. Users' text reaches the page
only as JSON and the screen only as text nodes.
"""

import base64
import hashlib
import html
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

from ..dialogues.dialogue import Dialogue, InputError, Quad, Span
from ..dialogues.dialogue_json import parse_dialogue
from .counting import Tally, count_opinions
from .files import save_file, utf8
from .names import Names
from .phrases import phrase
from .report_data import data_elements

LANGUAGES = ("en", "zh")
_ASSETS = Path(__file__).with_name("assets")
# A page's scripts are joined into one module, in this order.
_THREAD = ("dom", "data", "phrases", "words", "tree", "highlight", "thread")
_STATE = ("address", "sums", "periods", "corrections", "recount", "downloads")
_SECTIONS = ("bars", "findings", "tables", "lists", "trend", "filters")
_PANELS = ("editor", "review", "panel")
_SCRIPTS = {"report": (*_THREAD, *_STATE, *_SECTIONS, *_PANELS, "report"), "notebook": (*_THREAD, "notebook")}
_STYLES = {"report": ("thread", "report", "panel", "print"), "notebook": ("thread",)}


def write_report(
    records: Iterable[Any],
    path: str | PathLike[str],
    title: str | None = None,
    names: Names = None,
    language: str | None = None,
) -> None:
    """Write the report as one self-contained HTML file. A file at `path` is replaced only by a complete report.

    Args:
        records: dialogues with their quads: `{"id", "turns", "quads"}`, pairs of a dialogue and its quads, or what
            `read_dialogues` gives for a labelled file. Those whose list of quads is empty are only counted.
        path: the file to write.
        title: the page's heading.
        names: the path of a names file, or a mapping from a name to its product. An empty product drops the name.
        language: "en" or "zh", for the page's own words; by default that of most opinions.

    Raises:
        InputError: for a record whose quads do not fit its turns, or a path that cannot hold a file.
    """
    if language not in (None, *LANGUAGES):
        raise InputError(f'language must be "en" or "zh", not {language!r}')
    tally = count_opinions(records, names)
    tally = replace(tally, language=language or tally.language)
    save_file(path, b"".join(report_pieces(tally, title)))


def report_pieces(tally: Tally, title: str | None = None) -> Iterator[bytes]:
    """The report on some counted opinions, under a heading. The same arguments always give the same bytes."""
    return _page("report", title or phrase("title", tally.language), tally)


@dataclass(frozen=True)
class ThreadView:
    """One conversation, as a notebook shows it. `page` is a complete HTML document."""

    page: str = field(repr=False)

    def _repr_html_(self) -> str:
        # A frame keeps out the notebook's styles and maths typesetting, and the other views on the page.
        return (
            '<iframe title="Conversation with its opinions" style="width:100%;height:480px;border:0" '
            f'srcdoc="{html.escape(self.page)}"></iframe>'
        )


def render(dialogue: Any, quads: Iterable[Mapping[str, Any] | Quad[Span]] | None = None) -> ThreadView:
    """Show a dialogue in a notebook, as a reply tree with its quads highlighted.

    Args:
        dialogue: in any form that the pipeline takes.
        quads: what the pipeline found in it; by default its own labels, if it has any.

    Raises:
        InputError: if the dialogue is malformed or the quads are not its own.

    Example:
        >>> dmca.render(dialogue, pipe(dialogue))  # doctest: +SKIP
    """
    parsed = parse_dialogue(dialogue, labels=quads is None)
    if quads is None:
        quads = parsed.labels.quads if parsed.labels else []
    tally = count_opinions([(parsed, list(quads))])
    if not tally.dialogues:  # a report leaves out a conversation without opinions
        tally = replace(tally, dialogues=[Dialogue(parsed.turns, parsed.id)])
    return ThreadView(b"".join(_page("notebook", "Conversation", tally)).decode())


def _page(kind: str, title: str, tally: Tally) -> Iterator[bytes]:
    """The page in pieces. Its content security policy allows its own script and style, and nothing else."""
    script, style = _assets(_SCRIPTS[kind], ".js"), _assets(_STYLES[kind], ".css")
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "base-uri 'none'; form-action 'none'"
    )
    head = Template(_assets(["head"], ".html"))
    yield utf8(head.substitute(title=html.escape(title), language=tally.language, policy=policy, style=style))
    yield from data_elements(tally)
    yield utf8(f'<script type="module">{script}</script>\n</body>\n</html>\n')


def _assets(names: Iterable[str], suffix: str) -> str:
    return "".join((_ASSETS / f"{name}{suffix}").read_text(encoding="utf-8") for name in names)


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
