import copy
import json
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from huggingface_hub import ModelCard
from samples import LABELLED, write_jsonl

from dmca import DMCAConfig, DMCAForQuadExtraction, DMCAProcessor, DMCATrainer, DMCATrainingArguments
from dmca.dialogues.dialogue import Annotation, Dialogue, Quad, Span, Turn
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.extraction import annotate
from dmca.modeling_dmca.calibration import Calibration
from dmca.training.calibrating import calibrate
from dmca.training.findings import Findings
from dmca.training.recipe import read_options, run_recipe
from dmca.training.scoring import score

TURNS = [Turn("Nova screen dim, nova")]
QUAD = Quad(Span(0, 0, 4), Span(0, 5, 11), Span(0, 12, 15), "neg", theme="display")
OTHER_MENTION = replace(QUAD, target=Span(0, 17, 21))


def findings(labels, found, match="exact"):
    gold = [Dialogue(TURNS, labels=Annotation.of(quads)) for quads in labels]
    return Findings({"set": gold}, {"set": list(map(Annotation.of, found))}, match)


def test_the_match_decides_what_is_right_and_which_quads_count():
    labels = [[QUAD], [QUAD], [replace(QUAD, aspect=None)]]
    found = [[QUAD], [replace(OTHER_MENTION, theme="price")], []]
    assert findings(labels, found).metrics(True) == {"f1": 0.5, "average_precision": 0.5}
    by_name = findings(labels, found, "name").metrics(True)
    assert by_name == pytest.approx({"f1": 0.8, "average_precision": 2 / 3, "theme_accuracy": 0.5})


def calibrated(chance_of, **options):
    """Calibrate an invented model, whose quad in dialogue `index` is right with `chance_of(index, raw score)`."""
    random, config = Random(0), DMCAConfig(head="scorer", calibration=[1, 0, 2, 3], threshold=0.3)
    scores = [random.uniform(0.05, 0.95) for _ in range(6000)]
    labels = [[QUAD] * (random.random() < chance_of(index, raw)) for index, raw in enumerate(scores)]
    raw = findings(labels, [[replace(QUAD, score=each)] for each in scores])

    def find(lowest):
        return raw.calibrated(Calibration.from_config(config.calibration)).above(lowest)

    return config, calibrate(config, find, **options)


def test_scores_become_chances_and_the_threshold_is_half_the_best_f1():
    config, result = calibrated(lambda _, raw: raw / (raw + 4 * (1 - raw)), tune_threshold=True)
    assert config.calibration == pytest.approx([1, -1.39, 2, 3], abs=0.15)  # no quad lacks its aspect
    assert config.threshold == pytest.approx(result.findings.scores()["set"]["all"]["f1"] / 2, abs=0.08)
    assert result.error < 0.05


def test_the_error_is_measured_on_the_half_that_was_not_fitted():
    config, result = calibrated(lambda index, _: 0.4 if index % 2 else 0.8, tune_threshold=False)
    assert result.error == pytest.approx(0.4, abs=0.05)
    assert config.threshold == 0.3


def test_calibration_and_card(recipe, model_folder, tmp_path):
    """The model is sure of three quads, of which each is labelled in three dialogues of five."""
    records = [{**LABELLED[0], "id": str(i), "quads": LABELLED[0]["quads"] * (i % 5 < 3)} for i in range(100)]
    many = write_jsonl(tmp_path / "many.jsonl", records)
    keys = {"encoder": None, "model": str(model_folder), "learning_rate": 0.0, "head_learning_rate": 0.0}
    card = {"data": "Invented talk.", "limits": "- Knows few words.", "license": "mit"}
    trainer = run_recipe(read_options(recipe(valid=str(many), max_steps=1, match="name", card=card, **keys)))
    assert trainer.state.log_history[-1]["calibration_error"] < 0.05
    assert json.loads(Path(trainer.args.output_dir, "metrics.json").read_text())["calibration_error"] < 0.05

    folder = tmp_path / "run/model"
    model = DMCAForQuadExtraction.from_pretrained(folder, dtype="float32")
    gold = list(map(parse_dialogue, records))
    found = [each for _, each in annotate(model, DMCAProcessor.from_pretrained(folder), gold)]
    assert [quad.score for quad in found[0].quads] == pytest.approx([0.6] * 3, abs=0.1)
    assert model.config.threshold != 0.3
    assert score(gold, found, "name")["all"]["f1"] == 0.75

    card = ModelCard.load(folder / "README.md")
    assert {each.metric_name: each.metric_value for each in card.data.eval_results}["All quads"] == 75
    assert (card.data.pipeline_tag, card.data.license) == ("token-classification", "mit")
    for part in "Invented talk.", "rank: 4", "match: name", "| many.jsonl | 75.0 |", "- Knows few words.":
        assert part in card.text
    assert not any(str(tmp_path.parent) in file.read_text() for file in folder.glob("*.[jm][sd]*"))


@pytest.mark.parametrize(("head", "has_aggregation"), [("grids", True), ("scorer", False), ("linker", False)])
def test_a_card_lists_only_the_keys_that_its_head_reads(make_model, tmp_path, head, has_aggregation):
    model, processor = make_model(head=head)
    DMCATrainer(model, DMCATrainingArguments(tmp_path, use_cpu=True), processor).create_model_card()
    assert ("aggregation:" in model.card) == ("alpha:" in model.card) == has_aggregation
    assert f"head: {head}" in model.card


def test_a_tuned_model_s_card_names_its_base_and_that_one_s_data(trained, tmp_path):
    model, args = copy.deepcopy(trained[0]), DMCATrainingArguments(tmp_path, use_cpu=True)
    DMCATrainer(model, args, trained[1]).create_model_card("## Talk\n\n---\n\n小米", base_model="someone/encoder")
    DMCATrainer(model, args, trained[1], LABELLED).create_model_card()
    card = ModelCard(model.card)
    assert card.data.base_model == "someone/encoder"
    assert "3 labelled dialogues.\n\nIt was tuned from a model with this data:\n\n## Talk\n\n---\n\n小米\n" in card.text


@pytest.mark.parametrize(("head", "passes"), [("grids", 1), ("scorer", 2)])
def test_the_card_costs_no_pass_of_its_own_over_the_validation_set(make_model, tmp_path, head, passes):
    model, processor = make_model(head=head)
    args = DMCATrainingArguments(tmp_path, use_cpu=True, max_steps=1, save_strategy="no", disable_tqdm=True)
    trainer, sizes = DMCATrainer(model, args, processor, LABELLED, LABELLED[:1] * 34), []
    trainer.annotate = lambda dialogues, threshold: sizes.append(len(dialogues)) or [Annotation()] * len(dialogues)
    trainer.train()
    assert sizes == [34] * passes
