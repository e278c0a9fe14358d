"""The Trainer for DMCA models."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from accelerate.utils import gather_object
from safetensors.torch import save_file
from torch import Tensor
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.utils import SAFE_WEIGHTS_NAME

from ..dialogue import Annotation, Dialogue, Span
from ..extraction import annotate
from ..modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca import DMCAProcessor
from .examples import TrainingExamples, labelled_dialogues
from .low_rank import add_factors
from .ranking import Ranking

_LOWEST_SCORE = 0.02


@dataclass
class DMCATrainingArguments(TrainingArguments):
    """`TrainingArguments`, where `learning_rate` is the encoder's and a batch counts dialogues."""

    head_learning_rate: float = field(default=1e-3, metadata={"help": "The learning rate of the heads."})
    rank: int = field(default=32, metadata={"help": "The rank of the encoder's factors; 0 tunes the whole encoder."})
    sampled_windows: int | None = field(
        default=None, metadata={"help": "Quad scorer: train on each thread and this many of its smaller windows."}
    )
    swap_rate: float = field(default=0.0, metadata={"help": "The share of dialogues whose target names are swapped."})


class _FollowEpoch(TrainerCallback):
    def __init__(self, examples: TrainingExamples) -> None:
        self.examples = examples

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.examples.epoch = int(state.epoch or 0)


class DMCATrainer(Trainer):
    """Trains with the multi-stage loss, logs each stage, and scores quads on the evaluation sets."""

    args: Any
    model: Any
    processing_class: Any

    def __init__(
        self,
        model: DMCAForQuadExtraction,
        args: DMCATrainingArguments,
        processing_class: DMCAProcessor,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        **kwargs: Any,
    ) -> None:
        config = model.config
        model.float()
        if args.rank:
            add_factors(model, args.rank, torch.bfloat16 if args.bf16 else torch.float32)
            model._keys_to_ignore_on_save = {name for name, p in model.named_parameters() if not p.requires_grad}
        args.remove_unused_columns = False
        scales = "all" if config.quad_scorer or config.aggregation != "concat" else "threads"
        examples = TrainingExamples(
            train_dataset, processing_class, scales, args.sampled_windows, args.swap_rate, args.seed
        )
        examples.report(config.max_span_words)
        super().__init__(
            model, args, examples.collate, examples, eval_dataset, processing_class=processing_class, **kwargs
        )
        self.add_callback(_FollowEpoch(examples))
        self._stage_losses: defaultdict[str, list[Tensor]] = defaultdict(list)

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            rates = {"encoder": self.args.learning_rate, "head": self.args.head_learning_rate}
            groups = [
                {
                    "params": [
                        p for p in getattr(self.model, part).parameters() if p.requires_grad and (p.ndim > 1) == decay
                    ],
                    "lr": rate,
                    "weight_decay": self.args.weight_decay * decay,
                }
                for part, rate in rates.items()
                for decay in (True, False)
            ]
            optimizer, options = self.get_optimizer_cls_and_kwargs(self.args, self.model)
            self.optimizer = optimizer([group for group in groups if group["params"]], **options)
        return self.optimizer

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        outputs = model(**inputs)
        for stage, loss in outputs.stage_losses.items():
            self._stage_losses[stage].append(loss.detach())
        return (outputs.loss, outputs) if return_outputs else outputs.loss

    def floating_point_ops(self, inputs: Any) -> int:
        return 0

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            for stage, losses in self._stage_losses.items():
                logs[f"{stage}_loss"] = self.accelerator.reduce(torch.stack(losses).mean(), "mean").item()
            self._stage_losses.clear()
        super().log(logs, start_time)

    def annotate(self, dialogues: list[Dialogue], threshold: float) -> list[Annotation[Span]]:
        """The model's findings, with the work shared between processes."""
        self.model.eval()
        with self.accelerator.split_between_processes(dialogues) as share, self.accelerator.autocast():
            found = [each for _, each in annotate(self.model, self.processing_class, share, threshold=threshold)]
        return gather_object(found)

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Micro-F1 and average precision on each evaluation set, and their means as `f1` and `average_precision`."""
        datasets = self.eval_dataset if eval_dataset is None else eval_dataset
        scorer = self.model.config.quad_scorer
        scores: dict[str, dict[str, float]] = {}
        for name, records in datasets.items() if isinstance(datasets, Mapping) else [("", datasets)]:
            dialogues = labelled_dialogues(records)
            found = self.annotate(dialogues, _LOWEST_SCORE if scorer else 0.0)
            ranking = Ranking.of([dialogue.labels or Annotation() for dialogue in dialogues], found)
            threshold = ranking.best_threshold() if scorer else 0.0
            scores[name] = {"f1": ranking.f1(threshold), "average_precision": ranking.average_precision()}
        metrics = {
            f"{metric_key_prefix}_{name}_{key}": v for name, each in scores.items() if name for key, v in each.items()
        }
        for key in "f1", "average_precision":
            metrics[f"{metric_key_prefix}_{key}"] = mean(each[key] for each in scores.values())
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        """A checkpoint holds the trained tensors alone, in full precision."""
        folder = Path(output_dir or self.args.output_dir)
        folder.mkdir(parents=True, exist_ok=True)
        trained = {name: p.detach().cpu() for name, p in self.model.named_parameters() if p.requires_grad}
        save_file(trained, folder / SAFE_WEIGHTS_NAME, {"format": "pt"})
