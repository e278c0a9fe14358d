"""Between a dialogue's character spans and a section's word ranges, and from sections' findings to one answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..dialogues.derived import under_topics
from ..dialogues.dialogue import Annotation, Dialogue, Quad, Span
from .windows import Section, WordRange


def section_labels(section: Section, labels: Annotation[Span]) -> Annotation[WordRange]:
    """The labels that lie in a section, each span widened to whole words."""
    local = {word: index for index, word in enumerate(section.words.tolist())}
    turns = {part.turn for part in section.parts}

    def locate(span: Span) -> WordRange | None:
        words = section.source.covering(span) if span.turn in turns else None
        if words is None or not all(word in local for word in range(words[0], words[1] + 1)):
            return None
        return local[words[0]], local[words[1]]

    # An opinion whose target lies outside is an opinion all the same.
    stranded = [replace(quad, target=None) for quad in labels.quads if quad.target and not locate(quad.target)]
    return replace(labels, partial=labels.partial + stranded).map(locate)


def nearby_labels(sections: Sequence[Section], labels: Annotation[Span]) -> list[Annotation[Span]]:
    """For each section, the labels that may lie in it, so that none has to search those of a whole conversation."""
    by_turn: defaultdict[int, Annotation[Span]] = defaultdict(Annotation[Span])
    for role, spans in labels.mentions.items():
        for span in spans:
            by_turn[span.turn].mentions[role].add(span)
    for kind, pairs in labels.pairs.items():
        for pair in pairs:
            by_turn[pair[1].turn].pairs[kind].add(pair)
    for quad in labels.quads:
        by_turn[quad.opinion.turn].quads.append(quad)
    for quad in labels.partial:
        by_turn[quad.opinion.turn].partial.append(quad)
    return [Annotation.union(by_turn[turn] for turn in sorted({part.turn for part in s.parts})) for s in sections]


def is_reported(section: Section, quad: Quad[WordRange]) -> bool:
    """False for a quad that another section reports, for a quoted opinion, and in a tree for one that needs a reply."""
    last = max(span[1] for span in quad.spans if span is not None)
    source, opinion = section.source, section.words[quad.opinion[0]]
    if section.is_tree and source.turn[opinion] != source.turn[section.words[last]]:
        return False
    return bool(section.owned[last]) and not source.quoted[opinion]


def section_spans(section: Section, found: Annotation[WordRange]) -> Annotation[Span]:
    """A section's findings as character spans, with only the quads that it reports."""
    words = section.words
    owned = [quad for quad in found.quads if is_reported(section, quad)]
    return Annotation(owned, found.mentions, found.pairs).map(lambda s: section.source.span(words[s[0]], words[s[1]]))


def finish_dialogue(dialogue: Dialogue, sections: Iterable[Annotation[Span]], unnamed: bool) -> Annotation[Span]:
    """A dialogue's answer, from its sections' findings. Unless `unnamed`, every quad in it has a target."""
    found = Annotation.union(sections)
    found.quads = [quad for quad in under_topics(dialogue, found.quads) if unnamed or quad.target]
    return merge_sections([found])


def merge_sections(sections: Iterable[Annotation[Span]]) -> Annotation[Span]:
    """One annotation, with the best of any quads that say the same thing, in the order of their opinions."""
    merged = Annotation.union(sections)
    kept: list[Quad[Span]] = []
    by_block: defaultdict[tuple[int, int], list[Quad[Span]]] = defaultdict(list)
    for quad in sorted(merged.quads, key=lambda quad: (-quad.score, _position(quad))):
        places = [by_block[quad.opinion.turn, at] for at in _blocks(quad.opinion)]
        if not any(_repeats(quad, other) for place in places for other in place):
            kept.append(quad)
            for place in places:
                place.append(quad)
    merged.quads = sorted(kept, key=_position)
    return merged


def _blocks(span: Span) -> range:
    """The 64-character blocks that a span touches: only quads whose opinions share one need comparing."""
    return range(span.start // 64, span.end // 64 + 1)


def _position(quad: Quad[Span]) -> tuple[Span, ...]:
    return quad.opinion, quad.target or quad.opinion, quad.aspect or quad.opinion


def _repeats(quad: Quad[Span], other: Quad[Span]) -> bool:
    """Whether two quads differ only in boundaries, or in that one lacks the aspect."""
    return (
        quad.opinion.overlaps(other.opinion)
        and (quad.target.overlaps(other.target) if quad.target and other.target else quad.target == other.target)
        and (quad.aspect is None or other.aspect is None or quad.aspect.overlaps(other.aspect))
    )
