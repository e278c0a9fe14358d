"""The tagging schema of Section 2.1: labels to grids, and grids to quads.

Class 0 is none in every grid. Entity: a role, at (first word, last word). Pair: head-to-head, tail-to-tail or both,
between the first words and the last words of two linked mentions. Polarity: a sentiment, in the same two cells of a
target and its opinion.
"""

import torch
from torch import Tensor

from ...dialogues.dialogue import PAIRS, ROLES, SENTIMENTS, Annotation, Quad
from ...processing_dmca.windows import WordRange

GRIDS = ("entity", "pair", "polarity")
CLASSES = 4
_ENTITY, _PAIR, _POLARITY = range(3)
_HEAD, _TAIL = 1, 2  # bits of a pair class, since two one-word mentions put both links in one cell


def tag_grids(labels: Annotation[WordRange], size: int) -> Tensor:
    """The [size, size, G] classes of all word pairs."""
    grids = torch.zeros(size, size, len(GRIDS), dtype=torch.long)
    tags = grids.numpy()
    for index, role in enumerate(ROLES):
        for first, last in labels.mentions[role]:
            tags[first, last, _ENTITY] = 1 + index
    for pairs in labels.pairs.values():
        for left, right in pairs:
            tags[left[0], right[0], _PAIR] |= _HEAD
            tags[left[1], right[1], _PAIR] |= _TAIL
    for quad in labels.without_unnamed().quads:
        # Indexing by two (first, last) pairs names two cells: head to head, and tail to tail.
        tags[quad.target, quad.opinion, _POLARITY] = 1 + SENTIMENTS.index(quad.sentiment)
    return grids


def decode_grids(logits: Tensor, runs: Tensor, max_words: int, threshold: float) -> Annotation[WordRange]:
    """Quads whose three mentions are all linked, and linked targets and opinions that share no aspect.

    Args:
        logits: [N, N, G, K].
        runs: [N] equal for words that a span may join.
        max_words: the longest span.
        threshold: the lowest score, which here is the probability of the quad's polarity.
    """
    spans = _mention_spans(logits[:, :, _ENTITY], runs, max_words)
    ranges: list[list[WordRange]] = [[(first, last) for first, last in role.tolist()] for role in spans]
    found = Annotation(mentions={role: set(each) for role, each in zip(ROLES, ranges, strict=True)})

    def cells(grid: int, left: int, right: int) -> Tensor:
        """[mentions of `left`, mentions of `right`, 2, K]: the head-to-head and the tail-to-tail cell."""
        return logits[spans[left][:, None], spans[right][None], grid]

    linked = {}
    for kind, (left, right) in PAIRS.items():
        head_class, tail_class = cells(_PAIR, left, right).argmax(-1).unbind(-1)
        linked[kind] = (head_class & _HEAD).bool() & (tail_class & _TAIL).bool()
        found.pairs[kind] = {(ranges[left][i], ranges[right][j]) for i, j in linked[kind].nonzero().tolist()}

    targets, aspects, opinions = ranges
    polarity = cells(_POLARITY, *PAIRS["to"]).mean(2).softmax(-1)
    scores, sentiments = polarity[..., 1:].max(-1)
    for t, o in (linked["to"] & (scores >= threshold)).nonzero().tolist():
        shared = linked["ta"][t] & linked["ao"][:, o]
        shared_aspects = [aspects[a] for a in shared.nonzero()[:, 0].tolist()]
        sentiment, score = SENTIMENTS[int(sentiments[t, o])], float(scores[t, o])
        for aspect in shared_aspects or [None]:
            found.quads.append(Quad(targets[t], aspect, opinions[o], sentiment, score))
    return found


def _mention_spans(logits: Tensor, runs: Tensor, max_words: int) -> list[Tensor]:
    """For each role, the first and the last word [M, 2] of its mentions, from the entity grid's `logits` [N, N, K]."""
    in_one_run = runs[:, None] == runs
    can_be_span = in_one_run.triu().tril(max_words - 1)
    classes = logits.argmax(-1) * can_be_span
    return [(classes == 1 + index).nonzero() for index in range(len(ROLES))]
