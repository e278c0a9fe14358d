"""How well scores rank quads: average precision, the best threshold, and calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from ..dialogues.dialogue import Quad, Span
from ..modeling_dmca.calibration import Scaling
from .matching import Judged

_THRESHOLDS = range(6, 81)  # in hundredths
_NEIGHBOURHOOD = range(-4, 5)
_BINS = 10
_LOWEST_SLOPE = 0.05  # so that a fit never turns the order of the scores round


@dataclass
class Ranking:
    """Predicted quads of one kind, best first.

    Attributes:
        scores: [Q] the score of each.
        correct: [Q] 1 for each that is right, and else 0.
        gold: the number of labelled quads of that kind.
    """

    scores: np.ndarray
    correct: np.ndarray
    gold: int

    @classmethod
    def of(cls, judged: Sequence[Judged], counts: Callable[[Quad[Span]], bool] = lambda quad: True) -> "Ranking":
        """The quads of some `judged` dialogues for which `counts` is true."""
        scores, correct, gold = [], [], 0
        for labels, verdicts in judged:
            gold += sum(map(counts, labels))
            for found, label in verdicts:
                if counts(found):
                    scores.append(found.score)
                    correct.append(label is not None)
        order = np.argsort(-np.array(scores), kind="stable")
        return cls(np.array(scores, dtype=float)[order], np.array(correct, dtype=float)[order], gold)

    def above(self, threshold: float) -> "Ranking":
        """The quads that are reported at a `threshold`."""
        kept = self.scores >= threshold
        return Ranking(self.scores[kept], self.correct[kept], self.gold)

    def average_precision(self) -> float:
        """The mean over labelled quads of the precision at which each is found, or of 0 if it never is."""
        precision = self.correct.cumsum() / np.arange(1, len(self.correct) + 1)
        return float(precision @ self.correct / max(self.gold, 1))

    def f1(self, threshold: float) -> float:
        """Of the quads that are reported at a `threshold`."""
        correct = self.above(threshold).correct
        return float(2 * correct.sum() / max(len(correct) + self.gold, 1))

    def best_threshold(self) -> float:
        """The threshold with the best F1 in its neighbourhood, which is steadier than the best F1 itself."""

        def f1_around(hundredths: int) -> float:
            return sum(self.f1((hundredths + step) / 100) for step in _NEIGHBOURHOOD)

        return max(_THRESHOLDS, key=f1_around) / 100

    def calibration_error(self) -> float:
        """The gap between score and precision in ten bins of score, averaged over quads."""
        bins = (self.scores * _BINS).astype(int).clip(max=_BINS - 1)
        gaps = np.bincount(bins, self.scores - self.correct)
        return float(np.abs(gaps).sum() / max(len(self.scores), 1))

    def fit_scaling(self) -> Scaling:
        """The scaling with the best likelihood. A penalty draws it to the one that changes nothing if quads are few."""
        logits = torch.from_numpy(Scaling()(self.scores)).logit()  # `Scaling` keeps a score away from 0 and 1
        correct = torch.from_numpy(self.correct)
        change = torch.zeros(2, dtype=torch.float64, requires_grad=True)  # of the slope and of the intercept
        optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimizer.zero_grad()
            fitted = (1 + change[0]) * logits + change[1]
            misfit = functional.binary_cross_entropy_with_logits(fitted, correct, reduction="sum")
            value = misfit + change.square().sum()
            value.backward()
            return value

        optimizer.step(loss)
        slope_change, intercept = change.tolist()
        return Scaling(round(max(1 + slope_change, _LOWEST_SLOPE), 4), round(intercept, 4))
