"""Loading, saving and uploading a DMCA model."""

import copy
from typing import Any

import torch
from transformers import AutoConfig, PreTrainedModel

from ..checkpoints.delta import hub_options, load_base, load_delta
from ..configuration_dmca import DMCAConfig
from .encoder.hardware import fastest_dtype
from .encoder.quantization import quantize


class DMCAPreTrainedModel(PreTrainedModel):
    """What a DMCA model does beside computing."""

    config: DMCAConfig
    config_class = DMCAConfig
    base_model_prefix = "dmca"
    encoder: Any
    card: str | None = None  # the model card, set by training

    @classmethod
    def from_encoder(cls, encoder: str, encoder_options: dict[str, Any] | None = None, **options: Any) -> Any:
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
        from ..pipeline_dmca import DialogueQuadExtractionPipeline
        from ..processing_dmca.processing_dmca import DMCAProcessor

        processor = processor or DMCAProcessor.from_pretrained(str(self.name_or_path))
        pipe = DialogueQuadExtractionPipeline(model=self, processor=processor, device=self.device)
        return pipe.push_to_hub(repo_id, **options)
