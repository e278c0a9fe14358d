"""Loads the model that the command line names, on the best device."""

import os
from argparse import Namespace
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import torch
from transformers.utils import logging

from ..checkpoints.shipped import resolve_model
from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import InputError
from ..modeling_dmca.encoder.hardware import best_device
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca.processing_dmca import DMCAProcessor


def load_model(args: Namespace) -> tuple[DMCAForQuadExtraction, DMCAProcessor]:
    """The model of `args.model`, on `args.device` in `args.dtype`, and its processor.

    Raises:
        InputError: if the device cannot be used, or the model is absent, damaged or of another kind.
    """
    device = choose_device("cpu" if args.dtype == "int8" and args.device == "auto" else args.device)
    path = resolve_model(args.model)
    try:
        if (Path(path).is_absolute() or path.startswith(".")) and not Path(path).is_dir():
            raise ValueError("there is no such folder")
        config, _ = DMCAConfig.get_config_dict(path)
        if config.get("model_type") != DMCAConfig.model_type:
            raise ValueError("it is not a DMCA model: it has no config.json that says so")
        with without_progress_bars():
            model = DMCAForQuadExtraction.from_pretrained(path, dtype=args.dtype, device_map=device)
        return model, DMCAProcessor.from_pretrained(path)
    except Exception as error:  # the Hub client, safetensors, tokenizers and torch each raise types of their own
        raise InputError(f"cannot load the model {args.model or path}: {_first_line(error)}") from error


@contextmanager
def without_progress_bars() -> Generator[None]:
    """Hide transformers' bars for reading and writing weights. That of a download stays."""
    hook = logging.set_tqdm_hook(lambda bar, values, options: bar(*values, **options | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)


def choose_device(name: str) -> torch.device:
    """The named device, or for "auto" the best one. Processes of one launch each take a GPU of their own."""
    try:
        device = torch.device(best_device() if name == "auto" else name)
        if device.type == "cuda" and device.index is None and torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot use the device {name}: {_first_line(error)}") from error
    return device


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
