"""Cuts a job into shards, and runs them on the processes of an `accelerate launch`.

A shard is a run of whole dialogues that is batched on its own. Scores vary in their last digits with the batch, so
shards depend on the input alone: a resumed job, and one on many processes, run the very batches of a plain one.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

from torch import distributed

from ..dialogues.dialogue import Dialogue

SHARD_CHARACTERS = 32_000
_OVERHEAD = 16  # characters that each turn and dialogue counts for, so that a shard of empty ones is bounded too
_PATIENCE = timedelta(days=7)  # for a process with a huge conversation; one that has died is noticed at once

Shard = list[Dialogue]


def shards(dialogues: Iterable[Dialogue]) -> Iterator[Shard]:
    shard, size = [], 0
    for dialogue in dialogues:
        cost = _OVERHEAD + sum(_OVERHEAD + len(turn.text) for turn in dialogue.turns)
        if shard and size + cost > SHARD_CHARACTERS:
            yield shard
            shard, size = [], 0
        shard.append(dialogue)
        size += cost
    if shard:
        yield shard


class Team:
    """The processes of a launch, or this one alone. The first reads and writes; the others only compute.

    They exchange text and quads, never tensors, so they talk over gloo whatever their devices.
    """

    def __init__(self) -> None:
        self.rank, self.size = 0, 1
        if "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1:
            from accelerate import PartialState

            state = _talk(PartialState, cpu=True, backend="gloo", timeout=_PATIENCE)
            self.rank, self.size = state.process_index, state.num_processes

    def wait(self) -> None:
        """Return once every process has come this far."""
        if self.size > 1:
            _talk(distributed.barrier)

    def lead(self, work: Callable[[Shard], Iterable[Any]], todo: Iterator[Shard]) -> Iterator[tuple[Dialogue, Any]]:
        """In the first process: each dialogue with its result, in order. Each round gives every process one shard."""
        while dealt := list(islice(todo, self.size)):
            self._scatter(dealt)
            yield from zip(dealt[0], work(dealt[0]), strict=True)
            for shard, results in zip(dealt[1:], self._gather([])[1:], strict=False):
                yield from zip(shard, results, strict=True)
        self._scatter(None)

    def follow(self, work: Callable[[Shard], Iterable[Any]]) -> None:
        """In every other process: work on what `lead` sends, until it sends no more."""
        while (shard := self._scatter(None)) is not None:
            self._gather(list(work(shard)))

    def disband(self) -> None:
        if self.size > 1:
            self.wait()
            distributed.destroy_process_group()

    def _scatter(self, dealt: list[Shard] | None) -> Shard | None:
        received: list[Any] = [None]
        if self.size > 1:
            sent = [None] * self.size if dealt is None else [[], *dealt[1:], *[[]] * (self.size - len(dealt))]
            _talk(distributed.scatter_object_list, received, sent, src=0)
        return received[0]

    def _gather(self, results: list[Any]) -> list[Any]:
        gathered: list[Any] = [None] * self.size
        if self.size > 1:
            _talk(distributed.gather_object, results, None if self.rank else gathered, dst=0)
        return gathered


def _talk(collective: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return collective(*args, **kwargs)
    except RuntimeError as error:
        raise ConnectionError(f"another process of this job has stopped or cannot be reached: {error}") from error
