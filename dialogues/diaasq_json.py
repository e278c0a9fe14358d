"""DiaASQ's JSON form, of labels and of predictions. Its offsets count words, over the whole dialogue."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import regex

from .dialogue import PAIRS, ROLES, SENTIMENTS, Annotation, Dialogue, InputError, Quad, Span
from .json_values import is_int, list_at

_OTHER = ("neu", "doubt", "amb", "-1")  # the polarities of its labels that its scorer counts as "other"
_ABSENT = -1  # the offset of a span that a triplet lacks, and the parent of a root
# A triplet is the start and end of its target, aspect and opinion, its polarity, and then the three texts.
_POLARITY_AT, _TEXTS_AT = 6, 7


class Triplet(NamedTuple):
    """A row of "triplets". Any span may be absent, and the sentiment is absent where the opinion is."""

    target: Span | None
    aspect: Span | None
    opinion: Span | None
    sentiment: str | None


def diaasq_turns(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The turns of a DiaASQ `record`, in the JSON form of any other dialogue's."""
    sentences, replies = list_at(record, "sentences"), list_at(record, "replies")
    speakers = [None] * len(sentences) if record.get("speakers") is None else list_at(record, "speakers")
    if not len(sentences) == len(replies) == len(speakers):
        raise InputError(
            f"lists of unequal length: {len(sentences)} sentences, {len(replies)} replies, {len(speakers)} speakers"
        )
    turns = []
    for text, speaker, parent in zip(sentences, speakers, replies, strict=True):
        turns.append({"text": text, "speaker": speaker, "reply_to": None if parent == _ABSENT else parent})
    return turns


class DiaASQReader:
    """Reads the triplets, mentions and pairs of one record.

    Args:
        record: a DiaASQ record, or one of an official prediction file.
        dialogue: the dialogue that its offsets refer to.
        is_prediction: in labels, a span that leaves its turn, a text that is not the span's and an unknown polarity
            are faults. In a prediction the first is a wrong answer, the second is noted, and the third is "other".

    Attributes:
        texts_agree: for each text that a prediction states, whether it is the dialogue's at its offsets.
    """

    def __init__(self, record: Mapping[str, Any], dialogue: Dialogue, is_prediction: bool = False) -> None:
        self.record, self.dialogue, self.is_prediction = record, dialogue, is_prediction
        self.texts_agree: list[bool] = []
        self._words: list[Span] = []
        for index, turn in enumerate(dialogue.turns):
            self._words += [Span(index, *word.span()) for word in regex.finditer(r"[^ ]+", turn.text)]

    def triplets(self) -> list[Triplet]:
        """Every triplet, complete or not, in the record's order."""
        return [self._triplet(row, f"triplet {index}") for index, row in enumerate(list_at(self.record, "triplets"))]

    def annotation(self) -> Annotation[Span]:
        """All that the record says. A missing target is an unlabelled one, not an unnamed product.

        The mention lists of labels add to the triplets' mentions. A prediction's lists count as they are given.
        """
        found: Annotation[Span] = Annotation()
        for target, aspect, opinion, sentiment in self.triplets():
            if opinion is None or sentiment is None:
                found.link(target, aspect, opinion)
            else:
                found.add(Quad(target, aspect, opinion, sentiment), unnamed=False)
        for role in ROLES:
            if self.record.get(f"{role}s") is not None:
                listed = self._mentions(f"{role}s")
                found.mentions[role] = listed if self.is_prediction else listed | found.mentions[role]
        for kind in PAIRS:
            if self.is_prediction and self.record.get(kind) is not None:
                found.pairs[kind] = self._pairs(kind)
        return found

    def _triplet(self, row: Any, where: str) -> Triplet:
        target, aspect, opinion = (self._stated_span(row, 2 * role, _TEXTS_AT + role, where) for role in range(3))
        if len(row) <= _POLARITY_AT:
            raise InputError(f"{where} has no polarity")
        if opinion is None:
            return Triplet(target, aspect, None, None)
        polarity = str(row[_POLARITY_AT]).strip().lower()
        if polarity not in SENTIMENTS + _OTHER and not self.is_prediction:
            raise InputError(f"{where} has polarity {row[_POLARITY_AT]!r}; use {', '.join(SENTIMENTS + _OTHER)}")
        return Triplet(target, aspect, opinion, polarity if polarity in SENTIMENTS else "other")

    def _mentions(self, key: str) -> set[Span]:
        spans = set()
        for index, row in enumerate(list_at(self.record, key)):
            where = f"{key}[{index}]"
            spans.add(self._span(row, 0, where) if self.is_prediction else self._stated_span(row, 0, 2, where))
        return {span for span in spans if span is not None}

    def _pairs(self, kind: str) -> set[tuple[Span, Span]]:
        pairs = set()
        for index, row in enumerate(list_at(self.record, kind)):
            pairs.add((self._span(row, 0, f"{kind}[{index}]"), self._span(row, 2, f"{kind}[{index}]")))
        return pairs

    def _stated_span(self, row: Any, at: int, text_at: int, where: str) -> Span | None:
        """The span at `row[at]`, unless it is absent, compared with the text that `row[text_at]` may state."""
        start, end = _offsets(row, at, where)
        if start == _ABSENT:
            return None
        span = self._span(row, at, where)
        if len(row) > text_at and row[text_at]:
            text = self.dialogue.text(span)
            stated, actual = "".join(str(row[text_at]).split()), "".join(text.split())
            if self.is_prediction:
                self.texts_agree.append(stated.casefold() == actual.casefold())
            elif stated != actual:
                raise InputError(
                    f"{where} says {row[text_at]!r}, but words {start} to {end} of the dialogue are {text!r}"
                )
        return span

    def _span(self, row: Any, at: int, where: str) -> Span:
        """The span whose offsets begin at `row[at]`."""
        start, end = _offsets(row, at, where)
        if not 0 <= start < end <= len(self._words):
            raise InputError(f"{where}: words {start} to {end} are no span of the dialogue's {len(self._words)} words")
        first, last = self._words[start], self._words[end - 1]
        if first.turn == last.turn:
            return Span(first.turn, first.start, last.end)
        if not self.is_prediction:
            raise InputError(f"{where} has a span (words {start} to {end}) that is outside its turn")
        # It ends past its turn's text, so it equals no label, and at a place of its own for each `end`.
        return Span(first.turn, first.start, len(self.dialogue.turns[first.turn].text) + end)


def _offsets(row: Any, at: int, where: str) -> tuple[int, int]:
    if not isinstance(row, list | tuple) or len(row) < at + 2 or not (is_int(row[at]) and is_int(row[at + 1])):
        raise InputError(f"{where} must be a list of word offsets")
    return row[at], row[at + 1]
