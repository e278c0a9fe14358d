import json
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import datasets
import pytest
from huggingface_hub import cached_assets_path, constants

from dmca.dataset_scripts import diaasq
from dmca.dataset_scripts.diaasq import FEATURES, load_diaasq, write_diaasq_dataset
from dmca.dataset_scripts.reader import read_dialogues
from dmca.dialogues.dialogue import InputError
from dmca.dialogues.dialogue_json import parse_dialogue

RECORD = {
    "doc_id": "0007",
    "sentences": ["Pixel 9 screen dim", "小 米 重 量", "price fair , Nokia rocks , Moto"],
    "replies": [-1, 0, 0],
    "speakers": [0, 1, 0],
    "triplets": [
        [11, 12, -1, -1, 12, 13, "pos", "Nokia", "", "rocks"],
        [0, 2, 2, 3, 3, 4, "doubt", "Pixel 9", "screen", "dim"],
        [4, 6, 6, 8, -1, -1, -1, "小米", "重量", ""],
        [-1, -1, 8, 9, 9, 10, "pos", "", "price", "fair"],
    ],
    "targets": [[14, 15, "Moto"]],
    "aspects": [],
    "opinions": [[3, 4, "dim", "doubt"]],
}
SILENT = {"doc_id": "0008", "sentences": ["hello"], "replies": [-1], "speakers": [0], "triplets": []}


@pytest.fixture
def data_dir(tmp_path):
    for name in diaasq._BLOB_IDS:
        (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([RECORD, {**SILENT, "doc_id": name}], ensure_ascii=False), encoding="utf-8")
    return tmp_path / "data"


@pytest.fixture(autouse=True)
def requests(data_dir, tmp_path, monkeypatch):
    """Puts a loopback server for `data_dir` in the place of upstream, and lists the paths asked of it."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=data_dir)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(diaasq, "_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(diaasq, "cached_assets_path", partial(cached_assets_path, assets_dir=tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield asked
        server.shutdown()


@pytest.fixture
def pinned(data_dir, monkeypatch):
    """Makes the files in `data_dir` the expected ones, by the ids that git gives them."""
    names = list(diaasq._BLOB_IDS)
    ids = subprocess.check_output(["git", "hash-object", "--no-filters", *names], cwd=data_dir, text=True).split()
    monkeypatch.setattr(diaasq, "_BLOB_IDS", dict(zip(names, ids, strict=True)))


def test_rows_are_typed_labelled_dialogues(data_dir, requests):
    loaded = load_diaasq("en", data_dir)
    assert {split: rows[1]["id"] for split, rows in loaded.items()} == {
        "train": "jsons_en/train.json",
        "validation": "jsons_en/valid.json",
        "test": "jsons_en/test.json",
    }
    row, silent = loaded["train"]
    assert loaded["train"].features == FEATURES
    assert parse_dialogue(row) == parse_dialogue(RECORD)
    assert [quad["sentiment"] for quad in row["quads"]] == ["pos", "other", None, "pos"]
    assert row["quads"][2]["aspect"] == {"text": "重 量", "turn": 1, "start": 4, "end": 7}
    assert row["quads"][0]["aspect"] is row["quads"][2]["opinion"] is row["quads"][3]["target"] is None
    assert silent["quads"] == requests == []


@pytest.mark.parametrize("language", ["zh", "en"])
def test_every_real_row_says_what_its_record_says(shared, language):
    loaded = load_diaasq(language, shared / "diaasq")
    assert loaded.num_rows == {"train": 800, "validation": 100, "test": 100}
    for rows, split in zip(loaded.values(), ["train", "valid", "test"], strict=True):
        name = f"jsons_{language}/{split}.json"
        content = (shared / "diaasq" / name).read_bytes()
        assert list(map(parse_dialogue, rows.to_list())) == list(map(parse_dialogue, json.loads(content)))
        assert diaasq._is_original(name, content) or name == "jsons_en/train.json"


def test_an_edited_file_is_read_anew_also_with_a_byte_order_mark(data_dir):
    load_diaasq("zh", data_dir)
    (data_dir / "jsons_zh/test.json").write_text(json.dumps([SILENT]), encoding="utf-8-sig")
    assert list(load_diaasq("zh", data_dir)["test"]["id"]) == ["0008"]


def test_downloads_once_and_again_only_what_is_damaged(pinned, data_dir, requests, tmp_path, monkeypatch):
    expected = load_diaasq("zh", data_dir)["test"].to_list()
    assert load_diaasq("zh")["test"].to_list() == expected
    assert requests == ["/jsons_zh/train.json", "/jsons_zh/valid.json", "/jsons_zh/test.json"]
    next((tmp_path / "cache").rglob("test.json")).write_text("[")
    assert load_diaasq("zh")["test"].to_list() == expected
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load_diaasq("zh")["test"].to_list() == expected
    with pytest.raises(InputError, match="offline mode.*data_dir"):
        load_diaasq("en")
    assert requests[3:] == ["/jsons_zh/test.json"]


def test_a_wrong_or_absent_download_is_refused_and_not_cached(data_dir, tmp_path):
    with pytest.raises(InputError, match="jsons_zh/train.json does not have the git blob id 1990d7f"):
        load_diaasq("zh")
    (data_dir / "jsons_zh/train.json").unlink()
    with pytest.raises(InputError, match="HTTP 404.*data_dir"):
        load_diaasq("zh")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[{", "broken JSON"),
        ("{}", "expected a JSON list"),
        (json.dumps([{**SILENT, "triplets": None}]), "dialogue '0008'.*triplets"),
        (json.dumps([{**RECORD, "replies": [-1]}]), "dialogue '0007': lists of unequal length"),
    ],
)
def test_a_bad_file_is_named(data_dir, content, message):
    (data_dir / "jsons_en/valid.json").write_text(content)
    with pytest.raises(InputError, match=f"valid.json: {message}"):
        load_diaasq("en", data_dir)


def test_a_wrong_language_or_folder_is_named(data_dir):
    with pytest.raises(InputError, match="not 'fr'"):
        load_diaasq("fr", data_dir)
    with pytest.raises(InputError, match="the folder that holds jsons_zh"):
        load_diaasq("zh", data_dir / "jsons_zh")


def test_the_written_folder_opens_with_load_dataset(pinned, data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    (data_dir / "jsons_en/train.json").write_text(json.dumps([RECORD]))
    folder = write_diaasq_dataset(tmp_path / "hub", data_dir)
    for language in "zh", "en":
        opened = datasets.load_dataset(str(folder), language, cache_dir=str(tmp_path / "datasets"))
        for split, rows in load_diaasq(language, data_dir).items():
            assert (opened[split].features, opened[split].to_list()) == (FEATURES, rows.to_list())
    card = (folder / "README.md").read_text(encoding="utf-8")
    assert [line[:14] for line in card.splitlines() if "differs" in line] == ["| en | train |"]


def test_writing_never_replaces_files(data_dir, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write_diaasq_dataset(tmp_path, data_dir)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_written_split_reads_as_a_gold_file(data_dir, tmp_path):
    folder = write_diaasq_dataset(tmp_path / "hub", data_dir)
    assert list(read_dialogues(folder / "zh/validation.parquet", labels=True))[0] == parse_dialogue(RECORD)
