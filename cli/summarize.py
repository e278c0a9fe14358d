"""`dmca summarize`: dialogues with their quads to a workbook, a report and a digest. `extract` ends the same way."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from ..dataset_scripts.json_files import json_records
from ..dataset_scripts.reader import read_dialogues
from ..dataset_scripts.records import Record
from ..dataset_scripts.sources import TABLE_SUFFIXES
from ..dataset_scripts.text_files import content_suffix
from ..dialogues.dialogue import Dialogue, InputError, naming
from ..summary.counting import check_complete
from ..summary.files import save_file
from ..summary.names import load_names
from ..summary.report import report_pieces
from ..summary.tables import check_suffix, summarize, summary_bytes
from .outputs import check_paths


def run(args: Namespace) -> int:
    inputs = {"input": [args.file], "names file": [args.names] if args.names else []}
    check_paths(inputs, {"output": args.output, "report": args.report}, args.overwrite)
    job = SummaryJob(args.output, args.report, args.names)
    _check_input(args.file)
    reader = read_dialogues(args.file, labels=True)  # a bad record stops it, since counts without that would be wrong
    job.finish(iter(reader), args.file.name, replace=args.overwrite, digest_to=sys.stdout)
    for line in reader.summary.lines():
        print(line, file=sys.stderr)
    if written := [str(path) for path in (args.output, args.report) if path]:
        print(f"Wrote {' and '.join(written)}.", file=sys.stderr)
    return 0


class SummaryJob:
    """The files that a command was asked for. Making it checks what can be checked before any work is done.

    Args:
        summary: where the workbook or the opinions go.
        report: where the HTML report goes.
        names: a names file.
    """

    def __init__(self, summary: Path | None, report: Path | None, names: Path | None) -> None:
        if summary:
            check_suffix(summary)
        self._summary, self._report, self._names = summary, report, load_names(names)

    def finish(self, dialogues: Iterable[Dialogue], title: str, replace: bool, digest_to: TextIO | None = None) -> None:
        """Write the files, each whole or not at all, and print the digest.

        Args:
            dialogues: with their quads as labels. They are read once.
            title: the heading of the workbook and the report.
            replace: whether a file may be replaced. If not, one that exists must be an earlier copy of itself.
            digest_to: standard error, unless given.
        """
        summary = summarize(dialogues, self._names)
        contents = {}
        if self._summary:
            contents[self._summary] = summary_bytes(summary, self._summary, title)
        if self._report:
            contents[self._report] = b"".join(report_pieces(summary.tally, title))
        for path, content in contents.items():
            if not replace and path.exists() and not content.startswith(path.read_bytes()):
                raise InputError(f"{path} exists and is not this job's; resume with another name for it")
        for path, content in contents.items():
            save_file(path, content)
        stream = digest_to or sys.stderr
        encoding = stream.encoding or "utf-8"
        print(repr(summary).encode(encoding, "replace").decode(encoding), file=stream)


def _check_input(path: Path) -> None:
    """Refuse the other files that `extract` reads and writes, saying how to get one that will do."""
    if content_suffix(path) in TABLE_SUFFIXES:
        raise InputError(
            f"{path}: summarize reads JSON dialogues with their quads, as `dmca extract --include-dialogue` writes "
            "them; for a table of comments, use `dmca extract --summary`"
        )
    with naming(path):
        first = next(json_records(path), None)
        if first is None:
            raise InputError("it holds no conversation")
        if isinstance(first, Record):
            check_complete(first.value)
