"""Checkpoints stored as a difference from a public encoder: low-rank factors, and the heads whole."""

import copy
import gzip
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedTokenizerFast
from transformers.utils import PROCESSOR_NAME

from ..configuration_dmca import DMCAConfig
from .base_encoder import file_digests, load_base
from .hub_folder import CARD_NAME, staged
from .origin import Origin, hub_options
from .shipped import PRETRAINED, shipped_encoders

DELTA_NAME = "delta.safetensors"
TOKENIZER_NAME = "tokenizer.json.gz"
_SPECIAL_NAME = "special_tokens_map.json"
_DIGESTS = "base_sha256"  # the key, in the metadata of the delta's tensors, of the base encoder's `file_digests`
DOWN, UP = "factor_down", "factor_up"  # a matrix `m.weight` changes by `m.factor_up @ m.factor_down`


def save_delta_folder(
    folder: Path, model: Any, processor: Any, tensors: Mapping[str, Tensor], frozen: str, base: str
) -> None:
    """Write a delta folder. It needs this package and the base encoder, and nothing else.

    Args:
        folder: where to write.
        model: gives the config and the card.
        processor: the model's processor.
        tensors: the trained ones, which are the low-rank factors and the head.
        frozen: the `fingerprint` of the encoder's weights under the factors.
        base: the folder or Hub id of the encoder that has those weights.
    """
    config = copy.deepcopy(model.config)
    origin = Origin.pinned(base, {})
    if fingerprint(load_base(origin, config.encoder_config)) != frozen:
        raise ValueError(f"the last training did not start from the weights of {base!r}, so it has no delta from them")
    config.base_encoder, config.base_revision, config.base_fingerprint = base, origin.commit, frozen
    halved = {name: tensor.half() for name, tensor in tensors.items()}
    with staged(folder) as stage:
        config.save_pretrained(stage)
        save_file(halved, stage / DELTA_NAME, {_DIGESTS: json.dumps(file_digests(origin))})
        processor.to_json_file(stage / PROCESSOR_NAME)
        _save_tokenizer(processor.tokenizer, stage)
        if model.card:
            (stage / CARD_NAME).write_text(model.card, encoding="utf-8")


def load_delta(origin: Origin, config: DMCAConfig, dtype: torch.dtype) -> dict[str, Tensor]:
    """The full weights of the delta at `origin`, whose config is `config`, with the merged matrices in `dtype`."""
    file = origin.file(DELTA_NAME)
    with safe_open(file, "pt") as header:
        digests = json.loads((header.metadata() or {}).get(_DIGESTS, "{}"))
    base = Origin(str(config.base_encoder), origin.options | {"revision": config.base_revision, "subfolder": ""})
    weights = load_base(base, config.encoder_config, digests)
    if fingerprint(weights) != config.base_fingerprint:
        raise ValueError(f"{origin.name} was trained on other weights than {base.name!r} now has")
    encoder = {f"encoder.{name}": tensor for name, tensor in weights.items()}
    return merge_factors(encoder | load_file(file), dtype)


def fingerprint(weights: Mapping[str, Tensor]) -> str:
    """A digest of 256 values from every tensor: enough to tell encoders apart, without reading a gigabyte."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        values = weights[name].detach().flatten()
        sample = values[:: max(1, len(values) // 256) | 1].to("cpu", torch.bfloat16).float()
        digest.update(name.encode() + sample.numpy().tobytes())
    return digest.hexdigest()


def merge_factors(weights: Mapping[str, Tensor], dtype: torch.dtype) -> dict[str, Tensor]:
    """The same weights, with each pair of low-rank factors added into its matrix in fp32 and stored in `dtype`."""
    merged = {}
    for name, tensor in weights.items():
        module, _, kind = name.rpartition(".")
        if kind == "weight" and f"{module}.{UP}" in weights:
            tensor = torch.addmm(tensor.float(), weights[f"{module}.{UP}"].float(), weights[f"{module}.{DOWN}"].float())
            tensor = tensor.to(dtype)
        if kind not in (DOWN, UP):
            merged[name] = tensor
    return merged


def find_tokenizer(path: Any, subfolder: str, kwargs: Mapping[str, Any]) -> Any:
    """The tokenizer of a model folder or a delta, given the arguments of a processor's `from_pretrained`."""
    origin = Origin(str(path), hub_options(kwargs) | {"subfolder": subfolder})
    config, _ = DMCAConfig.get_config_dict(origin.name, **origin.options)
    if config.get("base_encoder"):
        return _load_tokenizer(origin, config["base_encoder"])
    encoder = DMCAConfig(encoder_config=config.get("encoder_config")).encoder_config
    tokenizer = AutoTokenizer.from_pretrained(origin.name, config=encoder, **origin.options)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):  # what transformers builds when it finds no files
        raise ValueError("the model's tokenizer files are missing")
    return tokenizer


def _save_tokenizer(tokenizer: Any, folder: Path) -> None:
    """A compressed copy, which loads several times faster than transformers rebuilds the base encoder's."""
    (folder / TOKENIZER_NAME).write_bytes(gzip.compress(tokenizer.backend_tokenizer.to_str().encode(), mtime=0))
    (folder / _SPECIAL_NAME).write_text(json.dumps(tokenizer.special_tokens_map, indent=2) + "\n", encoding="utf-8")


def _load_tokenizer(origin: Origin, base_encoder: str) -> Any:
    """A delta's own tokenizer. The shipped deltas have none: their encoders share a vocabulary, which ships once."""
    if base_encoder in shipped_encoders() and origin.optional_file(TOKENIZER_NAME) is None:
        origin = Origin(str(PRETRAINED))
    special_tokens = json.loads(origin.file(_SPECIAL_NAME).read_bytes())
    with TemporaryDirectory() as folder:
        file = Path(folder, "tokenizer.json")
        file.write_bytes(gzip.decompress(origin.file(TOKENIZER_NAME).read_bytes()))
        tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(file), **special_tokens)
    tokenizer.init_kwargs.pop("tokenizer_file", None)
    return tokenizer
