"""The complete model folder: weights, processor, code and card. It loads offline, without the package."""

import json
import shutil
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import PreTrainedModel
from transformers.utils import CONFIG_NAME

from .remote_code import AUTO_MAP, PIPELINES, write_code

CARD_NAME = "README.md"
STAGE_NAME = ".unfinished"
_WEIGHT_PATTERNS = ("model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json")


def save_folder(model: Any, processor: Any, folder: Path, **options: Any) -> list[str]:
    """Write a complete model folder. Every way to save a model ends here.

    Args:
        model: gives the weights, the config and the card.
        processor: its processor, or None to leave the folder's as it is.
        folder: where to write. Files that are no part of a model are left alone.
        options: those of `PreTrainedModel.save_pretrained`, such as `max_shard_size`.

    Returns:
        The names of the files that were written.
    """
    with staged(folder) as stage:
        PreTrainedModel.save_pretrained(model, stage, **options)
        _update(stage / CONFIG_NAME, auto_map=AUTO_MAP, custom_pipelines=PIPELINES)
        if processor is not None:
            processor.save_pretrained(stage)
        write_code(stage)
        if model.card:
            (stage / CARD_NAME).write_text(model.card, encoding="utf-8")
        written = sorted(file.name for file in stage.iterdir())
    if not options.get("variant"):
        _remove_earlier_weights(folder, written)
    return written


@contextmanager
def staged(folder: Path) -> Generator[Path]:
    """A place to write a model's files, which move into `folder` only once all are whole.

    Raises:
        OSError: if they cannot be written, as on a full disk. `folder` is then as it was.
    """
    is_new = not folder.exists()
    stage = folder / STAGE_NAME
    shutil.rmtree(stage, ignore_errors=True)  # left by a process that was killed
    try:
        stage.mkdir(parents=True)
        yield stage
        for weights in stage.glob("*.safetensors"):
            shutil.copymode(stage / CONFIG_NAME, weights)  # safetensors writes files that only their owner can read
        for file in stage.iterdir():
            file.replace(folder / file.name)
    except Exception as error:
        is_nameless = isinstance(error, OSError) and not error.filename
        if is_nameless or type(error) in (SafetensorError, Exception):  # the last is how tokenizers fails
            raise OSError(f"cannot write to {folder}: {error}") from error
        raise
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it stayed empty


def _remove_earlier_weights(folder: Path, written: list[str]) -> None:
    """transformers would load an earlier model's single file in place of new shards."""
    for pattern in _WEIGHT_PATTERNS:
        for file in folder.glob(pattern):
            if file.name not in written:
                file.unlink()


def _update(path: Path, **fields: Any) -> None:
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields, indent=2) + "\n", encoding="utf-8")
