"""The linker's first step: each word says whether it is in a mention, and where that mention begins and ends."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...dialogues.dialogue import ROLES
from ..encoder.layers import IMPOSSIBLE, NoneBias
from .beam import Beam

TARGET, ASPECT, OPINION = range(len(ROLES))


@dataclass
class Mentions:
    """M spans of a batch's words, each with a role. Every array is [M]."""

    role: np.ndarray
    first: np.ndarray
    last: np.ndarray

    def __len__(self) -> int:
        return len(self.role)

    def __getitem__(self, index: np.ndarray) -> "Mentions":
        return Mentions(self.role[index], self.first[index], self.last[index])

    @property
    def sizes(self) -> np.ndarray:
        return self.last - self.first + 1

    @classmethod
    def of(cls, rows: list[tuple[int, int, int]]) -> "Mentions":
        """From (role, first word, last word), in that order."""
        return cls(*np.array(sorted(rows), dtype=np.int64).reshape(-1, 3).T.copy())

    def rows(self) -> list[tuple[int, int, int]]:
        return list(zip(self.role.tolist(), self.first.tolist(), self.last.tolist(), strict=True))


@dataclass
class Tags:
    """The tagger's logits for N words."""

    inside: Tensor  # [N, 3] of being in a mention of each role
    edges: Tensor  # [N, 3, 2] of being its first word, and its last
    reach: Tensor  # [N, 3, 2, W] of that first and last word being so many words away
    runs: Tensor  # [N] equal for words that one mention may join

    def boundaries(self, words: Tensor, roles: Tensor) -> Tensor:
        """[V, 2, W] log-probabilities of how far the mention around each of [V] `words` reaches, back and forward."""
        steps = torch.arange(self.reach.shape[-1], device=words.device)
        others = words[:, None, None] + torch.stack([-steps, steps])
        clamped = others.clamp(0, len(self.runs) - 1)
        possible = (others == clamped) & (self.runs[clamped] == self.runs[words, None, None])
        role, side = roles[:, None, None], torch.arange(2, device=words.device)[:, None]
        # A mention is unlikely to run over words that are themselves unlikely to be in one.
        crossed = functional.logsigmoid(self.inside.detach()[clamped, role]).cumsum(2)
        logits = self.edges[clamped, role, side] + self.reach[words, roles] + 0.25 * crossed
        return logits.masked_fill(~possible, IMPOSSIBLE).log_softmax(2)

    @torch.no_grad()
    def propose(self, beam: Beam) -> Mentions:
        """The likeliest spans, of which no two of a role overlap."""
        words, roles = (self.inside > self.inside.new_tensor(beam.floors)).nonzero(as_tuple=True)
        sureness, reach = self.boundaries(words, roles).max(2)
        priority = functional.logsigmoid(self.inside[words, roles]) + 0.5 * sureness.sum(1)
        spans = torch.stack([roles, words - reach[:, 0], words + reach[:, 1]], 1)
        taken = [bytearray(len(self.runs)) for _ in ROLES]
        kept = []
        for role, first, last in spans[priority.argsort(descending=True, stable=True)].tolist():
            if last - first < self.reach.shape[-1] and taken[role].find(1, first, last + 1) < 0:
                taken[role][first : last + 1] = b"\1" * (last - first + 1)
                kept.append((role, first, last))
        return Mentions.of(kept)


class Tagger(nn.Module):
    def __init__(self, size: int, max_words: int) -> None:
        super().__init__()
        self.inside = nn.Linear(size, len(ROLES))
        self.edges = nn.Linear(size, 2 * len(ROLES))
        self.reach = nn.Linear(size, 2 * len(ROLES) * max_words)
        self.bias = NoneBias([-3.0, -3.5, -2.0])

    def forward(self, words: Tensor, runs: Tensor) -> Tags:
        """From [N, D] word features and [N] `runs`."""
        edges = self.edges(words).unflatten(1, (len(ROLES), 2))
        reach = self.reach(words).unflatten(1, (len(ROLES), 2, -1))
        return Tags(self.inside(words) + self.bias.weight, edges, reach, runs)
