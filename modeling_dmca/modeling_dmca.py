"""The DMCA model: an encoder over packed windows or a tree, under the paper's grids, the quad scorer or the linker."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.utils.generic import ModelOutput

from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import Annotation
from ..processing_dmca.batching import IndexMaps
from ..processing_dmca.windows import WordRange
from .encoder.layers import ByteDropout, NoneBias
from .encoder.packed_encoder import AncestorBias, build_encoder, encode_tree, encode_windows
from .grids.grid_head import GridHead
from .head import Head, as_tensors
from .linker.linker import Linker
from .pretrained_model import DMCAPreTrainedModel
from .scorer.quad_scorer import QuadScorer

_HEADS: dict[str, type[Head]] = {"grids": GridHead, "scorer": QuadScorer, "linker": Linker}


@dataclass
class DMCAOutput(ModelOutput):
    """
    Attributes:
        loss: Eqs. 13 and 14, if labels were given.
        stage_losses: its unweighted terms: "window", "thread" and "dialogue", or the linker's own.
        logits: from the grids, one [N, N, 3, 4] tensor for each section; from the quad scorer, its `Scores`;
            from the linker, its `LinkerLogits`.
    """

    loss: Tensor | None = None
    stage_losses: dict[str, Tensor] | None = None
    logits: Any = None


class DMCAForQuadExtraction(DMCAPreTrainedModel):
    """Finds (target, aspect, opinion, sentiment) quads in the batches of a `DMCAProcessor`.

    Example:
        >>> batch = processor(["The Pixel camera is superb"])
        >>> processor.decode(batch, model.predict(**batch))[0][0]["aspect"]
        {'text': 'camera', 'turn': 0, 'start': 10, 'end': 16}
    """

    accepts_loss_kwargs = False
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    def __init__(self, config: DMCAConfig) -> None:
        super().__init__(config)
        self.encoder = build_encoder(copy.deepcopy(config.encoder_config))
        self.ancestor_bias = AncestorBias(self.encoder.config) if config.ancestor_bias else None
        self.dropout = ByteDropout(config.head_dropout)
        self.head = _HEADS[config.head](config, self.encoder.config.hidden_size)
        self.post_init()
        if self.head.float32:
            self._keep_in_fp32_modules_strict = {"head", "ancestor_bias"}

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, NoneBias):
            initialization.copy_(module.weight, torch.tensor(module.start))
        elif isinstance(module, AncestorBias):
            initialization.zeros_(module.weight)
        elif isinstance(module, nn.Linear):
            initialization.normal_(module.weight, std=(3 * module.in_features) ** -0.5)
            if module.bias is not None:
                initialization.zeros_(module.bias)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def set_themes(self, themes: Sequence[str]) -> None:
        """Predict these themes from now on. What was learned about those that the model already has is kept."""
        self.head.set_themes(themes)

    def forward(
        self, input_ids: Tensor, maps: IndexMaps, labels: Sequence[Annotation[WordRange]] | None = None
    ) -> DMCAOutput:
        """
        Args:
            input_ids: [T] the tokens of all windows, end to end.
            maps: how those tokens relate to windows, words and sections.
            labels: for each section. They give the loss; only in training mode do they also guide the head.
        """
        slots = self.dropout(self.slot_states(input_ids, maps))
        with torch.autocast(self.device.type, enabled=False) if self.head.float32 else nullcontext():
            logits, stages = self.head(slots, maps, labels, self.get_input_embeddings())
        if labels is None:
            return DMCAOutput(logits=logits)
        return DMCAOutput(loss=self.head.total_loss(stages), stage_losses=stages, logits=logits)

    def slot_states(self, input_ids: Tensor, maps: IndexMaps) -> Tensor:
        """[S, H] in float32: the mean of the encoder's states over each word's tokens, in each window."""
        input_ids = input_ids.to(self.device)
        if isinstance(maps.layout, list):
            states = encode_windows(self.encoder, input_ids, maps.layout)
        else:
            bias = None if self.ancestor_bias is None else self.ancestor_bias()
            states = encode_tree(self.encoder, input_ids, maps.layout, bias)
        tokens, offsets = as_tensors(self.device, maps.slot_tokens, maps.slot_offsets)
        return nn.functional.embedding_bag(tokens, states.float(), offsets)

    @torch.inference_mode()
    def predict(
        self, input_ids: Tensor, maps: IndexMaps, threshold: float | None = None, labels: Any = None
    ) -> list[Annotation[WordRange]]:
        """What the model finds in each section of a batch, for `DMCAProcessor.decode`. Labels are not read."""
        if not maps.sections:
            return []
        threshold = (self.config.threshold or 0.0) if threshold is None else threshold
        return self.head.decode(self(input_ids, maps).logits, maps, threshold)
