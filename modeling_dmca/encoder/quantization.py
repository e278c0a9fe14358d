"""int8 inference on x86 CPUs: oneDNN multiplies the encoder's matrices, and all else stays in float32."""

from typing import Any, TypeVar

import torch
from torch import nn
from transformers import PreTrainedModel

from ...dialogues.dialogue import InputError
from .hardware import has_onednn
from .int8 import Int8Linear
from .layers import OneDnnLinear, replace_layers
from .packed_encoder import encode_windows

_PROBE_WINDOWS = [32] * 8
_COMMON_TOKENS = 20_000
_Model = TypeVar("_Model", bound=PreTrainedModel)


@torch.no_grad()
def quantize(model: _Model) -> _Model:
    """Make a model on the CPU run its encoder in int8, for inference. It still holds, and saves, float32 weights.

    Example:
        >>> pipe = pipeline("dialogue-quad-extraction", dtype="float32", device="cpu")
        >>> quantize(pipe.model)
    """
    if model.device.type != "cpu" or not has_onednn(torch.int8):
        raise InputError("int8 runs only on an x86 CPU with AVX2")
    encoder: Any = model.float().eval().encoder
    replace_layers(encoder, nn.Linear, Int8Linear.of)
    # The large features are the same whatever is read, so random tokens show them.
    vocabulary, seeded = min(encoder.config.vocab_size, _COMMON_TOKENS), torch.Generator().manual_seed(0)
    with torch.autocast("cpu", enabled=False):
        encode_windows(encoder, torch.randint(vocabulary, (sum(_PROBE_WINDOWS),), generator=seeded), _PROBE_WINDOWS)
    return model


def dequantize(model: _Model) -> _Model:
    """Undo `quantize`, if it was done."""
    replace_layers(model, Int8Linear, OneDnnLinear.of)
    return model


def precision(model: PreTrainedModel) -> str:
    """What the encoder multiplies in, such as "bfloat16" or "int8"."""
    layer = next(layer for layer in model.modules() if isinstance(layer, nn.Linear))
    # By name: from a model folder, transformers imports this module once for the model and again for the pipeline.
    quantized = (
        type(layer).__name__ == Int8Linear.__name__ and layer.weight.is_cpu and layer.weight.dtype == torch.float32
    )
    return "int8" if quantized else str(layer.weight.dtype).removeprefix("torch.")
