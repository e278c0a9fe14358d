"""The DiaASQ benchmark (Li et al., Findings of ACL 2023) as labelled dialogues."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

from datasets import Dataset, DatasetDict, Features, List, Value
from huggingface_hub import DatasetCard, DatasetCardData, cached_assets_path, get_session

from ..dialogues.diaasq_json import DiaASQReader
from ..dialogues.dialogue import ROLES, Dialogue, InputError, Span
from ..dialogues.dialogue_json import parse_dialogue, span_json, turns_json

_COMMIT = "a7e3e35b07ca618f8e72d0e59b2ee38e860e45ac"
_URL = f"https://raw.githubusercontent.com/unikcc/DiaASQ/{_COMMIT}/data/dataset"
_BLOB_IDS = {
    "jsons_zh/train.json": "1990d7f42029a1808f88413dad4e4a44f2e88204",
    "jsons_zh/valid.json": "3c8bfb40017d88ab6d7c953d90ff819b2b090cf3",
    "jsons_zh/test.json": "405591ca6dc3d07520a37c5b18c7080b1642290a",
    "jsons_en/train.json": "fef3e0dd875aa41c4ee0ee1d2f18e9e14817f170",
    "jsons_en/valid.json": "8796a56710549d864945a2621ca4b2d64b757089",
    "jsons_en/test.json": "a1fde173f5eb04e54d9c18c2d2faa3d690e2bc4b",
}
LANGUAGES = ("zh", "en")
_SPLITS = {"train": "train", "validation": "valid", "test": "test"}

_SPAN = {"text": Value("string"), **{key: Value("int32") for key in Span._fields}}
FEATURES = Features(
    {
        "id": Value("string"),
        "turns": List({"text": Value("string"), "speaker": Value("string"), "reply_to": Value("int32")}),
        "quads": List({**dict.fromkeys(ROLES, _SPAN), "sentiment": Value("string"), "unnamed": Value("bool")}),
        **{f"{role}s": List(_SPAN) for role in ROLES},
    }
)

_CARD = """\
---
{metadata}
---
# DiaASQ

Weibo dialogues about phones, in Chinese (`zh`) and in English translation (`en`), collected and labelled by the authors
of Li et al., "DiaASQ", Findings of ACL 2023. The source is <https://github.com/unikcc/DiaASQ>, at commit `{commit}`.
Copyright (c) 2022 unikcc, under the [MIT licence](https://github.com/unikcc/DiaASQ/blob/{commit}/LICENSE).

| Config | Split | Dialogues | Made from |
|---|---|---|---|
{table}

| Column | Content |
|---|---|
| `id` | The source's `doc_id`, the same in both languages |
| `turns` | `text` (words between spaces), `speaker`, and `reply_to`: the parent's index, null for the root |
| `quads` | The spans `target`, `aspect` and `opinion`, each null if absent, and `sentiment`: `pos`, `neg` or `other` |
| `targets`, `aspects`, `opinions` | Every mention, also those in no quad |

A span is `text`, `turn`, `start` and `end`, where `turns[turn]["text"][start:end] == text`.
The source's polarities `neu`, `doubt` and `amb` are `other`, as in its scorer; without an opinion, `sentiment` is null.
Every quad has `unnamed: false`: a null target was left unlabelled, and does not stand for an unnamed product.
"""


def load_diaasq(language: str, data_dir: str | PathLike[str] | None = None) -> DatasetDict:
    """DiaASQ's train, validation and test splits, as labelled dialogues.

    Args:
        language: "zh" or "en".
        data_dir: a folder that holds `jsons_zh` or `jsons_en`, read as it is. Without it, the authors' files are
            downloaded at a pinned commit, verified and cached.

    Example:
        >>> load_diaasq("zh").num_rows
        {'train': 800, 'validation': 100, 'test': 100}
    """
    if language not in LANGUAGES:
        raise InputError(f"language must be one of {LANGUAGES}, not {language!r}")
    return DatasetDict({split: _load(language, split, data_dir)[0] for split in _SPLITS})


def load_split(language: str, split: str, data_dir: str | PathLike[str] | None = None) -> list[Dialogue]:
    """One `split` ("train", "valid" or "test") as dialogues. The other arguments are those of `load_diaasq`."""
    dataset, _ = _load(language, "validation" if split == "valid" else split, data_dir)
    return [parse_dialogue(row) for row in dataset]


def write_diaasq_dataset(folder: str | PathLike[str], data_dir: str | PathLike[str] | None = None) -> Path:
    """Write both languages as a Hub dataset, for `datasets.load_dataset(folder, "zh")`.

    Args:
        folder: a new or empty folder.
        data_dir: as for `load_diaasq`.
    """
    folder = Path(folder).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists; name a new or empty folder")
    loaded = {(language, split): _load(language, split, data_dir) for language in LANGUAGES for split in _SPLITS}
    table = []
    for (language, split), (dataset, original) in loaded.items():
        (folder / language).mkdir(parents=True, exist_ok=True)
        dataset.to_parquet(folder / language / f"{split}.parquet")
        source = "the source's file" if original else "**a file that differs from the source's**"
        table.append(f"| {language} | {split} | {len(dataset)} | {source} |")
    configs = []
    for language in LANGUAGES:
        files = [{"split": split, "path": f"{language}/{split}.parquet"} for split in _SPLITS]
        configs.append({"config_name": language, "data_files": files})
    metadata = DatasetCardData(language=list(LANGUAGES), license="mit", pretty_name="DiaASQ", configs=configs)
    card = _CARD.format(metadata=metadata.to_yaml(), commit=_COMMIT, table="\n".join(table))
    DatasetCard(card).save(folder / "README.md")
    return folder


def _load(language: str, split: str, data_dir: str | PathLike[str] | None) -> tuple[Dataset, bool]:
    """One split, and whether its file is the authors' own."""
    name = f"jsons_{language}/{_SPLITS[split]}.json"
    path = _download(name) if data_dir is None else Path(data_dir).expanduser() / name
    try:
        content = path.read_bytes()
        records = json.loads(content)
        if not isinstance(records, list) or not records:
            raise InputError("expected a JSON list of DiaASQ records")
        rows = [_row(record) for record in records]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; data_dir is the folder that holds jsons_{language}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: broken JSON: {error}") from None
    return Dataset.from_list(rows, FEATURES), _is_original(name, content)


def _is_original(name: str, content: bytes) -> bool:
    """Whether the bytes have the git blob id of the authors' file."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == _BLOB_IDS[name]


def _download(name: str) -> Path:
    """The cached file. It is verified at every use, and fetched if it is absent or damaged."""
    path = cached_assets_path("dmca", "diaasq", _COMMIT) / name
    if path.is_file() and _is_original(name, path.read_bytes()):
        return path
    url, advice = f"{_URL}/{name}", "try again, or pass a copy of the repository's data/dataset folder as data_dir"
    try:
        response = get_session().get(url, timeout=60)
    except Exception as error:  # the Hub library's releases use different HTTP clients, each with errors of its own
        raise InputError(f"cannot download {url} ({error}); {advice}") from None
    if not response.is_success:
        raise InputError(f"cannot download {url} (HTTP {response.status_code}); {advice}")
    if not _is_original(name, response.content):
        raise InputError(f"the download of {url} does not have the git blob id {_BLOB_IDS[name]}; {advice}")
    path.parent.mkdir(exist_ok=True)
    partial = path.with_suffix(f".{uuid4().hex}")  # other processes may be reading or fetching the same file
    partial.write_bytes(response.content)
    partial.replace(path)
    return path


def _row(record: Any) -> dict[str, Any]:
    """A DiaASQ record as a labelled dialogue, with every tuple, complete or not, in its order."""
    dialogue = parse_dialogue(record)
    if dialogue.labels is None or "turns" in record:
        raise InputError(f'dialogue {dialogue.id!r}: a DiaASQ record needs "sentences" and "triplets"')
    row: dict[str, Any] = {"id": dialogue.id, "turns": turns_json(dialogue), "quads": []}
    for triplet in DiaASQReader(record, dialogue).triplets():
        spans = {role: span_json(dialogue, getattr(triplet, role)) for role in ROLES}
        row["quads"].append({**spans, "sentiment": triplet.sentiment, "unnamed": False})
    for role in ROLES:
        row[f"{role}s"] = [span_json(dialogue, span) for span in sorted(dialogue.labels.mentions[role])]
    return row
