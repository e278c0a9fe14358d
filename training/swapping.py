"""Training against memorised words: a dialogue's mentions are swapped for those of other dialogues."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from random import Random

import regex

from ..dialogues.dialogue import Annotation, Dialogue, Span
from ..processing_dmca.words import split_words
from .rewriting import is_chinese, labelled_spans, rewrite

_Kind = tuple[bool, str, frozenset[str], int]  # Chinese or not, role, sentiments, words


def _targets(dialogue: Dialogue) -> list[str]:
    return sorted({dialogue.text(span) for span in dialogue.labels.mentions["target"]}) if dialogue.labels else []


def _characters(span: Span) -> list[tuple[int, int]]:
    """The turn and the offset of each of its characters."""
    return [(span.turn, at) for at in range(span.start, span.end)]


def _phrases(dialogue: Dialogue) -> Iterator[tuple[Span, _Kind]]:
    """The aspects and opinions that overlap no other mention, each with what its replacement must have in common."""
    labels, chinese = dialogue.labels or Annotation[Span](), is_chinese(dialogue)
    sentiments: defaultdict[Span, set[str]] = defaultdict(set)
    for quad in labels.quads:
        sentiments[quad.opinion].add(quad.sentiment)  # a comparison has two, and only another can stand in for it
    mentions_at: Counter[tuple[int, int]] = Counter()
    for spans in labels.mentions.values():
        for span in spans:
            mentions_at.update(_characters(span))
    for role in "aspect", "opinion":
        for span in sorted(labels.mentions[role]):
            if all(mentions_at[place] == 1 for place in _characters(span)):
                yield span, (chinese, role, frozenset(sentiments[span]), len(split_words(dialogue.text(span))))


class Swapper:
    """Holds the distinct mentions of some labelled dialogues.

    Args:
        phrase_rate: the share of aspects and opinions that are swapped beside the targets.
    """

    def __init__(self, dialogues: Iterable[Dialogue], phrase_rate: float = 0.0) -> None:
        names: dict[bool, set[str]] = {True: set(), False: set()}
        phrases: defaultdict[_Kind, set[str]] = defaultdict(set)
        for dialogue in dialogues:
            names[is_chinese(dialogue)].update(_targets(dialogue))
            for span, kind in _phrases(dialogue) if phrase_rate else ():
                phrases[kind].add(dialogue.text(span))
        self.names = {chinese: sorted(each) for chinese, each in names.items()}
        self.phrases, self.phrase_rate = {kind: sorted(each) for kind, each in phrases.items()}, phrase_rate

    def __call__(self, dialogue: Dialogue, random: Random) -> Dialogue:
        """One of those dialogues with other mentions, and its labels moved."""
        if self.phrase_rate:
            chosen = [each for each in _phrases(dialogue) if random.random() < self.phrase_rate]
            dialogue = rewrite(dialogue, {span: random.choice(self.phrases[kind]) for span, kind in chosen})
        return rewrite(dialogue, dict(self._new_targets(dialogue, random)))

    def _new_targets(self, dialogue: Dialogue, random: Random) -> Iterator[tuple[Span, str]]:
        """Each target's name gets one replacement, wherever it stands, labelled or not."""
        names = _targets(dialogue)
        if dialogue.labels is None or not names:
            return
        pool = self.names[is_chinese(dialogue)] or names
        new_names = {name: random.choice(pool) for name in dict.fromkeys(name.lower() for name in names)}
        pattern = regex.compile("|".join(map(regex.escape, sorted(names, key=len, reverse=True))), regex.IGNORECASE)
        labelled = labelled_spans(dialogue)
        for index, turn in enumerate(dialogue.turns):
            edges = {edge for word in split_words(turn.text) for edge in word}
            fixed = {edge for span in labelled if span.turn == index for edge in (span.start, span.end)}
            for match in pattern.finditer(turn.text):
                start, end = match.span()
                if {start, end} <= edges and fixed.isdisjoint(range(start + 1, end)):
                    yield Span(index, start, end), new_names.get(match[0].lower(), match[0])
