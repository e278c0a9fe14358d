"""Models on the Hub: revisions, private repositories, and every way to upload."""

import copy
import json
import pickle

import pytest
from dmca_launcher import main
from huggingface_hub import ModelCard
from huggingface_hub.errors import HfHubHTTPError
from loopback_hub import TOKEN, hub  # noqa: F401
from samples import LABELLED, said
from transformers import AutoModel, pipeline

import dmca

TASK = "dialogue-quad-extraction"
COMPLETE = {"README.md", "config.json", "model.safetensors", "processor_config.json", "tokenizer.json"}


def finds_the_labels(name, **options):
    found = pipeline(TASK, model=name, dtype="float32", **options)(LABELLED)
    return list(map(said, found)) == [said(record["quads"]) for record in LABELLED]


def change(folder, card, max_turns):
    (folder / "README.md").write_text(card)
    settings = json.loads((folder / "processor_config.json").read_text())
    (folder / "processor_config.json").write_text(json.dumps(settings | {"max_turns": max_turns}))


def test_every_way_uploads_the_same_complete_folder(hub, source, model, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/notes.txt").write_text("not for others")
    pipe = pipeline(TASK, model=str(source), dtype="float32")

    assert main(["export", str(tmp_path / "new"), "--model", str(source), "--push", "someone/command"]) == 0
    pipe.push_to_hub("someone/pipeline")
    pipe.save_pretrained(tmp_path / "other", push_to_hub=True, repo_id="someone/pipeline-saved")
    model.push_to_hub("model")
    model.save_pretrained(tmp_path / "saved", push_to_hub=True)

    uploaded = hub.files("someone/command")
    assert COMPLETE | {"pipeline_dmca.py"} <= uploaded.keys()
    for name in "pipeline", "pipeline-saved", "model", "saved":
        assert hub.files(f"someone/{name}").keys() == uploaded.keys()
        assert hub.files(f"someone/{name}")["model.safetensors"] == uploaded["model.safetensors"]
    assert finds_the_labels("someone/saved")


@pytest.mark.parametrize("revision", ["old", None])
def test_a_model_keeps_the_processor_and_card_of_its_revision(hub, source, tmp_path, revision):
    change(source, "# Old\n", max_turns=3)
    hub.put("someone/model", source, revision or "main")
    if revision:
        change(source, "# Main\n", max_turns=5)
        hub.put("someone/model", source)
    model = AutoModel.from_pretrained("someone/model", revision=revision)
    change(source, "# Later\n", max_turns=4)
    hub.put("someone/model", source, revision or "main")

    model.save_pretrained(tmp_path / "saved")
    model.push_to_hub("someone/copy", token=TOKEN)
    saved = {file.name: file.read_bytes() for file in (tmp_path / "saved").iterdir()}
    for files in saved, hub.files("someone/copy"):
        assert (files["README.md"], json.loads(files["processor_config.json"])["max_turns"]) == (b"# Old\n", 3)


def test_a_private_model_is_loaded_and_saved_with_its_token(hub, source, tmp_path):
    hub.put("someone/secret", source, private=True)
    with pytest.raises(OSError, match="someone/secret"):
        dmca.DMCAForQuadExtraction.from_pretrained("someone/secret")
    model = AutoModel.from_pretrained("someone/secret", token=TOKEN)
    copy.deepcopy(model).save_pretrained(tmp_path / "saved")
    assert {file.name for file in (tmp_path / "saved").iterdir()} >= COMPLETE
    assert finds_the_labels("someone/secret", token=TOKEN)
    for stored in pickle.dumps(model), *(file.read_bytes() for file in (tmp_path / "saved").iterdir()):
        assert TOKEN.encode() not in stored


def test_a_cached_model_loads_without_the_hub(hub, source):
    hub.put("someone/model", source)
    assert finds_the_labels("someone/model")
    hub.repos.clear()
    assert finds_the_labels("someone/model", local_files_only=True)


def test_a_new_revision_is_created_and_main_is_left_alone(hub, model):
    for message in "First", "Second":
        model.push_to_hub("someone/model", revision="trial", commit_message=message, token=TOKEN)
    assert hub.files("someone/model") == {}
    assert hub.repos["someone/model"].messages == ["First", "Second"]
    assert finds_the_labels("someone/model", revision="trial")


def test_a_pull_request_leaves_main_alone(hub, model):
    assert model.push_to_hub("someone/model", create_pr=True, token=TOKEN).pr_revision == "refs/pr/1"
    assert hub.files("someone/model") == {}
    assert hub.files("someone/model", "refs/pr/1").keys() >= COMPLETE


@pytest.mark.parametrize("card_is_in", ["model", "repository", "neither"])
def test_tags_join_the_card(hub, source, model, card_is_in):
    if card_is_in != "model":
        model.card = None
    if card_is_in == "repository":
        hub.put("someone/model", source)
    model.add_model_tags("old")
    model.push_to_hub("someone/model", tags="new", token=TOKEN)
    card = ModelCard(hub.files("someone/model")["README.md"].decode())
    expected = (["new", "old"], None, "") if card_is_in == "neither" else (["old", "new"], "mit", "# A card")
    assert (card.data.tags, card.data.license, card.text.strip()) == expected


def test_shards_replace_the_single_file(hub, model, make_model):
    untrained, processor = make_model(quad_scorer=True)
    untrained.push_to_hub("someone/model", processor, token=TOKEN)
    model.push_to_hub("someone/model", max_shard_size="100KB", token=TOKEN)
    assert sum(name.endswith(".safetensors") for name in hub.files("someone/model")) > 1
    assert finds_the_labels("someone/model")


def test_private_is_honoured_or_refused(hub, source, model):
    model.push_to_hub("someone/secret", private=True, token=TOKEN)
    assert hub.repos["someone/secret"].private
    hub.put("someone/public", source)
    with pytest.raises(dmca.InputError, match="exists and is public"):
        model.push_to_hub("someone/public", private=True, token=TOKEN)
    assert hub.repos["someone/public"].messages == []


def test_what_cannot_be_uploaded_is_refused_before_anything_is_written(hub, model, make_model, tmp_path):
    with pytest.raises(TypeError, match="privat"):
        model.push_to_hub("someone/model", privat=True, token=TOKEN)
    with pytest.raises(TypeError, match="privat"):
        model.save_pretrained(tmp_path / "saved", push_to_hub=True, privat=True, token=TOKEN)
    with pytest.raises(ValueError, match="pass processor="):
        make_model()[0].push_to_hub("someone/model", token=TOKEN)
    with pytest.raises(HfHubHTTPError, match="Invalid username"):
        model.save_pretrained(tmp_path / "saved", push_to_hub=True)
    assert not hub.repos and not (tmp_path / "saved").exists()
