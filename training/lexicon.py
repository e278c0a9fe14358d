"""Teaches rare words: a common polar word in a labelled opinion is swapped for another that means the same."""

from collections.abc import Iterable
from pathlib import Path
from random import Random

from ..dialogues.dialogue import Dialogue, Span
from ..processing_dmca.words import split_words
from .rewriting import is_chinese, labelled_spans, rewrite

_SWAPPED = 0.7  # of the opinions in a dialogue that have such a word
_BEFORE_ADJECTIVES = "很太不挺真好超最更较点么常别也都还略偏够蛮极"  # after these, one character is a word of its own


class Lexicon:
    """Groups of expressions that can stand for each other, from files with a group a line and " | " between items."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.groups: dict[str, list[str]] = {}
        for path in paths:
            for line in Path(path).read_text(encoding="utf-8-sig").splitlines():
                items = [item.strip() for item in line.split("|") if item.strip()]
                for item in items:
                    self.groups.setdefault(item.casefold(), []).extend(items)

    def __call__(self, dialogue: Dialogue, random: Random) -> Dialogue:
        """The dialogue with other words in some of its opinions, and its labels moved."""
        if dialogue.labels is None:
            return dialogue
        labelled, chinese = labelled_spans(dialogue), is_chinese(dialogue)
        texts = {}
        for opinion in sorted(dialogue.labels.mentions["opinion"]):
            found = self._longest_item(dialogue, opinion, at_end=chinese)
            if found is None or any(found.overlaps(other) for other in labelled - {opinion}):
                continue
            if random.random() < _SWAPPED:
                texts[found] = random.choice(self.groups[dialogue.text(found).casefold()])
        return rewrite(dialogue, texts)

    def _longest_item(self, dialogue: Dialogue, opinion: Span, at_end: bool) -> Span | None:
        """Chinese has no spaces to show a whole word, so there an item must end the opinion."""
        text = dialogue.text(opinion)
        words = split_words(text)
        last_words = words[-1:] if at_end else words
        items = []
        for start, _ in words:
            for _, end in last_words:
                if text[start:end].casefold() not in self.groups:
                    continue
                if not (at_end and _ends_another_word(text, start, end)):
                    items.append(Span(opinion.turn, opinion.start + start, opinion.start + end))
        return max(items, key=lambda span: span.end - span.start, default=None)


def _ends_another_word(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` is one Chinese character that belongs with the one before it."""
    before = text[:start].strip()
    return end - start == 1 and bool(before) and before[-1] not in _BEFORE_ADJECTIVES
