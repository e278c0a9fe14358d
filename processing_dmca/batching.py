"""Windows laid end to end as one encoder input, and the index maps from its tokens to words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tree_layout import Memory, TreeLayout
from .windows import Section, Window


@dataclass
class IndexMaps:
    """How a batch of T tokens relates to its N words. A *slot* is one word in one window; there are S of them."""

    sections: list[Section]
    word_bounds: np.ndarray  # [sections + 1] the first word of each section
    layout: list[int] | TreeLayout  # the tokens in each window, or which tokens of a tree attend to which
    windows: list[tuple[int, Window]]  # (section, window)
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
    ids: list[Any] = []
    part_starts, position = [], 0
    for _, index, window in order:
        section = sections[index]
        ids.append([cls_id])
        position += 1
        for part in (section.parts[at] for at in window):
            ids += [section.token_ids(part), [sep_id]]
            part_starts.append(position)
            position += part.cost
    chosen = [(index, window) for _, index, window in order]
    return _join(ids), _index_maps(sections, chosen, part_starts, [cost for cost, _, _ in order])


def pack_tree(
    sections: Sequence[Section], memory: Memory | None, cls_id: int, sep_id: int
) -> tuple[np.ndarray, IndexMaps]:
    """The token ids [T] of each part that is not in `memory`, once. Each part of a section is a window by itself."""
    layout = TreeLayout.of(sections, memory)
    holder = {part: section for section in sections for part in section.parts}
    ids: list[Any] = []
    for chunk in layout.chunks[: layout.encoded]:
        opening = [[cls_id]] if chunk.is_root else []
        ids += [*opening, holder[chunk.part].token_ids(chunk.part), [sep_id]]
    starts = {chunk.part: chunk.tokens.start + chunk.is_root for chunk in layout.chunks}
    windows = [(index, (at,)) for index, section in enumerate(sections) for at in range(len(section.parts))]
    part_starts = [starts[part] for section in sections for part in section.parts]
    return _join(ids), _index_maps(sections, windows, part_starts, layout)


def starts_of(counts: np.ndarray) -> np.ndarray:
    """[R] where each of some runs of `counts` [R] items begins, when they lie end to end."""
    return counts.cumsum() - counts


def spread(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges of `counts` [R] numbers from `starts` [R], end to end.

    Example:
        >>> spread(np.array([10, 3]), np.array([2, 3])).tolist()
        [10, 11, 3, 4, 5]
    """
    return np.repeat(starts - starts_of(counts), counts) + np.arange(counts.sum())


def _index_maps(
    sections: Sequence[Section],
    windows: list[tuple[int, Window]],
    part_starts: list[int],
    layout: list[int] | TreeLayout,
) -> IndexMaps:
    """`part_starts` holds the first token of every part of every window."""
    word_bounds = np.cumsum([0, *(len(section.words) for section in sections)])
    starts = iter(part_starts)
    first_tokens, token_counts, slot_words = [], [], []
    for index, window in windows:
        section = sections[index]
        slot_words.append(section.words_of(window) + word_bounds[index])
        for part in (section.parts[at] for at in window):
            words = slice(part.words.start, part.words.stop)
            first, end = section.source.token_start[words], section.source.token_end[words]
            first_tokens.append(first + (next(starts) - part.tokens.start))
            token_counts.append(np.minimum(end, part.tokens.stop) - first)
    counts = _join(token_counts)
    return IndexMaps(
        sections=list(sections),
        word_bounds=word_bounds,
        layout=layout,
        windows=windows,
        window_slots=[len(words) for words in slot_words],
        slot_word=_join(slot_words),
        slot_tokens=spread(_join(first_tokens), counts),
        slot_offsets=starts_of(counts),
    )


def _join(arrays: list[Any]) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype=np.int64), *arrays])
