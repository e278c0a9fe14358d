"""The DMCA model: an encoder over packed windows, under the paper's grids or the quad scorer."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, PreTrainedModel, initialization
from transformers.utils.generic import ModelOutput

from .batching import IndexMaps
from .configuration_dmca import DMCAConfig
from .delta import hub_options, load_base, load_delta
from .dialogue import Annotation
from .grids import GridHead
from .hardware import fastest_dtype
from .layers import ByteDropout, NoneBias
from .packed_encoder import build_encoder, encode_windows
from .quad_scorer import QuadScorer
from .quantization import quantize
from .windows import WordRange


@dataclass
class DMCAOutput(ModelOutput):
    """
    Attributes:
        loss: Eqs. 13 and 14, if labels were given.
        stage_losses: its unweighted "window", "thread" and "dialogue" terms.
        logits: from the grids, one [N, N, 3, 4] tensor for each section; from the quad scorer, its `Scores`.
    """

    loss: Tensor | None = None
    stage_losses: dict[str, Tensor] | None = None
    logits: Any = None


class DMCAForQuadExtraction(PreTrainedModel):
    """Finds (target, aspect, opinion, sentiment) quads in the batches of a `DMCAProcessor`.

    Example:
        >>> batch = processor(["The Pixel camera is superb"])
        >>> processor.decode(batch, model.predict(**batch))[0][0]["aspect"]
        {'text': 'camera', 'turn': 0, 'start': 10, 'end': 16}
    """

    config: DMCAConfig
    config_class = DMCAConfig
    base_model_prefix = "dmca"
    accepts_loss_kwargs = False
    _supports_sdpa = True
    card: str | None = None  # the model card, set by training

    def __init__(self, config: DMCAConfig) -> None:
        super().__init__(config)
        self.encoder = build_encoder(copy.deepcopy(config.encoder_config))
        self.dropout = ByteDropout(config.head_dropout)
        self.head = (QuadScorer if config.quad_scorer else GridHead)(config, self.encoder.config.hidden_size)
        self.post_init()
        if config.quad_scorer:
            self._keep_in_fp32_modules_strict = {"head"}

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, NoneBias):
            initialization.copy_(module.weight, torch.tensor(module.start))
        elif isinstance(module, nn.Linear):
            initialization.normal_(module.weight, std=(3 * module.in_features) ** -0.5)
            if module.bias is not None:
                initialization.zeros_(module.bias)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    @classmethod
    def from_encoder(
        cls, encoder: str, encoder_options: dict[str, Any] | None = None, **options: Any
    ) -> "DMCAForQuadExtraction":
        """An untrained model over a pretrained encoder. `options` are those of `DMCAConfig`."""
        model = cls(DMCAConfig(encoder_config=AutoConfig.from_pretrained(encoder, **encoder_options or {}), **options))
        model.encoder.float().load_state_dict(load_base(encoder, model.config))
        return model

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load a full model, or a delta merged into its base encoder.

        `dtype` defaults to the fastest safe one. For "int8" the weights are float32, and the model is quantized.
        """
        path, wants_report = pretrained_model_name_or_path, kwargs.pop("output_loading_info", False)
        config = copy.deepcopy(kwargs.get("config")) or DMCAConfig.from_pretrained(path, **hub_options(kwargs))
        asked = (kwargs.pop("torch_dtype", None), kwargs.get("dtype"))
        dtype = next((each for each in asked if each not in (None, "auto")), None)
        dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype
        dtype = dtype or fastest_dtype(kwargs.get("int8", config.int8))
        kwargs["dtype"] = torch.float32 if dtype == torch.int8 else dtype
        if is_delta := config.base_encoder is not None:
            kwargs["state_dict"] = load_delta(path, config, kwargs["dtype"], hub_options(kwargs))
            config.update({key: kwargs.pop(key) for key in list(kwargs) if key in DMCAConfig.__annotations__})
            config.base_encoder = config.base_revision = config.base_fingerprint = None
            kwargs["config"] = config
        loaded: Any = super().from_pretrained(None if is_delta else path, *args, output_loading_info=True, **kwargs)
        model, report = loaded
        if report["missing_keys"]:  # transformers would fill them at random, and only warn
            raise ValueError(f"the model lacks weights, such as {min(report['missing_keys'])}")
        model.name_or_path = model.config.name_or_path = str(path)
        if dtype == torch.int8:
            quantize(model)
        return loaded if wants_report else model

    def push_to_hub(self, repo_id: str, processor: Any = None, **options: Any) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        """Upload a complete model folder, by default with the processor of the folder that this model came from."""
        from .pipeline_dmca import DialogueQuadExtractionPipeline
        from .processing_dmca import DMCAProcessor

        processor = processor or DMCAProcessor.from_pretrained(str(self.name_or_path))
        pipe = DialogueQuadExtractionPipeline(model=self, processor=processor, device=self.device)
        return pipe.push_to_hub(repo_id, **options)

    def forward(
        self, input_ids: Tensor, maps: IndexMaps, labels: Sequence[Annotation[WordRange]] | None = None
    ) -> DMCAOutput:
        """
        Args:
            input_ids: [T] the tokens of all windows, end to end.
            maps: how those tokens relate to windows, words and sections.
            labels: for each section. They give the loss; only in training mode do they also guide the head.
        """
        device, config = self.device, self.config
        states = encode_windows(self.encoder, input_ids.to(device), maps.window_tokens)
        tokens, offsets = (torch.as_tensor(array, device=device) for array in (maps.slot_tokens, maps.slot_offsets))
        slots = self.dropout(nn.functional.embedding_bag(tokens, states.float(), offsets))
        if config.quad_scorer:
            with torch.autocast(device.type, enabled=False):
                logits, stages = self.head(slots, maps, labels, self.get_input_embeddings())
        else:
            logits, stages = self.head(slots, maps, labels)
        if labels is None:
            return DMCAOutput(logits=logits)
        loss = (
            config.dialogue_weight * stages["dialogue"] + config.eta * stages["thread"] + config.zeta * stages["window"]
        )
        return DMCAOutput(loss=loss, stage_losses=stages, logits=logits)

    @torch.inference_mode()
    def predict(
        self, input_ids: Tensor, maps: IndexMaps, threshold: float | None = None, **unused: Any
    ) -> list[Annotation[WordRange]]:
        """What the model finds in each section of a batch, for `DMCAProcessor.decode`. Labels are not read."""
        if not maps.sections:
            return []
        threshold = (self.config.threshold or 0.0) if threshold is None else threshold
        return self.head.decode(self(input_ids, maps).logits, maps, threshold)
