"""Precision, recall and F1 of predictions, by DiaASQ's official measure or by those for comments and reviews."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..dialogues.dialogue import Annotation, Dialogue, InputError, Quad, Span
from ..dialogues.dialogue_json import parse_dialogue, turns_json
from .matching import Judged, gold_labels, judge, scored_predictions, theme_accuracy
from .official_counts import NAMES, official_counts

_QUAD_FIGURES = {"name": ("named", "unnamed", "no_aspect", "all"), "review": ("all",)}


def score(
    gold: Sequence[Dialogue], predicted: Sequence[Annotation[Span]], match: str = "exact"
) -> dict[str, dict[str, float]]:
    """The "precision", "recall" and "f1" of each figure, as fractions, with counts summed over dialogues.

    Args:
        gold: labelled dialogues.
        predicted: what was found in each of them.
        match: "exact" needs equal spans, and "overlap" overlapping ones. "name" also takes another mention of the
            target's name, and adds `{"theme": {"accuracy": ...}}`. "review" is for labels that have no targets.
    """
    totals = count(gold, predicted, match).sum(0)
    scores = {}
    for name, (precision, recall, f1) in zip(figure_names(match), _fractions(totals).tolist(), strict=True):
        scores[name] = {"precision": precision, "recall": recall, "f1": f1}
    if match == "name":
        accuracy = theme_accuracy(verdict for each in judge(gold, predicted, match) for verdict in each.verdicts)
        if accuracy is not None:
            scores["theme"] = {"accuracy": accuracy}
    return scores


def figure_names(match: str) -> tuple[str, ...]:
    """The figures that are counted under a `match`."""
    return _QUAD_FIGURES.get(match, NAMES)


def count(gold: Sequence[Dialogue], predicted: Sequence[Annotation[Span]], match: str = "exact") -> np.ndarray:
    """The numbers of correct, predicted and gold items: [dialogues, figures, 3]. The arguments are those of `score`."""
    predicted = scored_predictions(gold, predicted, match)
    names = figure_names(match)
    counts = np.zeros((len(gold), len(names), 3), dtype=np.int64)
    if match in _QUAD_FIGURES:
        for index, judged in enumerate(judge(gold, predicted, match)):
            counts[index] = _quad_counts(judged, names)
    else:
        for index, labels in enumerate(gold_labels(gold)):
            counts[index] = official_counts(gold[index], labels, predicted[index], overlap=match == "overlap")
    return counts


def f1_intervals(
    counts: np.ndarray, samples: int = 2000, seed: int = 0, match: str = "exact"
) -> dict[str, tuple[float, float]]:
    """The 95% interval of each F1: a percentile bootstrap over dialogues.

    Args:
        counts: the result of `count`.
        samples: how often the dialogues are drawn anew.
        seed: that of the draws.
        match: the one that `count` was given.
    """
    random = np.random.default_rng(seed)
    totals = np.stack([random.choice(counts, len(counts)).sum(0) for _ in range(samples)])
    lows, highs = np.quantile(_fractions(totals)[..., 2], [0.025, 0.975], axis=0).tolist()
    return {name: (low, high) for name, low, high in zip(figure_names(match), lows, highs, strict=True)}


def parse_prediction(dialogue: Dialogue, record: Mapping[str, Any]) -> Annotation[Span]:
    """The "quads" of a `record`, and the mentions and pairs in them, checked against the text of its `dialogue`."""
    found = parse_dialogue({**record, "id": dialogue.id, "turns": turns_json(dialogue)}).labels
    if found is None:
        raise InputError(f'dialogue {dialogue.id!r}: its predicted "quads" must be a list')
    return found


def _quad_counts(judged: Judged, names: Sequence[str]) -> list[tuple[int, int, int]]:
    found = [verdict.found for verdict in judged.verdicts]
    correct = [verdict.found for verdict in judged.verdicts if verdict.label is not None]
    return [(_number_in(name, correct), _number_in(name, found), _number_in(name, judged.labels)) for name in names]


def _number_in(figure: str, quads: Sequence[Quad[Span]]) -> int:
    """How many of the quads a figure counts."""
    if figure == "named":
        return sum(quad.target is not None for quad in quads)
    if figure == "unnamed":
        return sum(quad.target is None for quad in quads)
    if figure == "no_aspect":
        return sum(quad.aspect is None for quad in quads)
    return len(quads)


def _fractions(counts: np.ndarray) -> np.ndarray:
    """[..., (correct, predicted, gold)] to [..., (precision, recall, F1)]. A share of nothing is 0."""
    correct, predicted, gold = np.moveaxis(counts, -1, 0)
    wholes = np.stack([predicted, gold, (predicted + gold) / 2], axis=-1)
    return correct[..., None] / wholes.clip(min=0.5)
