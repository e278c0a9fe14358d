"""A whole training run, from the keys of a recipe to a model folder and its scores."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from transformers import set_seed

from ..checkpoints.shipped import resolve_model
from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import Dialogue, InputError
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca.processing_dmca import DMCAProcessor
from .arguments import DMCATrainingArguments
from .metrics_file import METRICS_NAME, over_seeds, write_metrics
from .recipe_file import read_options
from .run_folder import DELTA_FOLDER, MODEL_FOLDER, claim_folder, run_digest
from .sources import Folders, parse_sources, read_named_sets, read_training_set
from .trainer import DMCATrainer

_CONFIG_KEYS = (*DMCAConfig.__annotations__, "quad_scorer")
_PROCESSOR_KEYS = ("lowercase", "max_turns", "max_tokens", "tidy")
_FOLDER_KEYS = tuple(each.name for each in fields(Folders))
_EARLIER_RUNS = {"teacher": MODEL_FOLDER, "start_from": DELTA_FOLDER}  # keys that may name a recipe, and what they take
_SHARED_WITH_EARLIER_RUNS = (*_FOLDER_KEYS, "use_cpu", "bf16", "disable_tqdm")
_NO_PART_OF_TRAINING = ("test", "card", *_FOLDER_KEYS)  # a run resumes whatever these are


@dataclass
class Recipe:
    """What a run starts from and learns. Other keys are of `Folders`, the config, the processor or the Trainer.

    Attributes:
        encoder: a bare encoder to train a new model over.
        encoder_options: overrides of that encoder's configuration.
        model: in place of `encoder`, a DMCA model to fine-tune: a shipped one, a folder or a Hub id.
        train: the sources of labelled dialogues to train on; see `sources.parse_sources`.
        valid: those for validation; each is scored by itself.
        test: those that the finished model is scored on, and that choose nothing.
        card: `data`, `limits` and header fields for the model card.
    """

    encoder: str | None = None
    encoder_options: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    train: Any = None
    valid: Any = None
    test: Any = None
    card: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Plan:
    """A recipe's keys, each with its owner, its data, and the checkpoint to go on from."""

    recipe: Recipe
    config: dict[str, Any]
    processing: dict[str, Any]
    args: DMCATrainingArguments
    train: list[Dialogue]
    valid: dict[str, list[Dialogue]]
    test: dict[str, list[Dialogue]]
    checkpoint: str | None


def run_recipe(options: dict[str, Any]) -> DMCATrainer:
    """Train, or go on from the last checkpoint, and write `model/`, `metrics.json` and, where possible, `delta/`.

    Args:
        options: the result of `read_options`. With `seeds`, each seed has its own run in `output_dir/seed-N`.

    Returns:
        The Trainer of the last run.
    """
    options = dict(options)
    seeds = options.pop("seeds", None)
    if seeds is None:
        return _run(options)[0]
    if not (isinstance(seeds, list) and all(type(seed) is int for seed in seeds) and len(seeds) == len(set(seeds)) > 1):
        raise InputError(f"seeds is a list of two or more different whole numbers, as in [1, 2, 3]; not {seeds!r}")
    if options.get("push_to_hub") or "output_dir" not in options:
        raise InputError("seeds needs an output_dir, and excludes push_to_hub, since each run would replace the last")

    folder, runs = Path(options["output_dir"]), []
    trainer: Any = None
    for seed in seeds:
        trainer = None
        gc.collect()  # a Trainer holds its model in reference cycles
        trainer, scores = _run(options | {"seed": seed, "output_dir": str(folder / f"seed-{seed}")})
        runs.append(scores)
    if trainer.args.should_save:
        write_metrics(folder, {"match": trainer.args.match, "seeds": seeds, **over_seeds(runs)})
    return trainer


def _run(options: dict[str, Any]) -> tuple[DMCATrainer, dict[str, Any]]:
    """One run's Trainer, and its scores on "valid" and "test"."""
    with _as_input_errors():
        plan = _plan(options)
        trainer = _build_trainer(plan, options)
    recipe, args, folder = plan.recipe, trainer.args, Path(trainer.args.output_dir)
    base = {"base_model": recipe.encoder} if recipe.encoder and not Path(recipe.encoder).exists() else {}
    trainer.train(resume_from_checkpoint=plan.checkpoint, card=base | recipe.card)
    trainer.save_model(str(folder / MODEL_FOLDER))
    if recipe.encoder and args.rank:
        trainer.save_delta(folder / DELTA_FOLDER, recipe.encoder)

    scores: dict[str, Any] = {"valid": trainer.record.scores, "test": trainer.find(plan.test).scores()}
    if trainer.record.calibration_error is not None:
        scores["calibration_error"] = trainer.record.calibration_error
    if args.should_save:
        write_metrics(folder, {"match": args.match, "seed": args.seed, **scores})
    return trainer, scores


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """Whatever the config, the processor or the Trainer refuses is a fault of the recipe."""
    try:
        yield
    except (ValueError, TypeError, StrictDataclassError) as error:
        raise InputError(" ".join(str(error).split())) from error


def _plan(options: dict[str, Any]) -> _Plan:
    remaining = dict(options)

    def take(names: Iterable[str]) -> dict[str, Any]:
        return {name: remaining.pop(name) for name in names if name in remaining}

    recipe = Recipe(**take(each.name for each in fields(Recipe)))
    folders = Folders(**take(_FOLDER_KEYS))
    config, processing = take(_CONFIG_KEYS), take(_PROCESSOR_KEYS)
    arguments = take(each.name for each in fields(DMCATrainingArguments))
    if config.pop("quad_scorer", False):  # another spelling, which only a new config understands
        config["head"] = "scorer"
    if remaining:
        raise InputError(f"unknown recipe keys: {', '.join(map(str, remaining))}")
    if (recipe.encoder is None) == (recipe.model is None):
        raise InputError("a recipe names either an encoder or a model to start from")
    if recipe.model and (recipe.encoder_options or arguments.get("start_from")):
        raise InputError("each of encoder_options and start_from needs the bare encoder, and no model")
    if not isinstance(recipe.card, dict):
        raise InputError("card is a mapping, of data, limits and fields for the card's header")
    arguments.setdefault("tune_threshold", "threshold" not in config)
    args = DMCATrainingArguments(**arguments)

    train = read_training_set(parse_sources(recipe.train, "train"), folders)
    if not train:
        raise InputError("there is nothing to train on: name labelled dialogues with --train FILE")
    valid = read_named_sets(parse_sources(recipe.valid, "valid"), folders, "valid")
    test = read_named_sets(parse_sources(recipe.test, "test"), folders, "test")
    checkpoint = claim_folder(Path(str(args.output_dir)), _digest(options, args, [train, *valid.values()]))
    return _Plan(recipe, config, processing, args, train, valid, test, checkpoint)


def _digest(options: dict[str, Any], args: DMCATrainingArguments, sets: list[list[Dialogue]]) -> str:
    settings = {key: value for key, value in options.items() if key not in _NO_PART_OF_TRAINING}
    settings["processes"] = args.world_size
    weights = []
    for key in _EARLIER_RUNS:
        name = getattr(args, key)
        if name and _is_recipe(name):
            settings[f"{key}_recipe"] = read_options(name)
        elif name:
            weights += sorted(Path(resolve_model(name)).glob("*.safetensors"))  # none for a Hub id
    return run_digest(settings, sets, weights)


def _is_recipe(name: str) -> bool:
    return Path(name).suffix in (".yaml", ".yml")


def _build_trainer(plan: _Plan, options: dict[str, Any]) -> DMCATrainer:
    recipe, args = plan.recipe, plan.args
    for key, result in _EARLIER_RUNS.items():
        name, folder = getattr(args, key), Path(str(args.output_dir), key)
        if name and recipe.encoder and _is_recipe(name):
            _run_first(name, options, folder)
            setattr(args, key, str(folder / result))

    set_seed(args.seed)
    if recipe.encoder:
        model = DMCAForQuadExtraction.from_encoder(recipe.encoder, recipe.encoder_options, **plan.config)
        processor = DMCAProcessor.from_encoder(recipe.encoder, **plan.processing)
    else:
        model = DMCAForQuadExtraction.from_pretrained(resolve_model(recipe.model), dtype=torch.float32, **plan.config)
        processor = DMCAProcessor.from_pretrained(resolve_model(recipe.model), **plan.processing)
    return DMCATrainer(model, args, processor, plan.train, plan.valid or None)


def _run_first(path: str, options: dict[str, Any], folder: Path) -> None:
    """Run, or resume, in `folder` a recipe whose result the run with these `options` needs."""
    shared = {key: options[key] for key in _SHARED_WITH_EARLIER_RUNS if key in options}
    own = read_options(path) | shared | {"output_dir": str(folder)}
    if (folder / METRICS_NAME).exists():  # the file that is written last
        _plan(own)  # refuses the result of another recipe
    else:
        _run(own)[0].accelerator.wait_for_everyone()
    gc.collect()  # a Trainer holds its model in reference cycles
