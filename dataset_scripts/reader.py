"""Reads files of dialogues or of comments as `Dialogue`s."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from ..dialogues.dialogue import Dialogue, InputError
from ..dialogues.dialogue_json import MAX_TURNS, parse_dialogue
from .cells import digest, whole_characters
from .columns import Columns, listed, plain
from .comments import CommentParser
from .conversations import ConversationStore, Cycle
from .dialogue_records import read_dialogue, under_topic
from .nesting import Finder, is_dialogue
from .read_summary import ReadSummary, TableSummary
from .records import BadRecord, Comment, NoComments, Post, Record, Table
from .sources import Source, find_sources, tables
from .survey import SAMPLE, survey
from .text_files import check_encoding
from .threads import thread_turns
from .times import DATE_ORDERS, TimeColumn

PathName = str | os.PathLike[str]
_SAMPLE_CHARACTERS = 500_000  # so that a sample of long records holds little memory


@dataclass(frozen=True)
class _Options:
    columns: Columns
    topic: str | None
    labels: bool
    encoding: str | None
    keep: Sequence[str] | None
    date_order: str | None


class DialogueReader:
    """The dialogues of some files, read afresh on each pass. `read_dialogues` makes one.

    Attributes:
        paths: the files, with those of any folder.
        summary: what the latest pass met.
    """

    def __init__(self, sources: list[Source], options: _Options, on_error: Callable[[InputError], None] | None) -> None:
        self.paths = [source.path for source in sources]
        self.summary = ReadSummary()
        self._sources, self._options, self._on_error = sources, options, on_error

    def __iter__(self) -> Iterator[Dialogue]:
        self.summary = ReadSummary()
        return self._read(self.summary)

    def with_labels(self) -> "DialogueReader":
        """A reader of the same files and options that also keeps the dialogues' labels."""
        return DialogueReader(self._sources, replace(self._options, labels=True), self._on_error)

    def _read(self, summary: ReadSummary) -> Iterator[Dialogue]:
        try:
            with closing(ConversationStore()) as store:
                for item in _Pass(self._options, store, summary).read(self._sources):
                    if isinstance(item, Dialogue):
                        yield item
                    elif self._on_error is None:
                        raise item
                    else:
                        summary.bad_records += 1
                        self._on_error(item)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"the comments cannot be sorted in the temporary folder ({error}); "
                "make room there, or set SQLITE_TMPDIR to a folder that has some"
            ) from None


def read_dialogues(
    path: PathName | Iterable[PathName],
    *,
    columns: Mapping[str, str] | None = None,
    topic: str | None = None,
    labels: bool = False,
    on_error: Callable[[InputError], None] | None = None,
    encoding: str | None = None,
    keep: str | Sequence[str] | None = None,
    date_order: str | None = None,
) -> DialogueReader:
    """Read dialogues, tables of comments or sites' exports, lazily. docs/inputs.md describes the formats.

    Args:
        path: a JSON, JSON Lines, CSV, TSV, Parquet or xlsx file, a folder of them, or several of either.
            Posts and comments are joined across them by conversation id.
        columns: the files' own names for any of `conversation_id`, `id`, `parent_id`, `author`, `text`, `topic`,
            `time`, `likes`, `title` and `post_text`. A name may be a path, such as `content.message`.
        topic: the text of a turn to put above each conversation's roots, such as the product's name.
        labels: whether to check and keep the gold labels of dialogues that have them.
        on_error: called with the error of each bad record, which is then skipped. Without it, the error is raised.
        encoding: that of the text files, which is otherwise detected.
        keep: the other columns to carry, as each turn's `metadata` under these very names. Without it, comments have
            no metadata, and the turns of a dialogue record have their own.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2025 whose column does not show it.

    Returns:
        An iterable of `Dialogue`s, in the same order on each pass, with ids that are unique among them.
        Its `summary` says what the latest pass understood.

    Raises:
        InputError: naming the file, the place in it and the cause. Most arise during iteration.

    Example:
        >>> reader = read_dialogues("examples/comments.csv")
        >>> [len(dialogue.turns) for dialogue in reader], str(reader.summary)
        ([6, 5, 4, 6, 4], '25 comments read')
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if encoding is not None:
        check_encoding(encoding)
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f"{date_order!r} is not an order of dates; use {', '.join(DATE_ORDERS)}")
    if keep is not None:
        keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    topic = whole_characters(topic) if topic and topic.strip() else None
    options = _Options(Columns.of(columns, keep or ()), topic, labels, encoding, keep, date_order)
    return DialogueReader(find_sources(map(Path, paths)), options, on_error)


class _Pass:
    """One reading of the files. It gives out the errors of bad records, and raises for a fault of a whole file."""

    def __init__(self, options: _Options, store: ConversationStore, summary: ReadSummary) -> None:
        self._options, self._store, self._summary = options, store, summary
        self._times: list[TimeColumn] = []
        self._files: list[Path] = []  # of each table
        self._records = 0
        self._passed_over: list[InputError] = []

    def read(self, sources: list[Source]) -> Iterator[Dialogue | InputError]:
        for source in sources:
            try:
                yield from self._file(source)
            except OSError as error:
                raise InputError(f"{source.path}: {error.strerror or 'it is damaged'}") from None
            except InputError as error:
                raise InputError(f"{source.path}: {error}") from None
        if self._passed_over and not self._records:
            raise self._passed_over[0]
        self._require_chosen()
        read = [table for table in self._summary.tables if table.rows]
        if read and not any(table.had_text for table in read):
            read[0].notes.append("no comment has a text; if another column holds it, add --column text=NAME")
        yield from self._conversations()
        for number in self._store.tables_of_posts():
            table = self._summary.tables[number]
            if table.heading:
                table.take("title", table.heading)
        for table, times in zip(self._summary.tables, self._times, strict=True):
            if times.ambiguous:
                what = "add --date-order dmy, mdy or ymd: dates that can be read in several orders are left out"
                table.doubt(what, times.example, times.ambiguous)

    def _file(self, source: Source) -> Iterator[Dialogue | InputError]:
        """A sheet, or a file of a folder, that holds no comments is passed over with a note."""
        before, refusals = self._records, []
        for table in tables(source.path, self._options.columns, self._options.encoding):
            summary = TableSummary(len(self._files), source.path, table.sheet, table.encoding, table.notes)
            self._summary.tables.append(summary)
            self._files.append(source.path)
            self._times.append(TimeColumn(self._options.date_order))
            try:
                yield from self._table(table, summary)
            except NoComments as error:
                refusals.append(error)
                summary.notes[:] = [f"passed over: {error}"]
        if refusals and self._records == before:
            if not source.in_folder:
                raise refusals[0]
            self._passed_over.append(InputError(f"{source.path}: {refusals[0]}"))

    def _table(self, table: Table, summary: TableSummary) -> Iterator[Dialogue | InputError]:
        """Gives out the records that are whole dialogues, and stores those that are comments."""
        records = iter(table.records)
        sample = _first_records(records)
        values = [record.value for record in sample if isinstance(record, Record)]
        columns = self._options.columns
        if values and all(isinstance(value, dict) and not is_dialogue(value) for value in values):
            columns = survey(values, columns, summary.notes)
        parser = CommentParser(Finder(columns), self._times[-1], summary)
        for record in chain(sample, records):
            self._records += 1
            items: Iterable[Comment | Record | BadRecord] = [record]
            if isinstance(record, Record) and isinstance(record.value, dict):
                items = parser.parse(record, self._records)
            for item in items:
                try:
                    if isinstance(item, BadRecord):
                        raise InputError(item.cause)
                    if isinstance(item, Comment):
                        is_new = self._store.add(item, summary.number, self._files)
                        self._summary.repeats += not is_new and item.post != Post.TITLE
                    elif dialogue := self._dialogue(item, summary):
                        yield dialogue
                except InputError as error:
                    yield InputError(f"{summary.path}, {item.place}: {error}")

    def _dialogue(self, record: Record, summary: TableSummary) -> Dialogue | None:
        """The dialogue of a record, or None if it repeats an earlier one."""
        dialogue = read_dialogue(record.value, self._options.labels, self._options.keep, summary)
        summary.dialogues += 1
        quads = dialogue.labels and dialogue.labels.quads
        if dialogue.id and not self._store.is_new(digest((dialogue.id, dialogue.turns, quads))):
            self._summary.repeats += len(dialogue.turns)
            return None
        return self._finished(dialogue, dialogue.id or str(self._records))

    def _conversations(self) -> Iterator[Dialogue | InputError]:
        for found in self._store.conversations(MAX_TURNS - bool(self._options.topic)):
            row = found.row if isinstance(found, Cycle) else found.rows[0]
            try:
                if isinstance(found, Cycle):
                    raise InputError(found.cause)
                turns, orphans = thread_turns(found, self._times)
                dialogue = self._finished(parse_dialogue(Dialogue(turns, found.name)), found.name)
                self._summary.orphans += orphans
                yield dialogue
            except InputError as error:
                yield InputError(f"{self._files[row['source']]}, {row['place']}: {error}")

    def _finished(self, dialogue: Dialogue, name: str) -> Dialogue:
        if self._options.topic:
            dialogue = parse_dialogue(under_topic(dialogue, self._options.topic))
        dialogue.id = self._store.unique_name(whole_characters(name))
        summary, turns = self._summary, dialogue.turns
        summary.conversations += 1
        for turn in turns:
            summary.comments += not turn.topic
            summary.replies += not (turn.topic or turn.reply_to is None or turns[turn.reply_to].topic)
        if authors := {turn.speaker for turn in turns if turn.speaker}:
            summary.authors += self._store.new_authors(authors)
        return dialogue

    def _require_chosen(self) -> None:
        """Refuse input in which no table had a column that the user named."""
        read = [table for table in self._summary.tables if table.rows or table.dialogues]
        wanted = [("keep", name) for name in self._options.keep or ()] if read else []
        if any(table.rows for table in read):
            wanted += self._options.columns.chosen.items()
        for role, name in wanted:
            taken = [each for table in read for each in table.columns.get(role, ())]
            if name and not any(plain(name) == plain(each) or name.endswith(f".{each}") for each in taken):
                purpose = "keep" if role == "keep" else f"read as {role}"
                names = dict.fromkeys(each for table in read for each in table.names)
                raise InputError(f"{read[0].path}: there is no column {name!r} to {purpose}; found {listed(names)}")


def _first_records(records: Iterator[Record | BadRecord]) -> list[Record | BadRecord]:
    sample, size = [], 0
    for record in islice(records, SAMPLE):
        sample.append(record)
        value = record.value if isinstance(record, Record) else None
        for item in value.values() if isinstance(value, dict) else [value]:
            size += len(item) if isinstance(item, str) else 1000 * len(item) if isinstance(item, list) else 10
        if size > _SAMPLE_CHARACTERS:
            break
    return sample
