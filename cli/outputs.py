"""Where results go, one piece of bytes for each dialogue: standard output, or a file that a later run can continue."""

import json
import os
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from filelock import FileLock, Timeout
from tqdm import tqdm

from ..dialogues.dialogue import InputError


def check_paths(
    inputs: Mapping[str, Sequence[Path]], outputs: Mapping[str, Path | None], overwrite: bool, resumable: str = ""
) -> None:
    """Refuse, before any work is done, a job that would lose a file or could not save its results.

    Args:
        inputs: the files that it reads, by their role in messages.
        outputs: the same for those that it writes.
        overwrite: whether an output may exist.
        resumable: the role of an output that `--resume` could continue.
    """
    earlier = [(role, path) for role, paths in inputs.items() for path in paths]
    written = [(role, path) for role, path in outputs.items() if path]
    for role, path in written:
        for other_role, other in earlier:
            if path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve():
                raise InputError(f"{path} is both the {other_role} and the {role}; choose another name")
        earlier.append((role, path))
    for role, path in written:
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{path}: no permission to write it")
        if path.exists() and not overwrite:
            resume = "--resume to continue it, or " if role == resumable else ""
            raise InputError(f"{path} exists; add {resume}--overwrite to replace it")


class Output(ExitStack):
    """A context that takes pieces in order.

    Attributes:
        dialogues: the number of pieces that it holds.
        quads: the number of quads in them.
    """

    dialogues = quads = 0

    def declare(self, **settings: Any) -> None:
        """State what the results depend on, before writing any. A resumed job must agree with the one it continues."""

    def check_end(self) -> None:
        """Refuse to call the job finished if the output holds more than its results."""


class StandardOutput(Output):
    """With `keep`, it also saves the lines in a temporary file, for `pieces`."""

    def __init__(self, keep: bool) -> None:
        super().__init__()
        self._copies = [self.enter_context(TemporaryFile())] if keep else []  # noqa: SIM115

    def write(self, piece: bytes, quads: int) -> None:
        with tqdm.external_write_mode() if sys.stdout.isatty() and sys.stderr.isatty() else nullcontext():
            for file in sys.stdout.buffer, *self._copies:
                file.write(piece)
                file.flush()
        self.dialogues += 1
        self.quads += quads

    def pieces(self) -> Iterator[bytes]:
        for file in self._copies:
            file.seek(0)
            yield from file


class OutputFile(Output):
    """A file with a journal beside it, `.NAME.job`: the job's settings, then each piece's size, checksum and quads.

    A resumed job skips the pieces that match the journal. Any bytes after those, such as half a row, must be the start
    of what it goes on to write. So resuming only ever appends, and cannot damage an edited or unrelated file.
    """

    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        super().__init__()
        self.path, self._overwrite = path, overwrite
        self._size = self._journal_size = 0
        self._journal_path = path.with_name(f".{path.name}.job")
        self._settings: dict[str, Any] = {}
        lock = path.with_name(f".{path.name}.lock")
        try:
            self.enter_context(FileLock(lock, blocking=False))
        except Timeout:
            raise InputError(f"{path} is being written by another job") from None
        if os.name == "posix":  # where the library leaves its file behind
            self.callback(lock.unlink, missing_ok=True)
        self._continued = resume and path.exists()
        if self._continued and self._journal_path.exists():
            self._read_journal()

    def declare(self, **settings: Any) -> None:
        for name, value in settings.items():
            if (before := self._settings.setdefault(name, value)) != value:
                was = f"another {name}" if name in ("input", "model") else f"{name.replace('_', '-')} {before}"
                raise InputError(f"cannot resume {self.path}: it was begun with {was}; --overwrite starts afresh")

    def write(self, piece: bytes, quads: int) -> None:
        present = self._file.read(len(piece))
        if not piece.startswith(present):
            raise self._changed()
        self._journal.write(b"%d %d %d\n" % (len(piece), zlib.crc32(piece), quads))
        self._journal.flush()
        self._file.write(piece[len(present) :])
        self._file.flush()
        self._count(piece, quads)

    def check_end(self) -> None:
        if self.path.stat().st_size != self._size:
            raise self._changed()

    def pieces(self) -> Iterator[bytes]:
        with self._journal_path.open("rb") as journal, self.path.open("rb") as file:
            journal.readline()
            yield from (file.read(int(line.split()[0])) for line in journal)

    @cached_property
    def _file(self) -> BinaryIO:
        """Opened at the first result, so that a job which cannot start replaces nothing."""
        if not self._continued:
            self._journal_path.unlink(missing_ok=True)
        file = self.enter_context(self.path.open("r+b" if self._continued else "w+b" if self._overwrite else "x+b"))
        file.seek(self._size)
        return file

    @cached_property
    def _journal(self) -> BinaryIO:
        journal = self.enter_context(self._journal_path.open("ab"))
        journal.truncate(self._journal_size)
        if not self._journal_size:
            journal.write(json.dumps(self._settings).encode() + b"\n")
        return journal

    def _read_journal(self) -> None:
        """Take in the journal up to its first line that is cut short, or that the file does not bear out."""
        with self._journal_path.open("rb") as journal, self.path.open("rb") as file:
            for number, line in enumerate(journal):
                if not line.endswith(b"\n"):
                    return
                try:
                    if number == 0:
                        self._settings = json.loads(line)
                    else:
                        size, checksum, quads = map(int, line.split())
                        piece = file.read(size)
                        if (len(piece), zlib.crc32(piece)) != (size, checksum):
                            return
                        self._count(piece, quads)
                except ValueError:
                    return
                self._journal_size += len(line)

    def _count(self, piece: bytes, quads: int) -> None:
        self._size += len(piece)
        self.dialogues += 1
        self.quads += quads

    def _changed(self) -> InputError:
        return InputError(
            f"cannot resume {self.path}: after its first {self._size} bytes it differs from this job's results, so it "
            "was edited or is another job's; it is left as it is"
        )
