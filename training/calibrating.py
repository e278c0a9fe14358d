"""The last step of training: scores become the chance that a quad is right, and the threshold is chosen."""

from collections.abc import Callable
from typing import NamedTuple

from ..configuration_dmca import DMCAConfig
from ..modeling_dmca.calibration import Calibration
from .findings import LOWEST_SCORE, Findings


class Calibrated(NamedTuple):
    """
    Attributes:
        findings: what the calibrated model reports at its threshold.
        error: the calibration error of reported quads in one half of the dialogues, after a fit to the other half.
    """

    findings: Findings
    error: float


def calibrate(config: DMCAConfig, find: Callable[[float], Findings], tune_threshold: bool) -> Calibrated:
    """Set a model's calibration, and its threshold.

    Args:
        config: the model's config, which is changed.
        find: runs the model over the validation sets, down to some score.
        tune_threshold: whether to replace the threshold by the best one.
    """
    earlier = Calibration.from_config(config.calibration)
    config.calibration = Calibration().to_config()
    raw = find(LOWEST_SCORE)
    config.calibration = raw.fit_calibration(earlier).to_config()

    findings = find(min(LOWEST_SCORE, config.threshold or 0.0))
    threshold = findings.ranking().best_threshold() if tune_threshold else config.threshold or 0.0
    config.threshold = threshold

    held_out = raw.half(1).calibrated(raw.half(0).fit_calibration(earlier))
    return Calibrated(findings.above(threshold), held_out.ranking().above(threshold).calibration_error())
