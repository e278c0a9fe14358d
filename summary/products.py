"""Which targets are one product.

A short name joins a longer one that it could stand for. It joins one at most, so it never ties two products together.
Where it could stand for several, its threads decide, or it stays alone: a wrong merge is worse than a missed one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..dialogues.derived import versus
from ..dialogues.dialogue import Dialogue, Span
from .short_forms import Shortener, ShortForm, Words, singular, words_of
from .spelling import by_spelling, commonest

# These bound the work for each name, however large the threads are.
ROUNDS = 3
MOST_MENTIONS = 20
MOST_MEANINGS = 50
SHORT_THREAD = 12
TURNS_ABOVE = 6
TURN_CHARACTERS = 1000


class _Mention(NamedTuple):
    dialogue: Dialogue
    span: Span


@dataclass(eq=False)
class _Name:
    """The targets that differ only in case, spacing and punctuation.

    Attributes:
        mentions: the first in each of a few threads.
        rivals: the names that someone compared with it.
        group: the names of its product so far. They all share this list.
    """

    key: str
    spellings: Counter[str] = field(default_factory=Counter)
    mentions: list[_Mention] = field(default_factory=list)
    rivals: set["_Name"] = field(default_factory=set)
    group: list["_Name"] = field(default_factory=list)

    @cached_property
    def words(self) -> Words:
        """As its most spaced spelling divides them."""
        return max(map(words_of, sorted(self.spellings)), key=len)

    @cached_property
    def contexts(self) -> list[str]:
        """The text around each mention, in the form of a key."""
        return ["".join(words_of(_text_around(mention))) for mention in self.mentions]

    def join(self, other: "_Name") -> None:
        """Make one product of two, unless someone compared them."""
        if self.group is other.group:
            return
        for name in self.group:
            if any(rival.group is other.group for rival in name.rivals):
                return
        for name in self.group:
            name.group = other.group
            other.group.append(name)


class _Meaning(NamedTuple):
    name: _Name
    form: ShortForm


def group_targets(dialogues: Iterable[Dialogue]) -> list[Counter[str]]:
    """The products in some labelled dialogues: for each, the texts that name it, with their numbers of quads."""
    names = _read_names(dialogues)
    shortener = Shortener([name.words for name in names.values()])
    meanings: defaultdict[_Name, list[_Meaning]] = defaultdict(list)
    for name in names.values():
        for form in shortener.short_forms(name.words):
            if form.key in names and form.key != name.key:
                meanings[names[form.key]].append(_Meaning(name, form))

    for key in sorted(names):
        stem = names.get(singular(names[key].words) or "")
        if stem and _is_variant(names[key], stem):
            names[key].join(stem)
    # Fold 7 is clear once Z Fold 7 and Samsung Fold 7 are one product. So long names go first, and the rest try again.
    for _ in range(ROUNDS):
        for name in sorted(meanings, key=lambda name: (-len(name.key), name.key)):
            if meant := _choose(name, meanings[name]):
                name.join(meant)
                del meanings[name]

    products: defaultdict[_Name, Counter[str]] = defaultdict(Counter)
    for name in names.values():
        products[name.group[0]].update(name.spellings)
    return list(products.values())


def product_name(spellings: Mapping[str, int]) -> str:
    """What to call a product: the fullest of its names that is not rare, as most people spell it."""
    names = list(by_spelling(spellings).values())
    most = max(name.total() for name in names)
    usual = [commonest(name) for name in names if 4 * name.total() >= most]
    if not any(text[0].isalpha() for text in usual):
        usual = list(map(commonest, names))  # 08 tells a reader less than 领克08, however rare that is
    return min(usual, key=lambda text: (-len(text), text))


def _read_names(dialogues: Iterable[Dialogue]) -> dict[str, _Name]:
    names: dict[str, _Name] = {}
    by_text: dict[str, _Name] = {}

    def name_of(text: str) -> _Name:
        if text not in by_text:
            key = "".join(words_of(text))
            if key not in names:
                names[key] = _Name(key)
                names[key].group.append(names[key])
            by_text[text] = names[key]
        return by_text[text]

    for dialogue in dialogues:
        quads = dialogue.labels.quads if dialogue.labels else []
        for quad, other_side in zip(quads, versus(dialogue, quads), strict=True):
            if quad.target is None:
                continue
            text = dialogue.text(quad.target)
            name = name_of(text)
            name.spellings[text] += 1
            name.rivals.update(name_of(dialogue.text(rival)) for rival in other_side if rival)
            is_new_thread = not name.mentions or name.mentions[-1].dialogue is not dialogue
            if is_new_thread and len(name.mentions) < MOST_MENTIONS:
                name.mentions.append(_Mention(dialogue, quad.target))
    return names


def _choose(name: _Name, meanings: list[_Meaning]) -> _Name | None:
    """The one longer name that a short one stands for, if that is clear."""
    if len(meanings) > MOST_MEANINGS:
        return None
    products: defaultdict[_Name, list[ShortForm]] = defaultdict(list)
    for meaning in meanings:
        products[meaning.name.group[0]].append(meaning.form)
    if len(products) == 1 and not all(meaning.form.needs_clue for meaning in meanings):
        return meanings[0].name

    votes = Counter[_Name]()
    for context in name.contexts:
        for product, forms in products.items():
            votes[product] += any(form.clue in context for form in forms)
    best, count = votes.most_common(1)[0]
    is_common = 3 * count >= len(name.contexts)
    is_unrivalled = 5 * count >= 4 * votes.total()
    return best if is_common and is_unrivalled else None


def _is_variant(plural: _Name, stem: _Name) -> bool:
    """Whether one is a slip for the other. Two names in like use may be two products, as Alien and Aliens are."""
    fewer, more = sorted([plural.spellings.total(), stem.spellings.total()])
    return 3 * fewer <= more


def _text_around(mention: _Mention) -> str:
    """A short thread whole. Of a long one, which may drift to other products, the mention's turn and those above it."""
    turns = mention.dialogue.turns
    start = max(0, mention.span.start - TURN_CHARACTERS)
    turn = turns[mention.span.turn]
    texts = [turn.text[start : mention.span.end + TURN_CHARACTERS]]
    if len(turns) <= SHORT_THREAD:
        return " ".join(texts + [other.text[:TURN_CHARACTERS] for other in turns])
    while turn.reply_to is not None and len(texts) <= TURNS_ABOVE:
        turn = turns[turn.reply_to]
        texts.append(turn.text[:TURN_CHARACTERS])
    return " ".join(texts)
