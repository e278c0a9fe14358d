"""How well scores rank quads: average precision, the best threshold, and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..dialogues.dialogue import Annotation, Span
from ..modeling_dmca.scorer.scores import calibrate


@dataclass
class Ranking:
    """Predicted quads of one kind, best first."""

    scores: np.ndarray
    correct: np.ndarray
    gold: int

    @classmethod
    def of(
        cls, gold: Sequence[Annotation[Span]], found: Sequence[Annotation[Span]], complete: bool | None = True
    ) -> "Ranking":
        """Exact matches among the quads with an aspect (`complete`), those without (False), or all (None)."""
        rows, total = [], 0
        for labels, prediction in zip(gold, found, strict=True):
            right = {(q.spans, q.sentiment) for q in labels.quads if (q.aspect is None) != complete}
            total += len(right)
            rows += [
                (q.score, (q.spans, q.sentiment) in right) for q in prediction.quads if (q.aspect is None) != complete
            ]
        scores, correct = np.array(sorted(rows, key=lambda row: -row[0])).reshape(-1, 2).T
        return cls(scores, correct, total)

    def above(self, threshold: float) -> "Ranking":
        kept = self.scores >= threshold
        return Ranking(self.scores[kept], self.correct[kept], self.gold)

    def average_precision(self) -> float:
        precision = self.correct.cumsum() / np.arange(1, len(self.correct) + 1)
        return float(precision @ self.correct / max(self.gold, 1))

    def f1(self, threshold: float) -> float:
        correct = self.above(threshold).correct
        return float(2 * correct.sum() / max(len(correct) + self.gold, 1))

    def best_threshold(self) -> float:
        """The threshold with the best F1 in its neighbourhood, which is steadier than the best F1 itself."""
        return max(
            (step / 100 for step in range(10, 71)),
            key=lambda threshold: sum(self.f1(threshold + step / 100) for step in range(-4, 5)),
        )

    def calibration_error(self) -> float:
        """The gap between score and precision in ten bins of score, averaged over quads."""
        gaps = np.bincount((self.scores * 10).astype(int).clip(max=9), self.scores - self.correct)
        return float(np.abs(gaps).sum() / max(len(self.scores), 1))

    def fit_calibration(self) -> tuple[float, float]:
        """The slope and intercept for `calibrate` with the best likelihood, drawn to (1, 0) where quads are few."""
        logits = torch.from_numpy(calibrate(self.scores, 1.0, 0.0)).logit()
        correct, change = torch.from_numpy(self.correct), torch.zeros(2, dtype=torch.float64, requires_grad=True)
        optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimizer.zero_grad()
            fitted = (1 + change[0]) * logits + change[1]
            value = torch.nn.functional.binary_cross_entropy_with_logits(fitted, correct, reduction="sum")
            value = value + change.square().sum()
            value.backward()
            return value

        optimizer.step(loss)
        return round(max(1 + change[0].item(), 0.05), 4), round(change[1].item(), 4)
