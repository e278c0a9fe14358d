"""The choice of a dtype, and changes to it."""

import pytest
import torch
from samples import LABELLED, said
from transformers import AutoModel, pipeline

from dmca.modeling_dmca.encoder import hardware
from dmca.modeling_dmca.encoder.quantization import precision

TASK = "dialogue-quad-extraction"
EXPECTED = [said(record["quads"]) for record in LABELLED]
needs_int8 = pytest.mark.skipif(not hardware.has_onednn(torch.int8), reason="int8 needs an x86 CPU with AVX2")


@pytest.fixture
def card(monkeypatch):
    """Pretends that there is a CUDA card of some capability, to which nothing can be moved."""

    def install(*capability):
        monkeypatch.setattr(hardware, "best_device", lambda: "cuda")
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: capability >= (8, 0))

    return install


@pytest.fixture
def fresh_probe():
    hardware.has_onednn.cache_clear()
    yield
    hardware.has_onednn.cache_clear()


@pytest.mark.parametrize(
    ("capability", "expected"), [((6, 1), torch.float32), ((7, 5), torch.float16), ((8, 0), torch.bfloat16)]
)
def test_each_generation_of_card_gets_its_fastest_dtype(card, capability, expected):
    card(*capability)
    assert hardware.choose_dtype("auto", "cuda", int8=True) == expected
    assert hardware.choose_dtype("float32", "cuda", int8=True) == torch.float32


@pytest.mark.parametrize(("asked", "device"), [("int8", "cuda"), ("fp16", "cpu"), ("zeros", "cpu"), ("int64", "cpu")])
def test_a_dtype_that_cannot_run_is_refused(asked, device):
    with pytest.raises(ValueError, match=asked):
        hardware.choose_dtype(asked, device, int8=True)


@pytest.mark.parametrize("int8", [False, pytest.param(True, marks=needs_int8)])
def test_on_the_cpu_of_a_gpu_host_the_cpu_decides(model_folder, card, monkeypatch, int8):
    card(7, 5)
    monkeypatch.setattr(hardware, "has_vnni", lambda: True)
    monkeypatch.setattr(hardware, "_ONEDNN_NEEDS", hardware._ONEDNN_NEEDS | {torch.bfloat16: ()})
    exact = AutoModel.from_pretrained(model_folder, dtype="float32").state_dict()
    pipe = pipeline(TASK, model=str(model_folder), device="cpu", model_kwargs={"int8": int8})
    for model in pipe.model, AutoModel.from_pretrained(model_folder, int8=int8):
        assert precision(model) == ("int8" if int8 else "float32")
        assert all(torch.equal(tensor, exact[name]) for name, tensor in model.state_dict().items())


@pytest.fixture
def meta_is_a_card(monkeypatch):
    """Returns the options that load a model for it: transformers' optional kernels know no such device."""
    fastest = {"cpu": torch.float32, "meta": torch.float16}
    monkeypatch.setattr(hardware, "fastest_dtype", lambda int8, device: fastest[device])
    return {"use_kernels": False}


def test_a_model_that_goes_to_a_card_gets_the_cards_dtype(model_folder, meta_is_a_card):
    assert (
        precision(pipeline(TASK, model=str(model_folder), device="meta", model_kwargs=meta_is_a_card).model)
        == "float16"
    )
    assert precision(AutoModel.from_pretrained(model_folder, device_map="meta", **meta_is_a_card)) == "float16"
    assert precision(AutoModel.from_pretrained(model_folder, **meta_is_a_card).to("meta")) == "float16"


@pytest.mark.parametrize(
    "move",
    [
        lambda model: model.float().to("meta"),
        lambda model: model.to("meta", torch.float32),
        lambda model: model.set_dtype("float32").to("meta"),
        lambda model: model.train().to("meta"),
        lambda model: model.to("meta").train(),
    ],
    ids=["float", "to", "set_dtype", "train first", "train last"],
)
def test_a_model_that_is_cast_or_trained_keeps_its_precision_on_a_card(model_folder, meta_is_a_card, move):
    assert precision(move(AutoModel.from_pretrained(model_folder, **meta_is_a_card))) == "float32"


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_way_to_half_precision_agrees_and_spares_the_head(model_folder, trained, dtype):
    def load():
        return AutoModel.from_pretrained(model_folder, dtype="float32")

    loaded = pipeline(TASK, model=str(model_folder), dtype=dtype, device="cpu")
    assert loaded.model.encoder.dtype == dtype
    assert {weight.dtype for weight in loaded.model.head.parameters()} == {torch.float32}
    assert list(map(said, loaded(LABELLED))) == EXPECTED

    method = load().half if dtype == torch.float16 else load().bfloat16
    for model, options in (method(), {}), (load().to(dtype), {}), (load(), {"dtype": dtype}):
        assert pipeline(TASK, model=model, processor=trained[1], device="cpu", **options)(LABELLED) == loaded(LABELLED)


@pytest.mark.parametrize("head", ["grids", "scorer", "linker"])
def test_half_works_with_each_head_also_after_a_backward_pass(make_model, head):
    model, processor = make_model(head=head)
    batch = processor(LABELLED, windows="threads")
    exact = model(**batch).loss
    exact.backward()
    assert model.half()(**batch).loss.item() == pytest.approx(exact.item(), rel=0.02)
    assert len(model.predict(**batch)) == len(LABELLED)


@pytest.mark.parametrize("fault", [AttributeError("gone"), RuntimeError("other arguments"), None])
def test_private_kernels_that_are_gone_or_changed_are_not_used(model_folder, monkeypatch, fresh_probe, fault):
    calls = []

    def kernel(rows, *args):
        calls.append(rows)
        if fault:
            raise fault
        return torch.zeros(2, 3)

    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", kernel, raising=False)
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", kernel, raising=False)
    pipe = pipeline(TASK, model=str(model_folder), device="cpu", model_kwargs={"int8": True})
    assert precision(pipe.model) != "int8"
    assert list(map(said, pipe(LABELLED))) == EXPECTED
    assert len(calls) <= 3  # the probe of each dtype


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8])
def test_the_probe_passes_on_this_release_of_torch(fresh_probe, dtype):
    assert hardware.has_onednn(dtype) == hardware._has_instructions(dtype)
