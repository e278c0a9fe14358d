import pytest
import torch
from samples import LABELLED
from transformers import AutoConfig, AutoModel, AutoTokenizer

from dmca import DMCAConfig, DMCAForQuadExtraction
from dmca.modeling_dmca.encoder.attention import BlockAttention, WindowAttention, window_blocks
from dmca.modeling_dmca.encoder.layers import ByteDropout, FrozenProduct
from dmca.modeling_dmca.encoder.packed_encoder import encode_windows
from dmca.training.recipe import read_options, run_recipe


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


OTHERS = {
    "modernbert": {"local_attention": 8, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 8},
    "electra": {"embedding_size": 16},
    "camembert": {},
    "distilbert": {"hidden_dim": 64},
}


@pytest.fixture(params=OTHERS)
def other_encoder(request, encoders, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(encoders["xlm-roberta"])
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    vocabulary = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id, "initializer_range": 0.1}
    torch.manual_seed(0)
    config = AutoConfig.for_model(request.param, **sizes, **vocabulary, **OTHERS[request.param])
    AutoModel.from_config(config).save_pretrained(tmp_path / "encoder")
    tokenizer.save_pretrained(tmp_path / "encoder")
    return str(tmp_path / "encoder")


def test_any_bidirectional_encoder_reads_windows_as_its_stock_forward_pass_does(other_encoder):
    ours = DMCAForQuadExtraction.from_encoder(other_encoder).encoder.eval()
    stock, lengths = AutoModel.from_pretrained(other_encoder).eval(), [3, 3, 7, 40, 5]
    ids = torch.randint(5, stock.config.vocab_size, (sum(lengths),), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected = torch.cat([stock(window[None]).last_hidden_state[0] for window in ids.split(lengths)])
        torch.testing.assert_close(encode_windows(ours, ids, lengths), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("head", ["grids", "scorer"])
def test_any_bidirectional_encoder_trains_and_its_delta_loads(other_encoder, recipe, tmp_path, head):
    options = {"encoder": other_encoder, "encoder_options": {}, "quad_scorer": False, "head": head}
    trainer = run_recipe(read_options(recipe(**options, max_steps=2, valid=[], learning_rate=0.03)))
    batch = trainer.processor(LABELLED)
    loaded = DMCAForQuadExtraction.from_pretrained(tmp_path / "run/delta", dtype="float32")
    start = DMCAForQuadExtraction.from_encoder(other_encoder).eval()
    with torch.no_grad():
        trained, stored, untrained = (
            model.slot_states(batch["input_ids"], batch["maps"]) for model in (trainer.model, loaded, start)
        )
    assert (trained - stored).abs().max() < 0.02 < (trained - untrained).abs().max()


@pytest.mark.parametrize(
    "encoder", [{"model_type": "gpt2"}, {"model_type": "t5"}, {"model_type": "bert", "is_decoder": True}]
)
def test_a_model_that_is_no_bidirectional_encoder_is_refused(encoder):
    with pytest.raises(ValueError, match="no bidirectional encoder"):
        DMCAConfig(encoder_config=encoder)


def test_a_tree_needs_an_encoder_that_packs():
    with pytest.raises(ValueError, match="a tree needs one of bert"):
        DMCAConfig(encoder_config={"model_type": "modernbert"}, head="linker", windows="tree")


def test_windows_in_padded_buckets_attend_as_they_do_alone():
    torch.manual_seed(0)
    lengths = [3, 3, 7, 31, 33, 40, 70]
    states = torch.randn(3, sum(lengths), 2, 8)
    padded = BlockAttention(window_blocks(lengths), torch.zeros(1, 2, 5), bucketed=True)
    assert len(padded.calls) == 3
    torch.testing.assert_close(padded(0, *states, 0.0), WindowAttention(lengths)(0, *states, 0.0))


def test_a_frozen_product_has_the_values_and_gradients_of_a_plain_one():
    torch.manual_seed(0)
    product, weight, bias = FrozenProduct(), torch.randn(24, 16).bfloat16(), torch.randn(24).bfloat16()
    for _ in range(2):
        rows, direction = torch.randn(5, 16).bfloat16().requires_grad_(), torch.randn(5, 24).bfloat16()
        outputs = product(rows, weight, bias), torch.nn.functional.linear(rows, weight, bias)
        torch.testing.assert_close(*outputs)
        torch.testing.assert_close(*(torch.autograd.grad(each, rows, direction) for each in outputs))
        weight.mul_(2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_byte_dropout_drops_its_share_and_keeps_the_mean(dtype):
    torch.manual_seed(0)
    dropout, ones = ByteDropout(0.1), torch.ones(20_000, 8, dtype=dtype)
    dropped = dropout(ones).float()
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.1] * 8, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)
