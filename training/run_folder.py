"""A run's output folder: its checkpoints, their mean, and the digest that says which run it holds."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers.utils import SAFE_WEIGHTS_NAME

from ..dialogues.dialogue import Dialogue, InputError
from ..dialogues.dialogue_json import dialogue_json

MODEL_FOLDER, DELTA_FOLDER = "model", "delta"
_DIGEST_NAME = "run.sha256"


def trained_tensors(model: nn.Module) -> dict[str, Tensor]:
    """The weights of a `model` that are not frozen, which are all that a checkpoint holds."""
    return {name: p.detach().cpu() for name, p in model.named_parameters() if p.requires_grad}


def finished_checkpoints(folder: str | Path) -> dict[int, Path]:
    """The checkpoints in a `folder` that were written to their end, by ascending step."""
    found = {}
    for state in Path(folder).glob("checkpoint-*/trainer_state.json"):  # the file that is written last
        text = state.read_bytes().rstrip()
        if text.endswith(b"\n}"):
            found[json.loads(text)["global_step"]] = state.parent
    return dict(sorted(found.items()))


def load_mean_of_checkpoints(model: nn.Module, folder: str | Path, last_step: int, count: int) -> int:
    """Give a `model` the mean of the last `count` checkpoints in a `folder` up to `last_step`. Returns their number."""
    reached = [path for step, path in finished_checkpoints(folder).items() if step <= last_step]
    saved = [load_file(checkpoint / SAFE_WEIGHTS_NAME) for checkpoint in reached[-count:]]
    if saved:
        mean = {name: torch.stack([tensors[name] for tensors in saved]).mean(0) for name in saved[0]}
        model.load_state_dict(mean, strict=False)
    return len(saved)


def run_digest(settings: Any, sets: Iterable[Sequence[Dialogue]], weights: Iterable[Path]) -> str:
    """A digest of all that decides the result of a run.

    Args:
        settings: its options, in any form that JSON can hold.
        sets: its training and validation dialogues.
        weights: the files of the models that it learns from.
    """
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for dialogues in sets:
        digest.update(f"{len(dialogues)} dialogues".encode())
        for dialogue in dialogues:
            digest.update(json.dumps(dialogue_json(dialogue), sort_keys=True).encode())
    for path in weights:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def claim_folder(folder: Path, digest: str) -> str | None:
    """Mark a `folder` as that of the run with this `digest`, and return the checkpoint to go on from, if any.

    Raises:
        InputError: if the folder holds the results of another run.
    """
    checkpoints = finished_checkpoints(folder)
    marker = folder / _DIGEST_NAME
    if not checkpoints and not (folder / MODEL_FOLDER).exists():
        folder.mkdir(parents=True, exist_ok=True)
        marker.write_text(digest)
    elif not marker.exists() or marker.read_text() != digest:
        raise InputError(
            f"{folder} holds a run with other options, data, teacher or process count; use another --output_dir"
        )
    return str(checkpoints[max(checkpoints)]) if checkpoints else None
