"""From a head's raw scores to the chance that a quad is right (Platt scaling)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Scaling(NamedTuple):
    """A linear map of a score's logit. The default changes nothing."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        scores = scores.astype(np.float64).clip(1e-9, 1 - 1e-6)
        return 1 / (1 + np.exp(-self.slope * np.log(scores / (1 - scores)) - self.intercept))


class Calibration(NamedTuple):
    """A scaling for the quads that have an aspect, and one for the others."""

    with_aspect: Scaling = Scaling()
    without_aspect: Scaling = Scaling()

    @classmethod
    def from_config(cls, numbers: Sequence[float]) -> "Calibration":
        """From the four numbers of `DMCAConfig.calibration`."""
        return cls(Scaling(*numbers[:2]), Scaling(*numbers[2:]))

    def to_config(self) -> list[float]:
        return [*self.with_aspect, *self.without_aspect]

    def __call__(self, scores: np.ndarray, has_aspect: np.ndarray) -> np.ndarray:
        """[Q] calibrated scores, from [Q] raw ones."""
        return np.where(has_aspect, self.with_aspect(scores), self.without_aspect(scores))
