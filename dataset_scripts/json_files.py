"""JSON and JSON Lines, one record at a time.

Streaming libraries such as ijson refuse what exports hold (NaN, a raw line break in a string) and turn half an emoji
into "?", so the standard `json` is run over a sliding piece of the file instead.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from ..dialogues.dialogue import InputError
from .records import BadRecord, Record
from .text_files import content_suffix, detect_encoding, open_text

_CHUNK = 1 << 16
_SPACE = re.compile(r"[\s\ufeff]*")


def json_records(path: Path, encoding: str | None = None) -> Iterator[Record | BadRecord]:
    """The values of a file, with a top-level array giving its items. Only JSON Lines can go on after broken JSON."""
    encoding = encoding or detect_encoding(path)
    with open_text(path, encoding=encoding) as file:
        head = file.read(_CHUNK).lstrip("\ufeff \t\n")
    # Tools write either form under either extension.
    if content_suffix(path) in (".jsonl", ".ndjson"):
        by_line = not re.match(r"\[|\{\s*\n", head)
    else:
        by_line = re.match(r"\{.*\}[^\S\n]*\n\s*\{", head)
    with open_text(path, encoding=encoding) as file:
        yield from _lines(file) if by_line else _document(file)


def _lines(file: TextIO) -> Iterator[Record | BadRecord]:
    for number, line in enumerate(file, 1):
        try:
            records = [Record(f"line {number}", value) for _, value in _Scanner(line.rstrip()).records()]
        except json.JSONDecodeError as error:
            records = [BadRecord(f"line {number}", f"broken JSON at column {error.colno}: {_cause(error)}")]
        yield from records


def _document(file: TextIO) -> Iterator[Record]:
    scanner = _Scanner("", file)
    try:
        for number, (line, value) in enumerate(scanner.records(), 1):
            yield Record(f"record {number} (line {line})", value)
    except json.JSONDecodeError as error:
        raise InputError(f"broken JSON at line {scanner.line(error.pos)}: {_cause(error)}") from None


def _cause(error: json.JSONDecodeError) -> str:
    near = error.doc[error.pos : error.pos + 20]
    return f"{error.msg.removesuffix(' at').removesuffix(' starting')}, " + (f"at {near!r}" if near else "at its end")


def _number(text: str) -> int | float | str:
    """12 and 12.0 are integers. A number that a float would write otherwise stays text, so that no id is rounded."""
    if len(text) <= 100 and text.isdecimal():
        return int(text)
    if whole := re.fullmatch(r"(-?\d{1,100})|(-?\d{1,15})\.0+", text):
        return int(whole[1] or whole[2])
    return float(text) if repr(float(text)) == text else text


_DECODER = json.JSONDecoder(
    parse_int=_number, parse_float=_number, parse_constant=lambda name: None if name == "NaN" else name, strict=False
)


class _Scanner:
    """Runs `json` over a sliding piece of a file, so that only one record is in memory."""

    def __init__(self, text: str, rest: TextIO | None = None) -> None:
        self._text, self._rest, self._at = text, rest, 0
        self._line, self._counted = 1, 0

    def records(self) -> Iterator[tuple[int, Any]]:
        """Each record with the line on which it starts."""
        while self._peek():
            if not self._take("["):
                yield self._record()
            elif not self._take("]"):
                yield self._record()
                while self._expect(",]") == ",":
                    yield self._record()

    def line(self, at: int) -> int:
        """The line of a position, which must not lie before the last one asked for."""
        self._line += self._text.count("\n", self._counted, at)
        self._counted = at
        return self._line

    def _read_more(self) -> bool:
        more = self._rest.read(max(_CHUNK, len(self._text) - self._at)) if self._rest else ""
        if more:
            self.line(self._at)
            self._text, self._at, self._counted = self._text[self._at :] + more, 0, 0
        return bool(more)

    def _peek(self) -> str:
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _take(self, marks: str) -> str:
        mark = self._peek()
        if mark not in marks:
            return ""
        self._at += len(mark)
        return mark

    def _expect(self, marks: str) -> str:
        if mark := self._take(marks):
            return mark
        raise json.JSONDecodeError(f"Expecting {' or '.join(map(repr, marks))}", self._text, self._at)

    def _record(self) -> tuple[int, Any]:
        self._peek()
        line = self.line(self._at)
        try:
            return line, self._value()
        except RecursionError:
            return line, self._deep_value()

    def _value(self) -> Any:
        self._peek()
        while True:
            margin = len(self._text) - 16  # past here, a number, word or escape may go on in the next piece
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not ((error.pos > margin or error.msg.startswith("Unterminated")) and self._read_more()):
                    raise
            else:
                if not (end > margin and self._read_more()):
                    self._at = end
                    return value

    def _deep_value(self) -> Any:
        """A value nested more deeply than `json` can recurse, as a long chain of replies is."""
        result: list[Any] = []
        unclosed: list[Any] = [result]
        while len(unclosed) > 1 or not result:
            holder, key = unclosed[-1], None
            if isinstance(holder, dict):
                if self._peek() != '"':
                    self._expect('"')
                key = self._value()
                self._expect(":")
            opened = self._take("[{")
            value: Any = [] if opened == "[" else {} if opened else self._value()
            if isinstance(holder, dict):
                holder[key] = value
            else:
                holder.append(value)
            if opened and not self._take("]" if opened == "[" else "}"):
                unclosed.append(value)
                continue
            while len(unclosed) > 1 and self._expect(",}" if isinstance(unclosed[-1], dict) else ",]") != ",":
                unclosed.pop()
        return result[0]
