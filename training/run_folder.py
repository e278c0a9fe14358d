"""The checkpoints in a run's output folder."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers.utils import SAFE_WEIGHTS_NAME


def finished_checkpoints(folder: str | Path) -> dict[int, Path]:
    """The checkpoints that were written to their end, by ascending step."""
    found = {}
    for state in Path(folder).glob("checkpoint-*/trainer_state.json"):  # the file that is written last
        if (text := state.read_bytes().rstrip()).endswith(b"\n}"):
            found[json.loads(text)["global_step"]] = state.parent
    return dict(sorted(found.items()))


def mean_weights(checkpoints: Sequence[Path]) -> dict[str, Tensor]:
    saved = [load_file(checkpoint / SAFE_WEIGHTS_NAME) for checkpoint in checkpoints]
    return {name: torch.stack([tensors[name] for tensors in saved]).mean(0) for name in saved[0]}
