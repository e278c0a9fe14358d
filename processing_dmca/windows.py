"""Reply tree to threads to multi-scale windows (Section 2.2.1), bounded for trees of any size.

A *part* is a turn, or a piece of a long one. A *thread* is a path of parts that the encoder can read at once: the
whole path from a root to a leaf where that fits, as it always does in DiaASQ, and otherwise the root and the nearest
ancestors. A *window* is a run of a thread's parts. A *section* is a bounded group of threads, which the model treats
as the paper treats a dialogue.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

import numpy as np

from ..dialogues.dialogue import Dialogue
from .words import Words

CONTEXT_PARTS = 2  # in a thread that skips ancestors, this many parts after the root only give context
SECTION_WINDOWS = 4  # a section's threads hold at most this many windows' worth of tokens
WORDS_PER_TOKEN = 2  # the most that a token is taken to hold, though a run of dots or unknown characters holds more

Window = tuple[int, ...]  # indices of parts
WordRange = tuple[int, int]  # the first and last word, counted within a section


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """A turn, or a piece of a long one. The sections of one dialogue share its parts, which are told by identity."""

    turn: int
    words: range
    tokens: range
    parent: int | None  # the part before it on its path, counted within the dialogue
    depth: int  # the turns with text above it

    @property
    def cost(self) -> int:
        """Its tokens and the separator after them."""
        return len(self.tokens) + 1

    @property
    def size(self) -> int:
        """The room it takes in a thread: its cost or, since the heads work on words, more if its tokens hold many."""
        return max(len(self.tokens), len(self.words) // WORDS_PER_TOKEN) + 1


@dataclass
class Section:
    """Threads over N words. Parts are in reading order, so the words of every thread ascend.

    A quad belongs to the last part that it touches. `shares[t][k]` is the weight of thread `t` in judging the quads
    of its k-th part. Over all threads of a dialogue a part's weights add up to one, and all lie in one section.
    """

    source: Words
    parts: list[Part]
    speakers: list[int]  # per part; equal for the same speaker
    threads: list[Window]
    shares: list[list[float]]
    is_tree: bool = False
    read_later: set[int] = field(default_factory=set)  # in a tree, the parts that a later section sees too

    @cached_property
    def part_words(self) -> list[np.ndarray]:
        """For each part, its words, counted within the section."""
        ends = np.cumsum([len(part.words) for part in self.parts])
        return [np.arange(end - len(part.words), end) for part, end in zip(self.parts, ends, strict=True)]

    @cached_property
    def words(self) -> np.ndarray:
        """[N] each word's index in `source`."""
        return np.concatenate([np.arange(part.words.start, part.words.stop) for part in self.parts])

    @cached_property
    def runs(self) -> np.ndarray:
        """[N] equal for words that one span may join: those that follow each other in one turn, or a tree's part."""
        if self.is_tree:  # whether a part's neighbour is in the same section must change nothing
            return np.repeat(np.arange(len(self.parts)), [len(part.words) for part in self.parts])
        breaks = (np.diff(self.words) != 1) | (np.diff(self.source.turn[self.words]) != 0)
        return np.concatenate([[0], breaks.cumsum()])

    @cached_property
    def owned(self) -> np.ndarray:
        """[N] whether the quads that end in a word are this section's to report."""
        owned = np.zeros(len(self.words), dtype=bool)
        for thread, shares in zip(self.threads, self.shares, strict=True):
            for part, share in zip(thread, shares, strict=True):
                owned[self.part_words[part]] |= share > 0
        return owned

    @cached_property
    def seen(self) -> dict[int, Window]:
        """For each part whose quads are this section's, the parts above it that are read with it."""
        seen: dict[int, Window] = {}
        for thread, shares in zip(self.threads, self.shares, strict=True):
            for at, part in enumerate(thread):
                if shares[at] > 0 and at >= len(seen.get(part, ())):
                    seen[part] = thread[:at]
        return seen

    def parts_above(self, part: int) -> list[Part]:
        """What a part is read with. For one that only gives context, that is what stands above it in a thread."""
        above = self.seen.get(part)
        if above is None:
            thread = next(thread for thread in self.threads if part in thread)
            above = thread[: thread.index(part)]
        return [self.parts[each] for each in above]

    def words_of(self, window: Window) -> np.ndarray:
        return np.concatenate([self.part_words[part] for part in window])

    def token_ids(self, part: Part) -> np.ndarray:
        return self.source.token_ids[part.tokens.start : part.tokens.stop]

    def cost(self, window: Window) -> int:
        return 1 + sum(self.parts[part].cost for part in window)

    def tokens(self, scales: str) -> int:
        """How many tokens the encoder reads for it."""
        if scales == "tree":
            return sum(self.parts[part].cost for part in self.seen)
        return sum(map(self.cost, self.windows(scales)))

    def windows(self, scales: str) -> list[Window]:
        """The distinct windows of every scale ("all"), or of the largest alone ("threads")."""
        if scales == "threads":
            return self.threads
        return list(dict.fromkeys(window for thread in self.threads for window in sliding_windows(thread)))

    def sample_windows(self, count: int, random: Random) -> list[Window]:
        """Each thread and up to `count` of its smaller windows."""
        chosen = list(self.threads)
        for thread in self.threads:
            smaller = sliding_windows(thread)[:-1]
            chosen += random.sample(smaller, min(count, len(smaller)))
        return list(dict.fromkeys(chosen))


def sliding_windows(thread: Window) -> list[Window]:
    """The l(l+1)/2 windows of a thread of l parts, smallest first.

    Example:
        >>> sliding_windows((0, 4, 5))
        [(0,), (4,), (5,), (0, 4), (4, 5), (0, 4, 5)]
    """
    return [thread[at : at + size] for size in range(1, len(thread) + 1) for at in range(len(thread) - size + 1)]


def plan_sections(dialogue: Dialogue, words: Words, max_turns: int, max_tokens: int) -> Iterator[Section]:
    """Cover every word of a dialogue with threads of at most `max_turns` parts and `max_tokens` tokens."""
    order = dialogue.reading_order()
    parts = cut_into_parts(dialogue, words, max_tokens, order)
    if max(_path_sizes(parts), default=0) > max_tokens:
        third = (max_tokens - 1) // 3 - 1  # a root, a parent and a reply always fit
        parts = cut_into_parts(dialogue, words, third, order)

    groups: list[list[tuple[Window, int]]] = []
    room = 0
    for thread, context in _threads(parts, max_turns, max_tokens):
        size = 1 + sum(parts[part].size for part in thread)
        if size > room:
            groups.append([])
            room = SECTION_WINDOWS * max_tokens
        groups[-1].append((thread, context))
        room -= size

    judged: set[int] = set()
    for group in groups:
        judges = Counter(part for thread, context in group for part in thread[context:] if part not in judged)
        judged.update(judges)
        local = {part: index for index, part in enumerate(sorted({part for thread, _ in group for part in thread}))}
        chosen = [parts[part] for part in local]
        yield Section(
            words,
            chosen,
            speaker_numbers(dialogue, chosen),
            [tuple(local[part] for part in thread) for thread, _ in group],
            [
                [1 / judges[part] if at >= context and part in judges else 0.0 for at, part in enumerate(thread)]
                for thread, context in group
            ],
        )


def speaker_numbers(dialogue: Dialogue, parts: list[Part]) -> list[int]:
    """A number for each part, equal for the same speaker. A turn without one has a speaker of its own."""
    numbers: dict[str | int, int] = {}
    return [numbers.setdefault(dialogue.turns[part.turn].speaker or part.turn, len(numbers)) for part in parts]


def cut_into_parts(dialogue: Dialogue, words: Words, longest: int, order: list[int]) -> list[Part]:
    """The turns in a reading `order`, cut to `longest` tokens. Replies to an empty turn go to the turn above it."""
    parts: list[Part] = []
    last_part: dict[int | None, int | None] = {None: None}
    bounds = words.turn_bounds.tolist()
    for turn in order:
        parent = last_part[dialogue.turns[turn].reply_to]
        depth = 0 if parent is None else parts[parent].depth + 1
        start, stop = bounds[turn], bounds[turn + 1]
        while start < stop:
            end = _cut(words, start, stop, longest)
            first_token = int(words.token_start[start])
            tokens = range(first_token, min(int(words.token_end[end - 1]), first_token + longest))
            parts.append(Part(turn, range(start, end), tokens, parent, depth))
            parent, start = len(parts) - 1, end
        last_part[turn] = parent
    return parts


def _cut(words: Words, start: int, stop: int, longest: int) -> int:
    """Where a part that begins at word `start` ends: after the strongest, latest pause in its second half."""
    fitting = int(words.token_end[start:stop].searchsorted(words.token_start[start] + longest, "right"))
    fitting = max(1, min(fitting, WORDS_PER_TOKEN * longest))
    if start + fitting == stop:
        return stop
    return start + fitting - int(words.pause[start + fitting // 2 : start + fitting][::-1].argmax())


def _path_sizes(parts: list[Part]) -> list[int]:
    sizes: list[int] = []
    for part in parts:
        sizes.append(part.size + (1 if part.parent is None else sizes[part.parent]))
    return sizes


def _threads(parts: list[Part], max_turns: int, max_tokens: int) -> list[tuple[Window, int]]:
    """Threads in reading order, each with the number of its leading parts that only give context."""
    roots: list[int] = []
    for index, part in enumerate(parts):
        roots.append(index if part.parent is None else roots[part.parent])

    threads, covered = [], set()
    for index in reversed(range(len(parts))):
        if index in covered:
            continue
        root, tail, above = roots[index], [], index
        room = max_tokens - 1 - parts[root].size
        while above is not None and above != root and len(tail) + 1 < max_turns and parts[above].size <= room:
            tail.append(above)
            room -= parts[above].size
            above = parts[above].parent
        thread = (root, *reversed(tail))
        context = 0 if above == root else min(1 + CONTEXT_PARTS, len(thread) - 1)
        covered.update(thread[context:])
        threads.append((thread, context))
    return threads[::-1]
