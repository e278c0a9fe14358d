"""DiaASQ's figures as an `evaluate.Metric`."""

# `evaluate.load` runs a copy of this file outside the package, so its imports are absolute.
# pyright: reportMissingImports=false

import json
from collections.abc import Mapping
from typing import Any

import datasets
import evaluate

from dmca.dialogues.dialogue import Annotation, Dialogue, InputError, Span
from dmca.dialogues.dialogue_json import dialogue_json, parse_dialogue
from dmca.training.matching import check_one_for_each, gold_labels
from dmca.training.scoring import parse_prediction, score

_INPUTS = """
Args:
    predictions: for each dialogue, its list of quads, as the pipeline returns it.
    references: labelled dialogues, or DiaASQ records.
    match: "exact" (the default), "overlap", "name" or "review".

Returns:
    {name: {"precision", "recall", "f1"}} as fractions, for target, aspect, opinion, ta, to, ao, micro, iden,
    intra, inter, cross_1, cross_2, cross_3, no_aspect and all. Under "name" the figures are named, unnamed,
    no_aspect and all, with {"theme": {"accuracy"}}; under "review" there is only all.
"""


class QuadMetric(evaluate.Metric):
    """Scores the pipeline's output against labelled dialogues.

    Example:
        >>> valid = dmca.load_diaasq("zh")["validation"]
        >>> QuadMetric().compute(predictions=[row["quads"] for row in valid], references=valid)["micro"]
        {'precision': 1.0, 'recall': 1.0, 'f1': 1.0}
    """

    def _info(self) -> evaluate.MetricInfo:
        # Rows are stored as JSON, because Arrow refuses optional and undeclared keys.
        return evaluate.MetricInfo(
            description="Precision, recall and F1 of sentiment quadruples in dialogues, and of their parts.",
            citation="Li et al., DiaASQ, Findings of ACL 2023",
            inputs_description=_INPUTS,
            features=datasets.Features({key: datasets.Value("large_string") for key in ("predictions", "references")}),
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Check and keep the quads of several dialogues."""
        if references is None or predictions is None or isinstance(references, str | Mapping):
            raise InputError(
                "references must be a list of labelled dialogues, and predictions a list of quads for each"
            )
        gold, predictions = [parse_dialogue(record) for record in references], list(predictions)
        check_one_for_each(gold, predictions)
        found = [parse_prediction(each, {"quads": quads}) for each, quads in zip(gold, predictions, strict=True)]
        super().add_batch(
            predictions=list(map(_stored, gold, found)),
            references=list(map(_stored, gold, gold_labels(gold))),
            **kwargs,
        )

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Check and keep the quads of one dialogue."""
        self.add_batch(predictions=[prediction], references=[reference], **kwargs)

    def _compute(self, *, predictions: Any = None, references: Any = None, match: str = "exact") -> dict[str, Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        gold, found = ([parse_dialogue(json.loads(row)) for row in rows] for rows in (references, predictions))
        return score(gold, gold_labels(found), match)


def _stored(dialogue: Dialogue, labels: Annotation[Span]) -> str:
    return json.dumps(dialogue_json(Dialogue(dialogue.turns, labels=labels)))
