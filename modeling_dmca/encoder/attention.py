"""Attention over tokens that lie end to end: within windows, or from each comment of a tree to its ancestors."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...processing_dmca.batching import spread, starts_of
from ...processing_dmca.tree_layout import HIDDEN, OWN, START, Chunk
from .layers import IMPOSSIBLE

_SHORT_WINDOW = 48
_MOST_PAIRS = 1 << 24  # of a query and a key, in one call on a GPU
# What one more call, and copying one key, cost on a CPU, counted in pairs of a query and a key.
_CALL_COST, _KEY_COST = 5000, 20
_SHARED_COST = 256  # for each query of a short comment, if it shares a call and the keys above with its siblings


class Attention(Protocol):
    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        """Attend in one layer: three times [T, heads, D] to [T, heads, D]."""
        ...


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
    """Queries [B, heads, Q, D] over keys [B, heads, K, D], with a `bias` [B, heads, Q, K] that it may overwrite."""
    # On a CPU the fused kernel is slower in its backward pass, and in bf16 on all but short windows.
    is_short = bias is None and key.shape[2] <= _SHORT_WINDOW
    if not query.is_cpu or not (query.requires_grad or (query.dtype == torch.bfloat16 and not is_short)):
        return functional.scaled_dot_product_attention(query, key, value, bias, dropout)
    scale = query.shape[-1] ** -0.5
    if bias is None:
        logits = query * scale @ key.mT
    else:
        logits = bias.flatten(0, 1).baddbmm_(query.flatten(0, 1), key.flatten(0, 1).mT, alpha=scale).view_as(bias)
    return functional.dropout(logits.softmax(-1), dropout) @ value


class WindowAttention:
    """Each window attends to itself alone, with no padding. Neighbours of equal length share a call."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.shapes = [(len(list(group)), length) for length, group in groupby(lengths)]

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        sizes = [count * length for count, length in self.shapes]
        groups = zip(self.shapes, query.split(sizes), key.split(sizes), value.split(sizes), strict=True)
        attended = []
        for shape, *group in groups:
            q, k, v = (states.unflatten(0, shape).transpose(1, 2) for states in group)
            attended.append(_attend(q, k, v, None, dropout).transpose(1, 2).flatten(0, 1))
        return torch.cat(attended)


class Block(NamedTuple):
    """Q neighbouring tokens, and the K tokens that any of them attends to."""

    queries: np.ndarray  # [Q]
    keys: np.ndarray  # [K]
    relations: np.ndarray  # [Q, K] as in `tree_layout`


def window_blocks(lengths: Sequence[int]) -> list[Block]:
    """Each window as a block."""
    windows = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    return [Block(tokens, tokens, np.full((len(tokens), len(tokens)), OWN, np.uint8)) for tokens in windows]


def tree_blocks(chunks: Sequence[Chunk], encoded: int) -> list[Block]:
    """The first `encoded` chunks in blocks. A chunk joins the last where that costs less than starting anew."""
    sizes = [len(chunk.tokens) for chunk in chunks]

    def cost(queries: int, seen: set[int]) -> int:
        return _CALL_COST + (queries + _KEY_COST) * sum(sizes[each] for each in seen)

    blocks, first, queries, seen = [], 0, 0, set()
    for index, chunk in enumerate(chunks[:encoded]):
        own = set(chunk.seen)
        in_next_block = sizes[index] * (_SHARED_COST + sum(sizes[each] for each in own))
        apart = cost(queries, seen) + min(cost(sizes[index], own), in_next_block)
        if queries and cost(queries + sizes[index], seen | own) > apart:
            blocks.append(_block(chunks, range(first, index), sorted(seen)))
            first, queries, seen = index, 0, set()
        queries, seen = queries + sizes[index], seen | own
    return [*blocks, _block(chunks, range(first, encoded), sorted(seen))]


def _block(chunks: Sequence[Chunk], members: range, seen: list[int]) -> Block:
    sizes = np.array([len(chunks[each].tokens) for each in seen])
    relations = np.array([[chunks[row].seen.get(each, HIDDEN) for each in seen] for row in members], np.uint8)
    relations = relations.repeat(sizes, 1)
    for each, column in zip(seen, starts_of(sizes), strict=True):
        if chunks[each].is_root:
            is_below = (relations[:, column] != OWN) & (relations[:, column] != HIDDEN)
            relations[is_below, column] = START
    return Block(
        queries=np.arange(chunks[members[0]].tokens.start, chunks[members[-1]].tokens.stop),
        keys=spread(np.array([chunks[each].tokens.start for each in seen]), sizes),
        relations=relations.repeat([len(chunks[row].tokens) for row in members], 0),
    )


@dataclass
class _Call:
    """B blocks, padded to Q queries and K keys. Indices count the rows of [T * heads, D] states."""

    queries: Tensor  # [B, heads, Q]
    keys: Tensor  # [B, heads, K]
    relations: Tensor  # [B, 1, Q * K]
    real: np.ndarray  # [B, heads, Q] false where a query pads
    _one_hot: Tensor | None = None

    def bias(self, table: Tensor) -> Tensor:
        """[B, heads, Q, K] from a `table` [heads, relations], as a product, which is faster than looking it up."""
        one_hot = self._one_hot
        if one_hot is None:
            kinds = torch.arange(table.shape[1], dtype=torch.uint8, device=table.device)[:, None]
            one_hot = (self.relations == kinds).to(table.dtype)
            self._one_hot = one_hot if table.is_cpu else None  # a GPU's batches are too large to keep it
        return torch.bmm(table.expand(len(one_hot), -1, -1), one_hot).unflatten(2, (self.queries.shape[2], -1))

    @classmethod
    def of(cls, blocks: Sequence[Block], shape: tuple[int, int], heads: int, device: torch.device) -> "_Call":
        queries, keys = np.full((len(blocks), shape[0]), -1), np.zeros((len(blocks), shape[1]), dtype=np.int64)
        relations = np.full((len(blocks), *shape), HIDDEN, np.uint8)
        for row, block in enumerate(blocks):
            height, width = block.relations.shape
            queries[row, :height], keys[row, :width] = block.queries, block.keys
            relations[row, :height, :width] = block.relations
        head = np.arange(heads)[:, None]
        query_rows, key_rows = queries[:, None] * heads + head, keys[:, None] * heads + head
        return cls(
            torch.as_tensor(query_rows.clip(min=0), device=device),
            torch.as_tensor(key_rows, device=device),
            torch.as_tensor(relations, device=device).flatten(1)[:, None],
            query_rows >= 0,
        )


def _calls(blocks: Sequence[Block], heads: int, device: torch.device, bucketed: bool) -> list[_Call]:
    if not bucketed:  # a little padding leaves few shapes, for each of which a CPU compiles a kernel
        shapes = [(_round_up(len(block.queries), 16), _round_up(len(block.keys), 32)) for block in blocks]
        return [_Call.of([block], shape, heads, device) for block, shape in zip(blocks, shapes, strict=True)]
    buckets: defaultdict[tuple[int, int], list[Block]] = defaultdict(list)
    for block in blocks:
        buckets[_power_of_two(len(block.queries)), _power_of_two(len(block.keys))].append(block)
    calls = []
    for shape, members in buckets.items():
        step = max(1, _MOST_PAIRS // (shape[0] * shape[1]))
        calls += [_Call.of(members[at : at + step], shape, heads, device) for at in range(0, len(members), step)]
    return calls


def _round_up(size: int, step: int) -> int:
    return size + -size % step


def _power_of_two(size: int) -> int:
    return max(32, 1 << (size - 1).bit_length())


class BlockAttention:
    """Attention within blocks, with a bias for each relation between a query and a key.

    Args:
        bias: [layers, heads, HIDDEN].
        bucketed: run blocks of like size in one call, as suits a GPU. Otherwise each has a call of its own.
    """

    def __init__(self, blocks: Sequence[Block], bias: Tensor, bucketed: bool) -> None:
        self.bias = functional.pad(bias, (0, 1), value=IMPOSSIBLE)
        self.calls = _calls(blocks, bias.shape[1], bias.device, bucketed)
        # The calls' results are padded and out of order. `order` says where among them each row of the output is.
        is_real = np.concatenate([call.real.ravel() for call in self.calls])
        places = torch.as_tensor(np.flatnonzero(is_real), device=bias.device)
        rows = torch.cat([call.queries.flatten() for call in self.calls])[places]
        self.order = torch.empty_like(places)
        self.order[rows] = places

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        bias, attended = self.bias[layer].to(query.dtype), []
        queries, keys, values = (states.flatten(0, 1) for states in (query, key, value))
        with torch.autocast(query.device.type, enabled=False):
            for call in self.calls:
                q = functional.embedding(call.queries, queries)
                k, v = functional.embedding(call.keys, keys), functional.embedding(call.keys, values)
                attended.append(_attend(q, k, v, call.bias(bias), dropout).flatten(0, 2))
        return torch.cat(attended).index_select(0, self.order).view_as(query)
