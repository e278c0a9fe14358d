"""Low-rank tuning (LoRA): the encoder is frozen, and each of its matrices learns the product of two thin factors."""

from dataclasses import dataclass

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..checkpoints.delta import DELTA_NAME, fingerprint, merge_factors
from ..checkpoints.origin import Origin
from ..checkpoints.shipped import resolve_model
from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import InputError
from ..modeling_dmca.encoder.layers import FrozenProduct, OneDnnLinear, replace_layers
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction


class LowRankLinear(nn.Module):
    """`weight + factor_up @ factor_down`, under the names that `delta.merge_factors` reads."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = frozen.weight, frozen.bias
        self.product = FrozenProduct()
        # Twice the usual initial size, in place of LoRA's scale of two, so that a stored delta needs no scale.
        bound = 2 * frozen.in_features**-0.5
        device = frozen.weight.device
        self.factor_down = nn.Parameter(torch.empty(rank, frozen.in_features, device=device).uniform_(-bound, bound))
        self.factor_up = nn.Parameter(torch.zeros(frozen.out_features, rank, device=device))

    def forward(self, states: Tensor) -> Tensor:
        """[..., in] to [..., out]."""
        rows = states.flatten(0, -2)
        output = self.product(rows, self.weight, self.bias)
        narrow = functional.linear(rows, self.factor_down)
        return output.addmm_(narrow, self.factor_up.to(output.dtype).T).unflatten(0, states.shape[:-1])

    def merged(self) -> nn.Linear:
        plain = OneDnnLinear(self.weight.shape[1], self.weight.shape[0], self.bias is not None, device="meta")
        merged = merge_factors(self.state_dict(prefix="."), torch.float32)
        plain.load_state_dict({key[1:]: tensor.float() for key, tensor in merged.items()}, assign=True)
        return plain


class LowRankTuning:
    """Gives each trainable linear layer of a model's encoder two factors, and freezes the rest of the encoder.

    Args:
        model: the model, which is changed until `merge` is called.
        rank: that of the factors, which are fp32.
        frozen_dtype: what the encoder's own weights are kept in meanwhile.
    """

    def __init__(self, model: DMCAForQuadExtraction, rank: int, frozen_dtype: torch.dtype) -> None:
        self.encoder = model.encoder
        self.was_trainable = {name: p.requires_grad for name, p in self.encoder.named_parameters()}
        if not any(self.was_trainable.values()):
            return

        def with_factors(layer: nn.Linear) -> nn.Module:
            return LowRankLinear(layer, rank) if layer in tuned else layer

        tuned = {each for each in self.encoder.modules() if isinstance(each, nn.Linear) and each.weight.requires_grad}
        self.encoder.requires_grad_(False).to(frozen_dtype)  # pyright: ignore[reportArgumentType]
        replace_layers(self.encoder, nn.Linear, with_factors)

    def merge(self) -> None:
        """Add the factors into their matrices, which leaves an ordinary fp32 encoder, frozen where it was before."""
        replace_layers(self.encoder, LowRankLinear, LowRankLinear.merged)
        for name, parameter in self.encoder.float().named_parameters():
            parameter.requires_grad_(self.was_trainable[name])


@dataclass
class Delta:
    """What low-rank tuning has learned.

    Attributes:
        tensors: the factors, and every weight outside the encoder.
        base_fingerprint: a digest of the encoder weights that the factors are added to.
    """

    tensors: dict[str, Tensor]
    base_fingerprint: str

    @classmethod
    def of(cls, model: DMCAForQuadExtraction) -> "Delta":
        """From a `model` whose factors are not merged yet."""
        tensors, frozen = {}, {}
        for name, parameter in model.named_parameters():
            if name.startswith("encoder.") and not parameter.requires_grad:
                frozen[name.removeprefix("encoder.")] = parameter
            else:
                tensors[name] = parameter.detach().cpu().clone()
        return cls(tensors, fingerprint(frozen))


def load_factors(model: DMCAForQuadExtraction, name: str) -> None:
    """Give a `model` under `LowRankTuning` the factors and the head of a delta: a shipped one, a folder or a Hub id."""
    origin, own = Origin(resolve_model(name)), Delta.of(model)
    config = DMCAConfig.from_pretrained(origin.name)
    if config.base_fingerprint != own.base_fingerprint:
        raise InputError(f"start_from: {name} is no delta over this encoder")
    tensors = load_file(origin.file(DELTA_NAME))
    if _shapes(tensors) != _shapes(own.tensors) or config.themes != model.config.themes:
        raise InputError(f"start_from: {name} has another rank, another head or other themes than this run")
    model.load_state_dict(tensors, strict=False)


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
