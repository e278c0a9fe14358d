"""The words that stand for some opinions."""

import re
from collections import Counter
from collections.abc import Sequence

from .counting import Opinion
from .spelling import one_line

QUOTES = 3
REACH = 80  # the most characters on each side of the opinion
SHORTEST = 20  # a shorter sentence says too little without its neighbours
_SENTENCE_END = re.compile(r"[.!?]+\s|[。！？\n]+")
_FIRST_WORD = re.compile(r"^[a-zA-Z']+")
_LAST_WORD = re.compile(r"[a-zA-Z']+$")


def quote(opinion: Opinion) -> str:
    """The sentence that holds an opinion, on one line. An ellipsis marks where a long one is cut."""
    text, (_, start, end) = opinion.turn.text, opinion.quad.opinion
    before, after = text[max(0, start - REACH) : start], text[end : end + REACH]
    if start > REACH:
        before = "…" + _FIRST_WORD.sub("", before).lstrip()
    if end + REACH < len(text):
        after = _LAST_WORD.sub("", after).rstrip() + "…"
    stop = _SENTENCE_END.search(after)
    sentence = _SENTENCE_END.split(before)[-1] + text[start:end] + (after[: stop.end()] if stop else after)
    return one_line(sentence if len(sentence) >= SHORTEST else before + text[start:end] + after)


def prominence(opinion: Opinion) -> tuple[int, float]:
    """A key that puts the most liked first, and then the surest."""
    return -(opinion.turn.likes or 0), -opinion.quad.score


def quotes(opinions: Sequence[Opinion]) -> list[str]:
    """A few different quotes: the most prominent on each of the commonest aspects, then the next most prominent."""
    if len(opinions) == 1:
        return [quote(opinions[0])]
    ranked = sorted(opinions, key=prominence)
    best: dict[str | None, Opinion] = {}
    for opinion in ranked:
        best.setdefault(opinion.aspect, opinion)
    aspects = Counter(opinion.aspect for opinion in ranked)
    chosen: dict[str, None] = {}
    for opinion in [best[aspect] for aspect, _ in aspects.most_common(QUOTES)] + ranked:
        chosen[quote(opinion)] = None
        if len(chosen) == QUOTES:
            break
    return list(chosen)
