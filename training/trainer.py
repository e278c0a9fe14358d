"""The Trainer for DMCA models: the training loop's steps, in the order in which they happen."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from torch import Tensor
from transformers import EvalPrediction, TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer_utils import PredictionOutput

from ..checkpoints.delta import save_delta_folder
from ..dialogues.dialogue import Annotation, Dialogue, Span
from ..dialogues.dialogue_json import quads_json
from ..dialogues.pipeline_inputs import many_dialogues
from ..extraction import annotate
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca.processing_dmca import DMCAProcessor
from .calibrating import calibrate
from .distillation import Teacher
from .examples import TrainingExamples
from .findings import LOWEST_SCORE, Findings, Scores, enough_to_calibrate
from .low_rank import Delta, LowRankTuning, load_factors
from .matching import gold_labels
from .model_card import RunRecord, write_card
from .optimizing import check_finite, check_own_optimizer, parameter_groups
from .run_folder import finished_checkpoints, load_mean_of_checkpoints, trained_tensors
from .saving_trainer import SavingTrainer
from .trainer_inputs import (
    choose_themes,
    labelled_dialogues,
    named_sets,
    own_arguments,
    refuse_unusable,
    trainable_model,
)


class _FollowEpoch(TrainerCallback):
    def __init__(self, examples: TrainingExamples) -> None:
        self.examples = examples

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.examples.set_epoch(int(state.epoch or 0))


class DMCATrainer(SavingTrainer):
    """Trains with the head's losses, logs each of them, and scores quads on the evaluation sets.

    Args:
        model: the model to train, unless `model_init` makes it. Its frozen weights stay as they are.
        args: `DMCATrainingArguments`, or plain `TrainingArguments`, which tune the whole encoder.
        processing_class: the model's processor.
        train_dataset: any iterable of labelled dialogues.
        eval_dataset: the same, or a dict of them.
        compute_loss_func: `(outputs, labels, num_items_in_batch)` to a batch's mean loss, in place of `outputs.loss`.
        kwargs: those of `transformers.Trainer`. `compute_metrics` gets each dialogue's found and labelled quads.

    Example:
        >>> trainer = DMCATrainer(model, DMCATrainingArguments("runs/zh"), processor, data["train"], data["validation"])
        >>> trainer.train()
        >>> trainer.save_model("my-model")
    """

    def __init__(
        self,
        model: DMCAForQuadExtraction | None = None,
        args: TrainingArguments | None = None,
        processing_class: DMCAProcessor | None = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        *,
        compute_loss_func: Callable[..., Tensor] | None = None,
        **kwargs: Any,
    ) -> None:
        if processing_class is None:
            raise ValueError("processing_class must be the model's DMCAProcessor")
        refuse_unusable(kwargs)
        args = own_arguments(args)
        self.processor = processing_class
        self.eval_sets = named_sets(eval_dataset)
        self._dialogues = [] if train_dataset is None else labelled_dialogues(train_dataset)
        self._loss_function = compute_loss_func  # not the parent's, which would stop averaging accumulated steps
        self._stage_losses: defaultdict[str, list[Tensor]] = defaultdict(list)
        self._tuning: LowRankTuning | None = None
        self._delta: Delta | None = None
        self.is_in_train = False
        self.args = args
        if model is not None:
            model = self._adopt(model)
        super().__init__(model, args, eval_dataset=eval_dataset, **kwargs)

        self.processing_class = processing_class  # not through the parent, which would take it for a tokenizer
        self._given_optimizers = self.optimizer, self.lr_scheduler
        if self.optimizer is not None:
            check_own_optimizer(self.optimizer, self.model, args.rank)
        self.examples = TrainingExamples(self._dialogues, self.processor, self.model.config, args)
        self.examples.report(self.model.config.max_span_words)
        self.train_dataset, self.data_collator = self.examples, self.examples.collate
        self.add_callback(_FollowEpoch(self.examples))
        self.record = RunRecord(len({id(each) for each in self._dialogues}), self.model.card)

    def call_model_init(self, trial: Any = None) -> Any:
        model = self._adopt(super().call_model_init(trial))
        if self.is_in_train:
            self._begin_tuning(model.to(self.args.device))  # pyright: ignore[reportArgumentType]
        return model

    def _adopt(self, given: Any) -> DMCAForQuadExtraction:
        """Make a model ready for training, and load its teacher."""
        model = trainable_model(given, self.args)
        model.processor = self.processor
        self.processor.follow(model.config.windows)
        self._teacher: Teacher | None = None
        if self.args.teacher:
            self._teacher = Teacher(self.args.teacher, model, self.processor, exact=not self.args.bf16)
        choose_themes(model, self._dialogues, self._teacher.model.config.themes if self._teacher else [])
        return model

    def train(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, resume_from_checkpoint: Any = None, *args: Any, card: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> Any:
        """Train, then leave an ordinary fp32 model with its scores calibrated and its card written.

        Args:
            resume_from_checkpoint: a checkpoint's folder, or True for the last one in `output_dir`.
            card: arguments for `create_model_card`.
        """
        if not len(self.examples):
            raise ValueError("there is nothing to train on: train_dataset holds no words")
        averages = self.args.averaged_checkpoints > 1
        if averages and not resume_from_checkpoint and finished_checkpoints(self.args.output_dir):
            raise ValueError("output_dir holds checkpoints that would be averaged in; resume, or use another one")
        try:
            if self.model_init is None:  # or else the parent makes a new model first
                self._begin_tuning(self.model)
            output = super().train(resume_from_checkpoint, *args, **kwargs)
            if averages:
                self.accelerator.wait_for_everyone()
                self.record.averaged_checkpoints = load_mean_of_checkpoints(
                    self.model, self.args.output_dir, self.state.global_step, self.args.averaged_checkpoints
                )
            self._check_last_step()
            self._delta = Delta.of(self.model) if self._tuning else None
        finally:
            self._end_tuning()
        self.record.scores = self.calibrate() or self.find(self.eval_sets).scores()
        self.model.card = write_card(self.model, self.args, self.record, **card or {})
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False).eval()
        return output

    def _begin_tuning(self, model: DMCAForQuadExtraction) -> None:
        if self.args.rank:
            self._tuning = LowRankTuning(model, self.args.rank, torch.bfloat16 if self.args.bf16 else torch.float32)
        if self.args.start_from:
            load_factors(model, self.args.start_from)
        if self._teacher and not self._teacher.read:
            sections = [item.section for item in self.examples.items]
            self._teacher.prepare(model, sections, reads_on=bool(self.examples.variations))

    @torch.no_grad()
    def _check_last_step(self) -> None:
        """No loss has followed the last update, so one example shows whether the model still computes."""
        batch = self.examples.collate([self.examples[0]])
        with self.accelerator.autocast():
            loss = self.model.eval()(batch["input_ids"], batch["maps"], batch["labels"]).loss
        check_finite([loss, *trained_tensors(self.model).values()], self.state.global_step)

    def _end_tuning(self) -> None:
        if self._tuning:
            self._tuning.merge()
        self._tuning = None
        self.optimizer, self.lr_scheduler = self._given_optimizers  # its own optimizer held the factors
        self.model_wrapped = self.model

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            kind, options = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args, self.model)
            groups = parameter_groups(self.model, self.args)
            if self.optimizer_cls_and_kwargs:  # a rate or a decay that is given there holds for every group
                groups = [{key: value for key, value in group.items() if key not in options} for group in groups]
            self.optimizer = kind(groups, **options)
        return self.optimizer

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        outputs = model(inputs["input_ids"], inputs["maps"], inputs["labels"])
        loss, stages = outputs.loss, outputs.stage_losses
        if self._loss_function:
            loss = self._loss_function(outputs, inputs["labels"], num_items_in_batch=num_items_in_batch)
        if self._teacher:
            loss, taught = self._teacher.loss(loss, self.model.head, outputs.logits, inputs["maps"], inputs["indices"])
            stages = stages | taught
        check_finite([loss], self.state.global_step)
        for stage, value in stages.items():
            self._stage_losses[stage].append(value.detach())
        return (loss, outputs) if return_outputs else loss

    def floating_point_ops(self, inputs: Any) -> int:
        return 0

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            for stage, losses in self._stage_losses.items():
                average: Any = self.accelerator.reduce(torch.stack(losses).mean(), "mean")
                logs[f"{stage}_loss"] = average.item()
            self._stage_losses.clear()
        super().log(logs, start_time)

    def annotate(self, dialogues: list[Dialogue], threshold: float | None = None) -> list[Annotation[Span]]:
        """What the model finds in `dialogues`, by default at its own `threshold`. The processes share the work."""
        self.model.eval()
        size = -(-len(dialogues) // self.args.world_size)
        share = dialogues[self.args.process_index * size :][:size]
        with self.accelerator.autocast():
            found = [each for _, each in annotate(self.model, self.processor, share, threshold=threshold)]
        return gather_object(found)

    def find(self, sets: Mapping[str, list[Dialogue]], threshold: float | None = None) -> Findings:
        """The result of `annotate` at a `threshold` for each of some labelled `sets`, ready to be scored."""
        found = {name: self.annotate(dialogues, threshold) for name, dialogues in sets.items()}
        return Findings(sets, found, self.args.match)

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """`Findings.metrics` by `args.match`, and those of `compute_metrics`, on `eval_dataset` or the Trainer's own.

        A string names one of its own sets.
        A calibrated head's F1 is that at each set's best threshold, since its own is only tuned when training ends.
        """
        if isinstance(eval_dataset, str):
            sets = {eval_dataset: self.eval_sets[eval_dataset]}
        else:
            sets = self.eval_sets if eval_dataset is None else named_sets(eval_dataset)
        if not sets:
            raise ValueError("there is nothing to evaluate: pass eval_dataset")
        calibrated, threshold = self.model.head.calibrated, self.model.config.threshold
        findings = self.find(sets, min(LOWEST_SCORE, threshold) if calibrated else threshold)
        metrics = findings.metrics(at_best_threshold=calibrated)
        if self.compute_metrics:
            metrics |= self.compute_metrics(_eval_prediction(findings.above(threshold)))
        prefix = f"{metric_key_prefix}_"
        metrics = {prefix + key.removeprefix(prefix): value for key, value in metrics.items()}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> Any:
        """`predictions` holds the quads of each dialogue of `test_dataset`, as the pipeline gives them.

        Labels are not read, so there are no metrics; `evaluate` gives those.
        """
        dialogues = list(many_dialogues(test_dataset))
        return PredictionOutput(_quads(dialogues, self.annotate(dialogues)), None, None)

    def calibrate(self) -> dict[str, Scores] | None:
        """Fit the head's calibration and threshold to all evaluation sets together, and return the sets' new scores.

        Returns None, and changes nothing, if the sets are too small or the head has no calibration.
        """
        if not (self.model.head.calibrated and enough_to_calibrate(self.eval_sets)):
            return None
        config = self.model.config
        result = calibrate(config, lambda lowest: self.find(self.eval_sets, lowest), self.args.tune_threshold)
        self.record.calibration_error = result.error
        self.log({"threshold": config.threshold, "calibration_error": result.error})
        return result.findings.scores()

    def create_model_card(self, data: str | None = None, limits: str = "", **metadata: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Score the model and give it its card. `data` and `limits` are Markdown; `metadata` joins the YAML header."""
        self.record.scores = self.find(self.eval_sets).scores()
        self.model.card = write_card(self.model, self.args, self.record, data, limits, **metadata)

    def save_delta(self, output_dir: str | Path, base_encoder: str) -> None:
        """After low-rank training from `base_encoder`, write a small folder that is merged into it on load."""
        if self._delta is None:
            raise ValueError("there is a delta only after training with a rank above 0")
        if self.args.should_save:
            tensors, fingerprint = self._delta.tensors, self._delta.base_fingerprint
            save_delta_folder(Path(output_dir), self.model, self.processor, tensors, fingerprint, base_encoder)


def _quads(dialogues: list[Dialogue], annotations: list[Annotation[Span]]) -> Any:
    return [quads_json(dialogue, each.quads) for dialogue, each in zip(dialogues, annotations, strict=True)]


def _eval_prediction(findings: Findings) -> EvalPrediction:
    """The found and the labelled quads of every dialogue, set after set, in the pipeline's form."""
    found: Any = []
    labelled: Any = []
    for name, dialogues in findings.sets.items():
        found += _quads(dialogues, findings.found[name])
        labelled += _quads(dialogues, gold_labels(dialogues))
    return EvalPrediction(found, labelled)
