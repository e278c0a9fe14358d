import io

import pytest
import torch
from datasets import Dataset
from pandas import DataFrame, NaT, Series, read_csv
from samples import LABELLED, dialogue, said
from transformers import AutoModel, pipeline
from transformers.pipelines.pt_utils import KeyDataset

import dmca
from dmca import pipeline_dmca
from dmca.dialogues.dialogue import Quad, Span
from dmca.dialogues.dialogue_json import parse_dialogue, quads_json
from dmca.dialogues.pipeline_inputs import many_dialogues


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


@pytest.mark.parametrize("bad", [[["续航差"], ["屏幕好"]], 7, b"hi", dialogue(["a", "b"], [1, 0])])
def test_bad_input_is_refused(pipe, bad):
    with pytest.raises(dmca.InputError):
        pipe(bad)


@pytest.mark.parametrize("options", [{"windows": "some"}, {"threshold": 50}, {"unnamed": "no"}, {"batch_tokens": 0}])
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


TEXTS = ["Pixel screen is dim", None, "", "Pixel screen is dim"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: TEXTS,
        lambda: KeyDataset(Dataset.from_dict({"body": TEXTS}), "body"),
        lambda: Dataset.from_dict({"text": TEXTS, "stars": [1, 2, 3, 4]}),
        lambda: Dataset.from_dict({"text": TEXTS})["text"],
        lambda: Dataset.from_dict({"text": TEXTS}).to_iterable_dataset(),
        lambda: DataFrame({"id": [1, 2, 3, 4], " Text": TEXTS}, index=[9, 7, 7, 0]),
        lambda: read_csv(io.StringIO("n,text\n1,Pixel screen is dim\n2,\n3,NA\n4,Pixel screen is dim"))["text"],
        lambda: Series(TEXTS, dtype="string", index=list("abcd")),
        lambda: Series([TEXTS[0], float("nan"), NaT, TEXTS[0]], dtype=object).to_numpy(),
    ],
    ids=["list", "KeyDataset", "Dataset", "column", "stream", "frame", "read_csv", "NA", "array"],
)
def test_each_cell_of_a_text_column_gives_its_quads_and_an_empty_one_none(pipe, make):
    expected = said(LABELLED[2]["quads"])
    assert [said(quads) for quads in pipe(make())] == [expected, set(), set(), expected]


def test_a_comment_that_a_table_holds_as_a_number_is_text():
    assert [each.turns[0].text for each in many_dialogues(DataFrame({"text": ["nice", 666]}))] == ["nice", "666"]


def test_a_frame_is_read_by_apply_and_may_hold_dialogues(pipe):
    frame, expected = DataFrame({"stars": [1, 2, 3, 4], "text": TEXTS}), pipe(TEXTS[0])
    assert list(frame["text"].apply(pipe)) == list(frame.apply(pipe, axis=1)) == [expected, [], [], expected]
    found = pipe(Dataset.from_list(LABELLED).to_pandas())
    assert list(map(said, found)) == [said(record["quads"]) for record in LABELLED]


@pytest.mark.parametrize(
    ("bad", "advice"),
    [
        (DataFrame({"body": ["hi"]}), r"\['body'\]; pass the column"),
        (DataFrame({"text": ["hi", "ho"], "parent_id": [None, 0]}), "read_dialogues"),
        (LABELLED[0]["turns"], 'pass {"turns": '),
        ({"text": ["hi", "ho"]}, "pass its column"),
    ],
)
def test_rows_that_would_be_misread_are_refused_with_advice(pipe, bad, advice):
    with pytest.raises(dmca.InputError, match=advice):
        pipe(bad)


@pytest.mark.parametrize("batched", [False, True])
def test_datasets_map_takes_first_rows_without_quads(pipe, batched):
    rows = Dataset.from_dict({"text": [None, "", "Pixel screen is dim"]})
    options = {"batched": batched, "batch_size": 2, "writer_batch_size": 1, "new_fingerprint": "quads"}
    rows = rows.map(lambda row: {"quads": pipe(row["text"])}, features=dmca.quad_features(rows.features), **options)
    assert [said(quads) for quads in rows["quads"]] == [set(), set(), said(LABELLED[2]["quads"])]


def test_the_features_hold_every_kind_of_quad_whole():
    parsed = parse_dialogue({"turns": [{"text": "Pixel beats Nokia, slow", "id": "c1", "speaker": "A"}]})
    pixel, beats, nokia, slow = (Span(0, *ends) for ends in [(0, 5), (6, 11), (12, 17), (19, 23)])
    quads = [Quad(pixel, None, beats, "pos"), Quad(nokia, None, beats, "neg"), Quad(None, slow, slow, "neg", 0.4, "x")]
    records = quads_json(parsed, quads)
    assert ["versus" in record for record in records] == [True, True, False]
    rows = Dataset.from_dict({"n": [1]})
    stored = rows.map(lambda row: {"quads": records}, features=dmca.quad_features(rows.features))
    assert stored[0]["quads"] == [{"versus": None} | record for record in records]


def test_misspelt_options_are_refused(pipe, model_folder):
    with pytest.raises(TypeError, match="no option 'treshold'; its own are .*threshold"):
        pipeline("dialogue-quad-extraction", model=str(model_folder), treshold=0.9)
    with pytest.raises(TypeError, match="treshold"):
        pipe("hello", treshold=0.9)


def test_options_reach_the_extraction_from_the_pipeline_or_the_call(trained, monkeypatch):
    calls = []
    monkeypatch.setattr(pipeline_dmca, "annotate", lambda *args, **options: calls.append(options) or [])
    options = {"windows": "tree", "threshold": 0.0, "unnamed": False, "batch_tokens": 9}
    pipe = pipeline("dialogue-quad-extraction", model=trained[0], processor=trained[1], device="cpu", **options)
    pipe([])
    pipe([], unnamed=True, threshold=0.5, batch_size=8)
    assert calls == [options, options | {"unnamed": True, "threshold": 0.5}]


@pytest.fixture
def adapted(model_folder):
    """A model that peft wraps, with an adapter that changes its scores."""
    peft = pytest.importorskip("peft")
    torch.manual_seed(0)
    model = AutoModel.from_pretrained(model_folder, dtype="float32")
    wrapped = peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=["query"], init_lora_weights=False))
    return wrapped.eval()


def scores(pipe):
    return [quad["score"] for quad in pipe(LABELLED[0], threshold=0)]


def test_a_model_that_peft_wraps_extracts_and_is_saved_with_its_adapter(pipe, adapted, tmp_path):
    tuned = pipeline("dialogue-quad-extraction", model=adapted, processor=pipe.processor)
    expected = pytest.approx(scores(tuned), abs=2e-4)
    assert scores(pipe) != expected
    tuned.save_pretrained(tmp_path / "merged")
    adapted.save_pretrained(tmp_path / "adapter")
    assert scores(tuned) == expected
    for folder in "merged", "adapter":
        assert scores(pipeline("dialogue-quad-extraction", model=str(tmp_path / folder), dtype="float32")) == expected
