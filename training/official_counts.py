"""Counts a dialogue's mentions, pairs and quads as DiaASQ's official scorer does, with equal or overlapping spans."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ..dialogues.dialogue import PAIRS, ROLES, Annotation, Dialogue, Quad, Span

_CROSS = ("cross_1", "cross_2", "cross_3")
OFFICIAL_NAMES = (*ROLES, *PAIRS, "micro", "iden", "intra", "inter", *_CROSS)
NAMES = (*OFFICIAL_NAMES, "no_aspect", "all")


class _Item(NamedTuple):
    """One thing to be found: a mention, a pair or a quad. Only items of one `kind` can agree."""

    spans: tuple[Span, ...]
    kind: str = ""


def official_counts(
    dialogue: Dialogue, labels: Annotation[Span], prediction: Annotation[Span], overlap: bool
) -> list[tuple[int, int, int]]:
    """The numbers of correct, predicted and gold items, for each of `NAMES`.

    Args:
        dialogue: gives the reply tree.
        labels: its gold labels.
        prediction: what was found in it.
        overlap: whether overlapping spans agree, in which case items are paired off one to one.
    """
    wanted, found = _items(dialogue, labels), _items(dialogue, prediction)
    counts = []
    for name in NAMES:
        ours, theirs = found[name], wanted[name]
        correct = _matching_size(_overlaps(ours, theirs)) if overlap else len(ours & theirs)
        counts.append((correct, len(ours), len(theirs)))
    return counts


def _items(dialogue: Dialogue, annotation: Annotation[Span]) -> defaultdict[str, set[_Item]]:
    """What each figure counts."""
    items: defaultdict[str, set[_Item]] = defaultdict(set)
    for role in ROLES:
        items[role] = {_Item((span,)) for span in annotation.mentions[role]}
    for kind in PAIRS:
        items[kind] = {_Item(pair) for pair in annotation.pairs[kind]}
    for quad in annotation.quads:
        present = {role: span for role, span in zip(ROLES, quad.spans, strict=True) if span is not None}
        spans, roles = tuple(present.values()), " ".join(present)
        for name in _figures_of(dialogue, quad):
            items[name].add(_Item(spans, roles if name == "iden" else f"{roles} {quad.sentiment}"))
    return items


def _figures_of(dialogue: Dialogue, quad: Quad[Span]) -> tuple[str, ...]:
    """The figures that count a quad. The official ones take only those with all three spans."""
    if quad.aspect is None:
        return "all", "no_aspect"
    if quad.target is None:
        return ("all",)
    turns = quad.target.turn, quad.aspect.turn, quad.opinion.turn
    distance = max(_distance(dialogue, turns[i], turns[j]) for i, j in PAIRS.values())
    if distance == 0:
        return "all", "micro", "iden", "intra"
    return "all", "micro", "iden", "inter", _CROSS[distance - 1]


def _distance(dialogue: Dialogue, first: int, second: int) -> int:
    """Steps between two turns in the reply tree, or 3 if there are more. Roots are siblings, two steps apart."""
    steps = len(_CROSS)
    above_second = _turn_and_ancestors(dialogue, second)
    for steps_up, turn in enumerate(_turn_and_ancestors(dialogue, first)):
        if turn in above_second:
            steps = min(steps, steps_up + above_second.index(turn))
    return steps


def _turn_and_ancestors(dialogue: Dialogue, turn: int) -> list[int | None]:
    """A turn, its parent and its grandparent. None stands for the common parent of all roots."""
    parent = dialogue.turns[turn].reply_to
    if parent is None:
        return [turn, None]
    return [turn, parent, dialogue.turns[parent].reply_to]


def _overlaps(found: set[_Item], wanted: set[_Item]) -> dict[_Item, list[_Item]]:
    """The wanted items that each found item may match. A sweep compares only those whose last spans overlap."""
    sweep = [(item.spans[-1], True, item) for item in found] + [(item.spans[-1], False, item) for item in wanted]
    options: dict[_Item, list[_Item]] = defaultdict(list)
    passed: dict[bool, list[_Item]] = {True: [], False: []}  # by whether they were found
    for last_span, is_found, item in sorted(sweep):
        others = [other for other in passed[not is_found] if other.spans[-1].overlaps(last_span)]
        passed[not is_found] = others
        passed[is_found].append(item)
        for other in others:
            if item.kind == other.kind and all(map(Span.overlaps, item.spans, other.spans)):
                ours, theirs = (item, other) if is_found else (other, item)
                options[ours].append(theirs)
    return options


def _matching_size(options: Mapping[_Item, list[_Item]]) -> int:
    """The most items that can each have an option of their own, by augmenting paths, so order plays no part."""
    holder: dict[_Item, _Item] = {}  # of each option that is taken
    held: dict[_Item, _Item] = {}  # by each item that has one
    for newcomer in options:
        free, reached_from = _search_free_option(newcomer, options, holder)
        while free is not None:  # each item on the path takes the option after it, and gives up its own
            item = reached_from[free]
            given_up = held.get(item)
            holder[free], held[item] = item, free
            free = given_up
    return len(holder)


def _search_free_option(
    start: _Item, options: Mapping[_Item, list[_Item]], holder: Mapping[_Item, _Item]
) -> tuple[_Item | None, dict[_Item, _Item]]:
    """Breadth first through the holders of taken options: a free option, and the item that reached each option."""
    queue = [start]
    reached_from: dict[_Item, _Item] = {}
    for item in queue:
        for option in options[item]:
            if option not in reached_from:
                reached_from[option] = item
                if option not in holder:
                    return option, reached_from
                queue.append(holder[option])
    return None, reached_from
