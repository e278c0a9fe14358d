"""The Trainer for DMCA models."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from accelerate.utils import gather_object
from safetensors.torch import save_file
from torch import Tensor
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer_utils import PredictionOutput
from transformers.utils import PROCESSOR_NAME, SAFE_WEIGHTS_NAME

from ..checkpoints.delta import fingerprint, save_delta, save_tokenizer
from ..checkpoints.hub_folder import CARD_NAME, model_card, save_folder
from ..dialogues.dialogue import Annotation, Dialogue, Span
from ..dialogues.dialogue_json import parse_dialogue, quad_json
from ..extraction import annotate
from ..modeling_dmca.encoder.quantization import dequantize
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca.processing_dmca import DMCAProcessor
from .arguments import DMCATrainingArguments
from .distillation import Teacher
from .examples import TrainingExamples
from .low_rank import add_factors, remove_factors
from .model_card import data_section, write_card
from .ranking import Ranking
from .run_folder import finished_checkpoints, mean_weights
from .scoring import gold_labels, score

_LOWEST_SCORE = 0.02
_QUADS_TO_CALIBRATE = 100  # on fewer, a tuned threshold is noise
_ARGUMENTS_ON_CARD = (
    "num_train_epochs per_device_train_batch_size gradient_accumulation_steps learning_rate head_learning_rate rank "
    "warmup_steps weight_decay adam_beta2 sampled_windows swap_rate phrase_swap_rate bf16 seed"
)
_CONFIG_ON_CARD = "quad_scorer aggregation alpha eta zeta dialogue_weight windows threshold"


class _FollowEpoch(TrainerCallback):
    def __init__(self, examples: TrainingExamples) -> None:
        self.examples = examples

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.examples.epoch = int(state.epoch or 0)


class DMCATrainer(Trainer):
    """Trains with the multi-stage loss, logs each stage, and scores quads on the evaluation sets.

    A dataset is any iterable of labelled dialogues; `eval_dataset` may also be a dict of them.

    Example:
        >>> trainer = DMCATrainer(model, DMCATrainingArguments("runs/zh"), processor, data["train"], data["validation"])
        >>> trainer.train()
        >>> trainer.save_model("my-model")
    """

    args: Any
    model: Any

    def __init__(
        self,
        model: DMCAForQuadExtraction,
        args: DMCATrainingArguments,
        processing_class: DMCAProcessor,
        train_dataset: Any = (),
        eval_dataset: Any = None,
        **kwargs: Any,
    ) -> None:
        config = model.config
        if args.sampled_windows is not None and not config.quad_scorer:
            raise ValueError("sampled_windows is for the quad scorer: the grids' aggregation needs every window")
        if args.teacher and (model.name_or_path or model.card):
            raise ValueError("a teacher replaces the student's head, so the student must start from a bare encoder")
        args.remove_unused_columns = False
        args._n_gpu = min(args.n_gpu, 1)  # DataParallel would cut the packed input; more GPUs take more processes
        scales = "all" if config.quad_scorer or config.aggregation != "concat" else "threads"
        self.processor = processing_class
        self.examples = TrainingExamples(
            train_dataset,
            self.processor,
            scales,
            args.sampled_windows,
            args.swap_rate,
            args.seed,
            args.phrase_swap_rate,
        )
        self.examples.report(config.max_span_words)
        self.eval_sets = _named_sets(eval_dataset)
        super().__init__(dequantize(model).float(), args, self.examples.collate, self.examples, eval_dataset, **kwargs)
        self.add_callback(_FollowEpoch(self.examples))
        self._stage_losses: defaultdict[str, list[Tensor]] = defaultdict(list)
        self._earlier_card = model_card(model)
        self._dtype = torch.bfloat16 if args.bf16 else torch.float32
        self._teacher = Teacher(args.teacher, model, self.processor, exact=not args.bf16) if args.teacher else None
        self._averaged = 1
        self._delta: tuple[dict[str, Tensor], str] | None = None

    def train(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, resume_from_checkpoint: Any = None, *args: Any, card: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> Any:
        """Train, then leave an ordinary fp32 model with its scores calibrated and its card written.

        `card` holds arguments for `create_model_card`.
        """
        if (
            self.args.averaged_checkpoints > 1
            and not resume_from_checkpoint
            and finished_checkpoints(self.args.output_dir)
        ):
            raise ValueError("output_dir holds checkpoints that would be averaged in; resume, or use another one")
        if self._teacher and not self._teacher.read:
            sections = [section for _, section, _, _ in self.examples.items]
            self._teacher.prepare(self.model, sections, reads_on=self.args.swap_rate > 0)
        if self.args.rank:
            add_factors(self.model, self.args.rank, self._dtype)
        try:
            output = super().train(resume_from_checkpoint, *args, **kwargs)
            if self.args.averaged_checkpoints > 1:
                self._average_checkpoints()
            if self.args.rank:
                frozen = {name: p for name, p in self.model.encoder.named_parameters() if not p.requires_grad}
                self._delta = self._trained_tensors(), fingerprint(frozen)
        finally:
            remove_factors(self.model)
            self.optimizer = self.lr_scheduler = None
            self.model_wrapped = self.model
        self.calibrate()
        self.create_model_card(**card or {})
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False).eval()
        return output

    def _average_checkpoints(self) -> None:
        self.accelerator.wait_for_everyone()
        saved = finished_checkpoints(self.args.output_dir)
        reached = [path for step, path in saved.items() if step <= self.state.global_step]
        last = reached[-self.args.averaged_checkpoints :]
        if last:
            self.model.load_state_dict(mean_weights(last), strict=False)
        self._averaged = len(last)

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            groups = []
            for part, rate in (
                (self.model.encoder, self.args.learning_rate),
                (self.model.head, self.args.head_learning_rate),
            ):
                for matrices in True, False:
                    if tensors := [p for p in part.parameters() if p.requires_grad and (p.ndim > 1) == matrices]:
                        groups.append(
                            {"params": tensors, "lr": rate, "weight_decay": self.args.weight_decay * matrices}
                        )
            optimizer, options = self.get_optimizer_cls_and_kwargs(self.args, self.model)
            self.optimizer = optimizer(groups, **options)
        return self.optimizer

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        outputs = model(inputs["input_ids"], inputs["maps"], inputs["labels"])
        loss, stages = outputs.loss, outputs.stage_losses
        if self._teacher:
            loss, taught = self._teacher.loss(
                loss, self.model.head, outputs.logits, inputs["maps"].sections, inputs["indices"]
            )
            stages = stages | taught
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
        """The model's findings, with the work shared between processes."""
        self.model.eval()
        size = -(-len(dialogues) // self.args.world_size)
        share = dialogues[self.args.process_index * size :][:size]
        with self.accelerator.autocast():
            found = [each for _, each in annotate(self.model, self.processor, share, threshold=threshold)]
        return gather_object(found)

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Micro-F1 and average precision on each set, and their means as `f1` and `average_precision`.

        The quad scorer's F1 is that at the set's best threshold, since its own is only tuned when training ends.
        """
        scorer, metrics, values = self.model.config.quad_scorer, {}, defaultdict(list)
        sets = self.eval_sets if eval_dataset is None else _named_sets(eval_dataset)
        for name, dialogues in sets.items():
            ranking = self._ranking(dialogues, _LOWEST_SCORE if scorer else None)
            f1 = ranking.f1(ranking.best_threshold() if scorer else 0.0)
            for key, value in ("f1", f1), ("average_precision", ranking.average_precision()):
                values[key].append(value)
                if len(sets) > 1:
                    metrics[f"{metric_key_prefix}_{name}_{key}"] = value
        metrics |= {f"{metric_key_prefix}_{key}": mean(each) for key, each in values.items()}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, *unused: Any, **also_unused: Any) -> Any:
        """`predictions` holds the quads of each dialogue, as the pipeline gives them."""
        dialogues = [parse_dialogue(record, labels=False) for record in test_dataset]
        found = zip(dialogues, self.annotate(dialogues), strict=True)
        quads: Any = [[quad_json(dialogue, quad) for quad in each.quads] for dialogue, each in found]
        return PredictionOutput(quads, None, None)

    def calibrate(self) -> None:
        """Fit the quad scorer's calibration and threshold to all evaluation sets together, if they are large enough."""
        config, dialogues = self.model.config, [each for dialogues in self.eval_sets.values() for each in dialogues]
        gold = gold_labels(dialogues)
        if not config.quad_scorer or sum(len(labels.quads) for labels in gold) < _QUADS_TO_CALIBRATE:
            return
        calibration, config.calibration = config.calibration, [1.0, 0.0, 1.0, 0.0]
        found = self.annotate(dialogues, _LOWEST_SCORE)
        for at, ranking in (0, Ranking.of(gold, found, True)), (2, Ranking.of(gold, found, False)):
            if ranking.gold >= _QUADS_TO_CALIBRATE / 4:
                calibration[at : at + 2] = ranking.fit_calibration()
        config.calibration = calibration
        ranking = self._ranking(dialogues, _LOWEST_SCORE)
        if self.args.tune_threshold:
            config.threshold = ranking.best_threshold()
        error = ranking.above(config.threshold).calibration_error()
        self.log({"threshold": config.threshold, "calibration_error": error})

    def _ranking(self, dialogues: list[Dialogue], threshold: float | None) -> Ranking:
        """Of the complete quads, as in the benchmark; or of all, where most of the labelled ones lack an aspect."""
        gold, found = gold_labels(dialogues), self.annotate(dialogues, threshold)
        complete, every = Ranking.of(gold, found), Ranking.of(gold, found, complete=None)
        return complete if 2 * complete.gold >= every.gold else every

    def create_model_card(self, data: str | None = None, limits: str = "", **metadata: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Give the model its card. `data` and `limits` are Markdown; `metadata` joins the card's YAML header."""
        recipe = {name: getattr(self.args, name) for name in _ARGUMENTS_ON_CARD.split()}
        recipe |= {"max_steps": self.args.max_steps} if self.args.max_steps > 0 else {}
        recipe |= {"averaged_checkpoints": self._averaged, "distilled": self._teacher is not None}
        recipe |= {name: getattr(self.model.config, name) for name in _CONFIG_ON_CARD.split()}
        scores = {name: score(dialogues, self.annotate(dialogues)) for name, dialogues in self.eval_sets.items()}
        data = data or f"{len(self.examples.planned):,} labelled dialogues."
        if self._earlier_card:
            data += f"\n\nIt was tuned from a model with this data:\n\n{data_section(self._earlier_card)}"
        self.model.card = write_card(self.model.config, data, recipe, scores, limits, metadata)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Write a complete model folder. A checkpoint holds only the trained tensors, in full precision."""
        folder = Path(output_dir or self.args.output_dir)
        if self.args.should_save:
            folder.mkdir(parents=True, exist_ok=True)
            if _internal_call:
                save_file(self._trained_tensors(), folder / SAFE_WEIGHTS_NAME, {"format": "pt"})
            else:
                save_folder(self.model, self.processor, folder)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub()

    def save_delta(self, output_dir: str | Path, base_encoder: str) -> None:
        """After low-rank training from `base_encoder`, write a small folder that is merged into it on load."""
        if self._delta is None:
            raise ValueError("there is a delta only after training with a rank above 0")
        if self.args.should_save:
            folder = Path(output_dir)
            save_delta(folder, self.model.config, *self._delta, base_encoder)
            self.processor.to_json_file(folder / PROCESSOR_NAME)
            save_tokenizer(self.processor.tokenizer, folder)
            (folder / CARD_NAME).write_text(self.model.card, encoding="utf-8")

    def push_to_hub(self, commit_message: str | None = None, **options: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Upload a complete model folder to `hub_model_id`."""
        if self.args.should_save:
            repo_id = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
            options = {"private": self.args.hub_private_repo, "token": self.args.hub_token, **options}
            return self.model.push_to_hub(repo_id, self.processor, commit_message=commit_message, **options)
        return None

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """A checkpoint is no model by itself, so only the finished model is uploaded."""

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """Frozen tensors are absent from a checkpoint by design; any other difference means another recipe."""
        if load_result.unexpected_keys or self._trained_tensors().keys() & set(load_result.missing_keys):
            raise ValueError("the checkpoint is of a different model or rank; use another output_dir")

    def _trained_tensors(self) -> dict[str, Tensor]:
        return {name: p.detach().cpu() for name, p in self.model.named_parameters() if p.requires_grad}


def _named_sets(datasets: Any) -> dict[str, list[Dialogue]]:
    named = datasets if isinstance(datasets, Mapping) else {} if datasets is None else {"validation": datasets}
    sets = {name: [parse_dialogue(record) for record in records] for name, records in named.items()}
    for dialogues in sets.values():
        gold_labels(dialogues)  # an unlabelled one is refused now, not after the first epoch
    return sets
