"""The quad scorer's entity grid: only the band of cells that can be spans is computed."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...dialogues.dialogue import ROLES
from ..encoder.layers import IMPOSSIBLE, NoneBias, rotate

_WIDTH = 32


class MentionHead(nn.Module):
    """A span's logit is a term for its first word, one for its last, and the product of their rotated vectors."""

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
        logits = logits + starts[:, None] + ahead(ends, self.max_words, fill=0).mT
        inside = ahead(runs, self.max_words, fill=-1) == runs[:, None]
        return (logits + self.bias.weight).masked_fill(~inside[..., None], IMPOSSIBLE)


def ahead(values: Tensor, width: int, fill: int, dim: int = 0) -> Tensor:
    """The `values` at each place along `dim` and at the next ones, in a new last dimension of size `width`.

    Places past the end hold `fill`.
    """
    later_dimensions = (0, 0) * (values.dim() - 1 - dim)
    return functional.pad(values, (*later_dimensions, 0, width - 1), value=fill).unfold(dim, width, 1)
