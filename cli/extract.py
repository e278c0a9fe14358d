"""`dmca extract`: a file of conversations to quads, and to a report."""

import hashlib
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..checkpoints.delta import fingerprint
from ..configuration_dmca import DMCAConfig
from ..dataset_scripts.reader import DialogueReader, read_dialogues
from ..dialogues.dialogue import Dialogue, InputError
from ..dialogues.dialogue_json import turns_json
from ..extraction import annotate
from ..modeling_dmca.encoder.quantization import precision
from ..processing_dmca.words import split_words
from ..summary.report import drafted_report
from .formats import Quads, choose_format, result_json
from .loading import load_model
from .outputs import OutputFile, StandardOutput
from .sharding import Shard, Team, shards

SAMPLE = Path(__file__).with_name("sample.json")
SKIPPED = 3  # the exit status of a job that finished without some bad records
_BAR = "{percentage:3.0f}%|{bar}| {n:,.0f}/{total:,} comments [{elapsed}<{remaining}]"


def run(args: Namespace) -> int:
    team = Team()
    if team.rank:
        team.wait()
        team.follow(_Extractor(args))
        team.disband()
        return 0

    path = SAMPLE if args.sample else args.file
    form = choose_format(args.output, args.include_dialogue)
    _check_paths(path, args)
    source = _Source(path, args)
    output = OutputFile(args.output, args.resume, args.overwrite) if args.output else StandardOutput(bool(args.report))
    with output:
        output.declare(input=source.digest, include_dialogue=args.include_dialogue)
        team.wait()  # the others load the model only for a job that can start
        extractor = _Extractor(args)
        output.declare(**extractor.settings())
        if args.report and args.overwrite:
            args.report.unlink(missing_ok=True)  # or an interrupted job would leave a report of other results
        kept = output.dialogues
        for dialogue, quads in _results(source, kept, extractor, team):
            output.write((b"" if output.dialogues else form.header) + form.encode(dialogue, quads), len(quads))
        team.disband()
        output.check_end()
        if args.report:
            pairs = zip(source.dialogues, map(form.decode, output.pieces()), strict=True)
            _save_report((result_json(*pair, with_turns=True) for pair in pairs), args.report, args.topic or path.name)

    _say(f"{source.dialogues.summary}.")
    resumed = f" ({kept:,} kept from before)" if kept else ""
    processes = f" Processes: {team.size}." if team.size > 1 else ""
    _say(f"Quads: {output.quads:,}. Conversations: {output.dialogues:,}{resumed}.{processes}")
    if written := [str(each) for each in (args.output, args.report) if each]:
        _say(f"Wrote {' and '.join(written)}.")
    return SKIPPED if source.dialogues.summary.bad_records else 0


class _Source:
    """The input, read through once before the job starts: to name its bad records, size it, and tell it from others."""

    def __init__(self, path: Path, args: Namespace) -> None:
        def read(on_error: Callable[[InputError], None]) -> DialogueReader:
            return read_dialogues(path, columns=dict(args.column), topic=args.topic, on_error=on_error)

        self._latest: InputError | None = None
        self.comments, count, digest = 0, 0, hashlib.sha256()
        for dialogue in read(self._hold):
            digest.update(json.dumps([dialogue.id, turns_json(dialogue)]).encode())
            self.comments += len(dialogue.turns)
            count += 1
        if not count:
            raise self._latest or InputError(f"{path}: it holds no conversation")
        self._hold(None)
        self.digest, self.dialogues = digest.hexdigest(), read(lambda named_already: None)

    def _hold(self, error: InputError | None) -> None:
        """Names the bad record before this one. The last is held back: with no good record, it is the job's error."""
        if self._latest:
            _say(f"dmca: skipped {self._latest}")
        self._latest = error


class _Extractor:
    """The model, with the options that it runs under."""

    def __init__(self, args: Namespace) -> None:
        self.model, self.processor = load_model(args)
        self.windows = args.windows or self.model.config.windows
        self.threshold = self.model.config.threshold if args.threshold is None else args.threshold
        self.unnamed = args.unnamed

    def __call__(self, shard: Shard, progress: Callable[[int], object] | None = None) -> Iterator[Quads]:
        results = annotate(
            self.model, self.processor, shard, self.windows, self.threshold, progress=progress, unnamed=self.unnamed
        )
        return (found.quads for _, found in results)

    def settings(self) -> dict[str, Any]:
        """What its results depend on. A model is known by its contents, so it may be moved but not retrained."""
        config = {name: getattr(self.model.config, name) for name in DMCAConfig.__annotations__}
        del config["encoder_config"], config["windows"], config["threshold"], config["int8"]
        return {
            "dtype": precision(self.model),
            "model": [fingerprint(self.model.state_dict()), config],
            "windows": self.windows,
            "threshold": self.threshold,
            "unnamed": self.unnamed,
        }


def _results(source: _Source, kept: int, extractor: _Extractor, team: Team) -> Iterator[tuple[Dialogue, Quads]]:
    """The quads of every dialogue after the first `kept`, under a progress bar. A shard left half done runs whole."""
    todo, comments = shards(source.dialogues), 0
    for shard in todo:
        if len(shard) > kept:
            todo = chain([shard], todo)
            break
        kept -= len(shard)
        comments += _comments(shard)

    def work(shard: Shard) -> Iterator[Quads]:
        """Moves the bar by words, so that it also moves within one huge conversation."""
        words = sum(len(split_words(turn.text)) for dialogue in shard for turn in dialogue.turns)
        share = _comments(shard) / max(1, words)
        return extractor(shard, lambda done: bar.update(min(done * share, source.comments - bar.n)))

    pace: dict[str, Any] = {"leave": False} if sys.stderr.isatty() else {"delay": 10, "mininterval": 10}  # for a log
    with tqdm(total=source.comments, initial=comments, bar_format=_BAR, miniters=0, **pace) as bar:
        for number, (dialogue, quads) in enumerate(team.lead(work, todo)):
            comments += len(dialogue.turns)
            bar.update(max(0, comments - bar.n))
            if number >= kept:
                yield dialogue, quads


def _comments(shard: Shard) -> int:
    return sum(len(dialogue.turns) for dialogue in shard)


def _check_paths(source: Path, args: Namespace) -> None:
    """Refuse, before any work is done, a job that would lose a file or could not save its results."""
    if args.resume and not args.output:
        raise InputError("--resume needs the -o file of the job to continue")
    paths = {"input": source, "output": args.output, "report": args.report}
    for (role, path), (other_role, other) in combinations([item for item in paths.items() if item[1]], 2):
        if path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve():
            raise InputError(f"{other} is both the {role} and the {other_role}; choose another name")
    resumed = args.resume and args.output.exists()
    for path in filter(None, (args.output, args.report)):
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{path}: no permission to write it")
        if path.exists() and not (args.overwrite or resumed):
            resume = "--resume to continue it, or " if path is args.output else ""
            raise InputError(f"{path} exists; add {resume}--overwrite to replace it")


def _save_report(records: Iterable[dict[str, Any]], path: Path, title: str) -> None:
    """The report appears whole or not at all, and replaces nothing but an earlier copy of itself."""
    with drafted_report(records, path, title) as draft:
        if path.exists() and not draft.read_bytes().startswith(path.read_bytes()):
            raise InputError(f"{path} exists and is not this job's report; resume with another --report name")


def _say(line: str) -> None:
    print(line, file=sys.stderr)
