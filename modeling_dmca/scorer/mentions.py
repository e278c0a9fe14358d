"""The quad scorer's entity grid: only the band of cells that can be spans is computed."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...dialogues.dialogue import ROLES
from ..encoder.layers import IMPOSSIBLE, NoneBias, rotate

_WIDTH = 32


class MentionHead(nn.Module):
    def __init__(self, hidden_size: int, max_words: int) -> None:
        super().__init__()
        self.max_words = max_words
        self.vectors = nn.Linear(hidden_size, 2 * len(ROLES) * _WIDTH)
        self.edges = nn.Linear(hidden_size, 2 * len(ROLES))
        self.bias = NoneBias([-6.0] * len(ROLES), rows=max_words)

    def forward(self, states: Tensor, runs: Tensor) -> Tensor:
        """Score every span.

        Args:
            states: [N, H] word states.
            runs: [N] ascending; equal for words that one span may join.

        Returns:
            [N, W, 3] the logit of each role for the span of words n to n + w; IMPOSSIBLE where it leaves its run.
        """
        queries, keys = self.vectors(states).unflatten(1, (-1, _WIDTH)).chunk(2, dim=1)
        starts, ends = self.edges(states).chunk(2, dim=1)
        count, extra = len(states), self.max_words - 1
        positions = torch.arange(count, device=states.device) - torch.searchsorted(runs, runs)
        queries, keys = rotate(queries, positions) * _WIDTH**-0.5, rotate(keys, positions)
        keys = functional.pad(keys, (0, 0, 0, 0, 0, extra))
        logits = torch.stack([(queries * keys[w : w + count]).sum(-1) for w in range(self.max_words)], dim=1)
        logits = logits + starts[:, None] + functional.pad(ends, (0, 0, 0, extra)).unfold(0, self.max_words, 1).mT
        inside = functional.pad(runs, (0, extra), value=-1).unfold(0, self.max_words, 1) == runs[:, None]
        return (logits + self.bias.weight).masked_fill(~inside[..., None], IMPOSSIBLE)
