"""`dmca evaluate`: scores a model, or a file of predictions, against labelled dialogues."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..dataset_scripts.json_files import json_records
from ..dataset_scripts.reader import read_dialogues
from ..dataset_scripts.records import BadRecord
from ..dialogues.dialogue import PAIRS, ROLES, Annotation, Dialogue, InputError, Quad, Span
from ..dialogues.dialogue_json import diaasq_sentiment, diaasq_span, diaasq_spans, diaasq_words
from ..extraction import annotate
from ..training.matching import gold_labels
from ..training.scoring import count, f1_intervals, parse_prediction, score
from .loading import load_model


def run(args: Namespace) -> int:
    if args.predictions and (args.windows or args.threshold is not None):
        raise InputError("--windows and --threshold set how a model is run, and --predictions runs none")
    gold = list(read_dialogues(Path(args.gold), labels=True))
    with _naming(args.gold):
        if not gold_labels(gold):
            raise InputError("it holds no dialogues")
    if args.predictions:
        with _naming(args.predictions):
            predicted = _read_predictions(Path(args.predictions), gold)
    else:
        results = annotate(*load_model(args), gold, args.windows, args.threshold)
        predicted = [found for _, found in tqdm(results, total=len(gold), unit="dialogue", leave=False, disable=None)]
    scores: dict[str, dict[str, Any]] = score(gold, predicted, args.match)
    if args.intervals:
        for name, interval in f1_intervals(count(gold, predicted, args.match), match=args.match).items():
            scores[name]["f1_interval"] = interval
    print(json.dumps(scores, indent=2) if args.json else _table(scores, args.intervals))
    return 0


@contextmanager
def _naming(place: object) -> Iterator[None]:
    """Puts the place of a fault before its cause."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{place}: it is not UTF-8 text; save it as UTF-8") from None


def _table(scores: Mapping[str, Mapping[str, Any]], intervals: bool) -> str:
    lines = [f"{'':9}{'precision':>11}{'recall':>11}{'F1':>11}" + "     95% interval" * intervals]
    for name, row in scores.items():
        if "accuracy" in row:
            lines.append(f"{name} accuracy {100 * row['accuracy']:.2f}")
            continue
        lines.append(f"{name:9}" + "".join(f"{100 * row[key]:11.2f}" for key in ("precision", "recall", "f1")))
        if intervals:
            low, high = row["f1_interval"]
            lines[-1] += f"{100 * low:8.1f} to {100 * high:5.1f}"
    return "\n".join(lines)


def _read_predictions(path: Path, gold: list[Dialogue]) -> list[Annotation[Span]]:
    """One prediction for each gold dialogue, matched by id."""
    dialogues = {dialogue.id: dialogue for dialogue in gold}
    found: dict[str | None, Annotation[Span]] = {}
    texts_agree: list[bool] = []
    for record in json_records(path):
        with _naming(record.place):
            if isinstance(record, BadRecord):
                raise InputError(record.cause)
            value = record.value if isinstance(record.value, Mapping) else {}
            name = value.get("id", value.get("doc_id"))
            if name is None or not ("quads" in value or "triplets" in value):
                raise InputError('a prediction has "id" and "quads", or "doc_id" and "triplets"')
            if (name := str(name)) not in dialogues:
                raise InputError(f"dialogue {name!r} is not in the gold file, whose first id is {gold[0].id!r}")
            if name in found:
                raise InputError(f"dialogue {name!r} has a second prediction")
            if "quads" in value:
                found[name] = parse_prediction(dialogues[name], value)
            else:
                with _naming(f"dialogue {name!r}"):
                    found[name], agreements = _official_prediction(dialogues[name], value)
                texts_agree += agreements
    if missing := [name for name in dialogues if name not in found]:
        raise InputError(f"no prediction for {len(missing)} of {len(gold)} dialogues, the first being {missing[0]!r}")
    # DiaASQ's languages share their ids. A few texts may differ in any file, where a tokenizer has changed them.
    if 2 * sum(texts_agree) < len(texts_agree):
        raise InputError("most of its texts are not the gold file's words at their offsets; is the language the same?")
    return [found[name] for name in dialogues]


def _official_prediction(dialogue: Dialogue, record: Mapping[str, Any]) -> tuple[Annotation[Span], list[bool]]:
    """A record of an official prediction file, and whether each text in it is the dialogue's at its offsets.

    Mention and pair lists count as they are given. One that is absent is derived from the triplets.
    """
    words = diaasq_words(dialogue)

    def rows(key: str, width: int) -> list[list[Any]]:
        value = record[key]
        if not isinstance(value, list) or not all(isinstance(row, list) and len(row) >= width for row in value):
            raise InputError(f'"{key}" must be a list of lists, each of {width} values or more')
        return value

    span = partial(diaasq_span, dialogue, words)  # one that runs into a later turn is a wrong answer, not bad input
    found: Annotation[Span] = Annotation()
    agreements = []
    for row in rows("triplets", 7):
        target, aspect, opinion = spans = diaasq_spans(dialogue, words, row)
        if opinion is None:
            found.link(target, aspect, opinion)
        else:
            found.add(Quad(target, aspect, opinion, diaasq_sentiment(row[6])), unnamed=False)
        agreements += [_bare(t) == _bare(dialogue.text(s)) for s, t in zip(spans, row[7:], strict=False) if s and t]
    for role in ROLES:
        if f"{role}s" in record:
            found.mentions[role] = {span(*row[:2]) for row in rows(f"{role}s", 2)}
    for kind in PAIRS:
        if kind in record:
            found.pairs[kind] = {(span(*row[:2]), span(*row[2:4])) for row in rows(kind, 4)}
    return found, agreements


def _bare(text: object) -> str:
    return "".join(str(text).split()).casefold()
