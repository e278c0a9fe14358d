"""Counted opinions as the JSON elements of a page. assets/data.js reads them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ..dialogues.dialogue import Dialogue, Quad, Span
from ..dialogues.dialogue_json import turns_json
from . import rows
from .counting import Opinion, Tally
from .files import utf8
from .sums import PERIODS
from .wording import CHINESE_THEMES, UNNAMED


def data_elements(tally: Tally) -> Iterator[bytes]:
    """An element for each conversation, and then one about them all."""
    opinions: defaultdict[int, list[Opinion]] = defaultdict(list)
    for opinion in tally.opinions:
        opinions[opinion.conversation].append(opinion)

    # A browser keeps a reader's corrections under this digest. It leaves out the rows, so that the corrections
    # are still there when the report is written again with a names file.
    digest = hashlib.sha256()
    for index, dialogue in enumerate(tally.dialogues):
        quads = _quads(dialogue)
        said = _json({"id": dialogue.id, "turns": _turns(dialogue), "quads": [_quad(quad) for quad in quads]})
        digest.update(said)
        positions = {id(quad): position for position, quad in enumerate(quads)}
        counted = _json([_row(opinion, positions[id(opinion.quad)]) for opinion in opinions[index]])
        yield b'<script type="application/json" class="thread-data">[%b,%b]</script>\n' % (said, counted)
    yield b'<script type="application/json" id="about">%b</script>\n' % _json(_about(tally, digest.hexdigest()))


def _json(value: Any) -> bytes:
    """Without a "<", nothing can close the element or open a comment in it."""
    return utf8(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def _quads(dialogue: Dialogue) -> list[Quad[Span]]:
    return dialogue.labels.quads if dialogue.labels else []


def _turns(dialogue: Dialogue) -> list[dict[str, Any]]:
    """The turns, each with its `day` if it has a time: a browser reads fewer forms of ISO 8601 than Python."""
    turns = turns_json(dialogue)
    for turn in turns:
        if "time" in turn:
            turn["day"] = datetime.fromisoformat(turn["time"]).date().isoformat()
    return turns


def _quad(quad: Quad[Span]) -> list[Any]:
    return [*quad.spans, quad.sentiment, round(quad.score, 4), quad.theme]


def _row(opinion: Opinion, position: int) -> list[Any]:
    """An opinion as a list, which is a third the size of an object. `position` is its quad's, in its dialogue."""
    return [
        position,
        _name(opinion.product),
        _name(opinion.theme),
        opinion.aspect and _name(opinion.aspect),
        opinion.kind,
        [_name(rival) for rival in opinion.rivals],
        opinion.person,
        opinion.counted,
        [_name(rival) for rival in opinion.beats],
    ]


def _name(text: str | None) -> str:
    """A name that can stand in an address, which cannot hold half an emoji. The unnamed product is ""."""
    return utf8(text or "").decode()


def _about(tally: Tally, digest: str) -> dict[str, Any]:
    names: list[tuple[str, str | None]] = []
    for product, spellings in sorted(tally.spellings.items(), key=lambda item: -item[1].total()):
        names += [(text, _name(product)) for text in spellings]
    names += [(text, None) for text in tally.dropped]
    kept = rows.kept_columns(tally.kept)
    return {
        "digest": digest,
        "language": tally.language,
        "conversations": tally.conversations,
        "comments": tally.comments,
        "names": names,
        "themes": _themes(tally),
        "chineseThemes": CHINESE_THEMES,
        "unnamed": UNNAMED,
        "periods": list(PERIODS.items()),
        "csv": {
            "columns": [*rows.COLUMNS, *kept.values(), "product"],
            "kept": list(kept.items()),
            "context": rows.CONTEXT,
            "longestCell": rows.LONGEST_CELL,
            "separator": rows.SEPARATOR,
        },
    }


def _themes(tally: Tally) -> list[str]:
    """The themes that a reader may give an opinion: the shipped models' list, or else those that occur."""
    found: set[str] = set()
    for dialogue in tally.dialogues:
        found.update(quad.theme for quad in _quads(dialogue) if quad.theme)
    return sorted(CHINESE_THEMES if found and found.issubset(CHINESE_THEMES) else found)
