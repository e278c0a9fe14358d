"""Dialogues, and what is said in them."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

ROLES = ("target", "aspect", "opinion")
PAIRS = {"ta": (0, 1), "to": (0, 2), "ao": (1, 2)}  # indices into ROLES
SENTIMENTS = ("pos", "neg", "other")

S = TypeVar("S")
T = TypeVar("T")


class InputError(ValueError):
    """Input that cannot be used. The message is one line, written for the user."""


@contextmanager
def naming(place: object) -> Generator[None]:
    """Puts the `place` of a fault before the cause that an `InputError` gives."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


class Span(NamedTuple):
    """The characters `turns[turn].text[start:end]`."""

    turn: int
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.turn == other.turn and self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Quad(Generic[S]):
    """An opinion about a product. `S` is a `Span`, or a range of words in the model.

    Attributes:
        target: the product's name, or None where the thread does not name it.
        aspect: None for an opinion on the whole product.
        score: the chance that the quad is right; 1 for a label.
        theme: what the opinion is about, in a word of the model's own.
    """

    target: S | None
    aspect: S | None
    opinion: S
    sentiment: str
    score: float = 1.0
    theme: str | None = None

    @property
    def spans(self) -> tuple[S | None, S | None, S]:
        return self.target, self.aspect, self.opinion


@dataclass
class Annotation(Generic[S]):
    """Gold labels or a prediction.

    Attributes:
        mentions: by role, those of the quads and any others.
        pairs: linked mentions, by kind of pair.
        partial: labelled opinions whose target was left unlabelled, as in DiaASQ. They teach, and are not scored.
        targets_named: whether the labelling knows no unnamed products, as DiaASQ's does not.
    """

    quads: list[Quad[S]] = field(default_factory=list)
    mentions: dict[str, set[S]] = field(default_factory=lambda: {role: set() for role in ROLES})
    pairs: dict[str, set[tuple[S, S]]] = field(default_factory=lambda: {kind: set() for kind in PAIRS})
    partial: list[Quad[S]] = field(default_factory=list)
    targets_named: bool = field(default=False, compare=False)

    @staticmethod
    def of(quads: Iterable[Quad[T]]) -> "Annotation[T]":
        """Some quads, with their mentions and pairs."""
        annotation: Annotation[T] = Annotation()
        for quad in quads:
            annotation.add(quad)
        return annotation

    def add(self, quad: Quad[S], unnamed: bool = True) -> None:
        """Record a quad with its mentions and pairs. Unless `unnamed`, a missing target means an unlabelled one."""
        self.link(*quad.spans)
        self.targets_named |= not unnamed
        is_partial = quad.target is None and not unnamed
        (self.partial if is_partial else self.quads).append(quad)

    def link(self, target: S | None, aspect: S | None, opinion: S | None) -> None:
        """Record mentions that belong together, and their pairs."""
        spans = (target, aspect, opinion)
        for role, span in zip(ROLES, spans, strict=True):
            if span is not None:
                self.mentions[role].add(span)
        for kind, (i, j) in PAIRS.items():
            left, right = spans[i], spans[j]
            if left is not None and right is not None:
                self.pairs[kind].add((left, right))

    def without_unnamed(self) -> "Annotation[S]":
        """The same labels, where a missing target means an unlabelled one."""
        named = [quad for quad in self.quads if quad.target is not None]
        unnamed = [quad for quad in self.quads if quad.target is None]
        return replace(self, quads=named, partial=self.partial + unnamed, targets_named=True)

    def map(self, convert: Callable[[S], T | None]) -> "Annotation[T]":
        """Convert every span. A span that converts to None is dropped, with the pairs and quads that hold it."""
        new: dict[S, T] = {}
        for old in set().union(*self.mentions.values()):
            converted = convert(old)
            if converted is not None:
                new[old] = converted
        return Annotation(
            _convert_quads(self.quads, new),
            {role: {new[span] for span in spans if span in new} for role, spans in self.mentions.items()},
            {kind: {(new[a], new[b]) for a, b in pairs if a in new and b in new} for kind, pairs in self.pairs.items()},
            _convert_quads(self.partial, new),
            self.targets_named,
        )

    @staticmethod
    def union(annotations: "Iterable[Annotation[T]]") -> "Annotation[T]":
        merged: Annotation[T] = Annotation()
        for annotation in annotations:
            merged.quads += annotation.quads
            merged.partial += annotation.partial
            for role in ROLES:
                merged.mentions[role] |= annotation.mentions[role]
            for kind in PAIRS:
                merged.pairs[kind] |= annotation.pairs[kind]
        return merged


def _convert_quads(quads: Iterable[Quad[S]], new: Mapping[S, T]) -> list[Quad[T]]:
    """The quads whose spans are all in `new`, with their new spans."""
    converted = []
    for quad in quads:
        if all(span is None or span in new for span in quad.spans):
            target = None if quad.target is None else new[quad.target]
            aspect = None if quad.aspect is None else new[quad.aspect]
            converted.append(Quad(target, aspect, new[quad.opinion], quad.sentiment, quad.score, quad.theme))
    return converted


@dataclass(frozen=True, slots=True)
class Turn:
    """One comment.

    Attributes:
        reply_to: its parent's index, or None for a root.
        id: the user's own name for it.
        time: when it was written, in ISO 8601: a date, or a date and a time with or without an offset.
        metadata: the other columns that the user asked to keep.
        topic: whether it is no comment, but a line that says what those below it are about. It gives no opinions.
    """

    text: str
    speaker: str | None = None
    reply_to: int | None = None
    id: str | None = None
    time: str | None = None
    likes: int | None = None
    metadata: Mapping[str, str] | None = None
    topic: bool = False


@dataclass
class Dialogue:
    """A forest of turns, in any order, with its labels or a model's findings if it has any."""

    turns: list[Turn]
    id: str | None = None
    labels: Annotation[Span] | None = None

    def text(self, span: Span) -> str:
        return self.turns[span.turn].text[span.start : span.end]

    def name(self, span: Span) -> str:
        """A span's text apart from case and spacing: equal for two mentions of one name."""
        return "".join(self.text(span).casefold().split())

    def reading_order(self, key: Callable[[int], int] | None = None) -> list[int]:
        """Turn indices depth first, each turn before its replies. Turns in or below a cycle are left out.

        Args:
            key: sorts the indices of siblings, which otherwise keep their order.
        """
        replies: dict[int | None, list[int]] = {}
        for index in sorted(range(len(self.turns)), key=key)[::-1]:
            replies.setdefault(self.turns[index].reply_to, []).append(index)
        order, stack = [], replies.get(None, [])
        while stack:
            order.append(stack.pop())
            stack += replies.get(order[-1], [])
        return order
