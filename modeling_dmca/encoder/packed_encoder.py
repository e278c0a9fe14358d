"""Runs a stock encoder over windows laid end to end, so that no window is padded and none sees another (Eq. 1)."""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface, AutoModel, PreTrainedConfig, PreTrainedModel

from ...configuration_dmca import first_position
from .layers import ByteDropout, OneDnnLinear, replace_layers

_ATTENTION = "dmca_packed"
_CPU_PASS_TOKENS = 1024  # a longer pass outgrows the cache, and asks the system for fresh memory in every layer
_SHORT_WINDOW = 48
_ROUND_TO = 32  # few distinct shapes: the CPU's matrix library compiles and keeps a kernel for each


def build_encoder(config: PreTrainedConfig) -> PreTrainedModel:
    AttentionInterface.register(_ATTENTION, _attend_within_windows)
    encoder = AutoModel.from_config(config, add_pooling_layer=False, attn_implementation=_ATTENTION)
    replace_layers(encoder, torch.nn.Dropout, lambda old: ByteDropout(old.p))
    replace_layers(encoder, torch.nn.Linear, OneDnnLinear.of)
    return encoder


def encode_windows(encoder: PreTrainedModel, input_ids: Tensor, lengths: list[int]) -> Tensor:
    """Encode each window as if it were alone.

    Args:
        input_ids: [T] the windows' tokens, end to end.
        lengths: the tokens in each window. Neighbours of equal length attend in one call.

    Returns:
        [T, H] token states.
    """
    if input_ids.device.type != "cpu" or torch.is_grad_enabled():
        return _encode(encoder, input_ids, lengths)
    passes: list[list[int]] = [[]]
    for length in lengths:
        if sum(passes[-1]) + length > _CPU_PASS_TOKENS:
            passes.append([])
        passes[-1].append(length)
    pieces = zip(input_ids.split([sum(each) for each in passes]), passes, strict=True)
    return torch.cat([_encode(encoder, ids, each) for ids, each in pieces if each])


def _encode(encoder: PreTrainedModel, input_ids: Tensor, lengths: list[int]) -> Tensor:
    total = len(input_ids)
    filler = -total % _ROUND_TO
    lengths = [*lengths, filler] if filler else lengths
    positions = torch.cat([torch.arange(length) for length in lengths]).to(input_ids.device)
    output = encoder(
        input_ids=functional.pad(input_ids, (0, filler))[None],
        position_ids=positions[None] + first_position(encoder.config),
        window_shapes=[(len(list(group)), length) for length, group in groupby(lengths)],
    )
    return output.last_hidden_state[0, :total]


def _attend_within_windows(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    window_shapes: list[tuple[int, int]],
    scaling: float,
    dropout: float = 0.0,
    **kwargs: Any,
) -> tuple[Tensor, None]:
    """Attention for `window_shapes`, a list of (windows, tokens in each): [1, heads, T, D] to [1, T, heads, D]."""
    sizes = [count * length for count, length in window_shapes]
    groups = (states.squeeze(0).transpose(0, 1).split(sizes) for states in (query, key, value))
    outputs = []
    for shape, *group in zip(window_shapes, *groups, strict=True):
        q, k, v = (states.unflatten(0, shape).transpose(1, 2) for states in group)
        # On a CPU the fused kernel is slower in its backward pass, and in bf16 on all but short windows.
        if q.is_cpu and (q.requires_grad or (q.dtype == torch.bfloat16 and shape[1] > _SHORT_WINDOW)):
            attended = functional.dropout((q * scaling @ k.mT).softmax(-1), dropout) @ v
        else:
            attended = functional.scaled_dot_product_attention(q, k, v, dropout_p=dropout, scale=scaling)
        outputs.append(attended.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs)[None], None
