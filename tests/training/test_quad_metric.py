import sys
from copy import deepcopy

import evaluate
import pytest
from samples import LABELLED

from dmca import DialogueQuadExtractionPipeline, InputError
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.training.quad_metric import FOLDER, QuadMetric

QUADS = [record["quads"] for record in LABELLED]


@pytest.fixture
def metric(tmp_path):
    return QuadMetric(cache_dir=str(tmp_path))


def test_scores_pipeline_output_with_comment_ids(metric, trained):
    references = deepcopy(LABELLED)
    references[0]["turns"][0]["id"] = "c1"
    found = DialogueQuadExtractionPipeline(model=trained[0], processor=trained[1], device="cpu")(references)
    assert found[0][0]["target"]["comment_id"] == "c1"
    scores = metric.compute(predictions=[*found[:2], []], references=references)
    assert scores["all"] == pytest.approx({"precision": 1, "recall": 5 / 6, "f1": 10 / 11})


def test_loads_from_its_folder_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_EVALUATE_OFFLINE", True)
    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", tmp_path / "modules")
    monkeypatch.setattr(sys, "path", list(sys.path))
    metric = evaluate.load(FOLDER, cache_dir=str(tmp_path))
    assert metric.compute(predictions=[QUADS[0], [], []], references=LABELLED)["micro"]["recall"] == 2 / 5


@pytest.mark.parametrize("form", [dict, parse_dialogue])
def test_incomplete_tuples_and_lone_mentions_stay_in_the_gold(metric, form):
    record = {
        "sentences": ["Pixel screen dim", "Moto weight", "price fair Nokia"],
        "replies": [-1, 0, 0],
        "triplets": [[0, 1, 1, 2, 2, 3, "neg"], [3, 4, 4, 5, -1, -1, -1], [-1, -1, 5, 6, 6, 7, "neu"]],
        "targets": [[7, 8]],
    }
    scores = metric.compute(predictions=[[_first_quad(record)]], references=[form(record)])
    assert [scores[name]["recall"] for name in ("target", "ta", "to", "ao", "all")] == [1 / 3, 1 / 2, 1, 1 / 2, 1]


def _first_quad(record):
    quad = parse_dialogue(record).labels.quads[0]
    spans = {role: getattr(quad, role)._asdict() for role in ("target", "aspect", "opinion")}
    return {**spans, "sentiment": quad.sentiment}


def test_adding_in_parts_and_overlap(metric):
    loose = deepcopy(QUADS[2])
    loose[0]["opinion"] = {"turn": 0, "start": 13, "end": 19}
    for match, recall in ("exact", 4 / 5), ("overlap", 1):
        metric.add_batch(predictions=QUADS[:2], references=LABELLED[:2])
        metric.add(prediction=loose, reference=LABELLED[2])
        assert metric.compute(match=match)["micro"]["recall"] == recall


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (QUADS[:2], LABELLED, "2 predictions for 3 dialogues"),
        ([[]], ["no labels"], 'no "quads"'),
        ([None], LABELLED[:1], "must be a list"),
        (QUADS[0], LABELLED[0], "must be a list of labelled dialogues"),
        (QUADS[::-1], LABELLED, "dialogue 'en': the target of quad 0 says 'Pixel'"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(metric, predictions, references, message):
    with pytest.raises(InputError, match=message):
        metric.compute(predictions=predictions, references=references)
    assert metric.compute(predictions=QUADS, references=LABELLED)["all"]["f1"] == 1
