"""Changes a labelled dialogue's text, and moves its labels along."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import regex

from ..dialogues.dialogue import Dialogue, Span


def is_chinese(dialogue: Dialogue) -> bool:
    text = "".join(turn.text for turn in dialogue.turns)
    return len(regex.findall(r"\p{Han}", text)) > len(text) / 10


def labelled_spans(dialogue: Dialogue) -> set[Span]:
    return set().union(*dialogue.labels.mentions.values()) if dialogue.labels else set()


def rewrite(dialogue: Dialogue, texts: Mapping[Span, str]) -> Dialogue:
    """The dialogue with new `texts` in the place of some disjoint spans, inside which no label begins or ends."""
    if dialogue.labels is None or not texts:
        return dialogue
    edits: defaultdict[int, list[Span]] = defaultdict(list)
    for span in sorted(texts):
        edits[span.turn].append(span)

    turns = list(dialogue.turns)
    shifts: defaultdict[int, list[int]] = defaultdict(lambda: [0])  # how far the text after each edit moves
    for index, spans in edits.items():
        old, pieces, done = turns[index].text, [], 0
        for span in spans:
            text = f" {texts[span]} "  # spaced, so that it joins no neighbour
            pieces += [old[done : span.start], text]
            shifts[index].append(shifts[index][-1] + len(text) - (span.end - span.start))
            done = span.end
        turns[index] = replace(turns[index], text="".join(pieces) + old[done:])

    def move(span: Span) -> Span:
        ends, shift = [edit.end for edit in edits[span.turn]], shifts[span.turn]
        return Span(
            span.turn,
            span.start + shift[bisect_right(ends, span.start)],
            span.end + shift[bisect_right(ends, span.end)],
        )

    return Dialogue(turns, dialogue.id, dialogue.labels.map(move))
