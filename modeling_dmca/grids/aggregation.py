"""Hierarchical aggregation of window logits (Eqs. 7 to 11) and the grid loss (Eqs. 6 and 12).

Logits are [n, n, G, K]: word pairs, G = 3 grids, K = 4 classes. Labels are [n, n, G].
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ...processing_dmca.windows import Window, sliding_windows


def cross_entropy(logits: Tensor, labels: Tensor, class_weights: Tensor) -> Tensor:
    """Eq. 6 for one window, summed over cells: [G]. `class_weights` [G] weighs the cells that are not none."""
    # With the classes leading, the softmax runs over long rows and not over rows of four.
    losses = -logits.movedim(-1, 0).contiguous().log_softmax(0).gather(0, labels[None])[0]
    return (losses * torch.where(labels > 0, class_weights, 1.0)).sum((0, 1))


def stage_loss(logits: Sequence[Tensor], labels: Sequence[Tensor], class_weights: Tensor) -> Tensor:
    """The mean loss over all cells of a stage's windows, summed over the three grids (Eq. 14)."""
    cells = torch.cat([each.flatten(0, 1) for each in logits])
    tags = torch.cat([each.flatten(0, 1) for each in labels])
    return cross_entropy(cells[None], tags[None], class_weights).sum() / len(cells)


def choose_logits(smaller: Tensor, block: Tensor, labels: Tensor, class_weights: Tensor) -> Tensor:
    """Eqs. 8 and 9: for each grid, whichever of R, Ŝ and R + Ŝ has the least cross-entropy."""
    with torch.no_grad():
        losses = [cross_entropy(logits, labels, class_weights) for logits in (smaller, block, smaller + block)]
        choice = torch.stack(losses).argmin(0)[:, None]
    return smaller * (choice != 1) + block * (choice != 0)


def aggregate_thread(
    thread: Window,
    logits: Mapping[Window, Tensor],
    labels: Mapping[Window, Tensor] | None,
    alpha: float,
    class_weights: Tensor,
) -> Tensor:
    """A thread's logits from those of all its windows: by DHA (Eq. 7) given labels, by SHA (Eq. 10) without."""
    aggregated: dict[Window, Tensor] = {}
    for window in sliding_windows(thread):
        own = total = logits[window]
        inner_windows = (window[:-1], window[1:]) if len(window) > 1 else ()
        for inner in inner_windows:
            added = aggregated[inner]
            start = 0 if inner == window[:-1] else len(own) - len(added)
            if labels is not None:
                place = slice(start, start + len(added))
                added = alpha * choose_logits(added, own[place, place], labels[inner], class_weights)
            total = total + _padded(added, start, len(own))
        aggregated[window] = total
    return aggregated[thread]


def _padded(logits: Tensor, start: int, size: int) -> Tensor:
    """The padding of the paper's ⊕: [n, n, G, K] to [size, size, G, K], with zeros around words `start` and on."""
    margins = (start, size - len(logits) - start)
    return functional.pad(logits, (0, 0, 0, 0, *margins, *margins))


def aggregate_dialogue(threads: Sequence[Tensor], words: Sequence[Tensor], size: int) -> Tensor:
    """Eq. 11: the sum of the threads' logits, each placed at its `words` [n] in a [size, size, G, K] grid."""
    cells = torch.cat([(index[:, None] * size + index).flatten() for index in words])
    values = torch.cat([logits.flatten(0, 1) for logits in threads])
    return values.new_zeros(size * size, *values.shape[1:]).index_add(0, cells, values).unflatten(0, (size, size))
