import json

import pytest
import torch
from dmca_launcher import main
from samples import LABELLED, dialogue, said, write_jsonl
from transformers import pipeline

import dmca
from dmca.hardware import has_onednn
from dmca.training import quantization

pytestmark = pytest.mark.skipif(not has_onednn(torch.int8), reason="int8 needs an x86 CPU with AVX2")


@pytest.mark.parametrize("vnni", [True, False])
def test_a_huge_feature_leaves_precision_to_the_others(monkeypatch, vnni):
    if vnni and not quantization.cpu_has("avx512_vnni", "avx_vnni"):
        pytest.skip("needs VNNI")
    if not vnni:
        monkeypatch.setattr(quantization, "cpu_has", lambda *features: False)
    torch.manual_seed(0)
    linear, states = torch.nn.Linear(128, 64).requires_grad_(False), torch.randn(2, 1, 64, 128)
    states[..., 5] = 300 + 10 * states[..., 5]
    states[1, 0, 0] = 0
    actual, expected = quantization.Int8Product(linear, states[0, 0]).forward(states[1]), linear(states[1])
    assert 0 < (actual - expected)[0, 1:].std() < 0.03 * expected[0, 1:].std(0).mean()
    assert actual.isfinite().all()
    scales = quantization.Int8Product(linear, torch.tensor([[1.0], [-1.0]]).expand(2, 128)).weight[1]
    assert (linear.weight.abs().amax(1) / scales).tolist() == pytest.approx([127 if vnni else 63] * 64)


def test_the_trainer_trains_a_quantized_model_in_float(make_model, tmp_path):
    model, processor = make_model(quad_scorer=True)
    weight = model.encoder.encoder.layer[0].output.dense.weight
    before = weight.detach().clone()
    args = dmca.DMCATrainingArguments(tmp_path, rank=0, max_steps=1, use_cpu=True, save_strategy="no")
    dmca.DMCATrainer(dmca.quantize(model), args, processor, LABELLED).train()
    assert not torch.equal(weight, before)


def test_int8_agrees_with_fp32_on_any_number_of_turns(model_folder, tmp_path):
    pipe = pipeline("dialogue-quad-extraction", model=str(model_folder), dtype="float32", device="cpu")
    dialogues = [*LABELLED, dialogue(["Pixel screen is dim"] * 9)]
    expected = pipe(dialogues)
    batch = pipe.processor(dialogues)
    with torch.no_grad():
        exact = pipe.model(**batch).logits.mentions
        rounded = dmca.quantize(pipe.model)(**batch).logits.mentions
    assert 0 < (exact - rounded).abs().max() < 1
    assert [said(quads) for quads in pipe(dialogues)[:3]] == [said(quads) for quads in expected[:3]]

    pipe.save_pretrained(tmp_path / "saved")
    reloaded = dmca.DMCAForQuadExtraction.from_pretrained(tmp_path / "saved", dtype="float32")
    with torch.no_grad():
        assert torch.equal(reloaded(**batch).logits.mentions, exact)


@pytest.mark.parametrize("resumed_in", ["int8", "float32"])
def test_the_command(model_folder, tmp_path, resumed_in):
    job = [
        "extract",
        write_jsonl(tmp_path / "in.jsonl", LABELLED),
        "--model",
        model_folder,
        "-o",
        tmp_path / "out.jsonl",
    ]
    assert main([*map(str, job), "--dtype", "int8"]) == 0
    lines = (tmp_path / "out.jsonl").read_bytes().splitlines()
    assert [said(json.loads(line)["quads"]) for line in lines] == [said(record["quads"]) for record in LABELLED]
    assert main([*map(str, job), "--dtype", resumed_in, "--resume"]) == (resumed_in != "int8")
