"""`dmca extract`: files of conversations to quads, and to a summary and a report."""

import hashlib
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ..checkpoints.delta import fingerprint
from ..configuration_dmca import DMCAConfig
from ..dataset_scripts.sources import is_read_in_folders
from ..dialogues.dialogue import Annotation, Dialogue, InputError
from ..dialogues.dialogue_json import turns_json
from ..extraction import annotate
from ..modeling_dmca.encoder.quantization import precision
from ..processing_dmca.words import split_words
from .formats import Quads, choose_format
from .loading import load_model
from .outputs import OutputFile, StandardOutput, check_paths
from .reading import FirstReading, input_paths, open_reader, printable
from .sharding import Shard, Team, shards

if TYPE_CHECKING:
    from .summarize import SummaryJob

_BAR = "{percentage:3.0f}%|{bar}| {n:,.0f}/{total:,} comments [{elapsed}<{remaining}]"


def run(args: Namespace) -> int:
    team = Team()
    if team.rank:
        team.wait()
        team.follow(_Extractor(args))
        team.disband()
        return 0

    form = choose_format(args.output, args.include_dialogue, dict.fromkeys(args.keep))
    reading = FirstReading(args)
    _check_paths(reading, args)
    summary_job = _summary_job(args)
    source = _Source(reading, args)
    output = OutputFile(args.output, args.resume, args.overwrite) if args.output else StandardOutput(bool(summary_job))
    with output:
        output.declare(input=source.digest, include_dialogue=args.include_dialogue, keep=args.keep)
        team.wait()  # the others load the model only for a job that can start
        extractor = _Extractor(args)
        output.declare(**extractor.settings())
        for line in *reading.skipped(), *reading.reader.summary.lines():
            _say(printable(line))
        for path in args.summary, args.report:
            if path and args.overwrite:
                path.unlink(missing_ok=True)  # or an interrupted job would leave a summary of other results
        kept = output.dialogues
        for dialogue, quads in _results(source, kept, extractor, team):
            output.write((b"" if output.dialogues else form.header) + form.encode(dialogue, quads), len(quads))
        team.disband()
        output.check_end()
        if summary_job:
            pairs = zip(source.dialogues, map(form.decode, output.pieces()), strict=True)
            labelled = (replace(dialogue, labels=Annotation.of(quads)) for dialogue, quads in pairs)
            title = args.topic or input_paths(args)[0].absolute().name
            summary_job.finish(labelled, title, replace=False)

    resumed = f" ({kept:,} kept from before)" if kept else ""
    processes = f" Processes: {team.size}." if team.size > 1 else ""
    _say(f"Quads: {output.quads:,}. Conversations: {output.dialogues:,}{resumed}.{processes}")
    if written := [str(each) for each in (args.output, args.summary, args.report) if each]:
        _say(f"Wrote {' and '.join(written)}.")
    return reading.status


class _Source:
    """The input, read through once before the job starts: to name its bad records, size it, and tell it from others."""

    def __init__(self, reading: FirstReading, args: Namespace) -> None:
        self.comments, digest = 0, hashlib.sha256()
        for dialogue in reading:
            digest.update(json.dumps([dialogue.id, turns_json(dialogue)]).encode())
            self.comments += len(dialogue.turns)
        self.digest, self.dialogues = digest.hexdigest(), open_reader(args, on_error=lambda named_already: None)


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


def _check_paths(reading: FirstReading, args: Namespace) -> None:
    if args.resume and not args.output:
        raise InputError("--resume needs the -o file of the job to continue")
    outputs = {"output": args.output, "summary": args.summary, "report": args.report}
    for path in filter(None, [*outputs.values(), args.names]):
        for folder in input_paths(args):
            if folder.is_dir() and path.resolve().is_relative_to(folder.resolve()) and is_read_in_folders(path):
                raise InputError(f"{path} would be read as input, since it lies in {folder}; keep it elsewhere")
    inputs = {"input": reading.reader.paths, "names file": [args.names] if args.names else []}
    resumed = args.resume and args.output.exists()
    check_paths(inputs, outputs, args.overwrite or resumed, resumable="output")


def _summary_job(args: Namespace) -> "SummaryJob | None":
    if args.summary or args.report:
        from .summarize import SummaryJob  # which loads pandas

        return SummaryJob(args.summary, args.report, args.names)
    if args.names:
        raise InputError("--names groups the products of a summary; add --summary or --report")
    return None


def _say(line: str) -> None:
    print(line, file=sys.stderr)
