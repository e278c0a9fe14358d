"""int8 inference on x86 CPUs: oneDNN multiplies the encoder's matrices, and all else stays in float32."""

from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ...dialogues.dialogue import InputError
from .hardware import has_onednn, has_vnni
from .layers import OneDnnLinear, is_cpu_inference, replace_layers
from .packed_encoder import encode_windows

_PROBE_WINDOWS = [32] * 8
_COMMON_TOKENS = 20_000
_ZERO = 128  # oneDNN's fast kernels take unsigned inputs
_Model = TypeVar("_Model", bound=PreTrainedModel)


class Int8Linear(OneDnnLinear):
    """Multiplies in int8 for float32 inference on a CPU, with a scale for each token and each output.

    The encoder has a few very large features, which would leave no precision to the others. So each input is centred,
    and hands the square root of its range to the weights (as in SmoothQuant), both judged from the first input.
    The parameters stay in float, to be trained or saved, and are rounded again when they have changed. Only a write
    through `.data` with no training pass before it cannot be seen; `quantize` must then be called again.
    """

    _smoothing: tuple[Tensor, Tensor] | None = None
    _rounded: tuple[Any, ...] | None = None

    def forward(self, input: Tensor) -> Tensor:
        """[..., in] to [..., out]."""
        if input.dtype != torch.float32 or not is_cpu_inference(input):
            self._rounded = None  # an optimiser step may follow, and a fused one leaves no trace in the version
            return super().forward(input)
        rows = input.flatten(0, -2)
        if self._smoothing is None:
            mean = rows.mean(0)
            ranges = (rows - mean).abs().amax(0)
            self._smoothing = mean, ranges.maximum(ranges.median()).clamp(min=1e-6).rsqrt()
            return super().forward(input)

        mean, factor = self._smoothing
        version = [(p.data_ptr(), p.is_inference() or p._version) for p in (self.weight, self.bias)]
        if self._rounded is None or self._rounded[0] != version:
            self._rounded = version, -mean * factor, self.bias + self.weight @ mean, round_weight(self.weight / factor)
        _, shift, bias, weight = self._rounded

        rows = torch.addcmul(shift, rows, factor)
        scales = _row_scales(rows, 127)
        # A row of offsets is faster than a scalar, and the way through int16 than a direct conversion.
        rounded = torch.addcmul(torch.full_like(shift, _ZERO + 0.5), rows, 1 / scales, out=rows).short().byte()
        output = multiply(rounded, weight)
        return torch.addcmul(bias, output, scales, out=output).unflatten(0, input.shape[:-1])

    def __getstate__(self) -> dict[str, Any]:
        """Without oneDNN's packed weights, which cannot be copied or pickled."""
        return super().__getstate__() | {"_rounded": None}


def _row_scales(rows: Tensor, largest: int) -> Tensor:
    """[R, 1] the divisors that bring each of [R, C] `rows` within `largest` of zero."""
    return torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_()).div_(largest).clamp_(min=1e-12)


def round_weight(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Overwrites `weight` [out, in]. Returns it as oneDNN takes it: packed, with [out] scales and zero points."""
    # Without VNNI two products are added in 16 bits, which full-range weights would overflow.
    scales = _row_scales(weight, 127 if has_vnni() else 63)
    packed = torch.ops.onednn.qlinear_prepack(weight.div_(scales).round_().char(), None)
    return packed, scales[:, 0], torch.zeros(len(scales), dtype=torch.long)


def multiply(rows: Tensor, weight: tuple[Tensor, Tensor, Tensor]) -> Tensor:
    """Unsigned bytes [R, in] times a rounded weight, in float32: [R, out]."""
    return torch.ops.onednn.qlinear_pointwise(rows, 1.0, _ZERO, *weight, None, 1.0, 0, torch.float32, "none", [], "")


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
