"""Labels, or a teacher's logits, as the linker's targets, and the losses against them.

A found span is right when it overlaps a labelled one, and a target also when it is the same name.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...dialogues.dialogue import ROLES, SENTIMENTS, Annotation, Quad
from ...processing_dmca.batching import IndexMaps, spread
from ...processing_dmca.windows import WordRange
from ..head import Labels, Losses, as_tensors
from .link_logits import Links
from .options import NOTHING, Options, names_of
from .tagger import ASPECT, OPINION, TARGET, Mentions, Tags

_SCALE = 0.05
_LOWEST_TAUGHT = 0.05  # a teacher teaches boundaries around the words that are this likely to be in a mention


@dataclass
class TagTargets:
    inside: Tensor  # [N, 3] probabilities
    words: Tensor  # [V] those whose boundaries are taught
    roles: Tensor  # [V]
    boundaries: Tensor  # [V, 2, W] probabilities, times the word's weight

    @classmethod
    def taught_by(cls, tags: Tags) -> "TagTargets":
        inside = tags.inside.sigmoid()
        words, roles = (inside > _LOWEST_TAUGHT).nonzero(as_tuple=True)
        boundaries = tags.boundaries(words, roles).exp()
        sizes = 1 + (boundaries * torch.arange(boundaries.shape[2], device=inside.device)).sum((1, 2))
        return cls(inside, words, roles, boundaries * (inside[words, roles] / sizes)[:, None, None])

    def losses(self, tags: Tags, sections: int) -> Losses:
        inside = functional.binary_cross_entropy_with_logits(tags.inside, self.inside, reduction="sum")
        # A label may run over the cut in a long turn, which no mention can. It must not swamp the loss.
        boundary = -(tags.boundaries(self.words, self.roles).clamp(min=-30) * self.boundaries).sum()
        return {"mention": _SCALE / sections * (inside + boundary)}


@dataclass
class LinkTargets:
    """Probabilities in the shapes of `Links`. All but `real` and `right` are already times their weights."""

    real: Tensor
    real_weight: Tensor
    best: Tensor
    right: Tensor
    right_weight: Tensor
    meant: Tensor
    sentiment: Tensor
    theme: Tensor

    @classmethod
    def taught_by(cls, links: Links, options: Options) -> "LinkTargets":
        """What an opinion is about counts as much as the teacher believes in the opinion."""
        choice, answer = as_tensors(links.real.device, options.answer_choice, options.answer)
        real, right = links.real.sigmoid(), links.right.sigmoid()
        weight = real[choice // 2]
        chosen, is_target = weight * right, choice % 2 == TARGET
        return cls(
            real=real,
            real_weight=torch.ones_like(real),
            best=weight * links.best.exp(),
            right=right,
            right_weight=weight,
            meant=chosen[answer] * links.meant.exp(),
            sentiment=(chosen * is_target)[:, None] * links.sentiment.softmax(1),
            theme=(chosen * ~is_target)[:, None] * links.theme.softmax(1),
        )

    def losses(self, links: Links, sections: int) -> Losses:
        binary_loss = functional.binary_cross_entropy_with_logits
        real = binary_loss(links.real, self.real, self.real_weight, reduction="sum")
        right = binary_loss(links.right, self.right, self.right_weight, reduction="sum")
        losses = {
            "link": real + 0.5 * (right - links.best @ self.best - links.meant @ self.meant),
            "sentiment": -(links.sentiment.log_softmax(1) * self.sentiment).sum(),
            "theme": -(links.theme.log_softmax(1) * self.theme).sum(),
        }
        return {stage: _SCALE / sections * loss for stage, loss in losses.items()}


class Gold:
    """The labels of a batch, with spans counted over all its words."""

    def __init__(self, labels: Labels, maps: IndexMaps, max_words: int) -> None:
        self.max_words, self.keys = max_words, maps.word_values("key")
        shifted = [_shifted(each, int(first), max_words) for each, first in zip(labels, maps.word_bounds, strict=False)]
        merged = Annotation.union(shifted)
        self.quads: defaultdict[WordRange, list[Quad[WordRange]]] = defaultdict(list)
        for quad in merged.quads + merged.partial:
            self.quads[quad.opinion].append(quad)
        self.partial = set(merged.partial)
        rows = {(role, *span) for role, name in enumerate(ROLES) for span in merged.mentions[name]}
        self.mentions = Mentions.of(list(rows | self._other_mentions_of_targets(shifted, maps)))

    def _other_mentions_of_targets(self, labels: Labels, maps: IndexMaps) -> set[tuple[int, int, int]]:
        """Labels mark only the mention that an opinion uses, but a product's name is one wherever it stands."""
        rows, runs = set(), maps.runs()
        for each, low, high in zip(labels, maps.word_bounds, maps.word_bounds[1:], strict=False):
            taken = np.zeros(len(runs), dtype=bool)
            for first, last in each.mentions["target"] | each.mentions["aspect"]:
                taken[first : last + 1] = True
            for first, last in sorted(each.mentions["target"], key=lambda span: (span[0] - span[1], span)):
                for start in (low + np.flatnonzero(self.keys[low:high] == self.keys[first])).tolist():
                    words = slice(start, start + last - first + 1)
                    same = np.array_equal(self.keys[words], self.keys[first : last + 1])
                    if same and runs[words.start] == runs[words.stop - 1] and not taken[words].any():
                        taken[words] = True
                        rows.add((TARGET, words.start, words.stop - 1))
        return rows

    def tag_targets(self, device: torch.device) -> TagTargets:
        mentions = self.mentions
        words, owner = spread(mentions.first, mentions.sizes), np.repeat(np.arange(len(mentions)), mentions.sizes)
        inside = np.zeros((len(self.keys), len(ROLES)), dtype=np.float32)
        inside[words, mentions.role[owner]] = 1
        boundaries = np.zeros((len(words), 2, self.max_words), dtype=np.float32)
        for side, reach in enumerate([words - mentions.first[owner], mentions.last[owner] - words]):
            boundaries[np.arange(len(words)), side, reach] = 1 / mentions.sizes[owner]
        arrays = inside, words, mentions.role[owner], boundaries
        return TagTargets(*as_tensors(device, *arrays))

    def complete(self, found: Mentions) -> Mentions:
        """The `found` mentions, and the labelled ones that they miss."""
        covered = np.zeros((len(self.keys), len(ROLES)), dtype=bool)
        covered[spread(found.first, found.sizes), np.repeat(found.role, found.sizes)] = True
        matched = set(self._match(found).values())
        missed = []
        for role, first, last in self.mentions.rows():
            is_found = (first, last) in matched if role == OPINION else covered[first : last + 1, role].any()
            if not is_found:
                missed.append((role, first, last))
        return Mentions.of(list({*found.rows(), *missed}))

    def _match(self, mentions: Mentions) -> dict[int, WordRange]:
        """The labelled opinion of each found one that has one: one to one, the closest first."""
        opinions = np.flatnonzero(mentions.role == OPINION)
        spans = list(self.quads)
        first, last = np.array(spans, dtype=np.int64).reshape(-1, 2).T
        starts, ends = mentions.first[opinions, None], mentions.last[opinions, None]
        shared = np.minimum(ends, last) - np.maximum(starts, first) + 1
        closeness = shared / (np.maximum(ends, last) - np.minimum(starts, first) + 1)
        matches: dict[int, WordRange] = {}
        used = set()
        for row, column in sorted(np.argwhere(shared > 0).tolist(), key=lambda cell: -closeness[*cell]):
            if opinions[row] not in matches and column not in used:
                matches[int(opinions[row])] = spans[column]
                used.add(column)
        return matches

    def link_targets(
        self, mentions: Mentions, found: Mentions, options: Options, themes: Sequence[str], device: torch.device
    ) -> LinkTargets:
        """The targets for the `options` among `mentions`, of which the model itself has `found` some."""
        builder = _LinkTargetBuilder(mentions, options, self.keys, themes)
        matches, rows, proposed = self._match(mentions), mentions.rows(), set(found.rows())
        for index, mention in enumerate(options.opinions.tolist()):
            # An opinion that was added is always real, so it would teach nothing true about being real.
            builder.real_weight[index] = rows[mention] in proposed
            if mention in matches:
                builder.add(index, self.quads[matches[mention]], self.partial)
        return builder.finish(device)


class _LinkTargetBuilder:
    def __init__(self, mentions: Mentions, options: Options, keys: np.ndarray, themes: Sequence[str]) -> None:
        self.mentions, self.options, self.keys, self.themes = mentions, options, keys, list(themes)
        self.names = names_of(mentions, keys)
        self.bounds = options.choice.searchsorted(np.arange(2 * len(options.opinions) + 1))
        answers = len(options.answer_choice)
        self.real, self.real_weight = np.zeros((2, len(options.opinions)))
        self.right, self.meant = np.zeros(answers), np.zeros(len(options.choice))
        self.sentiment, self.theme = np.zeros((answers, len(SENTIMENTS))), np.zeros((answers, len(themes)))

    def add(self, opinion: int, quads: list[Quad[WordRange]], partial: set[Quad[WordRange]]) -> None:
        """Teach an opinion its `quads`. Those that are `partial` say nothing of their target."""
        self.real[opinion] = 1
        for quad in quads:
            target = self._answer(2 * opinion + TARGET, quad.target)
            aspect = self._answer(2 * opinion + ASPECT, quad.aspect)
            if target is not None:
                if quad not in partial:
                    self.right[target] = 1
                self.sentiment[target, SENTIMENTS.index(quad.sentiment)] = 1
            if aspect is not None:
                self.right[aspect] = 1
                if quad.theme in self.themes:
                    self.theme[aspect, self.themes.index(quad.theme)] = 1

    def _answer(self, choice: int, span: WordRange | None) -> int | None:
        """The answer of a choice that agrees best with a labelled span, if any does."""
        rows = np.arange(self.bounds[choice], self.bounds[choice + 1])
        mention = self.options.mention[rows]
        if span is None:
            return int(self.options.answer[rows[mention == NOTHING][0]])
        rows, mention = rows[mention != NOTHING], mention[mention != NOTHING]
        shared = np.minimum(self.mentions.last[mention], span[1]) - np.maximum(self.mentions.first[mention], span[0])
        if (shared >= 0).any():
            self.meant[rows[shared.argmax()]] = 1
            return int(self.options.answer[rows[shared.argmax()]])
        same_name = rows[self.names[mention] == names_of(Mentions.of([(TARGET, *span)]), self.keys)]
        return int(self.options.answer[same_name[0]]) if choice % 2 == TARGET and len(same_name) else None

    def finish(self, device: torch.device) -> LinkTargets:
        choice = self.options.answer_choice
        rights = np.bincount(choice, self.right)[choice]  # in the same choice; with none, nothing is taught
        arrays = (
            self.real,
            self.real_weight,
            self.right / rights.clip(min=1),
            self.right,
            rights > 0,
            self.meant,
            self.sentiment / self.sentiment.sum(1, keepdims=True).clip(min=1),
            self.theme / self.theme.sum(1, keepdims=True).clip(min=1),
        )
        return LinkTargets(*(torch.as_tensor(array, dtype=torch.float32, device=device) for array in arrays))


def _shifted(labels: Annotation[WordRange], offset: int, max_words: int) -> Annotation[WordRange]:
    """A section's labels among a batch's words. A span that is too long keeps its beginning."""

    def shift(span: WordRange) -> WordRange:
        first, last = span
        return offset + first, offset + min(last, first + max_words - 1)

    return labels.map(shift)
