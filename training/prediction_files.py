"""Reads a file of predictions: the output of `dmca extract`, or a file for DiaASQ's official scorer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..dataset_scripts.json_files import json_records
from ..dataset_scripts.records import BadRecord
from ..dialogues.diaasq_json import DiaASQReader
from ..dialogues.dialogue import Annotation, Dialogue, InputError, Span, naming
from ..dialogues.dialogue_json import dialogue_id
from .scoring import parse_prediction


def read_predictions(path: Path, gold: Sequence[Dialogue]) -> list[Annotation[Span]]:
    """From the file at `path`, one prediction for each of the `gold` dialogues, matched by id."""
    predictions = _Predictions(gold)
    with naming(path):
        for record in json_records(path):
            with naming(record.place):
                if isinstance(record, BadRecord):
                    raise InputError(record.cause)
                predictions.add(record.value)
        return predictions.in_gold_order()


class _Predictions:
    def __init__(self, gold: Sequence[Dialogue]) -> None:
        self.dialogues = {dialogue.id: dialogue for dialogue in gold}
        self.found: dict[str | None, Annotation[Span]] = {}
        self.texts_agree: list[bool] = []

    def add(self, record: Any) -> None:
        dialogue = self._dialogue_of(record)
        if "quads" in record:
            self.found[dialogue.id] = parse_prediction(dialogue, record)
            return
        reader = DiaASQReader(record, dialogue, is_prediction=True)
        with naming(f"dialogue {dialogue.id!r}"):
            self.found[dialogue.id] = reader.annotation()
        self.texts_agree += reader.texts_agree

    def _dialogue_of(self, record: Any) -> Dialogue:
        has_answer = isinstance(record, Mapping) and ("quads" in record or "triplets" in record)
        name = dialogue_id(record) if has_answer else None
        if name is None:
            raise InputError('a prediction has "id" and "quads", or "doc_id" and "triplets"')
        if name not in self.dialogues:
            first = next(iter(self.dialogues))
            raise InputError(f"dialogue {name!r} is not in the gold file, whose first id is {first!r}")
        if name in self.found:
            raise InputError(f"dialogue {name!r} has a second prediction")
        return self.dialogues[name]

    def in_gold_order(self) -> list[Annotation[Span]]:
        missing = [name for name in self.dialogues if name not in self.found]
        if missing:
            total = len(self.dialogues)
            raise InputError(f"no prediction for {len(missing)} of {total} dialogues, the first being {missing[0]!r}")
        # DiaASQ's languages share their ids. A few texts may differ in any file, where a tokenizer has changed them.
        if 2 * sum(self.texts_agree) < len(self.texts_agree):
            raise InputError(
                "most of its texts are not the gold file's words at their offsets; is the language the same?"
            )
        return [self.found[name] for name in self.dialogues]
