"""From a file's bytes to its text: xopen unpacks them, and chardet names their encoding."""

import codecs
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet
from xopen import xopen

from ..dialogues.dialogue import InputError

COMPRESSED = (".gz", ".zst", ".bz2", ".xz")
# What Excel saves for Chinese and English. Given every encoding, a detector takes short Chinese files for others.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
_BLOCK = 1 << 16
_SAMPLE = 1 << 17


def content_suffix(path: Path) -> str:
    """The suffix of what a file holds, in lower case: `.csv` for `a.CSV.gz`."""
    if path.suffix.lower() in COMPRESSED:
        path = path.with_suffix("")
    return path.suffix.lower()


def check_encoding(name: str) -> None:
    """Refuse a name that is no text encoding."""
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise InputError(f"{name!r} is not an encoding; use utf-8, utf-16, gb18030, big5 or cp1252") from None


def detect_encoding(path: Path) -> str:
    """The encoding of a file, judged by its first blocks that are not plain ASCII, however late they come."""
    sample = b""
    with _unpacked(path) as file:
        while len(sample) < _SAMPLE and (block := file.read(_BLOCK) + file.readline(_BLOCK)):
            if not block.isascii():
                sample += block
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False)
    return (found["encoding"] or "utf-8").removesuffix("-sig")


@contextmanager
def open_text(path: Path, newline: str | None = None, encoding: str | None = None) -> Iterator[TextIO]:
    """Open a text file, which may be compressed, without its byte-order mark.

    Args:
        newline: as for `open`.
        encoding: detected, if not given.

    Raises:
        InputError: while it is read, if its bytes are damaged or not in that encoding.
    """
    encoding = encoding or detect_encoding(path)
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with _unpacked(path) as file, io.TextIOWrapper(file, codec, newline=newline) as text:
        try:
            yield text
        except UnicodeError as error:
            place = _bad_byte(error, file.tell(), codec) if isinstance(error, UnicodeDecodeError) else ""
            raise InputError(
                f"it is not all {encoding} text{place}; "
                'correct that, save it as "CSV UTF-8" or .xlsx, or name its encoding with --encoding'
            ) from None


def _bad_byte(error: UnicodeDecodeError, bytes_read: int, codec: str) -> str:
    """Says where decoding failed. The error itself knows only the last block that was read."""
    offset = bytes_read - len(error.object) + error.start
    before = error.object[: error.start].decode(codec, "replace")[-30:]
    return f": byte 0x{error.object[error.start]:02x} at offset {offset}, after {before!r}"


@contextmanager
def _unpacked(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with xopen(path, "rb", threads=0) as file:
            yield file  # pyright: ignore[reportReturnType]
    except Exception as error:
        # Each format's library raises a type of its own, and which library serves depends on what is installed.
        packing = type(error).__name__ in ("ZstdError", "IsalError", "error")
        if packing or isinstance(error, EOFError | lzma.LZMAError | zlib.error):
            raise InputError("it is damaged or cut short, and cannot be unpacked") from None
        raise
