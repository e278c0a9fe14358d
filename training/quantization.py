"""int8 inference for CPUs without bf16: oneDNN multiplies the encoder's matrices, and all else stays as it is."""

import torch
from torch import Tensor, nn

from ..dialogue import InputError
from ..hardware import cpu_has, has_onednn
from ..modeling_dmca import DMCAForQuadExtraction
from ..packed_encoder import encode_windows

_PROBE_WINDOWS = [32] * 8
_COMMON_TOKENS = 20_000


class Int8Product:
    """Stands in for a linear layer's `forward`. Each token and each output has a scale of its own.

    The encoder has a few very large features, which would leave no precision to the others. So each input is centred,
    and hands the square root of its range to the weights (as in SmoothQuant), both judged from `sample` [T, in].
    """

    def __init__(self, linear: nn.Linear, sample: Tensor) -> None:
        mean = sample.mean(0)
        ranges = (sample - mean).abs().amax(0)
        self.factor = ranges.maximum(ranges.median()).clamp(min=1e-6).rsqrt()
        self.shift, self.bias = -mean * self.factor, linear.bias + linear.weight @ mean
        weight = linear.weight / self.factor
        # Without VNNI two products are added in 16 bits, which full-range weights would overflow.
        largest = 127 if cpu_has("avx512_vnni", "avx_vnni") else 63
        scales = weight.abs().amax(1).clamp(min=1e-12) / largest
        packed = torch.ops.onednn.qlinear_prepack((weight / scales[:, None]).round().to(torch.int8), None)
        self.weight = packed, scales, torch.zeros(len(scales), dtype=torch.long)

    @torch.no_grad()
    def forward(self, input: Tensor) -> Tensor:
        """[1, T, in] to [1, T, out]."""
        rows = torch.addcmul(self.shift, input[0], self.factor)
        scales = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp(min=1e-12) / 127
        rounded = rows.div_(scales).add_(128.5).to(torch.uint8)
        output = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, *self.weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, output, scales, out=output)[None]


@torch.no_grad()
def quantize(model: DMCAForQuadExtraction) -> DMCAForQuadExtraction:
    """Make a model on the CPU run its encoder in int8, for inference. It still holds, and saves, its float32 weights.

    Example:
        >>> pipe = pipeline("dialogue-quad-extraction", dtype="float32", device="cpu")
        >>> quantize(pipe.model)
    """
    if model.device.type != "cpu" or not has_onednn(torch.int8):
        raise InputError("int8 runs only on an x86 CPU with AVX2")
    encoder, products = model.float().eval().encoder, {}

    def measure(layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        products[layer] = Int8Product(layer, inputs[0][0])

    # The large features are the same whatever is read, so random tokens show them.
    vocabulary, seeded = min(encoder.config.vocab_size, _COMMON_TOKENS), torch.Generator().manual_seed(0)
    hooks = [layer.register_forward_pre_hook(measure) for layer in encoder.modules() if isinstance(layer, nn.Linear)]
    encode_windows(encoder, torch.randint(vocabulary, (sum(_PROBE_WINDOWS),), generator=seeded), _PROBE_WINDOWS)
    for hook in hooks:
        hook.remove()
    for layer, product in products.items():
        layer.forward = product.forward
    return model


def dequantize(model: DMCAForQuadExtraction) -> DMCAForQuadExtraction:
    """Undo `quantize`, if it was done."""
    for layer in model.encoder.modules():
        if isinstance(layer, nn.Linear):
            vars(layer).pop("forward", None)
    return model
