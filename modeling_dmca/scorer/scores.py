"""Labels to the quad scorer's targets, and its scores to annotations. Spans are named as in `candidates`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...dialogues.dialogue import PAIRS, ROLES, SENTIMENTS, Annotation, Quad
from ...processing_dmca.batching import IndexMaps
from ...processing_dmca.windows import WordRange
from ..calibration import Calibration
from .candidates import NO_ASPECT, Candidates, Threads

_MENTION_THRESHOLD, _PAIR_THRESHOLD = 0.4, 0.3
_MENTION_POWER = 0.3
LOSS_SCALE = 0.05


class Judged(NamedTuple):
    """Q pairs or triples of candidates. Each has a row for every thread that judges it."""

    names: Tensor  # [Q, 2 or 3]
    log_probs: Tensor  # [Q, 2 or 3] of being a mention
    share: Tensor  # [Q] the thread's weight
    logits: Tensor  # [Q] of a pair being linked, or [Q, 4] of a triple being none or a quad of each sentiment

    @classmethod
    def joined(cls, groups: Sequence["Judged"]) -> "Judged":
        """The rows of all `groups`."""
        return cls(*(torch.cat(tensors) for tensors in zip(*groups, strict=True)))

    def weight(self) -> Tensor:
        """[Q] the factor on a row's probability. Its logits already doubt the mentions, so these count in part."""
        return self.share * (_MENTION_POWER * self.log_probs.sum(1)).exp()


@dataclass
class Scores:
    """The quad scorer's output."""

    words: Tensor  # [N, H] states
    mentions: Tensor  # [N, W, 3] logits
    candidates: list[tuple[Candidates, Threads]]
    pairs: list[Judged]  # for each kind
    triples: Judged

    def losses(self, mentions: Tensor, links: Sequence[Tensor], quads: Tensor, sections: int) -> tuple[Tensor, Tensor]:
        """The mention loss and the pair and quad loss, against targets that are labels or probabilities."""
        binary_loss = functional.binary_cross_entropy_with_logits
        judged = functional.cross_entropy(self.triples.logits, quads, reduction="none") @ self.triples.share
        for pairs, linked in zip(self.pairs, links, strict=True):
            judged = judged + binary_loss(pairs.logits, linked, pairs.share, reduction="sum")
        scale = LOSS_SCALE / sections
        return scale * binary_loss(self.mentions, mentions, reduction="sum"), scale * judged


def span_name(span: WordRange, offset: int, width: int) -> int | None:
    """The name of a span in a section whose first word is the batch's `offset`, or None if it is over `width` long."""
    first, last = span
    return (offset + first) * width + last - first if last - first < width else None


def _keys(names: Tensor, spans: int) -> Tensor:
    """One integer [Q] for each row of names [Q, k], where there are `spans` names."""
    return ((names - NO_ASPECT) * (spans + 1) ** torch.arange(names.shape[1], device=names.device)).sum(1)


@dataclass
class Targets:
    """The labels of a batch, with its spans by name."""

    mentions: Tensor  # [N, W, 3], 1 or 0
    gold_pairs: list[Tensor]  # for each kind, [P, 2] names
    gold_quads: list[Tensor]  # for each sentiment, [Q, 3] names

    @classmethod
    def of(
        cls, labels: Sequence[Annotation[WordRange]], maps: IndexMaps, width: int, device: torch.device
    ) -> "Targets":
        sections = zip(labels, maps.word_bounds.tolist(), strict=False)
        gold = Annotation.union(each.map(partial(span_name, offset=offset, width=width)) for each, offset in sections)
        gold = gold.without_unnamed()  # this head cannot learn them
        mentions = torch.zeros(int(maps.word_bounds[-1]) * width, len(ROLES))
        for index, role in enumerate(ROLES):
            mentions[list(gold.mentions[role]), index] = 1
        triples: dict[str, list[tuple[int | None, int, int]]] = {sentiment: [] for sentiment in SENTIMENTS}
        for quad in gold.quads:
            aspect = quad.aspect
            if aspect is None:
                aspect = NO_ASPECT
                gold.link(quad.target, aspect, quad.opinion)  # the missing aspect has pairs, as any other
            triples[quad.sentiment].append((quad.target, aspect, quad.opinion))

        def table(rows: Iterable[Any], columns: int) -> Tensor:
            return torch.tensor(list(rows), dtype=torch.long, device=device).view(-1, columns)

        return cls(
            mentions.unflatten(0, (-1, width)).to(device),
            [table(gold.pairs[kind], 2) for kind in PAIRS],
            [table(rows, 3) for rows in triples.values()],
        )

    def _among(self, names: Tensor, gold: Tensor) -> Tensor:
        spans = self.mentions.shape[:2].numel()
        return torch.isin(_keys(names, spans), _keys(gold, spans))

    def pairs(self, kind: int, names: Tensor) -> Tensor:
        """[P] 1 where a row of `names` [P, 2] is a gold pair."""
        return self._among(names, self.gold_pairs[kind]).float()

    def quads(self, names: Tensor) -> Tensor:
        """[Q] the class of each row of `names` [Q, 3]: 0 for none, then the sentiments."""
        return torch.stack([self._among(names, gold) * (1 + i) for i, gold in enumerate(self.gold_quads)]).amax(0)


def _sum_threads(names: Tensor, values: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of `names` [Q, k], and for each the sum of its `values` [Q, ...]."""
    rows = names.cpu().numpy()
    order = np.lexsort(rows.T)
    rows = rows[order]
    starts = np.flatnonzero((np.diff(rows, axis=0, prepend=NO_ASPECT - 1) != 0).any(1))
    return rows[starts], np.add.reduceat(values.cpu().numpy()[order], starts)


def decode_scores(
    scores: Scores, maps: IndexMaps, calibration: Calibration, threshold: float
) -> list[Annotation[WordRange]]:
    """Each section's likely mentions and pairs, and its quads whose calibrated score reaches `threshold`."""
    found: list[Annotation[WordRange]] = [Annotation() for _ in maps.sections]
    width, bounds = scores.mentions.shape[1], maps.word_bounds.tolist()
    section_of = np.repeat(np.arange(len(found)), np.diff(bounds)).tolist()

    def annotation_of(name: int) -> Annotation[WordRange]:
        return found[section_of[name // width]]

    def mention(name: int, role: int) -> WordRange:
        """Record a span as a mention in its section, and give its words there."""
        word, extra = divmod(name, width)
        first = word - bounds[section_of[word]]
        annotation_of(name).mentions[ROLES[role]].add((first, first + extra))
        return first, first + extra

    for name, role in (scores.mentions.flatten(0, 1).sigmoid() >= _MENTION_THRESHOLD).nonzero().tolist():
        mention(name, role)
    for (kind, roles), pairs in zip(PAIRS.items(), scores.pairs, strict=True):
        names, probabilities = _sum_threads(pairs.names, pairs.weight() * pairs.logits.sigmoid())
        for left, right in names[(probabilities >= _PAIR_THRESHOLD) & (names != NO_ASPECT).all(1)].tolist():
            annotation_of(left).pairs[kind].add((mention(left, roles[0]), mention(right, roles[1])))

    triples = scores.triples
    names, probabilities = _sum_threads(triples.names, triples.weight()[:, None] * triples.logits.softmax(1)[:, 1:])
    final = calibration(probabilities.max(1), has_aspect=names[:, 1] != NO_ASPECT)
    kept = final >= threshold
    sentiments = probabilities[kept].argmax(1).tolist()
    for triple, sentiment, score in zip(names[kept].tolist(), sentiments, final[kept].tolist(), strict=True):
        target_name, aspect_name, opinion_name = triple
        aspect = None if aspect_name == NO_ASPECT else mention(aspect_name, 1)
        quad = Quad(mention(target_name, 0), aspect, mention(opinion_name, 2), SENTIMENTS[sentiment], score)
        annotation_of(target_name).quads.append(quad)
    return found
