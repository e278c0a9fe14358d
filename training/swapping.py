"""Training against memorised product names: a dialogue's targets are swapped for those of other dialogues."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate
from random import Random

import regex

from ..dialogue import Dialogue, Span
from ..words import split_words


def _is_chinese(dialogue: Dialogue) -> bool:
    text = "".join(turn.text for turn in dialogue.turns)
    return len(regex.findall(r"\p{Han}", text)) > len(text) / 10


def _targets(dialogue: Dialogue) -> list[str]:
    return sorted({dialogue.text(span) for span in dialogue.labels.mentions["target"]}) if dialogue.labels else []


class TargetSwapper:
    """Holds the distinct target names of some labelled dialogues, by language."""

    def __init__(self, dialogues: Iterable[Dialogue]) -> None:
        names: dict[bool, set[str]] = {True: set(), False: set()}
        for dialogue in dialogues:
            names[_is_chinese(dialogue)].update(_targets(dialogue))
        self.names = {chinese: sorted(each) for chinese, each in names.items()}

    def __call__(self, dialogue: Dialogue, random: Random) -> Dialogue:
        """The dialogue with each target's name replaced wherever it stands, labelled or not, and its labels moved."""
        names = _targets(dialogue)
        if dialogue.labels is None or not names:
            return dialogue
        pool = self.names[_is_chinese(dialogue)]
        new_names = {name: random.choice(pool) for name in dict.fromkeys(name.lower() for name in names)}
        pattern = regex.compile("|".join(map(regex.escape, sorted(names, key=len, reverse=True))), regex.IGNORECASE)
        labelled = set().union(*dialogue.labels.mentions.values())

        turns, edits = [], []
        for index, turn in enumerate(dialogue.turns):
            edges = {edge for word in split_words(turn.text) for edge in word}
            fixed = {edge for span in labelled if span.turn == index for edge in (span.start, span.end)}
            pieces, ends, growth, done = [], [], [], 0
            for match in pattern.finditer(turn.text):
                start, end = match.span()
                if {start, end} <= edges and fixed.isdisjoint(range(start + 1, end)):
                    name = f" {new_names.get(match[0].lower(), match[0])} "  # spaced, so that it joins no neighbour
                    pieces += [turn.text[done:start], name]
                    ends.append(end)
                    growth.append(len(name) - (end - start))
                    done = end
            turns.append(replace(turn, text="".join(pieces) + turn.text[done:]))
            edits.append((ends, [0, *accumulate(growth)]))

        def move(span: Span) -> Span:
            ends, shifts = edits[span.turn]
            return Span(span.turn, *(at + shifts[bisect_right(ends, at)] for at in (span.start, span.end)))

        return Dialogue(turns, dialogue.id, dialogue.labels.map(move))
