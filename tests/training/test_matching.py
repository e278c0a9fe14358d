import json
import runpy
from dataclasses import replace
from random import Random

import pytest

from dmca.dialogues.dialogue import SENTIMENTS, Annotation, Dialogue, Quad, Span, Turn
from dmca.dialogues.dialogue_json import dialogue_json, parse_dialogue, quads_json
from dmca.training.scoring import score

TURNS = [Turn("Nova X or Orbit?"), Turn("novax has a dim screen", reply_to=0)]
NOVA, ORBIT, NOVA_AGAIN = Span(0, 0, 6), Span(0, 10, 15), Span(1, 0, 5)
DIM, SCREEN = Span(1, 12, 15), Span(1, 16, 22)
NAMED = Quad(NOVA, SCREEN, DIM, "neg", theme="display")
UNNAMED = replace(NAMED, target=None)


def scores(labels, found, match="name"):
    labels = labels if isinstance(labels, Annotation) else Annotation.of(labels)
    return score([Dialogue(TURNS, labels=labels)], [Annotation.of(found)], match)


@pytest.mark.parametrize(
    ("change", "f1"),
    [
        ({"target": NOVA_AGAIN}, 1),
        ({"target": Span(0, 0, 4), "opinion": Span(1, 10, 15)}, 1),
        ({"target": ORBIT}, 0),
        ({"target": None}, 0),
        ({"aspect": None}, 0),
        ({"sentiment": "pos"}, 0),
    ],
)
def test_a_target_agrees_by_its_name(change, f1):
    assert scores([NAMED], [replace(NAMED, **change)])["all"]["f1"] == f1


def test_the_best_score_takes_the_label_and_only_its_theme_counts():
    found = [replace(NAMED, score=0.4), replace(NAMED, target=NOVA_AGAIN, score=0.9, theme="price")]
    result = scores([NAMED], found)
    assert (result["all"]["precision"], result["all"]["recall"], result["theme"]) == (0.5, 1, {"accuracy": 0})
    assert scores([NAMED], found[:1])["theme"] == {"accuracy": 1}
    assert "theme" not in scores([replace(NAMED, theme=None)], found)


@pytest.mark.parametrize("match", ["exact", "overlap", "name"])
def test_unnamed_products_count_only_against_labels_that_can_have_them(match):
    unlabelled_targets = Annotation.of([NAMED, replace(UNNAMED, aspect=None)]).without_unnamed()
    assert scores(unlabelled_targets, [NAMED, UNNAMED], match)["all"]["f1"] == 1
    assert scores([NAMED, replace(UNNAMED, aspect=None)], [NAMED, UNNAMED], match)["all"]["f1"] == 0.5
    assert scores([NAMED, UNNAMED], [NAMED, UNNAMED], match)["all"]["f1"] == 1


def test_diaasq_has_no_unnamed_products_also_where_every_target_is_labelled():
    record = {"sentences": ["Nova screen dim"], "replies": [-1], "triplets": [[0, 1, 1, 2, 2, 3, "neg"]]}
    gold = parse_dialogue(record)
    [quad] = gold.labels.quads
    found = [Annotation.of([quad, replace(quad, target=None)])]
    for each in gold, parse_dialogue(dialogue_json(gold)):
        assert score([each], found, "name")["all"]["f1"] == 1
    assert scores([NAMED], [NAMED, UNNAMED])["all"]["precision"] == 0.5  # these labels could have had one


def test_an_unnamed_product_moves_no_official_quad_figure_and_its_aspect_is_no_target():
    for match in "exact", "overlap":
        assert scores([NAMED, UNNAMED], [NAMED], match)["micro"]["f1"] == 1
        assert scores([UNNAMED], [Quad(SCREEN, None, DIM, "neg")], match)["all"]["f1"] == 0


def test_a_review_counts_an_opinion_once_and_takes_a_product_word_as_its_aspect():
    review = Annotation.of([UNNAMED]).without_unnamed()
    assert scores(review, [NAMED, replace(NAMED, target=ORBIT)], "review")["all"]["f1"] == 1
    assert scores(review, [Quad(SCREEN, None, DIM, "neg")], "review")["all"]["f1"] == 1
    assert scores(review, [Quad(NOVA, None, DIM, "neg")], "review")["all"]["f1"] == 0


def disturbed(dialogue, random):
    """Quads that recombine the labelled spans."""
    labels = dialogue.labels.quads
    found = []
    for quad in labels + random.sample(labels, len(labels) // 2):
        other = random.choice(labels)
        changes = {"target": random.choice([other.target, other.aspect]), "aspect": random.choice([other.aspect, None])}
        changes |= {"theme": other.theme, "sentiment": random.choice(SENTIMENTS)}
        chosen = {key: value for key, value in changes.items() if random.random() < 0.25}
        found.append(replace(quad, score=random.randint(1, 9) / 10, **chosen))
    return found


@pytest.mark.parametrize(
    ("file", "match"),
    [("comments/en_valid", "name"), ("comments/zh_valid", "name"), ("reviews/dmaste_valid", "review")],
)
def test_the_corpora_s_own_scorer_agrees(shared, file, match):
    if not (shared / f"{file}.jsonl").exists():
        pytest.skip(f"needs ../shared/{file}.jsonl")
    reference = runpy.run_path(str(shared / "score.py"))
    records = [json.loads(line) for line in (shared / f"{file}.jsonl").read_bytes().splitlines()]
    gold, random = list(map(parse_dialogue, records)), Random(0)
    found = [disturbed(dialogue, random) for dialogue in gold]
    by_id = {dialogue.id: quads_json(dialogue, quads) for dialogue, quads in zip(gold, found, strict=True)}

    ours = score(gold, list(map(Annotation.of, found)), match)
    expected = reference["overlap_f1" if match == "name" else "review_f1"](records, by_id)
    assert 30 < expected < 90
    assert 100 * ours["all"]["f1"] == pytest.approx(expected)
    if match == "name":
        themes = [label["theme"] == quad["theme"] for label, quad in reference["matches"](records, by_id)]
        assert ours["theme"]["accuracy"] == pytest.approx(sum(themes) / len(themes))
