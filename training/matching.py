"""When a found quad agrees with a labelled one, and how a dialogue's quads are paired off."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from typing import NamedTuple

from ..dialogues.dialogue import Annotation, Dialogue, InputError, Quad, Span


class Verdict(NamedTuple):
    """A found quad, with the labelled one that makes it right, or None."""

    found: Quad[Span]
    label: Quad[Span] | None


class Judged(NamedTuple):
    """The labelled quads of a dialogue that count, and a verdict on each found quad that counts."""

    labels: list[Quad[Span]]
    verdicts: list[Verdict]


def _overlap(first: Span | None, second: Span | None) -> bool:
    """Whether two spans share a character, or both are absent."""
    if first is None or second is None:
        return first is second
    return first.overlaps(second)


def _agree_exactly(dialogue: Dialogue, label: Quad[Span], found: Quad[Span]) -> bool:
    return label.spans == found.spans


def _agree_by_overlap(dialogue: Dialogue, label: Quad[Span], found: Quad[Span]) -> bool:
    return all(map(_overlap, label.spans, found.spans))


def _agree_by_name(dialogue: Dialogue, label: Quad[Span], found: Quad[Span]) -> bool:
    """As by overlap, but any mention of the product's name will do as the target."""
    if not (_overlap(label.opinion, found.opinion) and _overlap(label.aspect, found.aspect)):
        return False
    if label.target and found.target and dialogue.name(label.target) == dialogue.name(found.target):
        return True
    return _overlap(label.target, found.target)


def _agree_on_review(dialogue: Dialogue, label: Quad[Span], found: Quad[Span]) -> bool:
    """Labelled reviews have no targets, and give a word for the product itself as the aspect."""
    target_is_aspect = found.aspect is None and _overlap(label.aspect, found.target)
    return _overlap(label.opinion, found.opinion) and (target_is_aspect or _overlap(label.aspect, found.aspect))


# Every rule also needs equal sentiments, and opinions in one turn: `_pair_off` compares no others.
_RULES: dict[str, Callable[[Dialogue, Quad[Span], Quad[Span]], bool]] = {
    "exact": _agree_exactly,
    "overlap": _agree_by_overlap,
    "name": _agree_by_name,
    "review": _agree_on_review,
}
MATCHES = tuple(_RULES)


def gold_labels(gold: Iterable[Dialogue]) -> list[Annotation[Span]]:
    """The labels of each dialogue; one without any is refused."""
    labels = []
    for index, dialogue in enumerate(gold):
        if dialogue.labels is None:
            raise InputError(f'dialogue {dialogue.id or index!r} has no "quads"; use [] where nothing is said')
        labels.append(dialogue.labels)
    return labels


def count_quads(gold: Iterable[Dialogue]) -> int:
    """The number of labelled quads in the dialogues."""
    return sum(len(labels.quads) for labels in gold_labels(gold))


def check_one_for_each(gold: Sized, predicted: Sized) -> None:
    """Refuse `predicted` unless it has one entry for each dialogue of `gold`."""
    if len(gold) != len(predicted):
        raise InputError(f"there are {len(predicted)} predictions for {len(gold)} dialogues")


def scored_predictions(
    gold: Sequence[Dialogue], predicted: Sequence[Annotation[Span]], match: str
) -> list[Annotation[Span]]:
    """The predictions, without their quads on unnamed products where the labels cannot have such quads.

    Args:
        gold: one set of labelled dialogues.
        predicted: what was found in each of them.
        match: one of `MATCHES`.
    """
    if match not in MATCHES:
        raise InputError(f"match must be one of {MATCHES}, not {match!r}")
    check_one_for_each(gold, predicted)
    if _allows_unnamed(gold_labels(gold), match):
        return list(predicted)
    return [found.without_unnamed() for found in predicted]


def _allows_unnamed(gold: Sequence[Annotation[Span]], match: str) -> bool:
    """Whether a set's labelling has unnamed products. Where its labels do not show that, the measure decides."""
    if match == "review" or any(quad.target is None for labels in gold for quad in labels.quads):
        return True
    if any(labels.targets_named for labels in gold):
        return False
    return match == "name"


def judge(gold: Sequence[Dialogue], predicted: Sequence[Annotation[Span]], match: str) -> list[Judged]:
    """Pair each dialogue's found quads with its labelled ones, one to one and best scores first.

    Args:
        gold: one set of labelled dialogues.
        predicted: what was found in each of them.
        match: one of `MATCHES`.
    """
    judged = []
    predicted = scored_predictions(gold, predicted, match)
    for dialogue, labels, prediction in zip(gold, gold_labels(gold), predicted, strict=True):
        wanted, found = labels.quads, prediction.quads
        if match == "review":
            wanted = labels.quads + labels.partial
            found = _one_for_each_opinion(prediction.quads + prediction.partial)
        elif match != "name":  # DiaASQ's scorer counts a repeated label once
            wanted = list(dict.fromkeys(replace(quad, score=1.0, theme=None) for quad in wanted))
        judged.append(Judged(wanted, _pair_off(dialogue, wanted, found, match)))
    return judged


def _one_for_each_opinion(quads: Sequence[Quad[Span]]) -> list[Quad[Span]]:
    """Of quads with the same aspect and opinion, the last."""
    return list({(quad.aspect, quad.opinion): quad for quad in quads}.values())


def _pair_off(dialogue: Dialogue, labels: list[Quad[Span]], found: list[Quad[Span]], match: str) -> list[Verdict]:
    agree = _RULES[match]
    unpaired: defaultdict[tuple[int, str], list[Quad[Span]]] = defaultdict(list)
    for label in labels:
        unpaired[label.opinion.turn, label.sentiment].append(label)

    verdicts = []
    for quad in sorted(found, key=lambda quad: -quad.score):
        options = unpaired[quad.opinion.turn, quad.sentiment]
        partner = next((label for label in options if agree(dialogue, label, quad)), None)
        if partner is not None:
            options.remove(partner)
        verdicts.append(Verdict(quad, partner))
    return verdicts


def theme_accuracy(verdicts: Iterable[Verdict]) -> float | None:
    """The share of right quads that also have their label's theme, or None where no such label has one."""
    agreements = []
    for found, label in verdicts:
        if label is not None and label.theme is not None:
            agreements.append(found.theme == label.theme)
    return sum(agreements) / len(agreements) if agreements else None
