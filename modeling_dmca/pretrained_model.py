"""Loading, saving and uploading a DMCA model."""

import copy
import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from huggingface_hub import CommitInfo
from torch import Tensor
from transformers import PreTrainedModel
from transformers.integrations.accelerate import check_and_set_device_map
from transformers.utils import CONFIG_NAME, PROCESSOR_NAME, logging

from ..checkpoints.base_encoder import load_base, load_base_config
from ..checkpoints.delta import load_delta
from ..checkpoints.hub_folder import CARD_NAME, save_folder
from ..checkpoints.origin import Origin, hub_options
from ..checkpoints.upload import Upload
from ..configuration_dmca import DMCAConfig
from ..processing_dmca.processing_dmca import DMCAProcessor
from .encoder.hardware import best_device, choose_dtype, is_automatic
from .encoder.quantization import dequantize, quantize

logger = logging.get_logger(__name__)
_ALIGNMENT = 64  # bytes
_CONFIG_FIELDS = tuple(each.name for each in fields(DMCAConfig))
_CONFIG_OPTIONS = (*_CONFIG_FIELDS, "quad_scorer", "attn_implementation")
_SAVE_OPTIONS = ("state_dict", "max_shard_size", "variant", "save_original_format")
_UPLOAD_OPTIONS = tuple(each.name for each in fields(Upload))
_RETIRED_OPTIONS = ("safe_serialization", "save_function")  # of transformers 4, and in many training scripts


class DMCAPreTrainedModel(PreTrainedModel):
    """What a DMCA model does beside computing.

    Attributes:
        card: the model card: that of the folder that it came from, or the one that training gave it.
        processor: the processor that it is saved with. If None, that of its origin.
        origin: where `from_pretrained` found it.
        has_automatic_dtype: whether its precision was left to `choose_dtype`, and so is chosen again on a move.
    """

    config: DMCAConfig
    config_class = DMCAConfig
    base_model_prefix = "dmca"
    encoder: Any
    card: str | None = None
    processor: Any = None
    origin: Origin | None = None
    has_automatic_dtype = False

    @classmethod
    def from_encoder(cls, encoder: str, encoder_options: dict[str, Any] | None = None, **options: Any) -> Any:
        """An untrained model over a pretrained encoder.

        Args:
            encoder: its folder or Hub id.
            encoder_options: changes to its config, such as `num_hidden_layers`.
            options: those of `DMCAConfig`; and `token`, `revision` and the like, to fetch the encoder. `dtype` is by
                default float32, which training needs.
        """
        base = Origin.pinned(encoder, options)
        dtype = _take_dtype(options)
        config_options = {name: value for name, value in options.items() if name not in hub_options(options)}
        for name in config_options:
            if name not in _CONFIG_OPTIONS:  # a config would store it, and nothing would read it
                raise TypeError(f"from_encoder has no option {name!r}, and DMCAConfig has no such field")
        model = cls(DMCAConfig(encoder_config=load_base_config(base, encoder_options or {}), **config_options))
        model.encoder.float().load_state_dict(load_base(base, model.config.encoder_config))
        return model if is_automatic(dtype) else model.set_dtype(dtype)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load a full model, or a delta merged into its base encoder.

        Args:
            pretrained_model_name_or_path: a folder or a Hub id. `dmca.resolve_model` gives those of shipped models.
            kwargs: those of `PreTrainedModel.from_pretrained`, and fields of the config to change. `dtype` is by
                default the fastest that is safe on the model's device, also after a move to another.
        """
        origin = Origin.pinned(pretrained_model_name_or_path, kwargs)
        wants_report = kwargs.pop("output_loading_info", False)
        asked_dtype = _take_dtype(kwargs)
        config = _take_config(origin, kwargs)

        dtype = choose_dtype(asked_dtype, _device_type(kwargs.get("device_map")), config.int8)
        weights_dtype = torch.float32 if dtype == torch.int8 else dtype
        model, report = cls._load_weights(origin, config, weights_dtype, *args, **kwargs)

        model._align_weights()
        model._remember(origin, str(pretrained_model_name_or_path))
        model.set_dtype(asked_dtype)
        return (model, report) if wants_report else model

    @classmethod
    def _load_weights(
        cls, origin: Origin, config: DMCAConfig, dtype: torch.dtype, *args: Any, **kwargs: Any
    ) -> tuple[Self, dict[str, Any]]:
        """The model, and transformers' report on its weights."""
        # Set where `AutoModel` was given the folder of a peft adapter. transformers would drop it from a delta.
        adapter_options = dict(kwargs.pop("adapter_kwargs", None) or {})
        adapter = adapter_options.pop("_adapter_model_path", None)
        source = origin.name
        if config.base_encoder is not None:
            source, kwargs["state_dict"] = None, load_delta(origin, config, dtype)
            config.base_encoder = config.base_revision = config.base_fingerprint = None
        options = kwargs | origin.options | {"config": config, "dtype": dtype, "output_loading_info": True}
        loaded: Any = super().from_pretrained(source, *args, **options)
        model, report = loaded
        if report["missing_keys"]:  # transformers would fill them at random, and only warn
            raise ValueError(f"the model lacks weights, such as {min(report['missing_keys'])}")
        if adapter and not model._hf_peft_config_loaded:
            model.load_adapter(adapter, adapter_kwargs=adapter_options)
        return model, report

    def _align_weights(self) -> None:
        """Copy weights that lie misaligned in their file: that changes a product's last bits, and so int8's rounding.

        The word embeddings are only looked up, so they stay in the file, of which they are the largest part.
        """
        embeddings = self.get_input_embeddings().weight
        for weight in self.parameters():
            if weight is not embeddings and weight.data_ptr() % _ALIGNMENT:
                weight.data = weight.data.clone()

    def _remember(self, origin: Origin, name: str) -> None:
        self.origin = origin
        self.name_or_path = self.config.name_or_path = name
        card = origin.optional_file(CARD_NAME)
        self.card = card.read_text(encoding="utf-8", errors="replace") if card else None

    def set_dtype(self, dtype: str | torch.dtype | None = "auto") -> Self:
        """Run the encoder in another precision, on the device where the model is.

        Args:
            dtype: "float32", "bfloat16", "float16", "int8", or "auto" for the fastest that is safe there.
        """
        chosen = choose_dtype(dtype, self.device.type, self.config.int8)
        if chosen == torch.int8:
            quantize(self)
        elif dequantize(self).encoder.dtype != chosen:
            self.to(chosen)  # pyright: ignore[reportArgumentType]
        self.has_automatic_dtype = is_automatic(dtype)
        return self

    def train(self, mode: bool = True) -> Self:
        """Training ends the automatic choice of a dtype, and undoes one of float16, in which gradients vanish."""
        if mode and self.has_automatic_dtype:
            self.has_automatic_dtype = False
            if self.encoder.dtype == torch.float16:
                self.float()
        return super().train(mode)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """What `to`, `cuda`, `half` and the like call. An automatic dtype follows the device, until one is named."""
        device_type = self.device.type
        super()._apply(_sparing(self._float32_tensors(), fn), recurse)
        if _casts(fn):
            self.has_automatic_dtype = False
        elif self.has_automatic_dtype and self.device.type != device_type:
            self.set_dtype("auto")
        return self

    def _float32_tensors(self) -> list[Tensor]:
        """Those that stay in float32 when the model is loaded in half precision, with their gradients."""
        tensors = list(self.buffers())
        for name, weight in self.named_parameters():
            if set(name.split(".")).intersection(self._keep_in_fp32_modules_strict or ()):
                tensors += [weight] if weight.grad is None else [weight, weight.grad]
        return [tensor for tensor in tensors if tensor.dtype == torch.float32]

    def save_pretrained(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        save_directory: Any,
        is_main_process: bool = True,
        *,
        processor: Any = None,
        push_to_hub: bool = False,
        **options: Any,
    ) -> None:
        """Write a complete model folder: full weights, processor, code and card.

        Args:
            save_directory: the folder.
            is_main_process: whether this process writes. Of several in one run, only the first does.
            processor: by default the model's own, which a model made by `from_encoder` has only after training.
            push_to_hub: also upload those files, to `repo_id` or else to a repository of the folder's name.
            options: `state_dict`, `max_shard_size`, `variant` and `save_original_format`, and those of `push_to_hub`.
        """
        if self._hf_peft_config_loaded:  # by `load_adapter` or `add_adapter`; transformers saves the adapter alone
            super().save_pretrained(save_directory, is_main_process, push_to_hub=push_to_hub, **options)
            return
        if not self.should_save_on_this_rank(is_main_process):
            return
        folder = Path(save_directory)
        saving, uploading = _split_save_options(options)
        # A processor that waits in a folder without a model was saved there for this one.
        waits = (folder / PROCESSOR_NAME).exists() and not (folder / CONFIG_NAME).exists()
        if processor is None and (push_to_hub or not waits):
            processor = self._own_processor(required=push_to_hub)
        repo_id = uploading.pop("repo_id", None) or folder.absolute().name
        upload = self._upload(repo_id, **uploading) if push_to_hub else None
        files = save_folder(self, processor, folder, **saving)
        if upload:
            upload.send(folder, files)

    def push_to_hub(  # pyright: ignore[reportIncompatibleVariableOverride]
        self, repo_id: str, processor: Any = None, *, max_shard_size: int | str = "50GB", **options: Any
    ) -> CommitInfo:
        """Upload a complete model folder.

        Args:
            repo_id: the repository, which is created if need be.
            processor: as in `save_pretrained`.
            max_shard_size: the size of the largest file of weights.
            options: `private`, `token`, `revision`, `create_pr`, `commit_message`, `commit_description` and `tags`.
        """
        if self._hf_peft_config_loaded:
            raise ValueError("to upload this model's peft adapter, use save_pretrained(folder, push_to_hub=True)")
        processor = processor or self._own_processor(required=True)
        upload = self._upload(repo_id, **options)
        with TemporaryDirectory() as folder:
            files = save_folder(self, processor, Path(folder), max_shard_size=max_shard_size)
            return upload.send(Path(folder), files)

    def _upload(self, repo_id: str, tags: str | Sequence[str] | None = None, **options: Any) -> Upload:
        """A prepared upload, with the given tags and those of `add_model_tags`."""
        given = [tags] if isinstance(tags, str) else list(tags or ())
        return Upload(repo_id, tags=given + (self.model_tags or []), **options).prepare()

    def _own_processor(self, required: bool) -> Any:
        if self.processor is not None:
            return self.processor
        if self.origin and self.origin.optional_file(PROCESSOR_NAME):
            return DMCAProcessor.from_pretrained(self.origin.name, **self.origin.options)
        if required:
            raise ValueError("this model has no processor of its own, and cannot be used without one: pass processor=")
        logger.warning("This model has no processor of its own: pass processor=, or save one into the same folder.")
        return None


def _take_dtype(kwargs: dict[str, Any]) -> Any:
    """Remove the dtype, under either of its names, from the arguments of `from_pretrained` or `from_encoder`."""
    dtype, under_old_name = kwargs.pop("dtype", None), kwargs.pop("torch_dtype", None)
    return under_old_name if is_automatic(dtype) else dtype


def _take_config(origin: Origin, kwargs: dict[str, Any]) -> DMCAConfig:
    """Remove the config, and changes to its fields, from the arguments of `from_pretrained`."""
    given = kwargs.pop("config", None)
    changes = {name: kwargs.pop(name) for name in _CONFIG_FIELDS if name in kwargs}
    if given is None:
        file = origin.file(CONFIG_NAME)
        if json.loads(file.read_bytes()).get("model_type") != DMCAConfig.model_type:
            raise ValueError(f"{origin.name} is not a DMCA model; to train one over an encoder, use from_encoder")
        config = DMCAConfig.from_pretrained(file, **changes)
    elif isinstance(given, str | Path):
        config = DMCAConfig.from_pretrained(given, **hub_options(kwargs), **changes)
    else:
        config = copy.deepcopy(given)
        config.update(changes)
    config.settle()
    return config


def _split_save_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of `save_pretrained` that are for writing, and those for the upload. Any other raises TypeError."""
    saving, uploading = {}, {}
    for name, value in options.items():
        if name in _SAVE_OPTIONS:
            saving[name] = value
        elif name in _UPLOAD_OPTIONS:
            uploading[name] = value
        elif name in _RETIRED_OPTIONS:
            logger.warning(f"{name} has no effect: transformers always writes the weights itself, as safetensors.")
        else:
            raise TypeError(f"save_pretrained has no option {name!r}")
    return saving, uploading


def _device_type(device_map: Any) -> str:
    """The type of the device that `from_pretrained` puts a model on."""
    placement = check_and_set_device_map(device_map)
    if placement is None:
        return "cpu"
    if isinstance(placement, str):  # "auto" and its like
        return best_device()
    device = next(iter(placement.values()))
    return "cpu" if device == "disk" else torch.device(device).type


def _sparing(spared: list[Tensor], convert: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """A conversion that moves the `spared` tensors as `convert` does, but never halves their precision."""
    by_identity = {id(tensor): tensor for tensor in spared}

    def convert_or_spare(tensor: Tensor) -> Tensor:
        converted = convert(tensor)
        if id(tensor) in by_identity and converted.dtype in (torch.float16, torch.bfloat16):
            return tensor.to(converted.device)
        return converted

    return convert_or_spare


def _casts(convert: Callable[[Tensor], Tensor]) -> bool:
    """Whether a conversion names a dtype, even the one that the weights have already."""
    return any(convert(torch.empty(0, dtype=dtype)).dtype != dtype for dtype in (torch.float32, torch.float16))
