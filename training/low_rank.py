"""Low-rank tuning (LoRA): the encoder is frozen, and each of its matrices learns the product of two thin factors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..checkpoints.delta import merge_factors
from ..modeling_dmca.encoder.layers import OneDnnLinear, replace_layers
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction


class LowRankLinear(nn.Module):
    """`weight + factor_up @ factor_down`, under the names that `delta.merge_factors` reads."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = frozen.weight, frozen.bias
        # Twice the usual initial size, in place of LoRA's scale of two, so that a stored delta needs no scale.
        bound = 2 * frozen.in_features**-0.5
        device = frozen.weight.device
        self.factor_down = nn.Parameter(torch.empty(rank, frozen.in_features, device=device).uniform_(-bound, bound))
        self.factor_up = nn.Parameter(torch.zeros(frozen.out_features, rank, device=device))

    def forward(self, states: Tensor) -> Tensor:
        """[..., in] to [..., out]."""
        rows = states.flatten(0, -2)
        output = functional.linear(rows, self.weight, self.bias)
        narrow = functional.linear(rows, self.factor_down)
        return output.addmm_(narrow, self.factor_up.to(output.dtype).T).unflatten(0, states.shape[:-1])

    def merged(self) -> nn.Linear:
        plain = OneDnnLinear(self.weight.shape[1], self.weight.shape[0], device="meta")
        merged = merge_factors(self.state_dict(prefix="."), torch.float32)
        plain.load_state_dict({key[1:]: tensor.float() for key, tensor in merged.items()}, assign=True)
        return plain


def add_factors(model: DMCAForQuadExtraction, rank: int, frozen_dtype: torch.dtype) -> None:
    """Freeze the encoder in `frozen_dtype`, and give each of its linear layers fp32 factors."""
    model.encoder.requires_grad_(False).to(frozen_dtype)  # pyright: ignore[reportArgumentType]
    replace_layers(model.encoder, nn.Linear, lambda frozen: LowRankLinear(frozen, rank))


def remove_factors(model: DMCAForQuadExtraction) -> None:
    """Merge the factors into their matrices, which leaves an ordinary fp32 encoder."""
    replace_layers(model.encoder, LowRankLinear, LowRankLinear.merged)
    model.float().requires_grad_(True)
