"""Precision, recall and F1 of predicted quads, pairs and mentions, as DiaASQ's official scorer defines them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..dialogues.dialogue import PAIRS, ROLES, Annotation, Dialogue, InputError, Quad, Span
from ..dialogues.dialogue_json import parse_dialogue, turns_json

_CROSS = ("cross_1", "cross_2", "cross_3")
OFFICIAL_NAMES = (*ROLES, *PAIRS, "micro", "iden", "intra", "inter", *_CROSS)
NAMES = (*OFFICIAL_NAMES, "no_aspect", "all")
MATCHES = ("exact", "overlap")


class _Item(NamedTuple):
    """One thing to be found: a mention, a pair or a quad."""

    spans: tuple[Span, ...]
    sentiment: str | None = None


def score(
    gold: Sequence[Dialogue], predicted: Sequence[Annotation[Span]], match: str = "exact"
) -> dict[str, dict[str, float]]:
    """The "precision", "recall" and "f1" of each of `NAMES`, as fractions, with counts summed over dialogues.

    Args:
        gold: labelled dialogues.
        predicted: what was found in each of them.
        match: "exact" needs equal spans; "overlap" needs overlapping ones, and pairs items off one to one.
    """
    return scores_of(count(gold, predicted, match))


def count(gold: Sequence[Dialogue], predicted: Sequence[Annotation[Span]], match: str = "exact") -> np.ndarray:
    """The numbers of correct, predicted and gold items: [dialogues, len(NAMES), 3]."""
    if match not in MATCHES:
        raise InputError(f"match must be one of {MATCHES}, not {match!r}")
    if len(gold) != len(predicted):
        raise InputError(f"there are {len(predicted)} predictions for {len(gold)} dialogues")
    counts = np.zeros((len(gold), len(NAMES), 3), dtype=np.int64)
    for row, dialogue, labels, prediction in zip(counts, gold, gold_labels(gold), predicted, strict=True):
        wanted, found = _items(dialogue, labels), _items(dialogue, prediction)
        for cell, name in zip(row, NAMES, strict=True):
            ours, theirs = found[name], wanted[name]
            correct = len(ours & theirs) if match == "exact" else _matching_size(_overlaps(ours, theirs))
            cell[:] = correct, len(ours), len(theirs)
    return counts


def scores_of(counts: np.ndarray) -> dict[str, dict[str, float]]:
    """The result of `score` from that of `count`."""
    rows = _fractions(counts.sum(0)).tolist()
    return {name: {"precision": p, "recall": r, "f1": f1} for name, (p, r, f1) in zip(NAMES, rows, strict=True)}


def f1_intervals(counts: np.ndarray, samples: int = 2000, seed: int = 0) -> dict[str, tuple[float, float]]:
    """The 95% interval of each F1, from the result of `count`: a percentile bootstrap over dialogues."""
    random = np.random.default_rng(seed)
    totals = np.stack([random.choice(counts, len(counts)).sum(0) for _ in range(samples)])
    lows, highs = np.quantile(_fractions(totals)[..., 2], [0.025, 0.975], axis=0).tolist()
    return {name: (low, high) for name, low, high in zip(NAMES, lows, highs, strict=True)}


def gold_labels(gold: Iterable[Dialogue]) -> list[Annotation[Span]]:
    """The labels of each dialogue; one without any is refused."""
    labels = []
    for index, dialogue in enumerate(gold):
        if dialogue.labels is None:
            raise InputError(f'dialogue {dialogue.id or index!r} has no "quads"; use [] where nothing is said')
        labels.append(dialogue.labels)
    return labels


def parse_prediction(dialogue: Dialogue, record: Mapping[str, Any]) -> Annotation[Span]:
    """The "quads" of a record, and the mentions and pairs in them, checked against the dialogue's text."""
    found = parse_dialogue({**record, "id": dialogue.id, "turns": turns_json(dialogue)}).labels
    if found is None:
        raise InputError(f'dialogue {dialogue.id!r}: its predicted "quads" must be a list')
    return found


def _fractions(counts: np.ndarray) -> np.ndarray:
    """[..., (correct, predicted, gold)] to [..., (precision, recall, F1)]. A share of nothing is 0."""
    correct, predicted, gold = np.moveaxis(counts, -1, 0)
    return correct[..., None] / np.stack([predicted, gold, (predicted + gold) / 2], axis=-1).clip(min=0.5)


def _items(dialogue: Dialogue, annotation: Annotation[Span]) -> defaultdict[str, set[_Item]]:
    """What each figure counts."""
    items: defaultdict[str, set[_Item]] = defaultdict(set)
    for role in ROLES:
        items[role] = {_Item((span,)) for span in annotation.mentions[role]}
    for kind in PAIRS:
        items[kind] = set(map(_Item, annotation.pairs[kind]))
    for quad in annotation.quads:
        spans = tuple(span for span in quad.spans if span is not None)
        for name in "all", *_kinds(dialogue, quad):
            items[name].add(_Item(spans, None if name == "iden" else quad.sentiment))
    return items


def _kinds(dialogue: Dialogue, quad: Quad[Span]) -> tuple[str, ...]:
    if quad.aspect is None:
        return ("no_aspect",)
    turns = quad.target.turn, quad.aspect.turn, quad.opinion.turn
    distance = max(_distance(dialogue, turns[i], turns[j]) for i, j in PAIRS.values())
    return ("micro", "iden", "inter", _CROSS[distance - 1]) if distance else ("micro", "iden", "intra")


def _distance(dialogue: Dialogue, first: int, second: int) -> int:
    """Steps between two turns in the reply tree, or 3 if there are more. Roots are siblings, two steps apart."""

    def upwards(turn: int) -> Iterable[tuple[int, int | None]]:
        parent = dialogue.turns[turn].reply_to
        return enumerate([turn, None] if parent is None else [turn, parent, dialogue.turns[parent].reply_to])

    return min([3, *(up + down for up, a in upwards(first) for down, b in upwards(second) if a == b)])


def _overlaps(found: set[_Item], wanted: set[_Item]) -> dict[_Item, list[_Item]]:
    """The wanted items that each found item may match. A sweep compares only those whose last spans overlap."""
    options: dict[_Item, list[_Item]] = defaultdict(list)
    passed: list[list[_Item]] = [[], []]
    ordered = sorted((item.spans[-1], side, item) for side, items in enumerate([found, wanted]) for item in items)
    for last, side, item in ordered:
        passed[1 - side] = [other for other in passed[1 - side] if other.spans[-1].overlaps(last)]
        for other in passed[1 - side]:
            same_kind = item.sentiment == other.sentiment and len(item.spans) == len(other.spans)
            if same_kind and all(map(Span.overlaps, item.spans, other.spans)):
                ours, theirs = (other, item) if side else (item, other)
                options[ours].append(theirs)
        passed[side].append(item)
    return options


def _matching_size(options: Mapping[_Item, list[_Item]]) -> int:
    """The most items that can each have an option of their own, by augmenting paths, so order plays no part."""
    holder: dict[_Item, _Item] = {}
    held: dict[_Item, _Item] = {}
    for newcomer in options:
        queue, free = [newcomer], None
        reached_from: dict[_Item, _Item] = {}
        for item in queue:
            unseen = [option for option in options[item] if option not in reached_from]
            reached_from.update(dict.fromkeys(unseen, item))
            if free := next((option for option in unseen if option not in holder), None):
                break
            queue += [holder[option] for option in unseen]
        while free:
            item = holder[free] = reached_from[free]
            held[item], free = free, held.get(item)
    return len(holder)
