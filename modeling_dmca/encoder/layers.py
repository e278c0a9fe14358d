"""Small layers that the encoder and the heads share."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .hardware import has_onednn

IMPOSSIBLE = -1e4  # the logit of what cannot be; it fits float16
_TYPICAL_ROWS = 1024
_Layer = TypeVar("_Layer", bound=nn.Module)


def rotate(states: Tensor, positions: Tensor) -> Tensor:
    """Rotary positions, which let a dot product see distance: fp32 `states` [n, heads, D] at `positions` [n]."""
    width = states.shape[-1]
    angles = positions[:, None, None] * 10_000 ** (-torch.arange(0, width, 2, device=states.device) / width)
    turned = torch.view_as_complex(states.unflatten(-1, (-1, 2))) * torch.polar(torch.ones_like(angles), angles)
    return torch.view_as_real(turned).flatten(-2)


class NoneBias(nn.Module):
    """A [rows, len(start)] output bias that starts strongly towards none, since almost every cell is none."""

    def __init__(self, start: list[float], rows: int = 1) -> None:
        super().__init__()
        self.start = [start] * rows
        self.weight = nn.Parameter(torch.tensor(self.start))


class OneDnnLinear(nn.Linear):
    """For inference on a CPU, calls oneDNN directly. Torch's own route, through MKL, gets half the speed from AMD's."""

    @classmethod
    def of(cls, plain: nn.Linear) -> Self:
        """A layer with the parameters of `plain`, and transformers' mark that they are initialised."""
        layer = cls(plain.in_features, plain.out_features, device="meta").train(plain.training)
        layer.weight, layer.bias = plain.weight, plain.bias
        vars(layer)["_is_hf_initialized"] = getattr(plain, "_is_hf_initialized", False)
        return layer

    def forward(self, input: Tensor) -> Tensor:
        if is_cpu_inference(input) and has_onednn(input.dtype):
            return _multiply(input, self.weight, self.bias)
        return super().forward(input)


class FrozenProduct:
    """`functional.linear` for a weight that is not trained.

    In bfloat16 on a CPU it keeps the weight as oneDNN wants it, for each direction, which saves a seventh of the time.
    """

    _packed: tuple[Any, Tensor, Tensor] | None = None

    def __call__(self, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """[R, in] to [R, out]."""
        if not (rows.is_cpu and rows.dtype == weight.dtype == torch.bfloat16 and has_onednn(torch.bfloat16)):
            return functional.linear(rows, weight, bias)
        version = weight.data_ptr(), weight._version
        if self._packed is None or self._packed[0] != version:
            pack = torch.ops.mkldnn._reorder_linear_weight
            self._packed = version, pack(weight, _TYPICAL_ROWS), pack(weight.T.contiguous(), _TYPICAL_ROWS)
        return _PackedProduct.apply(rows, bias, *self._packed[1:])  # pyright: ignore[reportReturnType]

    def __getstate__(self) -> dict[str, Any]:
        """Without the packed weights, which cannot be copied or pickled."""
        return {}


class _PackedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, bias: Tensor | None, weight: Tensor, transposed: Tensor) -> Tensor:
        ctx.transposed = transposed
        return _multiply(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return _multiply(gradients[0].contiguous(), ctx.transposed, None), None, None, None


def _multiply(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def is_cpu_inference(states: Tensor) -> bool:
    """Whether a kernel that knows neither gradients nor autocast may take `states`."""
    return states.is_cpu and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))


def replace_layers(model: nn.Module, kind: type[_Layer], make: Callable[[_Layer], nn.Module]) -> None:
    """Put `make(layer)` in the place of every layer of that `kind`."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, kind):
                setattr(parent, name, make(child))


class ByteDropout(nn.Dropout):
    """Dropout that draws a random byte for each value, eight at a time: random numbers are slow on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(256 * self.p)
        if not self.training or input.device.type != "cpu" or not 0 < dropped < 256:
            return super().forward(input)
        drawn = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
        kept = drawn[: input.numel()].view(input.shape).to(input.dtype).sub_(dropped - 1).clamp_(0, 1)
        return input * kept * (256 / (256 - dropped))
