"""What follows from a dialogue's quads without a model: comparisons, and the topic as the unnamed product."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .dialogue import Dialogue, Quad, Span

_OPPOSITE = {"pos": "neg", "neg": "pos"}


def versus(dialogue: Dialogue, quads: Sequence[Quad[Span]]) -> list[list[Span | None]]:
    """For each quad, the targets on the other side of its comparison: none, unless it is one.

    A comparison is one opinion with opposite sentiments on different targets. None stands for an unnamed product.
    """
    sides: defaultdict[tuple[Span, str | None], dict[str | None, Span | None]] = defaultdict(dict)
    names = [quad.target and dialogue.name(quad.target) for quad in quads]
    for quad, name in zip(quads, names, strict=True):
        sides[quad.opinion, quad.sentiment].setdefault(name, quad.target)
    rivals = []
    for quad, name in zip(quads, names, strict=True):
        other_side = sides.get((quad.opinion, _OPPOSITE.get(quad.sentiment)), {})
        rivals.append([target for other_name, target in other_side.items() if other_name != name])
    return rivals


def under_topics(dialogue: Dialogue, quads: Sequence[Quad[Span]]) -> list[Quad[Span]]:
    """The quads without those in a topic's own text, and with the topic above it as each unnamed product."""
    if not any(turn.topic for turn in dialogue.turns):
        return list(quads)
    topics: dict[int | None, Span | None] = {None: None}
    for index in dialogue.reading_order():
        turn = dialogue.turns[index]
        topics[index] = Span(index, 0, len(turn.text)) if turn.topic and turn.text else topics[turn.reply_to]
    said = [quad for quad in quads if not dialogue.turns[quad.opinion.turn].topic]
    return [quad if quad.target else replace(quad, target=topics[quad.opinion.turn]) for quad in said]
