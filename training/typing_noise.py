"""The same words, typed otherwise: capitals, slips, Traditional characters, and the prefixes that sites add."""

import string
from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

from ..dialogues.dialogue import Dialogue, InputError, Span
from ..processing_dmca.words import split_words
from .rewriting import is_chinese, labelled_spans, rewrite

_SLIP_RATES = {True: 0.25, False: 0.03}  # for a word in a labelled span, and for any other


def retype(dialogue: Dialogue, random: Random) -> Dialogue:
    """The dialogue with one kind of noise that suits its language."""
    if is_chinese(dialogue):
        kinds = [_traditional, _traditional, _reply_prefixes]
    else:
        kinds = [_slips, _slips, _shouted_opinions, _one_case, _reply_prefixes]
    return random.choice(kinds)(dialogue, random)


def _with_texts(dialogue: Dialogue, texts: list[str]) -> Dialogue:
    """New texts for its turns, wherever they keep every character in its place."""
    turns = [
        replace(turn, text=text) if len(text) == len(turn.text) else turn
        for turn, text in zip(dialogue.turns, texts, strict=True)
    ]
    return replace(dialogue, turns=turns)


@cache
def traditional_converter() -> Any:
    try:
        from opencc import OpenCC
    except ImportError:
        raise InputError('noise_rate needs OpenCC: pip install ".[train]"') from None
    return OpenCC("s2tw")


def _traditional(dialogue: Dialogue, random: Random) -> Dialogue:
    return _with_texts(dialogue, [traditional_converter().convert(turn.text) for turn in dialogue.turns])


def _one_case(dialogue: Dialogue, random: Random) -> Dialogue:
    changes = [random.choice([str.lower, str.lower, str.upper, str]) for _ in dialogue.turns]
    return _with_texts(dialogue, [change(turn.text) for change, turn in zip(changes, dialogue.turns, strict=True)])


def _shouted_opinions(dialogue: Dialogue, random: Random) -> Dialogue:
    texts = [turn.text for turn in dialogue.turns]
    for turn, start, end in sorted(dialogue.labels.mentions["opinion"]) if dialogue.labels else ():
        shouted = texts[turn][start:end].upper()
        if len(shouted) == end - start and random.random() < 0.6:
            texts[turn] = texts[turn][:start] + shouted + texts[turn][end:]
    return _with_texts(dialogue, texts)


def _slips(dialogue: Dialogue, random: Random) -> Dialogue:
    labelled, texts = labelled_spans(dialogue), {}
    edges = {(span.turn, at) for span in labelled for at in (span.start, span.end)}
    for index, turn in enumerate(dialogue.turns):
        for start, end in split_words(turn.text):
            span, word = Span(index, start, end), turn.text[start:end]
            is_whole = not any((index, at) in edges for at in range(start + 1, end))
            rate = _SLIP_RATES[any(map(span.overlaps, labelled))]
            if len(word) >= 5 and word.isalpha() and is_whole and random.random() < rate:
                texts[span] = _slip(word, random)
    return rewrite(dialogue, texts)


def _slip(word: str, random: Random) -> str:
    """A letter dropped, doubled, changed or swapped with the next."""
    at = random.randrange(1, len(word) - 1)
    letter, following = word[at], word[at + 1]
    typed = random.choice([following, letter * 2 + following, random.choice("aeiou") + following, following + letter])
    return word[:at] + typed + word[at + 2 :]


def _reply_prefixes(dialogue: Dialogue, random: Random) -> Dialogue:
    form = random.choice(["回复 @{} :", "回复@{}:", "@{}"] if is_chinese(dialogue) else ["@{}", "@{}:", "+{}"])
    prefixes = {}
    for index, turn in enumerate(dialogue.turns):
        if turn.reply_to is not None and not turn.text.lstrip().startswith((">", "&gt;")):
            handle = "".join(random.choices(string.ascii_lowercase + string.digits + "_", k=random.randint(4, 10)))
            prefixes[Span(index, 0, 0)] = form.format(handle)
    return rewrite(dialogue, prefixes)
