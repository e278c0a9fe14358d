"""A linear layer that multiplies in int8, through oneDNN on x86 CPUs."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeGuard

import torch
from torch import Tensor, nn
from torch.nn import functional

from .hardware import has_vnni
from .layers import OneDnnLinear, is_cpu_inference

_ZERO = 128  # oneDNN's fast kernels take unsigned inputs


class _Smoothing(NamedTuple):
    """An input `x` is rounded as `x * factor + shift`, which is `(x - mean) * factor`. Each is [in]."""

    mean: Tensor
    factor: Tensor
    shift: Tensor
    zero: Tensor  # a row of offsets is added faster than a scalar


class _RoundedWeight(NamedTuple):
    version: list[Any]
    bias: Tensor
    weight: tuple[Tensor, Tensor, Tensor]


class Int8Linear(OneDnnLinear):
    """Multiplies in int8 for float32 inference on a CPU, with a scale for each token and each output.

    The encoder has a few very large features, which would leave no precision to the others. So each input is centred,
    and hands the square root of its range to the weights (as in SmoothQuant), both judged from the first input.
    The parameters stay in float, to be trained or saved, and are rounded again when they have changed. Only a write
    through `.data` with no training pass before it cannot be seen; `quantize` must then be called again.
    """

    _smoothing: _Smoothing | None = None
    _rounded: _RoundedWeight | None = None

    def forward(self, input: Tensor) -> Tensor:
        """[..., in] to [..., out]."""
        if input.dtype != torch.float32 or not is_cpu_inference(input):
            self._rounded = None  # an optimiser step may follow, and a fused one leaves no trace in the version
            return super().forward(input)
        rows = input.flatten(0, -2)
        if self._smoothing is None:
            mean = rows.mean(0)
            ranges = (rows - mean).abs().amax(0)
            factor = ranges.maximum(ranges.median()).clamp(min=1e-6).rsqrt()
            self._smoothing = _Smoothing(mean, factor, -mean * factor, torch.full_like(mean, _ZERO + 0.5))
            return super().forward(input)
        return self.multiply_rounded(*self.round_input(rows)).unflatten(0, input.shape[:-1])

    def round_input(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """[R, in] as unsigned bytes, with [R, 1] scales."""
        assert self._smoothing
        rows = torch.addcmul(self._smoothing.shift, rows, self._smoothing.factor)
        scales = _row_scales(rows, 127)
        # The way through int16 is faster than a direct conversion.
        return torch.addcmul(self._smoothing.zero, rows, 1 / scales, out=rows).short().byte(), scales

    def multiply_rounded(self, rounded: Tensor, scales: Tensor) -> Tensor:
        """[R, out] from the result of `round_input`."""
        assert self._smoothing
        version = [(p.data_ptr(), p.is_inference() or p._version) for p in self._parameters.values() if p is not None]
        if self._rounded is None or self._rounded.version != version:
            bias = functional.linear(self._smoothing.mean, self.weight, self.bias)
            self._rounded = _RoundedWeight(version, bias, round_weight(self.weight / self._smoothing.factor))
        output = multiply(rounded, self._rounded.weight)
        return torch.addcmul(self._rounded.bias, output, scales, out=output)

    def __getstate__(self) -> dict[str, Any]:
        """Without oneDNN's packed weights, which cannot be copied or pickled."""
        return super().__getstate__() | {"_rounded": None}


def runs_int8(layer: nn.Module) -> TypeGuard[Int8Linear]:
    """Whether a call of `layer` would now multiply in int8."""
    if not isinstance(layer, Int8Linear) or layer._smoothing is None:
        return False
    return layer.weight.dtype == torch.float32 and is_cpu_inference(layer.weight)


def apply_each(layers: Sequence[nn.Module], rows: Tensor) -> list[Tensor]:
    """The outputs of layers that always read the same [R, in] input. In int8 it is rounded once for all."""
    quantized = [layer for layer in layers if runs_int8(layer)]
    if len(quantized) < len(layers):
        return [layer(rows) for layer in layers]
    rounded = quantized[0].round_input(rows)
    return [layer.multiply_rounded(*rounded) for layer in quantized]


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
