"""The labelled dialogues that a recipe or `dmca evaluate` names: files, and corpora that are known by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..dataset_scripts.diaasq import load_split
from ..dataset_scripts.reader import read_dialogues
from ..dialogues.dialogue import Dialogue, InputError, naming
from .matching import gold_labels

_SPLITS = {"train": "train", "valid": "valid", "validation": "valid", "test": "test"}
_LANGUAGES = {"diaasq": ("zh", "en"), "comments": ("zh", "en"), "reviews": ("en",)}


@dataclass(frozen=True)
class Folders:
    """Where the named corpora lie. DiaASQ is downloaded if `data_dir` is not given."""

    data_dir: str | Path | None = None
    comments_dir: str | Path | None = None
    reviews_dir: str | Path | None = None


@dataclass(frozen=True)
class Source:
    """One set of labelled dialogues.

    Attributes:
        path: a file, or CORPUS:LANGUAGE, which may be followed by :SPLIT.
        unnamed: whether a null target stands for an unnamed product. If not, the target was left unlabelled.
        repeat: how often each dialogue is met in an epoch of training.
    """

    path: str
    unnamed: bool = True
    repeat: int = 1

    @property
    def corpus(self) -> str | None:
        """The name of its corpus, or None for a file."""
        name, colon, _ = self.path.partition(":")
        return name if colon and name in _LANGUAGES else None

    def read(self, folders: Folders, split: str | None = None) -> list[Dialogue]:
        """Its dialogues, each once.

        Args:
            folders: where the named corpora lie.
            split: "train", "valid" or "test", for a corpus whose name has no split of its own.
        """
        dialogues = _read_corpus(self.path, folders, split) if self.corpus else _read_file(Path(self.path))
        return dialogues if self.unnamed else _without_unnamed(dialogues)


def parse_sources(value: Any, key: str) -> list[Source]:
    """The sources in the `value` of a recipe's `key`: a name, a mapping of a `Source`'s fields, or a list of those."""
    if value is None:
        return []
    entries = value if isinstance(value, list | tuple) else [value]
    sources = [_parse_source(entry, key) for entry in entries]
    if key != "train" and any(source.repeat != 1 for source in sources):
        raise InputError(f"{key}: only a source of train can have a repeat")
    return sources


def _parse_source(entry: Any, key: str) -> Source:
    options: dict[str, Any] = dict(entry) if isinstance(entry, Mapping) else {"path": entry}
    allowed = [field.name for field in fields(Source)]
    if not isinstance(options.get("path"), str | Path) or not set(options) <= set(allowed):
        raise InputError(f"{key}: a source is a name, or a mapping with a path, unnamed and repeat; not {entry!r}")
    options["path"] = str(options["path"])
    source = Source(**options)
    if not isinstance(source.unnamed, bool):
        raise InputError(f"{key}: unnamed is true or false, not {source.unnamed!r}")
    if type(source.repeat) is not int or source.repeat < 1:
        raise InputError(f"{key}: repeat is a whole number from 1, not {source.repeat!r}")
    return source


def read_training_set(sources: Sequence[Source], folders: Folders) -> list[Dialogue]:
    """The dialogues of all `sources`, each as often as its source is repeated."""
    dialogues = []
    for source in sources:
        dialogues += source.read(folders, "train") * source.repeat
    return dialogues


def read_named_sets(sources: Sequence[Source], folders: Folders, split: str) -> dict[str, list[Dialogue]]:
    """The dialogues of each source, under a name without its folders, since that name goes on the model card."""
    sets: dict[str, list[Dialogue]] = {}
    for number, source in enumerate(sources, 1):
        name = Path(source.path).name
        if name in sets:
            name = f"{name}_{number}"
        sets[name] = source.read(folders, split)
    return sets


def _read_corpus(name: str, folders: Folders, default_split: str | None) -> list[Dialogue]:
    corpus, language, *own_split = name.split(":", 2)
    if language not in _LANGUAGES[corpus]:
        raise InputError(f"{name}: the language of {corpus} is {' or '.join(_LANGUAGES[corpus])}")
    split = _SPLITS.get(own_split[0]) if own_split else default_split
    if split is None:
        raise InputError(f"{name}: name a split, train, valid or test, as in {corpus}:{language}:valid")
    if corpus == "diaasq":
        return load_split(language, split, folders.data_dir)
    if corpus == "comments":
        return _read_file(_corpus_file(name, "comments_dir", folders.comments_dir, f"{language}_{split}.jsonl"))
    reviews = _read_file(_corpus_file(name, "reviews_dir", folders.reviews_dir, f"dmaste_{split}.jsonl"))
    return _without_unnamed(reviews)


def _corpus_file(name: str, key: str, folder: str | Path | None, file_name: str) -> Path:
    if folder is None:
        raise InputError(f"{name} is not distributed with dmca: a recipe's {key} names the folder with {file_name}")
    path = Path(folder).expanduser() / file_name
    if not path.is_file():
        raise InputError(f"{name}: {key} is {folder}, which has no {file_name}")
    return path


def _read_file(path: Path) -> list[Dialogue]:
    dialogues = list(read_dialogues(path.expanduser(), labels=True))
    with naming(path):
        if not gold_labels(dialogues):
            raise InputError("it holds no dialogues")
    return dialogues


def _without_unnamed(dialogues: Sequence[Dialogue]) -> list[Dialogue]:
    pairs = zip(dialogues, gold_labels(dialogues), strict=True)
    return [replace(dialogue, labels=labels.without_unnamed()) for dialogue, labels in pairs]
