"""Reads a file of dialogues or of comments as `Dialogue`s."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..dialogues.dialogue import Dialogue, InputError, Turn
from ..dialogues.dialogue_json import MAX_TURNS, parse_dialogue
from .columns import Columns
from .comments import CommentParser, digest, whole_characters
from .conversations import ConversationStore
from .json_files import json_records
from .records import BadRecord, Record, open_text
from .tables import csv_records, parquet_records, xlsx_records

_UNSUPPORTED = {
    **dict.fromkeys((".zst", ".gz", ".bz2", ".xz", ".zip", ".7z"), "it is compressed; unpack it first"),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "this kind of workbook cannot be read; save it as .xlsx"),
}


@dataclass
class ReadSummary:
    """What a pass over a file has met so far.

    Attributes:
        comments: turns given out, not counting the topic.
        repeats: comments left out because they stood in the file before.
        orphans: comments whose parent is absent, each of which starts a thread.
        bad_records: records passed to `on_error`.
    """

    comments: int = 0
    repeats: int = 0
    orphans: int = 0
    bad_records: int = 0

    def __str__(self) -> str:
        def count(number: int, noun: str) -> str:
            return f"{number:,} {noun}{'' if number == 1 else 's'}"

        parts = [f"{count(self.comments, 'comment')} read"]
        if self.repeats:
            parts.append(f"{count(self.repeats, 'repeat')} left out")
        if self.orphans:
            parts.append(f"{count(self.orphans, 'comment')} whose parent is absent started a thread")
        if self.bad_records:
            parts.append(f"{count(self.bad_records, 'bad record')} skipped")
        return "; ".join(parts)


class DialogueReader:
    """The dialogues of a file, read afresh on each pass. `read_dialogues` makes one."""

    def __init__(
        self,
        path: Path,
        columns: Columns,
        topic: str | None,
        labels: bool,
        on_error: Callable[[InputError], None] | None,
    ) -> None:
        self.path = path
        self.summary = ReadSummary()
        self._columns, self._topic, self._labels, self._on_error = columns, topic, labels, on_error

    def __iter__(self) -> Iterator[Dialogue]:
        self.summary = ReadSummary()
        return self._read(self.summary)

    def _read(self, summary: ReadSummary) -> Iterator[Dialogue]:
        for item in self._dialogues(summary):
            if isinstance(item, Dialogue):
                summary.comments += len(item.turns) - bool(self._topic)
                yield item
                continue
            error = InputError(f"{self.path}, {item.place}: {item.cause}")
            if self._on_error is None:
                raise error
            summary.bad_records += 1
            self._on_error(error)

    def _dialogues(self, summary: ReadSummary) -> Iterator[Dialogue | BadRecord]:
        """Raises only for a fault of the whole file."""
        try:
            with closing(ConversationStore()) as store:
                yield from self._first_pass(store, summary)
                for found in store.conversations(MAX_TURNS - bool(self._topic)):
                    if isinstance(found, BadRecord):
                        yield found
                        continue
                    try:
                        yield self._finished(parse_dialogue(Dialogue(found.turns, found.name)), found.name, store)
                        summary.orphans += found.orphans
                        summary.comments -= found.topics
                    except InputError as error:
                        yield BadRecord(found.place, str(error))
        except UnicodeDecodeError:
            raise InputError(
                f'{self.path}: it is not UTF-8 text; save it as UTF-8 (in Excel: Save As, "CSV UTF-8" or .xlsx)'
            ) from None
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror or 'it is damaged'}") from None
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None

    def _first_pass(self, store: ConversationStore, summary: ReadSummary) -> Iterator[Dialogue | BadRecord]:
        """Gives out the records that are whole dialogues, and stores those that are comments."""
        parser = CommentParser(self._columns)
        for number, record in enumerate(_records(self.path, self._columns), 1):
            if isinstance(record, BadRecord):
                yield record
                continue
            for item in parser.parse(record, number) if _holds_comments(record.value) else [record]:
                try:
                    if isinstance(item, BadRecord):
                        yield item
                    elif not isinstance(item, Record):
                        summary.repeats += not store.add(item)
                    elif _is_repeat(dialogue := parse_dialogue(item.value, self._labels), store):
                        summary.repeats += len(dialogue.turns)
                    else:
                        yield self._finished(dialogue, dialogue.id or str(number), store)
                except InputError as error:
                    yield BadRecord(record.place, str(error))
        parser.check_columns()

    def _finished(self, dialogue: Dialogue, name: str, store: ConversationStore) -> Dialogue:
        dialogue.turns = [_encodable(turn) for turn in dialogue.turns]
        if self._topic:
            dialogue = parse_dialogue(_under_topic(dialogue, self._topic))
        return replace(dialogue, id=store.unique_name(whole_characters(name)))


def read_dialogues(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    topic: str | None = None,
    labels: bool = False,
    on_error: Callable[[InputError], None] | None = None,
) -> DialogueReader:
    """Read dialogues, a table of comments or a site's export, lazily. docs/inputs.md describes the formats.

    Args:
        path: a JSON, JSON Lines, CSV, TSV, Parquet or xlsx file.
        columns: the file's own names for any of `conversation_id`, `id`, `parent_id`, `author`, `text` and `topic`.
        topic: the text of a turn to put above each conversation's roots, such as the product's name.
        labels: whether to check and keep the gold labels of dialogues that have them.
        on_error: called with the error of each bad record, which is then skipped. Without it, the error is raised.

    Returns:
        An iterable of `Dialogue`s, in the same order on each pass, with ids that are unique in the file.
        Its `summary` counts what the latest pass met.

    Raises:
        InputError: naming the file, the place in it and the cause. Most arise during iteration.

    Example:
        >>> reader = read_dialogues("examples/comments.csv")
        >>> [len(dialogue.turns) for dialogue in reader], str(reader.summary)
        ([6, 5, 4, 6, 4], '25 comments read')
    """
    path = Path(path)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a folder that may not be entered)
        cause = "it is a folder or a pipe, not a file" if os.path.lexists(path) else "there is no such file"
        raise InputError(f"{path}: {cause}")
    topic = whole_characters(topic) if topic and topic.strip() else None
    return DialogueReader(path, Columns(columns), topic, labels, on_error)


def _records(path: Path, columns: Columns) -> Iterator[Record | BadRecord]:
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(_UNSUPPORTED[suffix])
    if suffix in (".xlsx", ".xlsm"):
        return xlsx_records(path, columns)
    if suffix in (".parquet", ".pq"):
        return parquet_records(path, columns)
    with open_text(path) as file:
        start = next(filter(None, map(str.strip, iter(lambda: file.read(4096), ""))), "")
    if not start:
        raise InputError("it is empty")
    if suffix in (".json", ".jsonl", ".ndjson") or (suffix not in (".csv", ".tsv") and start[0] in "[{"):
        return json_records(path)
    return csv_records(path, columns)


def _holds_comments(value: Any) -> bool:
    return isinstance(value, Mapping) and not any(isinstance(value.get(key), list) for key in ("turns", "sentences"))


def _is_repeat(dialogue: Dialogue, store: ConversationStore) -> bool:
    quads = dialogue.labels and dialogue.labels.quads
    return bool(dialogue.id) and not store.is_new(digest((dialogue.id, dialogue.turns, quads)))


def _encodable(turn: Turn) -> Turn:
    speaker, name = (value and whole_characters(value) for value in (turn.speaker, turn.id))
    return Turn(whole_characters(turn.text), speaker, turn.reply_to, name)


def _under_topic(dialogue: Dialogue, topic: str) -> Dialogue:
    turns = [replace(turn, reply_to=0 if turn.reply_to is None else turn.reply_to + 1) for turn in dialogue.turns]
    labels = dialogue.labels and dialogue.labels.map(lambda span: span._replace(turn=span.turn + 1))
    return Dialogue([Turn(topic, topic=True), *turns], dialogue.id, labels)
