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
    entities = (logits[:, :, _ENTITY].argmax(-1) * (runs[:, None] == runs)).triu().tril(max_words - 1)
    spans = [(entities == 1 + index).nonzero() for index in range(len(ROLES))]
    ranges: list[list[WordRange]] = [[(first, last) for first, last in role.tolist()] for role in spans]
    found = Annotation(mentions={role: set(each) for role, each in zip(ROLES, ranges, strict=True)})

    def cells(grid: int, left: int, right: int) -> Tensor:
        """[mentions of `left`, mentions of `right`, 2, K]: the head-to-head and the tail-to-tail cell."""
        return logits[spans[left][:, None], spans[right][None], grid]

    linked = {}
    for kind, (left, right) in PAIRS.items():
        linked[kind] = (cells(_PAIR, left, right).argmax(-1) & torch.tensor([_HEAD, _TAIL])).bool().all(-1)
        found.pairs[kind] = {(ranges[left][i], ranges[right][j]) for i, j in linked[kind].nonzero().tolist()}

    scores, polarities = cells(_POLARITY, 0, 2).mean(2).softmax(-1)[..., 1:].max(-1)
    for t, o in (linked["to"] & (scores >= threshold)).nonzero().tolist():
        aspects = [ranges[1][a] for a in (linked["ta"][t] & linked["ao"][:, o]).nonzero()[:, 0].tolist()]
        sentiment, score = SENTIMENTS[int(polarities[t, o])], float(scores[t, o])
        found.quads += [Quad(ranges[0][t], aspect, ranges[2][o], sentiment, score) for aspect in aspects or [None]]
    return found
