"""A whole training run, described by one flat YAML file."""

import gc
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
import yaml
from huggingface_hub.errors import StrictDataclassError
from transformers import set_seed

from ..checkpoints.hub_folder import CARD_NAME
from ..checkpoints.shipped import resolve_model
from ..configuration_dmca import DMCAConfig
from ..dataset_scripts.diaasq import load_diaasq
from ..dataset_scripts.reader import read_dialogues
from ..dialogues.dialogue import Annotation, Dialogue, InputError, Span
from ..dialogues.dialogue_json import parse_dialogue
from ..modeling_dmca.encoder.hardware import best_device, has_bf16
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca.processing_dmca import DMCAProcessor
from .arguments import DMCATrainingArguments
from .run_folder import finished_checkpoints
from .scoring import gold_labels
from .trainer import DMCATrainer

_DIAASQ = "diaasq:"
_PROCESSOR_OPTIONS = ("lowercase", "max_turns", "max_tokens")
_RUN_NAME = "run.sha256"
_SHARED_WITH_TEACHER = ("data_dir", "use_cpu", "bf16", "disable_tqdm")


@dataclass
class Recipe:
    """What a run starts from and learns. Every other key is an option of the config, the processor or the Trainer.

    Attributes:
        encoder: a bare encoder to train a new model over.
        encoder_options: overrides of that encoder's configuration.
        model: in place of `encoder`, a DMCA model to fine-tune: "default", a folder or a Hub id.
        train: files of labelled dialogues, or "diaasq:zh" and "diaasq:en" for DiaASQ's training split.
        valid: the same for validation; each is scored by itself.
        data_dir: a local copy of DiaASQ, in place of the download.
        card: `data`, `limits` and header fields for the model card.
    """

    encoder: str | None = None
    encoder_options: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    train: list[str] | str = field(default_factory=list)
    valid: list[str] | str = field(default_factory=list)
    data_dir: str | None = None
    card: dict[str, Any] = field(default_factory=dict)

    def load(self, sources: list[str] | str, split: str) -> dict[str, list[Dialogue]]:
        sets = {}
        for source in [sources] if isinstance(sources, str) else sources:
            if source.startswith(_DIAASQ):
                rows = load_diaasq(source.removeprefix(_DIAASQ), self.data_dir)[split]
                sets[source] = [parse_dialogue(row) for row in rows]
                continue
            sets[source] = list(read_dialogues(source, labels=True))
            try:
                gold_labels(sets[source])
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
        return sets


def read_options(path: str | Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """The keys of a recipe file, over the defaults for this machine and under `--key value` overrides."""
    words = [part for word in overrides for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if len(words) % 2 or not all(key.startswith("--") for key in words[::2]):
        raise InputError(f"overrides are pairs of --key and value, unlike {' '.join(overrides)!r}")
    try:
        given = yaml.safe_load(Path(path).read_bytes())
        changed = {key[2:].replace("-", "_"): yaml.safe_load(v) for key, v in zip(words[::2], words[1::2], strict=True)}
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(given, dict):
        raise InputError(f"{path}: a recipe is a mapping of keys to values")
    options = {
        "use_cpu": best_device() == "cpu",
        "dataloader_pin_memory": False,
        "save_strategy": "epoch",
        "save_total_limit": 2,
        "logging_steps": 50,
        "ddp_find_unused_parameters": False,
    }
    options |= given | changed
    options.setdefault("bf16", has_bf16("cpu" if options["use_cpu"] else None))
    if options.get("valid"):
        best = options.get("averaged_checkpoints", 1) == 1
        options = {"eval_strategy": "epoch", "load_best_model_at_end": best, "metric_for_best_model": "f1"} | options
    # YAML reads no as false.
    options = {key: "no" if value is False and key.endswith("_strategy") else value for key, value in options.items()}
    return {key: _number(value) for key, value in options.items()}


def _number(value: Any) -> Any:
    """YAML reads 1e-5 as text."""
    try:
        return float(value) if isinstance(value, str) and "e-" in value else value
    except ValueError:
        return value


def run_recipe(options: dict[str, Any]) -> DMCATrainer:
    """Train, or go on from the last checkpoint in `output_dir`, and write `model/` and, where possible, `delta/`."""
    try:
        plan = _plan(options)
        recipe, trainer = plan.recipe, _build_trainer(plan, options)
    except (ValueError, TypeError, StrictDataclassError) as error:
        raise InputError(" ".join(str(error).split())) from error
    trainer.train(resume_from_checkpoint=plan.checkpoint, card=recipe.card)
    folder = Path(trainer.args.output_dir)
    trainer.save_model(str(folder / "model"))
    if recipe.encoder and trainer.args.rank:
        trainer.save_delta(folder / "delta", recipe.encoder)
    return trainer


@dataclass
class _Plan:
    """A recipe's keys, each with its owner, its data, and the checkpoint to go on from."""

    recipe: Recipe
    config: dict[str, Any]
    processing: dict[str, Any]
    args: DMCATrainingArguments
    train: list[Dialogue]
    valid: dict[str, list[Dialogue]]
    checkpoint: str | None


def _plan(options: dict[str, Any]) -> _Plan:
    remaining = dict(options)

    def take(names: Any) -> dict[str, Any]:
        return {name: remaining.pop(name) for name in names if name in remaining}

    recipe = Recipe(**take(each.name for each in fields(Recipe)))
    config, processing = take(DMCAConfig.__annotations__), take(_PROCESSOR_OPTIONS)
    arguments = take(each.name for each in fields(DMCATrainingArguments))
    if remaining:
        raise InputError(f"unknown recipe keys: {', '.join(remaining)}")
    if (recipe.encoder is None) == (recipe.model is None):
        raise InputError("a recipe names either an encoder or a model to start from")
    arguments.setdefault("tune_threshold", "threshold" not in config)
    args = DMCATrainingArguments(**arguments)
    train = [each for dialogues in recipe.load(recipe.train, "train").values() for each in dialogues]
    if not train:
        raise InputError("there is nothing to train on: name labelled dialogues with --train FILE")
    valid = recipe.load(recipe.valid, "validation")
    if len(short := {Path(source).name: each for source, each in valid.items()}) == len(valid):
        valid = short  # the names go on the card, where the user's folders do not belong
    data = [[(d.turns, _sorted(d.labels)) for d in each] for each in (train, *valid.values())]
    checkpoint = _last_checkpoint(Path(str(args.output_dir)), [options, args.world_size, data])
    return _Plan(recipe, config, processing, args, train, valid, checkpoint)


def _build_trainer(plan: _Plan, options: dict[str, Any]) -> DMCATrainer:
    recipe, config, processing, args = plan.recipe, plan.config, plan.processing, plan.args
    if args.teacher and recipe.encoder and Path(args.teacher).suffix in (".yaml", ".yml"):
        args.teacher = _train_teacher(args.teacher, options, Path(str(args.output_dir), "teacher"))

    set_seed(args.seed)
    if recipe.encoder:
        model = DMCAForQuadExtraction.from_encoder(recipe.encoder, recipe.encoder_options, **config)
        processor = DMCAProcessor.from_encoder(recipe.encoder, **processing)
    else:
        model = DMCAForQuadExtraction.from_pretrained(resolve_model(recipe.model), dtype=torch.float32, **config)
        processor = DMCAProcessor.from_pretrained(resolve_model(recipe.model), **processing)
    return DMCATrainer(model, args, processor, plan.train, plan.valid or None)


def _train_teacher(path: str, options: dict[str, Any], folder: Path) -> str:
    """Run, or resume, a teacher's own recipe in `folder`, and return its model."""
    shared = {key: options[key] for key in _SHARED_WITH_TEACHER if key in options}
    own = read_options(path) | shared | {"output_dir": str(folder)}
    if (folder / "model" / CARD_NAME).exists():  # the file that is written last
        _plan(own)  # refuses the result of another recipe
    else:
        run_recipe(own).accelerator.wait_for_everyone()
    gc.collect()  # a Trainer holds its model in reference cycles
    return str(folder / "model")


def _sorted(labels: Annotation[Span] | None) -> Any:
    return labels and [labels.quads, *map(sorted, labels.mentions.values()), *map(sorted, labels.pairs.values())]


def _last_checkpoint(folder: Path, run: Any) -> str | None:
    """The last checkpoint that was written to its end. One of a different `run` is refused."""
    digest = hashlib.sha256(json.dumps(run, sort_keys=True, default=str).encode()).hexdigest()
    steps = finished_checkpoints(folder)
    marker = folder / _RUN_NAME
    if not steps and not (folder / "model").exists():
        folder.mkdir(parents=True, exist_ok=True)
        marker.write_text(digest)
    elif not marker.exists() or marker.read_text() != digest:
        raise InputError(f"{folder} holds a run with other options, data or process count; use another --output_dir")
    return str(steps[max(steps)]) if steps else None
