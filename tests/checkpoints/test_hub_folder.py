"""Saving a complete model folder, and loading it."""

import json
import resource
import shutil
import stat
from contextlib import contextmanager

import pytest
import torch
from dmca_launcher import main
from safetensors.torch import load_file, save_file
from samples import LABELLED
from transformers import AutoModel, AutoProcessor, pipeline

import dmca
from dmca.checkpoints.hub_folder import STAGE_NAME

TASK = "dialogue-quad-extraction"


def quads(folder):
    return pipeline(TASK, model=str(folder), dtype="float32")(LABELLED)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def export(source, folder, *options):
    return main(["export", str(folder), "--model", str(source), *options])


@contextmanager
def full_disk(room):
    """No file can grow past `room` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_model_alone_saves_what_the_command_exports(model, source, tmp_path, monkeypatch):
    monkeypatch.chdir(source.parent)
    relative = AutoModel.from_pretrained(source.name, dtype="float32")
    monkeypatch.chdir(source)
    relative.save_pretrained(tmp_path / "saved")
    assert export(source, tmp_path / "exported") == 0
    saved = contents(tmp_path / "saved")
    assert saved.keys() == contents(tmp_path / "exported").keys() >= {"processor_config.json", "pipeline_dmca.py"}
    assert saved["README.md"] == (source / "README.md").read_bytes()
    assert not any(str(tmp_path).encode() in content for content in saved.values())
    assert len({stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "saved").iterdir()}) == 1
    assert quads(tmp_path / "saved") == quads(source)


@pytest.mark.parametrize("processor_first", [True, False])
def test_a_processor_that_is_saved_beside_the_model_is_the_one_that_counts(model, source, tmp_path, processor_first):
    processor = AutoProcessor.from_pretrained(source)
    processor.max_turns = 3
    for part in (processor, model) if processor_first else (model, processor):
        part.save_pretrained(tmp_path / "saved")
    assert AutoProcessor.from_pretrained(tmp_path / "saved").max_turns == 3
    assert "AutoProcessor" in json.loads((tmp_path / "saved/processor_config.json").read_text())["auto_map"]


@pytest.mark.parametrize("max_shard_size", ["100KB", "1GB"])
def test_a_model_replaces_another_and_leaves_other_files(model, make_model, source, tmp_path, max_shard_size):
    other, processor = make_model("roberta")
    other.save_pretrained(tmp_path / "saved", processor=processor)
    (tmp_path / "saved/notes.txt").write_text("mine")
    model.save_pretrained(tmp_path / "saved", max_shard_size=max_shard_size)
    assert quads(tmp_path / "saved") == quads(source)
    assert (tmp_path / "saved/notes.txt").read_text() == "mine"


def test_a_model_is_saved_over_the_folder_that_it_is_read_from(model, source):
    expected = quads(source)
    model.save_pretrained(source)
    model.save_pretrained(source)
    assert quads(source) == expected


def test_only_the_main_process_writes(model, tmp_path):
    model.save_pretrained(tmp_path / "saved", is_main_process=False)
    assert not (tmp_path / "saved").exists()


def test_a_full_disk_leaves_the_earlier_model(model, source):
    before = contents(source)
    model.config.threshold = 0.9
    with pytest.raises(OSError, match="too large"), full_disk(20_000):
        model.save_pretrained(source)
    assert contents(source) == before


@pytest.mark.parametrize("room", [500, 20_000], ids=["config", "weights"])
def test_an_export_to_a_full_disk_says_so_and_can_be_retried(source, tmp_path, capsys, room):
    with full_disk(room):
        status = export(source, tmp_path / "exported")
    [message] = capsys.readouterr().err.splitlines()
    assert status == 1 and "too large" in message and str(tmp_path / "exported") in message
    assert not (tmp_path / "exported").exists()
    assert export(source, tmp_path / "exported") == 0


def test_a_killed_export_can_be_retried(source, tmp_path):
    (tmp_path / "exported" / STAGE_NAME).mkdir(parents=True)
    (tmp_path / "exported" / STAGE_NAME / "half.safetensors").write_bytes(b"half")
    assert export(source, tmp_path / "exported") == 0
    assert not {STAGE_NAME, "half.safetensors"} & {file.name for file in (tmp_path / "exported").iterdir()}


def test_export_keeps_what_a_folder_holds(source, capsys):
    assert export(source, source) == 1
    assert "not an empty folder" in capsys.readouterr().err


def test_missing_weights_are_not_filled_at_random(source):
    weights = load_file(source / "model.safetensors")
    save_file({name: t.clone() for name, t in weights.items() if name != "head.word.weight"}, source / "new")
    (source / "new").replace(source / "model.safetensors")
    with pytest.raises(ValueError, match="lacks weights"):
        dmca.DMCAForQuadExtraction.from_pretrained(source)


def test_results_do_not_depend_on_where_weights_lie_in_their_file(source, tmp_path):
    weights, scores = load_file(source / "model.safetensors"), []
    for padding in range(0, 64, 24):
        folder = shutil.copytree(source, tmp_path / str(padding), ignore=shutil.ignore_patterns("*.safetensors"))
        save_file(weights, folder / "model.safetensors", {"format": "pt", "padding": " " * padding})
        model = AutoModel.from_pretrained(folder, dtype="float32")
        matrices = [layer.weight for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
        assert {matrix.data_ptr() % 64 for matrix in matrices} == {0}
        scores.append(model(**AutoProcessor.from_pretrained(folder)(LABELLED)).loss.item())
    assert len(set(scores)) == 1


def test_config_fields_can_be_changed_on_load_and_others_are_refused(source, tmp_path):
    other = json.loads((source / "config.json").read_text()) | {"threshold": 0.8}
    (tmp_path / "config.json").write_text(json.dumps(other))
    load = dmca.DMCAForQuadExtraction.from_pretrained
    assert load(source, threshold=0.9).config.threshold == 0.9
    assert load(source, config=str(tmp_path)).config.threshold == 0.8
    assert pipeline(TASK, model=str(source), model_kwargs={"threshold": 0.7}).model.config.threshold == 0.7
    with pytest.raises(TypeError, match="treshold"):
        load(source, treshold=0.9)


@pytest.mark.parametrize("load", [AutoModel.from_pretrained, dmca.DMCAForQuadExtraction.from_pretrained])
def test_fields_that_are_changed_on_load_are_checked(source, load):
    for change in {"aggregation": "shaa"}, {"windows": "tre"}, {"threshold": 50}, {"calibration": [2, 0]}:
        with pytest.raises(ValueError, match=f"{next(iter(change))} must be"):
            load(source, **change)
    assert load(source, threshold=None).config.threshold == 0.3


def test_a_bare_encoder_is_sent_to_from_encoder(encoders):
    with pytest.raises(ValueError, match="not a DMCA model.*from_encoder"):
        dmca.DMCAForQuadExtraction.from_pretrained(encoders["bert"])


def test_options_of_from_encoder_are_honoured_or_refused(make_model):
    assert make_model(dtype="bfloat16")[0].encoder.dtype == torch.bfloat16
    assert make_model(dtype="auto")[0].encoder.dtype == torch.float32
    with pytest.raises(TypeError, match="agregation"):
        make_model(agregation="sha")
    with pytest.raises(TypeError, match="num_hiden_layers"):
        make_model(encoder_options={"num_hiden_layers": 1})


def test_a_misspelt_option_of_saving_is_refused_and_one_of_transformers_4_is_not(model, source, tmp_path):
    with pytest.raises(TypeError, match="max_shard_sise"):
        model.save_pretrained(tmp_path / "saved", max_shard_sise="100KB")
    assert not (tmp_path / "saved").exists()
    model.save_pretrained(tmp_path / "saved", safe_serialization=True, save_function=torch.save, token=None)
    assert quads(tmp_path / "saved") == quads(source)


def test_weights_are_saved_after_their_folder_is_gone(model, source, tmp_path):
    expected, processor = quads(source), AutoProcessor.from_pretrained(source)
    shutil.rmtree(source)
    with pytest.raises(ValueError, match="pass processor="):
        model.push_to_hub("someone/model")
    for part in model, processor:
        part.save_pretrained(tmp_path / "saved")
    assert quads(tmp_path / "saved") == expected
