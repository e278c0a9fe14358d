"""The checkpoints in pretrained/. These tests download their base encoders."""

import gc
import json

import pytest
from dmca_launcher import main
from documented import ROOT
from transformers import AutoTokenizer, pipeline

import dmca
from dmca.checkpoints.shipped import shipped_encoders, shipped_models
from dmca.training.quad_metric import QuadMetric

pytestmark = pytest.mark.download
TASK = "dialogue-quad-extraction"


def load(name):
    gc.collect()
    return pipeline(TASK, model=dmca.resolve_model(name))


@pytest.mark.parametrize("name", shipped_models())
def test_each_finds_a_plain_opinion_in_both_languages(name):
    english, chinese = load(name)(["The Pixel 9 camera is superb", "小米14的续航太差了"])
    assert [(q["target"]["text"], q["aspect"]["text"], q["sentiment"]) for q in english + chinese] == [
        ("Pixel 9", "camera", "pos"),
        ("小米14", "续航", "neg"),
    ]


@pytest.mark.parametrize(("name", "floor"), [("default", 0.47), ("small", 0.36)])
def test_the_models_for_real_comments_on_their_validation_set(shared, capsys, name, floor):
    gold = str(shared / "comments/en_valid.jsonl")
    assert main(["evaluate", gold, "--match", "name", "--model", name, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["all"]["f1"] >= floor and figures["theme"]["accuracy"] >= 0.72


def test_the_readme_shows_what_its_example_prints(capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    code, shown = (readme.split(f"```{kind}\n")[1].split("```")[0] for kind in ("python", "text"))
    exec(code, {})
    assert capsys.readouterr().out == shown


def test_the_benchmark_model_on_diaasq_validation(shared):
    pipe = load("diaasq")
    for language in "zh", "en":
        valid = dmca.load_diaasq(language, shared / "diaasq")["validation"]
        assert QuadMetric().compute(predictions=pipe(valid), references=valid)["micro"]["f1"] >= 0.44


@pytest.mark.parametrize("encoder", sorted(shipped_encoders()))
def test_the_shared_tokenizer_has_each_encoders_vocabulary(encoder):
    shared = dmca.DMCAProcessor.from_pretrained(dmca.resolve_model(None)).tokenizer
    assert AutoTokenizer.from_pretrained(encoder).get_vocab() == shared.get_vocab()


def test_an_export_gives_exactly_the_same_quads(shared, tmp_path):
    valid = dmca.load_diaasq("en", shared / "diaasq")["validation"].select(range(30))
    assert main(["export", str(tmp_path / "exported"), "--model", "small"]) == 0
    expected = load("small")(valid)
    assert any(expected) and load(str(tmp_path / "exported"))(valid) == expected
