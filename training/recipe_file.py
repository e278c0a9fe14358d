"""A recipe's keys: those of its YAML file, of the files that it extends, and of the command line."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from types import NoneType
from typing import Any, get_args

import yaml

from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import InputError
from ..modeling_dmca.encoder.hardware import best_device, has_bf16
from .arguments import DMCATrainingArguments

_MERGED_KEYS = ("card", "encoder_options")  # a recipe changes single entries of these, and keeps the others
_DEFAULTS = {
    "dataloader_pin_memory": False,
    "save_strategy": "epoch",
    "save_total_limit": 2,
    "logging_steps": 50,
    "ddp_find_unused_parameters": False,
}


def read_options(path: str | Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """The keys of a recipe, with defaults for this machine.

    Args:
        path: the recipe's YAML file.
        overrides: the words of a command line, `--key value` or `--key=value`, which replace the file's keys.
    """
    given = _read_file(Path(path)) | _read_overrides(overrides)
    options = _DEFAULTS | {key: _as_meant(key, value) for key, value in given.items()}
    options.setdefault("use_cpu", best_device() == "cpu")
    options.setdefault("bf16", not options.get("fp16") and has_bf16("cpu" if options["use_cpu"] else None))
    if options.get("valid"):
        options.setdefault("eval_strategy", "epoch")
        options.setdefault("metric_for_best_model", "f1")
        options.setdefault("load_best_model_at_end", _can_end_with_the_best(options))
    return options


def _can_end_with_the_best(options: dict[str, Any]) -> bool:
    """Whether every checkpoint is evaluated, and none are to be averaged."""
    strategy = options["eval_strategy"]
    if options.get("averaged_checkpoints", 1) != 1 or strategy == "no":
        return False
    if strategy == options["save_strategy"] == "steps":
        return options.get("save_steps", 500) % (options.get("eval_steps") or options["logging_steps"]) == 0
    return options["save_strategy"] in (strategy, "best")


def _read_file(path: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself")
    own = _parse_yaml(path.read_bytes(), path)
    if not isinstance(own, dict):
        raise InputError(f"{path}: a recipe is a mapping of keys to values")
    parent = own.pop("extends", None)
    if parent is None:
        return own
    if not isinstance(parent, str) or not (path.parent / parent).is_file():
        raise InputError(f"{path}: extends names one recipe file, from this one's folder; {parent!r} is none")

    inherited = _read_file(path.parent / parent, (*extended_by, path.resolve()))
    for key in _MERGED_KEYS:
        if isinstance(inherited.get(key), dict) and isinstance(own.get(key), dict):
            own[key] = inherited[key] | own[key]
    return inherited | own


def _read_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    words = []
    for word in overrides:
        words += word.split("=", 1) if word.startswith("--") else [word]
    flags, values = words[::2], words[1::2]
    if len(flags) != len(values) or not all(flag.startswith("--") for flag in flags):
        raise InputError(f"overrides are pairs of --key and value, unlike {' '.join(overrides)!r}")
    changed = {}
    for flag, value in zip(flags, values, strict=True):
        changed[flag.removeprefix("--").replace("-", "_")] = _parse_yaml(value, flag)
    return changed


def _parse_yaml(text: str | bytes, place: object) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{place}: not valid YAML: {' '.join(str(error).split())}") from None


def _takes_a_number(key: Any) -> bool:
    for each in *fields(DMCATrainingArguments), *fields(DMCAConfig):
        if each.name == key:
            kinds = set(get_args(each.type) or [each.type])
            return kinds <= {int, float, NoneType}
    return False


def _as_meant(key: Any, value: Any) -> Any:
    """YAML reads no as false, and 1e-5 or a quoted number as text."""
    if value is False and str(key).endswith("_strategy"):
        return "no"
    if not (isinstance(value, str) and _takes_a_number(key)):
        return value
    try:
        return int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise InputError(f"{key} must be a number, not {value!r}") from None
