import pytest
import torch
from datasets import Dataset
from pandas import DataFrame
from samples import LABELLED, dialogue, said
from transformers import pipeline

import dmca


@pytest.fixture(scope="module")
def pipe(model_folder):
    return pipeline("dialogue-quad-extraction", model=str(model_folder), dtype=torch.float32)


def test_finds_what_it_learned(pipe):
    for record, quads in zip(LABELLED, pipe(LABELLED), strict=True):
        assert said(quads) == said(record["quads"])
        assert all(quad["speaker"] == record["turns"][quad["opinion"]["turn"]]["speaker"] for quad in quads)


def test_input_shapes(pipe):
    expected = [said(record["quads"]) for record in LABELLED]
    for many in tuple(LABELLED), iter(LABELLED), Dataset.from_list(LABELLED):
        assert [said(quads) for quads in pipe(many)] == expected
    assert said(pipe(LABELLED[0])) == expected[0]
    assert said(pipe("Pixel screen is dim")) == expected[2]
    assert pipe([]) == []
    assert pipe(["", {"turns": []}]) == [[], []]
    assert len(pipe(["续航差", "屏幕好"])) == 2


@pytest.mark.parametrize(
    "bad", [[["续航差"], ["屏幕好"]], 7, DataFrame({"body": ["hi"]}), [{"text": "hi"}], dialogue(["a", "b"], [1, 0])]
)
def test_bad_input_is_refused(pipe, bad):
    with pytest.raises(dmca.InputError):
        pipe(bad)


@pytest.mark.parametrize("options", [{"windows": "some"}, {"threshold": 50}])
def test_bad_options_are_refused(pipe, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        pipe("hello", **options)


def test_a_generator_is_read_as_results_are(pipe):
    source = (LABELLED[2] for _ in range(1000))
    next(pipe(source, batch_tokens=50))
    assert len(list(source)) > 900


def test_threshold_only_filters(pipe):
    everything = pipe(LABELLED[0], threshold=0.0)
    assert len(everything) > 3
    assert pipe(LABELLED[0], threshold=0.5) == [quad for quad in everything if quad["score"] >= 0.5]


def test_bf16_leaves_the_scorer_in_fp32(model_folder):
    pipe = pipeline("dialogue-quad-extraction", model=str(model_folder), dtype=torch.bfloat16)
    assert pipe.model.encoder.dtype == torch.bfloat16
    assert {p.dtype for p in pipe.model.head.parameters()} == {torch.float32}
    assert said(pipe(LABELLED[0])) == said(LABELLED[0]["quads"])
