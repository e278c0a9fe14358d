"""Attention over tokens that lie end to end: within windows, or from each comment of a tree to its ancestors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...processing_dmca.batching import spread
from ...processing_dmca.tree_layout import HIDDEN, OWN, START, Chunk

_SHORT_WINDOW = 48
_MASKED = -1e4  # fits float16
# What one more call, and copying one key, cost on a CPU, counted in pairs of a query and a key.
_CALL_COST, _KEY_COST = 2000, 25


class Attention(Protocol):
    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        """Attend in one layer: three times [T, heads, D] to [T, heads, D]."""
        ...


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
    """Queries [B, Q, heads, D] over keys [B, K, heads, D], with a `bias` [B, heads, Q, K]: [B * Q, heads, D]."""
    query, key, value = (states.transpose(1, 2) for states in (query, key, value))
    # On a CPU the fused kernel is slower in its backward pass, and in bf16 on all but short windows.
    if query.is_cpu and (query.requires_grad or (query.dtype == torch.bfloat16 and key.shape[2] > _SHORT_WINDOW)):
        logits = query * query.shape[-1] ** -0.5 @ key.mT
        attended = functional.dropout((logits if bias is None else logits + bias).softmax(-1), dropout) @ value
    else:
        attended = functional.scaled_dot_product_attention(query, key, value, bias, dropout)
    return attended.transpose(1, 2).flatten(0, 1)


class WindowAttention:
    """Each window attends to itself alone, with no padding. Neighbours of equal length share a call."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.shapes = [(len(list(group)), length) for length, group in groupby(lengths)]

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        sizes = [count * length for count, length in self.shapes]
        groups = zip(self.shapes, query.split(sizes), key.split(sizes), value.split(sizes), strict=True)
        attended = []
        for shape, q, k, v in groups:
            attended.append(_attend(q.unflatten(0, shape), k.unflatten(0, shape), v.unflatten(0, shape), None, dropout))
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
    """The first `encoded` chunks in blocks. A chunk joins the last where that costs less than its own call."""
    sizes = [len(chunk.tokens) for chunk in chunks]

    def cost(queries: int, seen: set[int]) -> int:
        return _CALL_COST + (queries + _KEY_COST) * sum(sizes[each] for each in seen)

    blocks, first, queries, seen = [], 0, 0, set()
    for index, chunk in enumerate(chunks[:encoded]):
        own = set(chunk.seen)
        if cost(queries + sizes[index], seen | own) > cost(queries, seen) + cost(sizes[index], own):
            blocks.append(_block(chunks, range(first, index), sorted(seen)))
            first, queries, seen = index, 0, set()
        queries, seen = queries + sizes[index], seen | own
    return [*blocks, _block(chunks, range(first, encoded), sorted(seen))]


def _block(chunks: Sequence[Chunk], members: range, seen: list[int]) -> Block:
    sizes = np.array([len(chunks[each].tokens) for each in seen])
    relations = np.array([[chunks[row].seen.get(each, HIDDEN) for each in seen] for row in members], np.uint8)
    relations = relations.repeat(sizes, 1)
    starts = (sizes.cumsum() - sizes)[[chunks[each].is_root for each in seen]]
    relations[:, starts] = np.where(np.isin(relations[:, starts], (OWN, HIDDEN)), relations[:, starts], START)
    return Block(
        queries=np.arange(chunks[members[0]].tokens.start, chunks[members[-1]].tokens.stop),
        keys=spread(np.array([chunks[each].tokens.start for each in seen]), sizes),
        relations=relations.repeat([len(chunks[row].tokens) for row in members], 0),
    )


@dataclass
class _Call:
    """B blocks, padded to Q queries and K keys."""

    queries: np.ndarray  # [B, Q], where -1 pads
    keys: np.ndarray  # [B, K]
    relations: np.ndarray  # [B, Q, K]

    @classmethod
    def of(cls, blocks: Sequence[Block], queries: int, keys: int) -> "_Call":
        count = len(blocks)
        call = cls(
            np.full((count, queries), -1),
            np.zeros((count, keys), int),
            np.full((count, queries, keys), HIDDEN, np.uint8),
        )
        for row, block in enumerate(blocks):
            height, width = block.relations.shape
            call.queries[row, :height], call.keys[row, :width] = block.queries, block.keys
            call.relations[row, :height, :width] = block.relations
        return call


def _bucket(size: int) -> int:
    """The next power of two, and at least 32."""
    return max(32, 1 << (size - 1).bit_length())


def _calls(blocks: Sequence[Block], padded: bool) -> Iterator[_Call]:
    if not padded:
        yield from (_Call(block.queries[None], block.keys[None], block.relations[None]) for block in blocks)
        return
    buckets: defaultdict[tuple[int, int], list[Block]] = defaultdict(list)
    for block in blocks:
        buckets[_bucket(len(block.queries)), _bucket(len(block.keys))].append(block)
    for shape, members in buckets.items():
        yield _Call.of(members, *shape)


class BlockAttention:
    """Attention within blocks, with a bias for each relation between a query and a key.

    Args:
        bias: [layers, heads, HIDDEN], or None for none.
        padded: run blocks of like size in one call, as suits a GPU. Otherwise each has a call of its own.
    """

    def __init__(self, blocks: Sequence[Block], bias: Tensor | None, device: torch.device, padded: bool) -> None:
        calls = list(_calls(blocks, padded))
        self.query_shapes = [call.queries.shape for call in calls]
        self.key_shapes = [call.keys.shape for call in calls]
        self.keys = torch.as_tensor(np.concatenate([call.keys.ravel() for call in calls]), device=device)
        queries = np.concatenate([call.queries.ravel() for call in calls])
        # Without padding the queries are already in their order.
        self.queries = torch.as_tensor(queries.clip(min=0), device=device) if padded else None
        self.rows = torch.as_tensor(queries.argsort()[(queries < 0).sum() :], device=device) if padded else None
        # One-hot, since a product with the bias is faster than looking it up, and so is its gradient.
        kinds = torch.arange(HIDDEN + 1, dtype=torch.uint8, device=device)[:, None]
        self.relations = [torch.as_tensor(call.relations, device=device).flatten(1)[:, None] == kinds for call in calls]
        self.bias = None if bias is None else functional.pad(bias, (0, 1), value=_MASKED)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        if self.queries is not None:
            query = query.index_select(0, self.queries)
        dtype = query.dtype
        if query.is_cpu and torch.is_grad_enabled():  # in bf16 a CPU compiles and keeps a kernel for each shape
            query, key, value = query.float(), key.float(), value.float()
        queries = _split(query, self.query_shapes)
        keys, values = (_split(states.index_select(0, self.keys), self.key_shapes) for states in (key, value))
        self.relations = [each.to(query.dtype) for each in self.relations]
        bias = query.new_tensor([[0.0] * HIDDEN + [_MASKED]]) if self.bias is None else self.bias[layer].to(query.dtype)
        attended = []
        with torch.autocast(query.device.type, enabled=False):
            for q, k, v, relations in zip(queries, keys, values, self.relations, strict=True):
                attended.append(_attend(q, k, v, (bias @ relations).unflatten(2, (q.shape[1], -1)), dropout))
        output = torch.cat(attended).to(dtype)
        return output if self.rows is None else output.index_select(0, self.rows)


def _split(states: Tensor, shapes: Sequence[tuple[int, ...]]) -> list[Tensor]:
    """[T, ...] to a [B, L, ...] tensor for each of `shapes`."""
    pieces = states.split([count * length for count, length in shapes])
    return [piece.unflatten(0, shape) for piece, shape in zip(pieces, shapes, strict=True)]
