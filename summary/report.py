"""Quads as HTML: a report on many conversations, and one conversation for a notebook.

Both are a page that holds its data as JSON and draws it with the scripts in assets/. Users' text reaches the page
only as JSON and the screen only as text nodes.
"""

import base64
import hashlib
import html
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

from ..cli.formats import utf8
from ..dialogues.dialogue import InputError
from ..dialogues.dialogue_json import parse_dialogue, quad_json, turns_json

DEFAULT_TITLE = "What people say"
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = {
    "report": ("dom.js", "tree.js", "highlight.js", "thread.js", "tally.js", "chart.js", "report.js"),
    "notebook": ("dom.js", "tree.js", "highlight.js", "thread.js", "notebook.js"),
}
_STYLES = {"report": ("thread.css", "report.css"), "notebook": ("thread.css",)}


def write_report(records: Iterable[Mapping[str, Any]], path: str | PathLike[str], title: str | None = None) -> None:
    """Write one self-contained HTML file, a record at a time. A file at `path` is replaced only by a complete report.

    Args:
        records: dialogues with their quads, as `{"id", "turns", "quads"}`. Those without quads are only counted.

    Raises:
        InputError: for a record whose quads do not fit its turns, or a path that cannot hold a file.
    """
    with drafted_report(records, path, title):
        pass


@contextmanager
def drafted_report(
    records: Iterable[Mapping[str, Any]], path: str | PathLike[str], title: str | None
) -> Iterator[Path]:
    """A complete report under a temporary name. It moves to `path` if the block ends without an error."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: not a file; give the report a name such as report.html")
    threads = (thread if thread["quads"] else None for thread in map(_thread, records))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".dmca-report-") as folder:
        draft = Path(folder, "report.html")
        with draft.open("wb") as file:
            file.writelines(_page("report", title or DEFAULT_TITLE, threads))
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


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


def render(dialogue: Any, quads: Iterable[Mapping[str, Any]]) -> ThreadView:
    """Show a dialogue in a notebook, as a reply tree with its quads highlighted.

    Raises:
        InputError: if the dialogue is malformed or the quads are not its own.

    Example:
        >>> dmca.render(dialogue, pipe(dialogue))  # doctest: +SKIP
    """
    parsed = parse_dialogue(dialogue, labels=False)
    thread = _thread({"id": parsed.id, "turns": turns_json(parsed), "quads": list(quads)})
    return ThreadView(b"".join(_page("notebook", "Conversation", [thread])).decode())


def _thread(record: Mapping[str, Any]) -> dict[str, Any]:
    """A record, checked and spelled out for the scripts. A quad without a score, as gold labels are, has None."""
    dialogue = parse_dialogue(record)
    if dialogue.labels is None or "quads" not in record:
        raise InputError(f'dialogue {dialogue.id!r}: it has no "quads" to show')
    scores = [q.get("score") for q in record["quads"] if q["target"] is not None and q["opinion"] is not None]
    quads = []
    for quad, score in zip(dialogue.labels.quads, scores, strict=True):
        if score is not None and not (isinstance(score, Real) and 0 <= float(score) <= 1):
            raise InputError(f"dialogue {dialogue.id!r}: a score is a number from 0 to 1, not {score!r}")
        quads.append({**quad_json(dialogue, quad), "score": None if score is None else float(score)})
    return {"id": dialogue.id, "turns": turns_json(dialogue), "quads": quads}


def _page(kind: str, title: str, threads: Iterable[Mapping[str, Any] | None]) -> Iterator[bytes]:
    """The page in pieces. Its content security policy allows its own script and style, and nothing else."""
    script, style = _assets(*_SCRIPTS[kind]), _assets(*_STYLES[kind])
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "base-uri 'none'; form-action 'none'"
    )
    head = Template(_assets("head.html", f"{kind}.html"))
    yield utf8(head.substitute(title=html.escape(title), policy=policy, style=style))
    for thread in threads:
        # Without a "<" nothing can close the element or open a comment in it.
        data = json.dumps(thread, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        yield utf8(f'<script type="application/json">{data}</script>\n')
    yield utf8(f'<script type="module">{script}</script>\n</body>\n</html>\n')


def _assets(*names: str) -> str:
    return "".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
