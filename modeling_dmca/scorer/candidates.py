"""The mentions that each thread puts before the quad scorer, and how they stand to each other.

A span is named by one integer, `first word * W + words - 1`: its index in the flattened [N, W] band of mentions.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...dialogues.dialogue import ROLES
from ...processing_dmca.batching import IndexMaps
from ..encoder.layers import IMPOSSIBLE
from ..head import as_tensors
from .mentions import ahead

NO_ASPECT = -1  # the name of the aspect that an opinion on the whole target has
_BASE_CANDIDATES, _WORDS_PER_CANDIDATE = 8, 12
_LIKELY, _MOST_LIKELY = -1.0, 64  # spans with such a logit are candidates beyond that allowance, up to so many
_GROUP_WORDS = 8192  # threads are judged together up to this many padded words
_LENGTH_EDGES = (40, 160)
_GAP_EDGES = (1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 45, 70, 110)
_MAX_TURNS, _MAX_PAUSES, _MAX_BETWEEN = 4, 5, 3
# The values of each relation feature: word gap, turn gap, same speaker, pauses between, mentions of each role between.
_FEATURES = (2 * len(_GAP_EDGES) + 1, 2 * _MAX_TURNS + 1, 2, _MAX_PAUSES + 1, *[_MAX_BETWEEN + 1] * 3)
RELATIONS = 1 + sum(_FEATURES)  # 0 is the relation to the missing aspect


@dataclass
class Threads:
    """The B threads of a batch, padded to L words. Every tensor is [B, L]."""

    words: Tensor
    real: Tensor
    depth: Tensor  # counts turns along the thread
    speaker: Tensor
    pause: Tensor
    share: Tensor  # see `Section.shares`

    @classmethod
    def of(cls, maps: IndexMaps, device: torch.device) -> "Threads":
        rows = []
        for section, first_word in zip(maps.sections, maps.word_bounds, strict=False):
            for thread, shares in zip(section.threads, section.shares, strict=True):
                rows.append((section, thread, shares, section.words_of(thread) + first_word))
        shape = len(rows), max(len(thread_words) for *_, thread_words in rows)
        words, depth, speaker = np.zeros((3, *shape), dtype=np.int64)
        real, share = np.zeros(shape, dtype=bool), np.zeros(shape, dtype=np.float32)
        for row, (section, thread, shares, thread_words) in enumerate(rows):
            used = row, slice(len(thread_words))
            sizes = [len(section.parts[part].words) for part in thread]
            turns = [section.parts[part].turn for part in thread]
            words[used], real[used] = thread_words, True
            depth[used] = np.repeat((np.diff(turns, prepend=-1) != 0).cumsum(), sizes)
            speaker[used] = np.repeat([section.speakers[part] for part in thread], sizes)
            share[used] = np.repeat(shares, sizes)
        arrays = words, real, depth, speaker, maps.word_values("pause")[words] > 0, share
        return cls(*as_tensors(device, *arrays))

    def by_length(self) -> Iterator["Threads"]:
        """The same threads in groups of like length, so that one long thread does not pad a thousand short ones."""
        lengths = self.real.sum(1)
        group = torch.bucketize(lengths, torch.tensor(_LENGTH_EDGES, device=lengths.device))
        for each in group.unique():
            members = (group == each).nonzero()[:, 0]
            longest = int(lengths[members].max())
            for rows in members.split(max(1, _GROUP_WORDS // longest)):
                yield Threads(*(tensor[rows, :longest] for tensor in vars(self).values()))


@dataclass
class Candidates:
    """C candidates for each of B threads: targets, then the missing aspect and aspects, then opinions.

    Tensors are [B, C].
    """

    counts: list[int]  # columns of each role
    roles: Tensor  # [C] the role of each column
    name: Tensor
    real: Tensor
    first: Tensor  # position in the thread
    last: Tensor
    log_prob: Tensor  # of being a mention; 0 for the missing aspect

    def by_role(self, values: Tensor, dim: int = 1) -> tuple[Tensor, ...]:
        return values.split(self.counts, dim)

    def rescored(self, logits: Tensor) -> "Candidates":
        """The same candidates, with their probabilities from mention `logits` [N, W, 3]."""
        return replace(self, log_prob=_log_prob(logits, self.name, self.roles))


def _log_prob(logits: Tensor, name: Tensor, roles: Tensor) -> Tensor:
    return functional.logsigmoid(logits.flatten(0, 1)[name, roles]).masked_fill(name == NO_ASPECT, 0)


def select_candidates(logits: Tensor, priority: Tensor, floor: float, threads: Threads) -> Candidates:
    """The spans of each role with the highest `priority` above `floor`. Both tensors are [N, W, 3].

    How many a thread may have depends on its own length and mentions alone, so the rest of the batch changes nothing.
    """
    width = logits.shape[1]
    inside = _inside(threads, width)[..., None]
    ranked = priority[threads.words].masked_fill(~inside, IMPOSSIBLE).flatten(1, 2).mT  # [B, 3, L W]
    allowed = _allowance(threads, (logits[threads.words] > _LIKELY) & inside)
    values, places = ranked.topk(min(int(allowed.max()), ranked.shape[2]))
    rank = torch.arange(values.shape[2], device=logits.device)
    kept = (values > floor) & (rank < allowed[..., None])

    by_role = []
    most_kept = kept.sum(2).amax(0).clamp(min=1)
    for role, count in enumerate(most_kept.tolist()):
        columns = _Columns.at(places[:, role, :count], kept[:, role, :count], threads, width)
        by_role.append(columns.after_missing_aspect() if ROLES[role] == "aspect" else columns)
    counts = [columns.name.shape[1] for columns in by_role]
    name, real, first, last = (torch.cat(each, 1) for each in zip(*by_role, strict=True))
    roles = torch.repeat_interleave(torch.tensor(counts, device=logits.device))
    return Candidates(counts, roles, name, real, first, last, _log_prob(logits, name, roles))


def _inside(threads: Threads, width: int) -> Tensor:
    """[B, L, W] whether the span of w + 1 words from each position lies in its thread."""
    words = threads.words.masked_fill(~threads.real, -width)
    consecutive = threads.words[..., None] + torch.arange(width, device=words.device)
    return (ahead(words, width, fill=-width, dim=1) == consecutive) & threads.real[..., None]


def _allowance(threads: Threads, likely: Tensor) -> Tensor:
    """[B, 3] the most candidates of each role: by the thread's length, or its number of `likely` [B, L, W, 3] spans."""
    by_length = _BASE_CANDIDATES + threads.real.sum(1) // _WORDS_PER_CANDIDATE
    return by_length[:, None].maximum(likely.sum((1, 2)).clamp(max=_MOST_LIKELY))


class _Columns(NamedTuple):
    """The candidates of one role. The tensors are [B, C], and mean what they do in `Candidates`."""

    name: Tensor
    real: Tensor
    first: Tensor
    last: Tensor

    @classmethod
    def at(cls, places: Tensor, real: Tensor, threads: Threads, width: int) -> "_Columns":
        """From their `places` [B, C] in each thread's flattened [L, W] band, of which only the `real` ones count."""
        places = places * real
        first, extra = places // width, places % width
        return cls(threads.words.gather(1, first) * width + extra, real, first, first + extra)

    def after_missing_aspect(self) -> "_Columns":
        """With a column for the missing aspect before them."""
        missing = NO_ASPECT, True, 0, 0
        return _Columns(*(functional.pad(each, (1, 0), value=fill) for each, fill in zip(self, missing, strict=True)))


def relate(candidates: Candidates, threads: Threads, logits: Tensor) -> Tensor:
    """[B, C, C, F] features, each below RELATIONS, of every ordered pair of candidates. `logits` is [N, W, 3]."""
    first, last = candidates.first, candidates.last
    distance = (first[:, None] - last[..., None]).clamp(min=0)  # 0 where the second is not after the first
    gap = torch.bucketize(distance, torch.tensor(_GAP_EDGES, device=first.device), right=True)
    depth, speaker = threads.depth.gather(1, first), threads.speaker.gather(1, first)

    def between(marks: Tensor) -> Tensor:
        """[B, C, C] how many of the [B, L] marked words lie between two candidates."""
        through = marks.cumsum(1)
        before_first, through_last = (through - marks.long()).gather(1, first), through.gather(1, last)
        count = (before_first[:, None] - through_last[..., None]).clamp(min=0)
        return count + count.mT

    starts = (logits.amax(1) > 0)[threads.words]  # [B, L, 3] whether a mention of each role begins at a word
    features = [
        gap - gap.mT + len(_GAP_EDGES),
        (depth[:, None] - depth[..., None]).clamp(-_MAX_TURNS, _MAX_TURNS) + _MAX_TURNS,
        (speaker[:, None] == speaker[..., None]).long(),
        between(threads.pause).clamp(max=_MAX_PAUSES),
        *(between(marks).clamp(max=_MAX_BETWEEN) for marks in starts.unbind(-1)),
    ]
    offsets = torch.tensor([1, *_FEATURES[:-1]], device=first.device).cumsum(0)
    placed = candidates.name != NO_ASPECT
    return (torch.stack(features, -1) + offsets) * (placed[:, None] & placed[..., None])[..., None]
