import copy
import json
import pickle

import pytest
import torch
from dmca_launcher import main
from samples import LABELLED, dialogue, said, write_jsonl
from transformers import pipeline

import dmca
from dmca.modeling_dmca.encoder import hardware, int8
from dmca.modeling_dmca.encoder.int8 import Int8Linear
from dmca.modeling_dmca.encoder.quantization import precision

pytestmark = pytest.mark.skipif(not hardware.has_onednn(torch.int8), reason="int8 needs an x86 CPU with AVX2")
on_a_cpu = pytest.mark.skipif(hardware.best_device() != "cpu", reason="an accelerator has other defaults")


def load(folder, **options):
    return dmca.DMCAForQuadExtraction.from_pretrained(folder, **options)


@torch.no_grad()
def mentions(model, batch):
    return model(**batch).logits.mentions


@pytest.fixture
def batch(trained):
    return trained[1](LABELLED)


@pytest.mark.parametrize("vnni", [True, False])
@torch.no_grad()
def test_a_huge_feature_leaves_precision_to_the_others(monkeypatch, vnni):
    if vnni and not hardware.has_vnni():
        pytest.skip("needs VNNI")
    monkeypatch.setattr(int8, "has_vnni", lambda: vnni)
    torch.manual_seed(0)
    linear, states = torch.nn.Linear(128, 64), torch.randn(2, 1, 64, 128)
    states[..., 5] = 300 + 10 * states[..., 5]
    states[1, 0, 0] = 0
    layer = Int8Linear.of(linear)
    layer(states[0])
    actual, expected = layer(states[1]), linear(states[1])
    assert 1e-4 < (actual - expected)[0, 1:].std() < 0.03 * expected[0, 1:].std(0).mean()
    assert actual.isfinite().all()
    scales = int8.round_weight(linear.weight.clone())[1]
    assert (linear.weight.abs().amax(1) / scales).tolist() == pytest.approx([127 if vnni else 63] * 64)


def test_the_trainer_trains_a_quantized_model_in_float(make_model, tmp_path):
    model, processor = make_model(quad_scorer=True)
    weight = model.encoder.encoder.layer[0].output.dense.weight
    before = weight.detach().clone()
    args = dmca.DMCATrainingArguments(tmp_path, rank=0, max_steps=1, use_cpu=True, save_strategy="no")
    dmca.DMCATrainer(dmca.quantize(model), args, processor, LABELLED).train()
    assert not torch.equal(weight, before)
    assert precision(model) == "float32"


@pytest.mark.parametrize("change", ["fused step", "in place", "state dict"])
def test_int8_follows_changed_weights(model_folder, batch, change):
    model, exact = load(model_folder, dtype="int8"), load(model_folder, dtype="float32")
    before = mentions(model, batch)
    for each in model, exact:
        weight = each.encoder.encoder.layer[0].output.dense.weight
        if change == "fused step":
            each(**batch).loss.backward()
            torch.optim.Adam([weight], lr=0.1, fused=True).step()
        elif change == "in place":
            weight.detach().mul_(-5)
        else:
            each.load_state_dict({"encoder.encoder.layer.0.output.dense.weight": -5 * weight}, False, assign=True)
    wanted = mentions(exact, batch)
    assert (mentions(model, batch) - wanted).norm() < 0.2 * (before - wanted).norm()


def test_a_quantized_model_is_copied_pickled_and_converted(model_folder, batch):
    model = load(model_folder, dtype="int8")
    expected = mentions(model, batch)
    for other in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert torch.equal(mentions(other, batch), expected)
    with torch.inference_mode():
        assert torch.equal(mentions(load(model_folder, dtype="int8"), batch), expected)
    model.encoder.bfloat16()
    assert precision(model) == "bfloat16"
    assert (mentions(model, batch) - expected).abs().max() < 1


def test_int8_agrees_with_fp32_on_any_number_of_turns(model_folder, tmp_path):
    exact, rounded = (
        pipeline("dialogue-quad-extraction", model=str(model_folder), dtype=dtype, device="cpu")
        for dtype in ("float32", "int8")
    )
    dialogues = [*LABELLED, dialogue(["Pixel screen is dim"] * 9)]
    batch = exact.processor(dialogues)
    assert 0 < (mentions(exact.model, batch) - mentions(rounded.model, batch)).abs().max() < 1
    assert [said(quads) for quads in rounded(dialogues)[:3]] == [said(quads) for quads in exact(dialogues)[:3]]

    rounded.save_pretrained(tmp_path / "saved")
    assert torch.equal(mentions(load(tmp_path / "saved", dtype="float32"), batch), mentions(exact.model, batch))


@on_a_cpu
@pytest.mark.parametrize("vnni", [True, False])
def test_int8_is_the_default_only_for_a_model_and_a_cpu_that_suit_it(model_folder, tmp_path, monkeypatch, vnni):
    monkeypatch.setattr(hardware, "has_vnni", lambda: vnni)
    load(model_folder, dtype="float32", int8=True).save_pretrained(tmp_path)
    assert (precision(load(tmp_path)) == "int8") == vnni
    assert precision(load(tmp_path, dtype="float32")) == "float32"
    assert precision(load(tmp_path, int8=False)) == precision(load(model_folder)) != "int8"
    assert hardware.fastest_dtype(int8=True, device="mps") == torch.float32


@pytest.mark.parametrize("resumed_in", ["int8", "float32"])
def test_the_command(model_folder, tmp_path, resumed_in):
    source, output = write_jsonl(tmp_path / "in.jsonl", LABELLED), tmp_path / "out.jsonl"
    job = ["extract", str(source), "--model", str(model_folder), "-o", str(output)]
    assert main([*job, "--dtype", "int8"]) == 0
    lines = output.read_bytes().splitlines()
    assert [said(json.loads(line)["quads"]) for line in lines] == [said(record["quads"]) for record in LABELLED]
    assert main([*job, "--dtype", resumed_in, "--resume"]) == (resumed_in != "int8")
