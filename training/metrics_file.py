"""`metrics.json`: the scores of one run, or their mean and deviation over the runs of several seeds."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

METRICS_NAME = "metrics.json"


def write_metrics(folder: Path, metrics: Mapping[str, Any]) -> None:
    """Write `metrics` into the output `folder` of a run."""
    (folder / METRICS_NAME).write_text(json.dumps(metrics, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def over_seeds(runs: Sequence[Any]) -> Any:
    """Nested dicts of numbers from two or more `runs` as one, with a mean and a sample deviation for each number."""
    if not isinstance(runs[0], Mapping):
        return {"mean": mean(runs), "deviation": stdev(runs)}
    shared_keys = [key for key in runs[0] if all(key in run for run in runs)]
    return {key: over_seeds([run[key] for run in runs]) for key in shared_keys}
