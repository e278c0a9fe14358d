"""What every head offers: the paper's grids, the quad scorer and the linker."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import Annotation
from ..processing_dmca.batching import IndexMaps
from ..processing_dmca.tree_layout import TreeLayout
from ..processing_dmca.windows import WordRange

EMBEDDING_GAIN = 4  # embeddings start too small, and move too slowly, beside linear layers

Logits = TypeVar("Logits")
Labels = Sequence[Annotation[WordRange]]  # one for each section
Losses = dict[str, Tensor]  # by stage


class Head(nn.Module, Generic[Logits]):
    """Turns the encoder's states into logits and losses, and logits into quads.

    Attributes:
        config_keys: the fields of the config that it reads.
        calibrated: whether its scores go through `config.calibration`, and so can be fitted.
        predicts_themes: whether it gives each quad one of `config.themes`.
        float32: whether it runs in float32 whatever the encoder does. A head whose shapes differ in every batch must,
            since in bfloat16 a CPU compiles and keeps a kernel for each shape.
        state_weight: in distillation, the weight of the loss on word states; 0 if it cannot be distilled.
    """

    config_keys: ClassVar[tuple[str, ...]]
    calibrated: ClassVar[bool] = False
    predicts_themes: ClassVar[bool] = False
    float32: ClassVar[bool] = False
    state_weight: ClassVar[float] = 0.0

    def __init__(self, config: DMCAConfig, hidden_size: int) -> None:
        super().__init__()
        self.config = config

    def forward(
        self, slots: Tensor, maps: IndexMaps, labels: Labels | None, vocabulary: nn.Module
    ) -> tuple[Logits, Losses]:
        """The logits and, given labels, the loss of each stage.

        Args:
            slots: [S, H] the state of each word in each window.
            maps: how the slots relate to words and sections.
            labels: they give the losses; only in training mode do they also guide the head.
            vocabulary: the encoder's input embedding.
        """
        raise NotImplementedError

    def decode(self, logits: Logits, maps: IndexMaps, threshold: float) -> list[Annotation[WordRange]]:
        """What was found in each section, with the quads whose score reaches `threshold`."""
        raise NotImplementedError

    def teach(self, student: Logits, words: Tensor, maps: IndexMaps, vocabulary: nn.Module) -> Tensor:
        """The loss of a `student`'s logits against this head's probabilities, from its own word states [N, H]."""
        raise NotImplementedError

    def total_loss(self, losses: Mapping[str, Tensor]) -> Tensor:
        """Eq. 13."""
        config = self.config
        weights = {"window": config.zeta, "thread": config.eta, "dialogue": config.dialogue_weight}
        return torch.stack([weights.get(stage, 1.0) * loss for stage, loss in losses.items()]).sum()

    def set_themes(self, themes: Sequence[str]) -> None:
        """Predict these themes from now on."""
        raise ValueError(f"the {self.config.head} head predicts no themes")


def as_tensors(device: torch.device, *arrays: np.ndarray) -> list[Tensor]:
    return [torch.as_tensor(array, device=device) for array in arrays]


def word_states(slots: Tensor, maps: IndexMaps) -> Tensor:
    """[N, H] the mean of each word's slots [S, H], over the windows that hold it."""
    if isinstance(maps.layout, TreeLayout):  # one slot for each word, in their order
        return slots
    slot_word = torch.as_tensor(maps.slot_word, device=slots.device)
    share = 1 / slot_word.bincount()[slot_word, None]
    return share.new_zeros(int(maps.word_bounds[-1]), slots.shape[1]).index_add(0, slot_word, slots * share)


def spelling(maps: IndexMaps, vocabulary: nn.Module, place: nn.Embedding, character: nn.Linear) -> Tensor:
    """[N, D] what tells apart the characters that share a token: the place of each, and its own input embedding."""
    device = place.weight.device
    places, own_token = (torch.as_tensor(maps.word_values(name), device=device) for name in ("place", "own_token"))
    shared = places.nonzero()[:, 0]
    tokens, token_of = own_token[shared].unique(return_inverse=True)
    embedded = vocabulary(tokens).detach().float()
    characters = character(functional.layer_norm(embedded, embedded.shape[1:]))
    return (EMBEDDING_GAIN * place(places)).index_add(0, shared, characters[token_of])
