"""The public encoder that a model starts from: its weights, and the proof that their files are whole."""

import copy
import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants
from torch import Tensor
from transformers import AutoConfig, AutoModel, PreTrainedConfig
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, WEIGHTS_INDEX_NAME, WEIGHTS_NAME, logging

from .origin import Origin

_WEIGHT_FILES = (SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME, WEIGHTS_NAME, WEIGHTS_INDEX_NAME)  # as transformers tries
_SHA256 = re.compile(r"[0-9a-f]{64}")
_SLOW_TO_READ = 10_000_000  # bytes; the digest of a smaller file is not worth remembering


def load_base_config(base: Origin, changes: Mapping[str, Any]) -> PreTrainedConfig:
    """The configuration of a bare encoder, with `changes` to its fields. A field that it lacks raises TypeError."""
    config = AutoConfig.from_pretrained(base.name, **base.options | dict(changes))
    for name in changes:
        if not hasattr(config, name):  # transformers drops it
            raise TypeError(f"encoder_options: the config of a {config.model_type!r} encoder has no field {name!r}")
    if getattr(config, "layer_types", None):  # as in ModernBERT: one for each layer that is kept
        config.layer_types = config.layer_types[: config.num_hidden_layers]
    return config


def load_base(base: Origin, config: PreTrainedConfig, digests: Mapping[str, str] | None = None) -> dict[str, Tensor]:
    """The float32 weights of a bare encoder, without its pooler.

    Args:
        base: where the encoder is.
        config: its configuration. Layers above those that it counts are left out.
        digests: what `file_digests` gave when a delta was trained on it.

    Raises:
        ValueError: if a file is damaged or replaced, or lacks weights.
    """
    for name, file in _weight_files(base).items():
        _verify(file, (digests or {}).get(name))
    options: dict[str, Any] = base.options | {"force_download": False}  # the files that were just verified
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # its language-model head is unused by design; missing weights are checked below
    try:
        encoder, report = AutoModel.from_pretrained(
            base.name,
            config=copy.deepcopy(config),
            dtype=torch.float32,
            attn_implementation="eager",
            output_loading_info=True,
            **options,
        )
    finally:
        logging.set_verbosity(verbosity)
    weights = {name: tensor for name, tensor in encoder.state_dict().items() if not name.startswith("pooler.")}
    missing = weights.keys() & set(report["missing_keys"])
    if missing:
        raise ValueError(f"the encoder {base.name!r} lacks weights, such as {min(missing)}")
    return weights


def file_digests(base: Origin) -> dict[str, str]:
    """The SHA-256 of each file of an encoder's weights, by its name."""
    return {name: _digest(file) for name, file in _weight_files(base).items()}


def _weight_files(base: Origin) -> dict[str, Path]:
    for name in _WEIGHT_FILES:
        file = base.optional_file(name)
        if file and name.endswith(".json"):
            shards = set(json.loads(file.read_bytes())["weight_map"].values())
            return {shard: base.file(shard) for shard in sorted(shards)}
        if file:
            return {name: file}
    return {SAFE_WEIGHTS_NAME: base.file(SAFE_WEIGHTS_NAME)}  # for the error that says why there is none


def _verify(file: Path, recorded: str | None) -> None:
    """Compare a file with its recorded digest or, failing that, with the one that names it in the Hub's cache."""
    blob = file.readlink() if file.is_symlink() else file
    is_named_by_digest = blob.parent.name == "blobs" and _SHA256.fullmatch(blob.name)
    expected = recorded or (blob.name if is_named_by_digest else None)
    if expected is None or _digest(file) == expected:
        return
    if "snapshots" in file.parts:
        remedy = "delete that file, and it is downloaded again"
    else:
        remedy = "restore the file that the model was trained on"
    raise ValueError(f"the encoder's weights in {file.resolve()} are damaged or were replaced; {remedy}")


def _digest(file: Path) -> str:
    """A file's SHA-256. It is remembered in the Hugging Face cache for as long as the file is not written to."""
    status = file.stat()
    state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    note = Path(constants.HF_ASSETS_CACHE, "dmca", "digests", hashlib.sha256(bytes(file.resolve())).hexdigest())
    with suppress(OSError):
        noted_state, _, digest = note.read_text(encoding="ascii", errors="replace").partition("\n")
        if noted_state == state and _SHA256.fullmatch(digest):
            return digest
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    if status.st_size >= _SLOW_TO_READ:
        with suppress(OSError):  # with a read-only cache, the file is read at every start
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(f"{state}\n{digest}", encoding="ascii")
    return digest
