"""Windows laid end to end as one encoder input, and the index maps from its tokens to words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .windows import Section, Window


@dataclass
class IndexMaps:
    """How a batch of T tokens relates to its N words. A *slot* is one word in one window; there are S of them."""

    sections: list[Section]
    word_bounds: np.ndarray  # [sections + 1] the first word of each section
    windows: list[tuple[int, Window]]  # (section, window), shortest first
    window_tokens: list[int]
    window_slots: list[int]
    slot_word: np.ndarray  # [S]
    slot_tokens: np.ndarray  # the tokens of every slot, slot after slot
    slot_offsets: np.ndarray  # [S] where each slot begins in `slot_tokens`

    def word_values(self, name: str) -> np.ndarray:
        """[N] a field of `Words`, for the words of the batch."""
        return np.concatenate([getattr(section.source, name)[section.words] for section in self.sections])

    def runs(self) -> np.ndarray:
        """[N] `Section.runs`, distinct between sections."""
        return np.concatenate([s.runs + first for s, first in zip(self.sections, self.word_bounds, strict=False)])


def pack_windows(
    sections: Sequence[Section], windows: Sequence[Sequence[Window]], cls_id: int, sep_id: int
) -> tuple[np.ndarray, IndexMaps]:
    """Eq. 2, with a separator after every turn: the token ids [T] of the given windows of each section, unpadded."""
    order = sorted(
        (section.cost(window), index, window)
        for index, (section, chosen) in enumerate(zip(sections, windows, strict=True))
        for window in chosen
    )
    word_bounds = np.cumsum([0, *(len(section.words) for section in sections)])
    pieces = [[_piece(section, part, sep_id) for part in range(len(section.parts))] for section in sections]

    ids: list[Any] = []
    first_tokens, token_counts, slot_word, window_slots, position = [], [], [], [], 0
    for _, index, window in order:
        ids.append([cls_id])
        position += 1
        for part in window:
            tokens, first, count = pieces[index][part]
            ids.append(tokens)
            first_tokens.append(first + position)
            token_counts.append(count)
            position += len(tokens)
        slot_word.append(sections[index].words_of(window) + word_bounds[index])
        window_slots.append(len(slot_word[-1]))

    counts = _join(token_counts)
    offsets = counts.cumsum() - counts
    maps = IndexMaps(
        sections=list(sections),
        word_bounds=word_bounds,
        windows=[(index, window) for _, index, window in order],
        window_tokens=[cost for cost, _, _ in order],
        window_slots=window_slots,
        slot_word=_join(slot_word),
        slot_tokens=np.repeat(_join(first_tokens) - offsets, counts) + np.arange(counts.sum()),
        slot_offsets=offsets,
    )
    return _join(ids), maps


def _join(arrays: list[Any]) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype=np.int64), *arrays])


def _piece(section: Section, index: int, sep_id: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A part's token ids with the separator, and the first token and the token count of each of its words."""
    part, source = section.parts[index], section.source
    words = slice(part.words.start, part.words.stop)
    first, end = source.token_start[words], np.minimum(source.token_end[words], part.tokens.stop)
    tokens = np.append(source.token_ids[part.tokens.start : part.tokens.stop], sep_id)
    return tokens, first - part.tokens.start, end - first
