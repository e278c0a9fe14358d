"""The model card: what a model was trained on, how, how it scores, and where it falls short."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import CardData, EvalResult, ModelCard, ModelCardData

from ..checkpoints.remote_code import TASK
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from .arguments import DMCATrainingArguments
from .findings import Scores

_PIPELINE_TAG = "token-classification"  # the nearest of the tasks that the Hub knows
_TAGS = ["dmca", "aspect-based-sentiment-analysis", TASK]
_ARGUMENTS = (
    "num_train_epochs per_device_train_batch_size gradient_accumulation_steps learning_rate head_learning_rate rank "
    "warmup_steps weight_decay adam_beta2 sampled_windows swap_rate phrase_swap_rate lexicon_rate stretch_rate "
    "noise_rate bf16 seed match"
)
_MEASURES = {
    "exact": "F1 with exact spans",
    "overlap": "F1 with overlapping spans",
    "name": "F1 with overlapping spans, where any mention of the product's name counts as the target",
    "review": "F1 of overlapping aspects and opinions",
}
_COLUMNS = {  # of these figures, the card shows those that the measure has
    "micro": "Micro",
    "iden": "Identification",
    "inter": "Across turns",
    "all": "All quads",
    "unnamed": "Unnamed product",
    "no_aspect": "Without aspect",
    "theme": "Theme accuracy",
}

_TEXT = """\
# DMCA model for sentiment quadruples in conversations

Reads a threaded conversation and returns (target, aspect, opinion, sentiment) quadruples, also across turns.
It has the `{head}` head over an encoder of type `{encoder}`.

```python
from transformers import pipeline

pipe = pipeline("dialogue-quad-extraction", model="FOLDER_OR_HUB_ID", trust_remote_code=True)
pipe({{"turns": [{{"text": "How is the Pixel's battery?"}}, {{"text": "Really bad", "reply_to": 0}}]}})
```

## Data

{data}

## Recipe

```yaml
{recipe}```

## Scores

{scores}

## Limits

- The spans of a quad must lie on one reply path, and a span has at most {words} words.
- In a deep thread a turn is read with the root and its nearest ancestors, not with every turn above it.
- Expect lower accuracy on products, languages and styles that the data above lacks.
{limits}"""


@dataclass
class RunRecord:
    """What a card says of a training run, beside its arguments.

    Attributes:
        dialogues: the number of training dialogues.
        earlier_card: the card of the model that the run started from, if it had one.
        averaged_checkpoints: how many checkpoints the weights are the mean of.
        scores: those of the finished model on each validation set, once they are measured.
        calibration_error: that of its scores, if they were calibrated.
    """

    dialogues: int
    earlier_card: str | None = None
    averaged_checkpoints: int = 1
    scores: dict[str, Scores] = field(default_factory=dict)
    calibration_error: float | None = None


def write_card(
    model: DMCAForQuadExtraction,
    args: DMCATrainingArguments,
    run: RunRecord,
    /,
    data: str | None = None,
    limits: str = "",
    **metadata: Any,
) -> str:
    """The text of a trained model's card.

    Args:
        model: the model.
        args: the arguments that it was trained with.
        run: what else is known of its training.
        data: Markdown that describes the training data.
        limits: Markdown list items, to follow the limits that every model has.
        metadata: fields for the card's YAML header.
    """
    earlier = ModelCard(run.earlier_card, ignore_metadata_errors=True).data if run.earlier_card else None
    data = (data or f"{run.dialogues:,} labelled dialogues.").strip()
    if earlier is not None:
        earlier_data = earlier.get("training_data") or "(See the card of that model.)"
        data += f"\n\nIt was tuned from a model with this data:\n\n{earlier_data}"

    header = {
        "library_name": "transformers",
        "pipeline_tag": _PIPELINE_TAG,
        "tags": _TAGS,
        "base_model": _base_model(model, earlier),
        "model_name": "dmca",
        "eval_results": _eval_results(run.scores, args.match) or None,
        "training_data": data,  # for the card of a model that is tuned from this one
    }
    text = _TEXT.format(
        head=model.config.head,
        encoder=model.config.encoder_config.model_type,
        data=data,
        recipe=yaml.safe_dump(_recipe(model, args, run), sort_keys=False, allow_unicode=True),
        scores=_score_table(run.scores, args.match),
        words=model.config.max_span_words,
        limits=limits,
    )
    return str(ModelCard(f"---\n{ModelCardData(**header | metadata).to_yaml()}\n---\n\n{text}"))


def _base_model(model: DMCAForQuadExtraction, earlier: CardData | None) -> Any:
    """The Hub id that the model was loaded from. A local path is not published: its own card's base stands in."""
    if model.name_or_path and not Path(model.name_or_path).exists():
        return model.name_or_path
    return None if earlier is None else earlier.get("base_model")


def _recipe(model: DMCAForQuadExtraction, args: DMCATrainingArguments, run: RunRecord) -> dict[str, Any]:
    recipe = {name: getattr(args, name) for name in _ARGUMENTS.split()}
    if args.max_steps > 0:
        recipe["max_steps"] = args.max_steps
    recipe["averaged_checkpoints"] = run.averaged_checkpoints
    recipe["distilled"] = bool(args.teacher)
    for name in "head", "windows", *model.head.config_keys, "threshold":
        recipe[name] = getattr(model.config, name)
    return recipe


def _shown(scores: Scores) -> dict[str, float]:
    """The figures that a card shows, as percentages."""
    shown = {}
    for figure in _COLUMNS:
        if figure in scores:
            shown[figure] = round(100 * scores[figure]["accuracy" if figure == "theme" else "f1"], 1)
    return shown


def _eval_results(scores: Mapping[str, Scores], match: str) -> list[EvalResult]:
    results = []
    for name, each in scores.items():
        for figure, value in _shown(each).items():
            result = EvalResult(
                task_type=_PIPELINE_TAG,
                dataset_type=name,
                dataset_name=name,
                dataset_split="validation",
                metric_type="accuracy" if figure == "theme" else "f1",
                metric_name=_COLUMNS[figure],
                metric_config=match,
                metric_value=value,
            )
            results.append(result)
    return results


def _score_table(scores: Mapping[str, Scores], match: str) -> str:
    if not scores:
        return "It was trained without a validation set, so none were measured."
    shown = {name: _shown(each) for name, each in scores.items()}
    figures = [figure for figure in _COLUMNS if any(figure in each for each in shown.values())]
    rows = [["Validation set", *(_COLUMNS[figure] for figure in figures)], ["---"] * (1 + len(figures))]
    for name, each in shown.items():
        rows.append([name, *(str(each.get(figure, "")) for figure in figures)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return (
        f"{_MEASURES[match]}, on validation data. It runs high where that data chose the epoch or threshold.\n\n{table}"
    )
