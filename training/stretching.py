"""Long posts and deep paths, made of short labelled threads and text that holds no opinion."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random

from ..dialogues.dialogue import Dialogue, Span, Turn
from ..processing_dmca.words import quotations
from .rewriting import is_chinese, rewrite

_MOST_ADDED_TO_POST, _MOST_ADDED_TURNS = 16, 6  # in neutral turns


class Stretcher:
    """Holds the turns of those of some labelled dialogues in which nothing is judged."""

    def __init__(self, dialogues: Iterable[Dialogue]) -> None:
        self.neutral: dict[bool, list[str]] = {True: [], False: []}
        for dialogue in dialogues:
            if dialogue.labels and not any(dialogue.labels.mentions.values()):
                texts = [turn.text for turn in dialogue.turns if not quotations(turn.text)]
                self.neutral[is_chinese(dialogue)] += texts

    def __call__(self, dialogue: Dialogue, random: Random) -> Dialogue:
        """The dialogue with a longer post or deeper paths, and the same labels."""
        neutral = self.neutral[is_chinese(dialogue)]
        if not neutral or not dialogue.turns:
            return dialogue
        root = dialogue.reading_order()[0]
        if len(dialogue.turns) > 1 and random.random() < 0.5:
            return _deepened(dialogue, root, random.choices(neutral, k=random.randint(1, _MOST_ADDED_TURNS)))
        added = random.choices(neutral, k=random.randint(2, _MOST_ADDED_TO_POST))
        before = random.randint(0, len(added))
        return _lengthened(dialogue, root, "\n".join(added[:before]), "\n".join(added[before:]))


def _lengthened(dialogue: Dialogue, root: int, before: str, after: str) -> Dialogue:
    dialogue = rewrite(dialogue, {Span(root, 0, 0): before + "\n"})
    turns = list(dialogue.turns)
    turns[root] = replace(turns[root], text=f"{turns[root].text}\n{after}")
    return replace(dialogue, turns=turns)


def _deepened(dialogue: Dialogue, root: int, texts: list[str]) -> Dialogue:
    """With a chain of turns between the root and its replies."""
    first = len(dialogue.turns)
    chain = [Turn(text, reply_to=first + at - 1 if at else root) for at, text in enumerate(texts)]
    last = first + len(chain) - 1
    turns = [replace(turn, reply_to=last) if turn.reply_to == root else turn for turn in dialogue.turns]
    return replace(dialogue, turns=turns + chain)
