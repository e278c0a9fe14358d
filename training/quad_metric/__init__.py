"""The metric as an `evaluate` module. `evaluate.load` wants a folder that holds a file of the same name."""

from pathlib import Path

from .quad_metric import QuadMetric

FOLDER = str(Path(__file__).parent)

__all__ = ["FOLDER", "QuadMetric"]
