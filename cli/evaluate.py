"""`dmca evaluate`: scores a model, or a file of predictions, against labelled dialogues."""

import json
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..dialogues.dialogue import InputError
from ..extraction import annotate
from ..training.prediction_files import read_predictions
from ..training.scoring import count, f1_intervals, score
from ..training.sources import Folders, Source
from .loading import load_model


def run(args: Namespace) -> int:
    sets_up_a_model = args.windows or args.threshold is not None or args.device != "auto" or args.dtype != "auto"
    if args.predictions and sets_up_a_model:
        raise InputError("--windows, --threshold, --device and --dtype set how a model runs; --predictions runs none")
    source = Source(args.gold)
    if args.data_dir and source.corpus != "diaasq":
        raise InputError("--data-dir is for a split of DiaASQ, as in: dmca evaluate diaasq:zh:test --data-dir FOLDER")
    gold = source.read(Folders(data_dir=args.data_dir))

    if args.predictions:
        predicted = read_predictions(Path(args.predictions), gold)
    else:
        model, processor = load_model(args)
        results = annotate(model, processor, gold, args.windows, args.threshold)
        predicted = [found for _, found in tqdm(results, total=len(gold), unit="dialogue", leave=False, disable=None)]

    scores: dict[str, dict[str, Any]] = score(gold, predicted, args.match)
    if args.intervals:
        for name, interval in f1_intervals(count(gold, predicted, args.match), match=args.match).items():
            scores[name]["f1_interval"] = interval
    print(json.dumps(scores, indent=2) if args.json else _table(scores, args.intervals))
    return 0


def _table(scores: Mapping[str, Mapping[str, Any]], intervals: bool) -> str:
    heading = f"{'':9}{'precision':>11}{'recall':>11}{'F1':>11}"
    if intervals:
        heading += "     95% interval"
    return "\n".join([heading, *(_line(name, figures) for name, figures in scores.items())])


def _line(name: str, figures: Mapping[str, Any]) -> str:
    if "accuracy" in figures:
        return f"{name} accuracy {100 * figures['accuracy']:.2f}"
    line = f"{name:9}"
    for key in "precision", "recall", "f1":
        line += f"{100 * figures[key]:11.2f}"
    if "f1_interval" in figures:
        low, high = figures["f1_interval"]
        line += f"{100 * low:8.1f} to {100 * high:5.1f}"
    return line
