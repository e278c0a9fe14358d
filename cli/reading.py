"""The input of `extract` and `inspect`: the reader that their options ask for, and its bad records in a few lines."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from ..dataset_scripts.reader import DialogueReader, read_dialogues
from ..dialogues.dialogue import Dialogue, InputError

SAMPLE = Path(__file__).with_name("sample.json")
SKIPPED = 3  # the exit status of a job that finished without some bad records

_OF_A_KIND, _MOST_KINDS = 3, 10
_PARTICULARS = re.compile(r"""\[.*\]|(?<!\w)'[^']*'|"[^"]*"|\S*\d\S*""")
_PLACE = re.compile(r", (sheet .*?, )?(line|row|record) \S+( \(line \d+\))?: ")


def input_paths(args: Namespace) -> list[Path]:
    return [SAMPLE] if args.sample else args.files


def open_reader(args: Namespace, on_error: Callable[[InputError], None]) -> DialogueReader:
    return read_dialogues(
        input_paths(args),
        columns=dict(args.column),
        topic=args.topic,
        on_error=on_error,
        encoding=args.encoding,
        keep=args.keep,
        date_order=args.date_order,
    )


class FirstReading:
    """One pass over the input, which keeps the first few bad records of each kind and counts the others."""

    def __init__(self, args: Namespace) -> None:
        self.reader = open_reader(args, self._add)
        self._name = input_paths(args)[0]
        self._shown: dict[str, list[InputError]] = {}
        self._counts: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Dialogue]:
        """The dialogues. Where there is none, the first bad record is raised as the job's error."""
        yield from self.reader
        if self.reader.summary.conversations:
            return
        if not self._shown:
            raise InputError(f"{self._name}: it holds no conversation")
        first, others = next(iter(self._shown.values()))[0], self._counts.total() - 1
        raise InputError(f"{first} (and none of the {others:,} other records can be read)") if others else first

    @property
    def status(self) -> int:
        return SKIPPED if self._counts else 0

    def skipped(self) -> list[str]:
        """The lines that name the bad records."""
        lines = []
        for kind, errors in self._shown.items():
            lines += [printable(f"dmca: skipped {error}") for error in errors]
            if more := self._counts[kind] - len(errors):
                lines.append(f"dmca: skipped {more:,} more like that")
        if self._counts[""]:
            lines.append(f"dmca: skipped {self._counts['']:,} more, for other causes")
        return lines

    def _add(self, error: InputError) -> None:
        cause = _PLACE.split(str(error), maxsplit=1)[-1]
        kind = _PARTICULARS.sub("#", cause[:1000])
        if kind not in self._shown and len(self._shown) >= _MOST_KINDS:
            self._counts[""] += 1
            return
        self._counts[kind] += 1
        if self._counts[kind] <= _OF_A_KIND:
            self._shown.setdefault(kind, []).append(error)


def printable(line: str) -> str:
    """A line without the control characters by which a file's text could steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]", " ", line)
