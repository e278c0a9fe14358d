import pytest
import torch
from transformers import AutoConfig, AutoModel

from dmca import DMCAConfig, DMCAForQuadExtraction
from dmca.modeling_dmca.encoder.layers import ByteDropout
from dmca.modeling_dmca.encoder.packed_encoder import encode_windows


@pytest.mark.parametrize("training", [False, True], ids=["eval", "training"])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_packed_windows_are_encoded_as_the_stock_encoder_does_each_alone(encoders, kind, training):
    packed = DMCAForQuadExtraction.from_encoder(encoders[kind]).encoder.train(training)
    stock = AutoModel.from_pretrained(encoders[kind], attn_implementation="eager", add_pooling_layer=False).eval()
    torch.manual_seed(0)
    for lengths in [3, 3, 3, 7, 5, 5, 40], [16, 16], [30], [512, 3]:
        ids = torch.randint(5, stock.config.vocab_size, (sum(lengths),))
        with torch.set_grad_enabled(training):
            actual = encode_windows(packed, ids, lengths)
            expected = torch.cat([stock(window[None]).last_hidden_state[0] for window in ids.split(lengths)])
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
        if training:
            direction = torch.randn_like(actual)
            ours, theirs = (
                torch.autograd.grad(states, list(encoder.parameters()), direction)
                for states, encoder in ((actual, packed), (expected, stock))
            )
            torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_bf16_is_close_to_fp32_in_short_and_long_windows(encoders):
    model, lengths = DMCAForQuadExtraction.from_encoder(encoders["bert"]).eval(), [5, 48, 49, 49, 200]
    ids = torch.randint(5, 100, (sum(lengths),), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected = encode_windows(model.encoder, ids, lengths)
        actual = encode_windows(model.bfloat16().encoder, ids, lengths)
    torch.testing.assert_close(actual.float(), expected, atol=0.08, rtol=0)


def test_a_bf16_config_builds_an_encoder_of_one_precision(model_folder):
    config = DMCAForQuadExtraction.from_pretrained(model_folder, dtype="bfloat16").config
    assert len({tensor.dtype for tensor in DMCAForQuadExtraction(config).encoder.parameters()}) == 1


@pytest.mark.parametrize("kind", ["distilbert", "deberta-v2", "modernbert", "gpt2"])
def test_other_encoders_are_refused_by_name(tmp_path, kind):
    AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=f"'{kind}' encoder is not supported"):
        DMCAForQuadExtraction.from_encoder(str(tmp_path))


@pytest.mark.parametrize("option", [{"is_decoder": True}, {"position_embedding_type": "relative_key"}])
def test_variants_that_packing_would_get_wrong_are_refused(option):
    with pytest.raises(ValueError, match="'bert' encoder .* not supported"):
        DMCAConfig(encoder_config={"model_type": "bert", **option})


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_byte_dropout_drops_its_share_and_keeps_the_mean(dtype):
    torch.manual_seed(0)
    dropout, ones = ByteDropout(0.1), torch.ones(20_000, 8, dtype=dtype)
    dropped = dropout(ones).float()
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.1] * 8, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)
