"""What users hand to the Trainer: put into the one form that it works with, or refused at once with the reason."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from torch import nn
from transformers import TrainingArguments

from ..configuration_dmca import check_choice, check_share
from ..dialogues.dialogue import Dialogue, InputError
from ..dialogues.dialogue_json import parse_dialogue
from ..dialogues.pipeline_inputs import records_of
from ..modeling_dmca.encoder.quantization import dequantize
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from .arguments import DMCATrainingArguments
from .matching import MATCHES, gold_labels

_REFUSED_OPTIONS = {
    "data_collator": "the processor packs each batch",
    "preprocess_logits_for_metrics": "compute_metrics is given quads, not logits",
}
_REFUSED_ARGUMENTS = {
    "label_smoothing_factor": "each head has losses of its own",
    "neftune_noise_alpha": "its noise is scaled for padded batches, and these are packed",
    "batch_eval_metrics": "compute_metrics is given all quads at once",
    "dataloader_persistent_workers": "such workers would vary the examples alike in every epoch",
}
_RATES = ("swap_rate", "phrase_swap_rate", "lexicon_rate", "stretch_rate", "noise_rate")


def own_arguments(args: TrainingArguments | None) -> DMCATrainingArguments:
    """The `args` as the Trainer needs them. Plain ones keep their usual meaning: the whole encoder is tuned."""
    if not isinstance(args, DMCATrainingArguments):
        plain = args or TrainingArguments()
        values = {field.name: getattr(plain, field.name) for field in fields(TrainingArguments) if field.init}
        args = DMCATrainingArguments(**values, rank=0)
    _check_arguments(args)
    if args.metric_for_best_model == "loss" and args.lr_scheduler_type != "reduce_lr_on_plateau":
        args.metric_for_best_model, args.greater_is_better = "f1", True  # "loss" is what transformers fills in
    if args.metric_for_best_model in ("loss", "eval_loss"):
        raise ValueError("evaluation measures no loss: set metric_for_best_model to f1 or average_precision")
    args.remove_unused_columns = False
    args._n_gpu = min(args.n_gpu, 1)  # DataParallel would cut the packed input; more GPUs take more processes
    return args


def _check_arguments(args: DMCATrainingArguments) -> None:
    check_choice("match", args.match, MATCHES)
    for name, reason in _REFUSED_ARGUMENTS.items():
        if getattr(args, name):
            raise ValueError(f"{name} cannot apply: {reason}")
    if args.train_sampling_strategy not in ("random", "sequential"):
        raise ValueError("train_sampling_strategy cannot go by length: batches are packed, and hold no padding to save")
    for name in _RATES:
        check_share(name, getattr(args, name))
    if args.phrase_swap_rate and not args.swap_rate:
        raise ValueError("phrase_swap_rate needs a swap_rate: it applies to the dialogues whose names are swapped")


def refuse_unusable(options: Mapping[str, Any]) -> None:
    """Raise ValueError for any of the `options` of `transformers.Trainer` that could have no effect."""
    for name, reason in _REFUSED_OPTIONS.items():
        if options.get(name) is not None:
            raise ValueError(f"{name} cannot apply: {reason}")


def trainable_model(model: nn.Module, args: DMCATrainingArguments) -> DMCAForQuadExtraction:
    """The `model` in float32, if it can be trained with `args`."""
    if any(type(module).__module__.startswith("peft.") for module in model.modules()):
        raise ValueError(
            "a peft model cannot be trained here, since the trainer adds low-rank factors of its own: "
            "pass the plain model, and set rank in DMCATrainingArguments"
        )
    own: Any = model
    if args.teacher and (own.name_or_path or own.card):
        raise ValueError("a teacher replaces the student's head, so the student must start from a bare encoder")
    return dequantize(own).float()


def choose_themes(model: DMCAForQuadExtraction, train: Sequence[Dialogue], taught: Sequence[str]) -> None:
    """Give a model that predicts themes those of its training data, unless it already has each of them.

    Args:
        model: the model, which is changed.
        train: its training dialogues.
        taught: the themes of its teacher, which it takes instead if they cover the data's.
    """
    if not model.head.predicts_themes:
        return
    themes = set()
    for labels in gold_labels(train):
        themes.update(quad.theme for quad in labels.quads + labels.partial if quad.theme)
    if taught and themes <= set(taught):
        model.set_themes(taught)
    elif not themes <= set(model.config.themes):
        model.set_themes(sorted(themes))


def named_sets(datasets: Any) -> dict[str, list[Dialogue]]:
    """The labelled dialogues of `datasets`, which is one set, a mapping of names to sets, or None."""
    if datasets is None:
        return {}
    if not isinstance(datasets, Mapping):
        datasets = {"validation": datasets}
    sets = {}
    for name, records in datasets.items():
        sets[name] = labelled_dialogues(records)
        if not sets[name]:
            raise InputError(f"the evaluation set {name!r} holds no dialogues")
    return sets


def labelled_dialogues(dataset: Any) -> list[Dialogue]:
    """The dialogues of a `dataset`: a list, a Dataset, a data frame or any other iterable. Each needs its labels."""
    if isinstance(dataset, str | Mapping):
        raise InputError(f"a dataset is a list or a table of labelled dialogues, not a {type(dataset).__name__}")
    dialogues = [parse_dialogue(record) for record in records_of(dataset)]
    gold_labels(dialogues)  # an unlabelled one is refused now, not after the first epoch
    return dialogues
