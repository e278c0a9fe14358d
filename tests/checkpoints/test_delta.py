"""Deltas, and the base encoders that they are merged into."""

import hashlib
import re
import shutil
from pathlib import Path

import pytest
import torch
from dmca_launcher import main
from loopback_hub import TOKEN, hub  # noqa: F401
from safetensors.torch import load_file, save_file
from samples import LABELLED
from transformers import AutoConfig, AutoModel, AutoProcessor, pipeline

import dmca
from dmca.checkpoints import base_encoder
from dmca.checkpoints.delta import DELTA_NAME, DOWN, TOKENIZER_NAME, UP, fingerprint, save_delta_folder
from dmca.checkpoints.origin import Origin
from dmca.checkpoints.shipped import PRETRAINED, shipped_models
from dmca.modeling_dmca.encoder.hardware import has_onednn

TASK = "dialogue-quad-extraction"
load = dmca.DMCAForQuadExtraction.from_pretrained


@pytest.fixture
def write_delta(trained):
    """Writes `trained` as a delta from `base`, with small random factors on one matrix."""

    def write(base, folder):
        model, processor = trained
        torch.manual_seed(0)
        tensors = {name: tensor for name, tensor in model.state_dict().items() if not name.startswith("encoder.")}
        matrix = "encoder.encoder.layer.0.attention.self.query"
        tensors |= {f"{matrix}.{DOWN}": torch.randn(2, 32) / 10, f"{matrix}.{UP}": torch.randn(32, 2) / 10}
        save_delta_folder(folder, model, processor, tensors, fingerprint(model.encoder.state_dict()), base)
        return folder

    return write


def damage(file):
    """Change a value of the word embeddings in place, by less than the fingerprint sees."""
    weights = load_file(file)["embeddings.word_embeddings.weight"]
    at = file.read_bytes().index(weights[5].numpy().tobytes()) + 4
    before = fingerprint(load_file(file))
    with file.open("r+b") as content:
        content.seek(at)
        content.write(bytes(2))
    assert fingerprint(load_file(file)) == before


@pytest.fixture
def base(trained, tmp_path):
    trained[0].encoder.save_pretrained(tmp_path / "base")
    return tmp_path / "base"


@pytest.fixture(autouse=True)
def remembered_digests(monkeypatch, tmp_path):
    """Tiny files are treated as large ones are."""
    monkeypatch.setattr(base_encoder, "_SLOW_TO_READ", 0)
    monkeypatch.setattr(base_encoder.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.mark.parametrize("saved_by", ["this release", "0.3.0"])
def test_a_damaged_download_is_named_with_a_remedy_that_works(hub, base, write_delta, tmp_path, capsys, saved_by):
    hub.put("someone/encoder", base)
    delta = write_delta("someone/encoder", tmp_path / "delta")
    if saved_by == "0.3.0":  # which recorded no digest
        save_file({name: tensor.clone() for name, tensor in load_file(delta / DELTA_NAME).items()}, delta / DELTA_NAME)
    expected = fingerprint(load(delta, dtype="float32").state_dict())
    cached = Origin("someone/encoder").file("model.safetensors").resolve()
    damage(cached)

    capsys.readouterr()
    assert main(["extract", "--sample", "--model", str(delta)]) == 1
    named = re.search(r"weights in (.+) are damaged.*delete that file", capsys.readouterr().err)
    assert Path(named[1]) == cached
    with pytest.raises(ValueError, match="damaged"):
        dmca.DMCAForQuadExtraction.from_encoder("someone/encoder")
    cached.unlink()
    assert fingerprint(load(delta, dtype="float32").state_dict()) == expected


@pytest.mark.parametrize("max_shard_size", ["1GB", "50KB"])
def test_a_damaged_folder_is_named(base, write_delta, tmp_path, max_shard_size):
    encoder = AutoModel.from_pretrained(base, add_pooling_layer=False)
    (base / "model.safetensors").unlink()
    encoder.save_pretrained(base, max_shard_size=max_shard_size)
    delta = write_delta(str(base), tmp_path / "delta")
    [file] = [file for file in base.glob("*.safetensors") if "embeddings.word_embeddings.weight" in load_file(file)]
    damage(file)
    with pytest.raises(ValueError, match=f"{re.escape(str(file))} are damaged.*restore"):
        load(delta)


def test_an_unchanged_file_is_read_once(base, write_delta, tmp_path, monkeypatch):
    reads, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *args: reads.append(args) or file_digest(*args))
    delta = write_delta(str(base), tmp_path / "delta")
    load(delta), load(delta)
    assert len(reads) == 1
    (base / "model.safetensors").touch()
    load(delta), load(delta)
    assert len(reads) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(base, write_delta, tmp_path):
    (tmp_path / "assets").write_text("a file in the folder's place")
    delta = write_delta(str(base), tmp_path / "delta")
    load(delta)
    damage(base / "model.safetensors")
    with pytest.raises(ValueError, match="damaged"):
        load(delta)


def test_a_private_delta_finds_its_own_revision_of_the_encoder(hub, base, write_delta, encoders, tmp_path):
    hub.put("someone/encoder", base)
    delta = write_delta("someone/encoder", tmp_path / "delta")
    expected = pipeline(TASK, model=str(delta))(LABELLED, threshold=0)
    hub.put("someone/encoder", Path(encoders["roberta"]))
    hub.put("someone/delta", delta, "trial", private=True)
    fresh = {"cache_dir": str(tmp_path / "fresh")}
    pipe = pipeline(TASK, model="someone/delta", revision="trial", token=TOKEN, model_kwargs=fresh)
    assert any(expected) and pipe(LABELLED, threshold=0) == expected


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int8"])
def test_an_export_gives_exactly_the_deltas_quads(base, write_delta, tmp_path, dtype):
    if dtype == "int8" and not has_onednn(torch.int8):
        pytest.skip("int8 needs an x86 CPU with AVX2")
    delta = write_delta(str(base), tmp_path / "delta")
    assert main(["export", str(tmp_path / "exported"), "--model", str(delta)]) == 0
    merged, exported = (pipeline(TASK, model=str(each), dtype=dtype) for each in (delta, tmp_path / "exported"))
    batch = merged.processor(LABELLED)
    with torch.no_grad():
        assert merged.model(**batch).loss == exported.model(**batch).loss
    assert any(merged(LABELLED, threshold=0)) and merged(LABELLED, threshold=0) == exported(LABELLED, threshold=0)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_peft_adapter_over_a_delta_is_applied(base, write_delta, tmp_path, dtype):
    peft = pytest.importorskip("peft")
    if dtype == "int8" and not has_onednn(torch.int8):
        pytest.skip("int8 needs an x86 CPU with AVX2")
    delta = write_delta(str(base), tmp_path / "delta")
    batch = AutoProcessor.from_pretrained(delta)(LABELLED)
    adapter = peft.LoraConfig(r=4, lora_alpha=64, target_modules=["value"], init_lora_weights=False)
    wrapped = peft.get_peft_model(load(delta, dtype=dtype), adapter).eval()
    wrapped.save_pretrained(tmp_path / "adapter")
    with torch.no_grad():
        plain, expected = load(delta, dtype=dtype)(**batch).loss, wrapped(**batch).loss
        found = AutoModel.from_pretrained(tmp_path / "adapter", dtype=dtype)(**batch).loss
    assert abs(found - expected) < abs(plain - expected) / 5


@pytest.mark.parametrize("kind", ["bert", "camembert", "deberta-v2", "distilbert", "electra", "modernbert", "mpnet"])
def test_any_type_of_encoder_gives_its_lower_layers(tmp_path, kind):
    sizes = {"vocab_size": 50, "hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32, "pad_token_id": 0}
    encoder = AutoModel.from_config(AutoConfig.for_model(kind, num_hidden_layers=3, **sizes))
    encoder.save_pretrained(tmp_path)
    model = dmca.DMCAForQuadExtraction.from_encoder(str(tmp_path), {"num_hidden_layers": 2})
    stored, loaded = encoder.state_dict(), model.encoder.state_dict()
    assert loaded.keys() == {name for name in stored if not re.search(r"^pooler\.|layers?\.2\.", name)}
    assert all(torch.equal(tensor, stored[name]) for name, tensor in loaded.items())


def test_a_users_delta_has_a_tokenizer_of_its_own(base, write_delta, tmp_path):
    delta = write_delta(str(base), tmp_path / "delta")
    assert len(AutoProcessor.from_pretrained(delta).tokenizer) < 1000
    (delta / TOKENIZER_NAME).unlink()
    with pytest.raises(OSError, match=TOKENIZER_NAME):
        AutoProcessor.from_pretrained(delta)


def test_shipped_deltas_share_one_tokenizer_wherever_they_are_copied(tmp_path):
    assert {"default", "small", "diaasq"} <= set(shipped_models())
    assert list(PRETRAINED.rglob(TOKENIZER_NAME)) == [PRETRAINED / TOKENIZER_NAME]
    copied = shutil.copytree(dmca.resolve_model("small"), tmp_path / "copy")
    assert AutoProcessor.from_pretrained(copied).tokenizer.tokenize("Hello world") == ["▁Hello", "▁world"]
