"""Runs a stock encoder's layers over tokens laid end to end, so that none is padded and none sees another (Eq. 1)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel

from ...configuration_dmca import can_pack, first_position
from ...dialogues.dialogue import InputError
from ...processing_dmca.tree_layout import TreeLayout
from .attention import Attention, BlockAttention, WindowAttention, tree_blocks, window_blocks
from .hardware import has_onednn
from .int8 import apply_each, runs_int8
from .layers import ByteDropout, OneDnnLinear, replace_layers

_CPU_PASS_TOKENS = 1024  # a longer pass outgrows the cache, and asks the system for fresh memory in every layer
_PADDED_PASS_TOKENS = 4096
_ROUND_TO = 32  # few distinct shapes: the CPU's matrix library compiles and keeps a kernel for each
_FINAL = -1  # in a memo, the states after the last layer


def build_encoder(config: PreTrainedConfig) -> PreTrainedModel:
    encoder = AutoModel.from_config(config)
    if hasattr(encoder, "pooler"):
        encoder.pooler = None  # pyright: ignore[reportArgumentType]
    replace_layers(encoder, nn.Dropout, lambda old: ByteDropout(old.p))
    replace_layers(encoder, nn.Linear, OneDnnLinear.of)
    return encoder


def encode_windows(encoder: PreTrainedModel, input_ids: Tensor, lengths: list[int]) -> Tensor:
    """Encode each window as if it were alone.

    Args:
        input_ids: [T] the windows' tokens, end to end.
        lengths: the tokens in each window, best in ascending order.

    Returns:
        [T, H] token states.
    """
    if not can_pack(encoder.config):
        encode, limit = _encode_padded, _PADDED_PASS_TOKENS
    elif input_ids.is_cpu and not torch.is_grad_enabled():
        encode, limit = _encode_packed, _CPU_PASS_TOKENS
    else:
        encode, limit = _encode_packed, len(input_ids)
    passes = list(_passes(lengths, limit))
    pieces = input_ids.split([sum(each) for each in passes])
    return torch.cat([encode(encoder, ids, each) for ids, each in zip(pieces, passes, strict=True)])


def _passes(lengths: Sequence[int], limit: int) -> Iterator[list[int]]:
    """The lengths in runs of at most `limit` tokens, or of one window."""
    run, total = [], 0
    for length in lengths:
        if run and total + length > limit:
            yield run
            run, total = [], 0
        run.append(length)
        total += length
    yield run


def _encode_padded(encoder: PreTrainedModel, input_ids: Tensor, lengths: list[int]) -> Tensor:
    """Through the encoder's own forward pass, which suits any kind of encoder."""
    padded = pad_sequence(list(input_ids.split(lengths)), True, getattr(encoder.config, "pad_token_id", None) or 0)
    real = (torch.arange(padded.shape[1]) < torch.tensor(lengths)[:, None]).to(padded.device)
    return encoder(input_ids=padded, attention_mask=real.long()).last_hidden_state[real]


def _encode_packed(encoder: PreTrainedModel, input_ids: Tensor, lengths: list[int]) -> Tensor:
    positions = np.concatenate([np.arange(length) for length in lengths])
    if input_ids.is_cpu:
        return _run_layers(encoder, input_ids, positions, WindowAttention(lengths))
    blocks = BlockAttention(window_blocks(lengths), _untrained_bias(encoder), bucketed=True)
    return _run_layers(encoder, input_ids, positions, blocks)


def _untrained_bias(encoder: PreTrainedModel) -> Tensor:
    """[layers, heads, relations] `AncestorBias` as it starts, which leaves a text's own tokens alone."""
    config = encoder.config
    start = torch.tensor(AncestorBias.START, device=encoder.device)
    return start.expand(config.num_hidden_layers, config.num_attention_heads, -1)


def encode_tree(encoder: Any, input_ids: Tensor, layout: TreeLayout, bias: Tensor | None) -> Tensor:
    """Encode each comment once, attending to itself and its ancestors.

    Args:
        input_ids: [T] the comments' tokens, end to end.
        bias: [layers, heads, relations] on the attention to each kind of key; None for an encoder that has
            learned none.

    Returns:
        [T + R, H] the states of those tokens, and of the R tokens that the layout recalls from earlier batches.
    """
    if not can_pack(encoder.config):
        raise InputError(f'a {encoder.config.model_type!r} encoder cannot read a tree; use windows="threads"')

    def share(step: int, *tensors: Tensor) -> Sequence[Tensor]:
        """Keep what later batches need of [T, ...] `tensors`, and add to them what earlier batches kept."""
        for tokens, memo in layout.kept:
            memo.put(step, [each[tokens.start : tokens.stop].clone() for each in tensors])
        if not layout.recalled:
            return tensors
        recalled = [memo.get(step) for memo in layout.recalled]
        return [torch.cat(pieces) for pieces in zip(tensors, *recalled, strict=True)]

    def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        if in_bf16:
            query, key, value = query.bfloat16(), key.bfloat16(), value.bfloat16()
        key, value = share(layer, key, value)
        return blocks(layer, query, key, value, dropout)

    # Beside int8's rounding that of bfloat16 is slight, and it attends twice as fast.
    in_bf16 = runs_int8(encoder.encoder.layer[0].intermediate.dense) and has_onednn(torch.bfloat16)
    bias = _untrained_bias(encoder) if bias is None else bias
    blocks = BlockAttention(tree_blocks(layout.chunks, layout.encoded), bias, bucketed=not input_ids.is_cpu)
    return share(_FINAL, _run_layers(encoder, input_ids, layout.positions, attend))[0]


def _run_layers(encoder: Any, input_ids: Tensor, positions: np.ndarray, attend: Attention) -> Tensor:
    """[T, H] states, from [T] tokens at [T] `positions`."""
    total = len(input_ids)
    filler = (0, -total % _ROUND_TO)
    position_ids = torch.as_tensor(positions + first_position(encoder.config), device=input_ids.device)
    states = encoder.embeddings(
        input_ids=functional.pad(input_ids, filler)[None], position_ids=functional.pad(position_ids, filler)[None]
    )[0]
    for index, layer in enumerate(encoder.encoder.layer):
        if layer.training and layer.gradient_checkpointing:
            states = checkpoint(_run_layer, layer, index, states, total, attend, use_reentrant=False)
        else:
            states = _run_layer(layer, index, states, total, attend)
    return states[:total]


def _run_layer(layer: Any, index: int, states: Tensor, total: int, attend: Attention) -> Tensor:
    """One BERT layer over [T + filler, H] `states`, of which the first `total` are tokens."""
    own = layer.attention.self
    projected = apply_each([own.query, own.key, own.value], states)
    query, key, value = (each[:total].unflatten(1, (own.num_attention_heads, -1)) for each in projected)
    attended = attend(index, query, key, value, own.dropout.p if layer.training else 0.0).to(query.dtype)
    states = layer.attention.output(functional.pad(attended.flatten(1), (0, 0, 0, len(states) - total)), states)
    return layer.output(layer.intermediate(states), states)


class AncestorBias(nn.Module):
    """How much each head of each layer attends to a comment's own tokens, the start token and its ancestors."""

    START = (0.0, 0.0, -2.0, -2.0, -3.0)
    _GAIN = 10  # a few scalars must move further than the matrices that share their learning rate

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(config.num_hidden_layers, config.num_attention_heads, len(self.START)))

    def forward(self) -> Tensor:
        """[layers, heads, relations]."""
        return self._GAIN * self.weight + self.weight.new_tensor(self.START)
