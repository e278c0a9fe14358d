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
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModel, AutoTokenizer, PreTrainedTokenizerFast
from transformers.utils import CONFIG_NAME, logging
from transformers.utils.hub import cached_file

from ..configuration_dmca import DMCAConfig
from .hub_folder import share_weights

DELTA_NAME = "delta.safetensors"
_TOKENIZER_NAME, _SPECIAL_NAME = "tokenizer.json.gz", "special_tokens_map.json"
DOWN, UP = "factor_down", "factor_up"  # a matrix `m.weight` changes by `m.factor_up @ m.factor_down`


def hub_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those arguments of a `from_pretrained` call that say where its files are and how to fetch them."""
    names = "revision", "subfolder", "cache_dir", "force_download", "local_files_only", "proxies", "token"
    return {name: options[name] for name in names if name in options}


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    """A compressed copy, which loads several times faster than transformers rebuilds the base encoder's."""
    (folder / _TOKENIZER_NAME).write_bytes(gzip.compress(tokenizer.backend_tokenizer.to_str().encode(), mtime=0))
    (folder / _SPECIAL_NAME).write_text(json.dumps(tokenizer.special_tokens_map, indent=2) + "\n", encoding="utf-8")


def find_tokenizer(path: Any, subfolder: str, kwargs: Mapping[str, Any]) -> Any:
    """The tokenizer of a model folder or a delta."""
    location = hub_options(kwargs) | {"subfolder": subfolder}
    config, _ = DMCAConfig.get_config_dict(path, **location)
    if config.get("base_encoder"):
        return load_tokenizer(path, location)
    encoder = DMCAConfig(encoder_config=config.get("encoder_config")).encoder_config
    tokenizer = AutoTokenizer.from_pretrained(path, config=encoder, **location)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):  # what transformers builds when it finds no files
        raise ValueError("the model's tokenizer files are missing")
    return tokenizer


def load_tokenizer(path: Any, options: Mapping[str, Any]) -> Any:
    packed, special = (Path(str(cached_file(path, name, **options))) for name in (_TOKENIZER_NAME, _SPECIAL_NAME))
    with TemporaryDirectory() as folder:
        file = Path(folder, "tokenizer.json")
        file.write_bytes(gzip.decompress(packed.read_bytes()))
        tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(file), **json.loads(special.read_bytes()))
    tokenizer.init_kwargs.pop("tokenizer_file", None)
    return tokenizer


def save_delta(folder: Path, config: DMCAConfig, tensors: Mapping[str, Tensor], frozen: str, base: str) -> None:
    """Write trained `tensors` and a config that pins the encoder `base`, whose fingerprint must be `frozen`."""
    if fingerprint(load_base(base, config)) != frozen:
        raise ValueError(f"the last training did not start from the weights of {base!r}, so it has no delta from them")
    config = copy.deepcopy(config)
    config.base_encoder, config.base_fingerprint = base, frozen
    config.base_revision = None if Path(base).is_dir() else Path(str(cached_file(base, CONFIG_NAME))).parent.name
    config.save_pretrained(folder)
    save_file({name: tensor.half() for name, tensor in tensors.items()}, folder / DELTA_NAME)
    share_weights(folder, DELTA_NAME)


def load_delta(path: Any, config: DMCAConfig, dtype: torch.dtype, options: Mapping[str, Any]) -> dict[str, Tensor]:
    """The full weights of a delta checkpoint, with the merged matrices in `dtype`."""
    base = load_base(str(config.base_encoder), config, **{**options, "revision": config.base_revision, "subfolder": ""})
    if fingerprint(base) != config.base_fingerprint:
        raise ValueError(f"{path} was trained on other weights than {config.base_encoder!r} now has")
    delta = load_file(str(cached_file(path, DELTA_NAME, **options)))
    return merge_factors({f"encoder.{name}": tensor for name, tensor in base.items()} | delta, dtype)


def load_base(name: str, config: DMCAConfig, **options: Any) -> dict[str, Tensor]:
    """The fp32 weights of a bare encoder, without its pooler and any layers above those that `config` keeps."""
    options["num_hidden_layers"] = config.encoder_config.num_hidden_layers
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # its language-model head is unused by design; missing weights are checked below
    try:
        encoder, report = AutoModel.from_pretrained(
            name, dtype=torch.float32, add_pooling_layer=False, output_loading_info=True, **options
        )
    finally:
        logging.set_verbosity(verbosity)
    if report["missing_keys"]:
        raise ValueError(f"the encoder {name!r} lacks weights, such as {min(report['missing_keys'])}")
    return encoder.state_dict()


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
