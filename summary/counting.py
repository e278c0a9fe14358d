"""From dialogues with quads to counted opinions. Every table and the report only filter and sum these."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from os import PathLike
from typing import Any

import regex

from ..dataset_scripts.reader import DialogueReader
from ..dialogues.derived import under_topics, versus
from ..dialogues.dialogue import Annotation, Dialogue, InputError, Quad, Span, Turn
from ..dialogues.dialogue_json import parse_dialogue, quad_json, turns_json
from .names import DROPPED, Names, assign_products, load_names
from .products import group_targets
from .spelling import usual_spellings
from .wording import OVERALL

KINDS = ("praise", "complaint", "win", "loss", "other")
_PLAIN = {"pos": "praise", "neg": "complaint", "other": "other"}
_COMPARED = {"pos": "win", "neg": "loss"}
_HAN = regex.compile(r"\p{Han}")


@dataclass(slots=True)
class Opinion:
    """A quad, placed in the summary.

    Attributes:
        conversation: the index of `dialogue` in `Tally.dialogues`.
        product: the name of its target's group, or None for an unnamed product.
        theme: the quad's theme. For a quad without one it is `aspect`, or else "overall".
        aspect: the commonest spelling of the quad's aspect.
        kind: one of `KINDS`. A win and a loss are the two sides of a comparison, and are not praise or complaint.
        versus: the targets on the other side of its comparison.
        rivals: their products.
        person: a number for its author within this conversation, which no other conversation uses.
        counted: False for a repeat: another opinion of this person has its product, theme and sentiment.
        beats: the rivals over which it counts as a win: each pair once for a person and theme. A repeat may have some.
    """

    conversation: int
    dialogue: Dialogue
    quad: Quad[Span]
    product: str | None
    theme: str
    aspect: str | None
    kind: str
    versus: list[Span | None]
    rivals: tuple[str | None, ...]
    person: int
    counted: bool = False
    beats: tuple[str | None, ...] = ()

    @property
    def turn(self) -> Turn:
        """The comment that holds it, with its time, likes and metadata."""
        return self.dialogue.turns[self.quad.opinion.turn]

    @property
    def day(self) -> date | None:
        """The day on which it was written, by the clock that the export used."""
        time = self.turn.time
        return None if time is None else datetime.fromisoformat(time).date()


@dataclass
class Tally:
    """Everything that a summary is drawn from.

    Attributes:
        dialogues: those that have quads, each with its `labels`.
        opinions: in the order of the dialogues and their quads. Repeats are among them; dropped names are not.
        spellings: for each product, the texts that name it, with their numbers of quads.
        dropped: the texts that the names file drops, with their numbers of quads.
        conversations: how many were read, with or without quads.
        comments: how many comments those hold.
        language: "zh" if most opinions are Chinese, or else "en".
    """

    dialogues: list[Dialogue]
    opinions: list[Opinion]
    spellings: dict[str, Counter[str]]
    dropped: Counter[str]
    conversations: int
    comments: int
    language: str

    @property
    def counted(self) -> list[Opinion]:
        """The opinions without repeats."""
        return [opinion for opinion in self.opinions if opinion.counted]

    @property
    def kept(self) -> list[str]:
        """The keys of the turns' metadata, in the order in which they first occur."""
        keys: dict[str, str] = {}
        for dialogue in self.dialogues:
            for turn in dialogue.turns:
                keys.update(turn.metadata or {})
        return list(keys)


def count_opinions(dialogues: Iterable[Any], names: Names = None) -> Tally:
    """Group the products of some dialogues, and mark comparisons and repeats.

    Args:
        dialogues: each a `Dialogue` with labels, a JSON form that has quads, or a pair of a dialogue and its quads.
        names: the path of a names file, or a mapping from a name to its product. An empty product drops the name.

    Raises:
        InputError: for a dialogue without turns or quads, or a names file that cannot be used.
    """
    if isinstance(dialogues, str | PathLike):
        raise InputError("a summary takes dialogues, not a path; pass dmca.read_dialogues(path)")
    if isinstance(dialogues, Mapping | Dialogue):
        dialogues = [dialogues]
    if isinstance(dialogues, DialogueReader):
        dialogues = dialogues.with_labels()
    listed = load_names(names)
    kept, conversations, comments = [], 0, 0
    for record in dialogues:
        dialogue = _with_opinions(record)
        conversations += 1
        comments += sum(not turn.topic for turn in dialogue.turns)
        if _quads(dialogue):
            kept.append(dialogue)

    targets, aspects = Counter[str](), Counter[str]()
    for dialogue in kept:
        targets.update(dialogue.text(quad.target) for quad in _quads(dialogue) if quad.target)
        aspects.update(dialogue.text(quad.aspect) for quad in _quads(dialogue) if quad.aspect)
    products = assign_products(group_targets(kept), listed)

    spellings: dict[str, Counter[str]] = {}
    dropped = Counter[str]()
    for text, count in targets.most_common():
        group = dropped if products[text] == DROPPED else spellings.setdefault(products[text], Counter())
        group[text] = count

    opinions: list[Opinion] = []
    people: dict[tuple[int, str | int], int] = {}
    aspect_names = usual_spellings(aspects)
    for index, dialogue in enumerate(kept):
        own = _opinions(index, dialogue, products, aspect_names, people)
        _mark_counted(own)
        opinions += own
    return Tally(kept, opinions, spellings, dropped, conversations, comments, _language(opinions))


def check_complete(record: Any) -> None:
    """Refuse a line of `extract` that has no turns."""
    if isinstance(record, Mapping) and "quads" in record and "turns" not in record:
        raise InputError(
            f"dialogue {record.get('id')!r}: it has quads but not their comments; "
            "run `dmca extract` with --include-dialogue"
        )


def _with_opinions(record: Any) -> Dialogue:
    """A checked dialogue whose quads are all opinions to count: none is in a topic's own text."""
    if isinstance(record, tuple) and len(record) == 2:
        record = _paired(*record)
    check_complete(record)
    dialogue = parse_dialogue(record)
    if dialogue.labels is None:
        raise InputError(
            f'dialogue {dialogue.id!r}: it has no "quads"; find them with `dmca extract --include-dialogue`'
        )
    return replace(dialogue, labels=Annotation(under_topics(dialogue, dialogue.labels.quads)))


def _paired(dialogue: Any, quads: Any) -> dict[str, Any]:
    """The record of a dialogue with these quads, in place of any labels."""
    parsed = parse_dialogue(dialogue, labels=False)
    if isinstance(quads, list | tuple):
        quads = [quad_json(parsed, quad) if isinstance(quad, Quad) else quad for quad in quads]
    return {"id": parsed.id, "turns": turns_json(parsed), "quads": quads}


def _quads(dialogue: Dialogue) -> list[Quad[Span]]:
    return dialogue.labels.quads if dialogue.labels else []


def _opinions(
    index: int,
    dialogue: Dialogue,
    products: Mapping[str, str],
    aspects: Mapping[str, str],
    people: dict[tuple[int, str | int], int],
) -> list[Opinion]:
    """One dialogue's opinions. `people` gains the dialogue's authors."""

    def product_of(target: Span | None) -> str | None:
        return None if target is None else products[dialogue.text(target)]

    opinions = []
    quads = _quads(dialogue)
    for quad, other_side in zip(quads, versus(dialogue, quads), strict=True):
        product = product_of(quad.target)
        if product == DROPPED:
            continue
        # Losing to a dropped product is still no complaint, but that product is shown nowhere.
        others = [other for other in dict.fromkeys(map(product_of, other_side)) if other != product]
        rivals = tuple(other for other in others if other != DROPPED)
        kind = (_COMPARED if others else _PLAIN)[quad.sentiment]
        aspect = None if quad.aspect is None else aspects[dialogue.text(quad.aspect)]
        theme = quad.theme or aspect or OVERALL
        author = (dialogue.turns[quad.opinion.turn].speaker or "").strip() or quad.opinion.turn
        person = people.setdefault((index, author), len(people))
        opinions.append(Opinion(index, dialogue, quad, product, theme, aspect, kind, other_side, rivals, person))
    return opinions


def _mark_counted(opinions: list[Opinion]) -> None:
    """Count one of a person's repeats: a plain verdict before a comparison, then the most liked, then the surest."""

    def precedence(opinion: Opinion) -> tuple[bool, int, float]:
        return opinion.kind in _COMPARED.values(), -(opinion.turn.likes or 0), -opinion.quad.score

    beaten: dict[tuple[int, str | None, str, str], set[str | None]] = {}
    for opinion in sorted(opinions, key=precedence):
        verdict = opinion.person, opinion.product, opinion.theme, opinion.quad.sentiment
        opinion.counted = verdict not in beaten
        already = beaten.setdefault(verdict, set())
        if opinion.kind == "win":
            opinion.beats = tuple(rival for rival in opinion.rivals if rival not in already)
            already.update(opinion.beats)


def _language(opinions: list[Opinion]) -> str:
    chinese = sum(_HAN.search(opinion.dialogue.text(opinion.quad.opinion)) is not None for opinion in opinions)
    return "zh" if 2 * chinese > len(opinions) else "en"
