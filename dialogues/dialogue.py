"""Dialogues, and what is said in them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

ROLES = ("target", "aspect", "opinion")
PAIRS = {"ta": (0, 1), "to": (0, 2), "ao": (1, 2)}  # indices into ROLES
SENTIMENTS = ("pos", "neg", "other")

S = TypeVar("S")
T = TypeVar("T")


class InputError(ValueError):
    """Input that cannot be used. The message is one line, written for the user."""


class Span(NamedTuple):
    """The characters `turns[turn].text[start:end]`."""

    turn: int
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.turn == other.turn and self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Quad(Generic[S]):
    """An opinion about a target, or about one of its aspects. `S` is a `Span`, or a range of words in the model."""

    target: S
    aspect: S | None
    opinion: S
    sentiment: str
    score: float = 1.0

    @property
    def spans(self) -> tuple[S, S | None, S]:
        return self.target, self.aspect, self.opinion


@dataclass
class Annotation(Generic[S]):
    """Gold labels or a prediction: quads, mentions by role, and linked mentions by kind of pair."""

    quads: list[Quad[S]] = field(default_factory=list)
    mentions: dict[str, set[S]] = field(default_factory=lambda: {role: set() for role in ROLES})
    pairs: dict[str, set[tuple[S, S]]] = field(default_factory=lambda: {kind: set() for kind in PAIRS})

    def add_tuple(self, target: S | None, aspect: S | None, opinion: S | None, sentiment: str) -> None:
        """Record a labelled tuple: its mentions, its pairs and, if it has a target and an opinion, its quad."""
        spans = (target, aspect, opinion)
        for role, span in zip(ROLES, spans, strict=True):
            if span is not None:
                self.mentions[role].add(span)
        for kind, (i, j) in PAIRS.items():
            left, right = spans[i], spans[j]
            if left is not None and right is not None:
                self.pairs[kind].add((left, right))
        if target is not None and opinion is not None:
            self.quads.append(Quad(target, aspect, opinion, sentiment))

    def map(self, convert: Callable[[S], T | None]) -> "Annotation[T]":
        """Convert every span. A span that converts to None is dropped, with the pairs and quads that hold it."""
        new = {old: span for old in set().union(*self.mentions.values()) if (span := convert(old)) is not None}
        return Annotation(
            [
                Quad(new[q.target], None if q.aspect is None else new[q.aspect], new[q.opinion], q.sentiment, q.score)
                for q in self.quads
                if all(span is None or span in new for span in q.spans)
            ],
            {role: {new[span] for span in spans if span in new} for role, spans in self.mentions.items()},
            {kind: {(new[a], new[b]) for a, b in pairs if a in new and b in new} for kind, pairs in self.pairs.items()},
        )

    @staticmethod
    def union(annotations: "Iterable[Annotation[T]]") -> "Annotation[T]":
        merged: Annotation[T] = Annotation()
        for annotation in annotations:
            merged.quads += annotation.quads
            for role in ROLES:
                merged.mentions[role] |= annotation.mentions[role]
            for kind in PAIRS:
                merged.pairs[kind] |= annotation.pairs[kind]
        return merged


@dataclass(frozen=True, slots=True)
class Turn:
    """One comment. `reply_to` is its parent's index, None for a root; `id` is the user's own name for it."""

    text: str
    speaker: str | None = None
    reply_to: int | None = None
    id: str | None = None


@dataclass
class Dialogue:
    """A forest of turns, in any order, with its gold labels if it has any."""

    turns: list[Turn]
    id: str | None = None
    labels: Annotation[Span] | None = None

    def text(self, span: Span) -> str:
        return self.turns[span.turn].text[span.start : span.end]

    def reading_order(self) -> list[int]:
        """Turn indices depth first, each turn before its replies. Turns in or below a cycle are left out."""
        replies: dict[int | None, list[int]] = {}
        for index in reversed(range(len(self.turns))):
            replies.setdefault(self.turns[index].reply_to, []).append(index)
        order, stack = [], replies.get(None, [])
        while stack:
            order.append(stack.pop())
            stack += replies.get(order[-1], [])
        return order
