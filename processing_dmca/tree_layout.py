"""Comments laid end to end as one encoder input, each once, with what each may attend to."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .windows import Part, Section

# How a key stands to the token that attends to it. START is the token that opens the root.
OWN, START, SAME_TURN, PARENT, ANCESTOR, HIDDEN = range(6)


class Memo:
    """What the encoder made of one part, layer by layer, kept for its replies in later batches.

    A batch may run beside the one that fills a memo, and then waits for each layer as it needs it.
    """

    def __init__(self) -> None:
        self._layers: dict[int, Future[Any]] = {}
        self._failed = False

    def put(self, layer: int, value: Any) -> None:
        self._layers.setdefault(layer, Future()).set_result(value)

    def get(self, layer: int) -> Any:
        future = self._layers.setdefault(layer, Future())
        if self._failed:
            future.cancel()
        return future.result()

    def abandon(self) -> None:
        """Make those who wait for a layer that was not put fail, not hang."""
        self._failed = True
        for future in list(self._layers.values()):
            future.cancel()


Memory = dict[Part, Memo]


@dataclass
class Chunk:
    """The tokens of one part: first those that a batch encodes, then those that it recalls."""

    part: Part
    tokens: range
    seen: dict[int, int] = field(default_factory=dict)  # the chunks that it attends to, each with its relation

    @property
    def is_root(self) -> bool:
        """Whether its first token is the start token."""
        return self.part.parent is None


@dataclass
class TreeLayout:
    """Which of a batch's T tokens attend to which."""

    chunks: list[Chunk]
    encoded: int  # the number of leading chunks that are in the input
    positions: np.ndarray  # [T]
    recalled: list[Memo]  # one for each chunk after those
    kept: list[tuple[range, Memo]]  # tokens that a later batch will recall

    @classmethod
    def of(cls, sections: Sequence[Section], memory: Memory | None) -> "TreeLayout":
        """Lay out each part of `sections` once.

        An ancestor from an earlier batch is recalled from `memory`, which is brought up to date. Without one it is
        encoded again, seeing only what the batch holds.
        """
        threads: dict[Part, list[Part]] = {}
        read_later: dict[Part, bool] = {}
        for section in sections:
            for at, part in enumerate(section.parts):
                threads.setdefault(part, section.parts_above(at))
                read_later[part] = at in section.read_later
        known = memory or {}
        encoded = [part for part in threads if part not in known]
        recalled = [part for part in threads if part in known]

        chunks, start = [], 0
        for part in encoded + recalled:
            stop = start + part.cost + (part.parent is None)
            chunks.append(Chunk(part, range(start, stop)))
            start = stop
        index = {chunk.part: at for at, chunk in enumerate(chunks)}
        for chunk in chunks[: len(encoded)]:
            above = threads[chunk.part]
            chunk.seen = {index[part]: _relation(chunk.part, part) for part in above} | {index[chunk.part]: OWN}

        # Positions restart in each part, so that no depth runs out of them. 0 is the start token's.
        positions = [np.arange(len(chunk.tokens)) + (not chunk.is_root) for chunk in chunks[: len(encoded)]]
        layout = cls(
            chunks, len(encoded), np.concatenate([np.arange(0), *positions]), [known[part] for part in recalled], []
        )
        if memory is not None:
            layout._update(memory, read_later)
        return layout

    def abandon(self) -> None:
        """Call when the batch has ended, so that if it failed, no later one waits for it for ever."""
        for _, memo in self.kept:
            memo.abandon()

    def _update(self, memory: Memory, read_later: dict[Part, bool]) -> None:
        for chunk in self.chunks:
            if not read_later[chunk.part]:
                memory.pop(chunk.part, None)
            elif chunk.part not in memory:
                memory[chunk.part] = Memo()
                self.kept.append((chunk.tokens, memory[chunk.part]))


def _relation(part: Part, seen: Part) -> int:
    if seen.depth == part.depth:
        return SAME_TURN
    return PARENT if seen.depth == part.depth - 1 else ANCESTOR
