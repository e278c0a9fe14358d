import json

import pytest
from samples import LABELLED, write_jsonl

from dmca import InputError
from dmca.cli.evaluate import run
from dmca.cli.launcher import main
from dmca.cli.launcher.arguments import build_parser

NAMES = "target aspect opinion ta to ao micro iden intra inter cross_1 cross_2 cross_3 no_aspect all".split()  # noqa: SIM905
OUTPUT = [{"id": record["id"], "quads": record["quads"]} for record in LABELLED]
RECORD = {
    "doc_id": "0007",
    "sentences": ["Pixel screen dim", "Moto rocks"],
    "replies": [-1, 0],
    "triplets": [[0, 1, 1, 2, 2, 3, "neu", "Pixel", "screen", "dim"], [3, 4, -1, -1, 4, 5, "pos", "Moto", "", "rocks"]],
}


@pytest.fixture
def evaluate(capsys):
    def call(*arguments):
        assert run(build_parser().parse_args(["evaluate", *map(str, arguments)])) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in arguments else printed

    return call


@pytest.fixture
def compare(evaluate, tmp_path):
    def call(gold, predictions, *options):
        files = write_jsonl(tmp_path / "gold.jsonl", gold), write_jsonl(tmp_path / "found.jsonl", predictions)
        return evaluate(files[0], "--predictions", files[1], *options)

    return call


@pytest.mark.parametrize("language", ["zh", "en"])
def test_reproduces_every_figure_of_the_official_scorer(evaluate, shared, language):
    gold, check = shared / f"diaasq/jsons_{language}/valid.json", shared / "diaasq/scorer_check"
    printed = evaluate(gold, "--predictions", check / f"pred_{language}_valid.json")
    official = (check / f"expected_{language}_valid.txt").read_text().lower().replace("cross-", "cross_")
    expected = [line.split() for line in official.splitlines()[1:] if not line.startswith("-")]
    assert len(expected) == 13
    assert [line.split() for line in printed.splitlines()[1:14]] == expected


def test_json_has_the_documented_names_and_order_plays_no_part(compare):
    scores = compare(LABELLED, [{"id": "short", "quads": []}, OUTPUT[1], OUTPUT[0]], "--json")
    assert list(scores) == NAMES
    assert scores["micro"] == pytest.approx({"precision": 1, "recall": 4 / 5, "f1": 8 / 9})
    assert scores["no_aspect"] == {"precision": 1, "recall": 1, "f1": 1}


def test_intervals(compare):
    predictions = [*OUTPUT[:2], {"id": "short", "quads": []}]
    assert compare(LABELLED, predictions, "--json", "--intervals")["micro"]["f1_interval"] == [0, 1]
    row = compare(LABELLED, predictions, "--intervals").splitlines()[7]
    assert row.split() == ["micro", "100.00", "80.00", "88.89", "0.0", "to", "100.0"]


def test_a_model_scores_as_its_extracted_quads_do(evaluate, model_folder, tmp_path, monkeypatch):
    for library in "TRANSFORMERS", "HF_HUB":
        monkeypatch.setenv(f"{library}_VERBOSITY", "error")  # restored afterwards, whatever the launcher sets
    gold = write_jsonl(tmp_path / "gold.jsonl", [{**record, "id": None} for record in LABELLED])
    model = ["--model", str(model_folder), "--dtype", "float32"]
    direct = evaluate(gold, *model, "--json")
    assert direct["all"]["f1"] == 1
    assert evaluate(gold, *model, "--json", "--threshold", 1)["all"]["recall"] < 1
    assert main(["extract", str(gold), *model, "-o", str(tmp_path / "found.jsonl")]) == 0
    assert evaluate(gold, "--predictions", tmp_path / "found.jsonl", "--json")["all"] == direct["all"]


def test_official_lists_count_as_given_and_absent_ones_come_from_the_triplets(compare):
    triplets = [[0, 1, 1, 2, 2, 3, "doubt"], RECORD["triplets"][1]]
    scores = compare([RECORD], [{"doc_id": "0007", "triplets": triplets, "targets": [[3, 4]], "ta": []}], "--json")
    assert [scores[name]["recall"] for name in ("all", "target", "ta", "opinion", "to")] == [1, 0.5, 0, 1, 1]


def test_an_official_span_across_turns_is_wrong_unless_overlap_is_enough(compare):
    predictions = [{"doc_id": "0007", "triplets": [[0, 1, 1, 2, 2, 4, "other"]]}]
    assert compare([RECORD], predictions, "--json")["micro"]["f1"] == 0
    assert compare([RECORD], predictions, "--json", "--match", "overlap")["micro"]["f1"] == 1


def official(*triplets):
    return [{"doc_id": "0007", "triplets": list(triplets)}]


@pytest.mark.parametrize(
    ("gold", "predictions", "message"),
    [
        (LABELLED, OUTPUT[:1], "found.jsonl: no prediction for 2 of 3 dialogues, the first being 'zh'"),
        (LABELLED, [], "no prediction for 3 of 3"),
        (LABELLED[:2], OUTPUT, "found.jsonl: line 3: dialogue 'short' is not in the gold file"),
        (LABELLED, [*OUTPUT, OUTPUT[1]], "line 4: dialogue 'zh' has a second prediction"),
        (LABELLED, [{"quads": []}], 'line 1: a prediction has "id" and "quads"'),
        (LABELLED, [{"id": "en", "quads": None}], "must be a list"),
        (LABELLED, [{**OUTPUT[2], "id": "en"}], "line 1: dialogue 'en': the target of quad 0 says 'Pixel'"),
        ([{**LABELLED[0], "quads": None}], OUTPUT[:1], """gold.jsonl: dialogue 'en' has no "quads\""""),
        ([[]], OUTPUT, "gold.jsonl: it holds no dialogues"),
        (
            [RECORD],
            official([0, 1, 1, 2, 2, 9, "neg"]),
            "dialogue '0007': triplet 0: words 2 to 9 are no span of the dialogue's 5 words",
        ),
        ([RECORD], official([0, 1, 1, 2]), "triplet 0 must be a list of word offsets"),
        ([RECORD], official([0, 1, 1, 2, 2, 3, "neg", "Pixel", "屏", "暗"]), "is the language the same"),
    ],
)
def test_files_that_do_not_fit_are_named(compare, gold, predictions, message):
    with pytest.raises(InputError, match=message):
        compare(gold, predictions)


def test_predictions_as_windows_saves_them_and_broken_ones(evaluate, tmp_path):
    gold, found = write_jsonl(tmp_path / "gold.jsonl", LABELLED), tmp_path / "found.jsonl"
    text = "".join(json.dumps(record, ensure_ascii=False) + "\r\n\r\n" for record in OUTPUT)
    for encoding in "utf-8-sig", "utf-16":
        found.write_bytes(text.encode(encoding))
        assert evaluate(gold, "--predictions", found, "--json")["all"]["f1"] == 1
    found.write_bytes(text[:-9].encode())
    with pytest.raises(InputError, match="found.jsonl: line 5: broken JSON"):
        evaluate(gold, "--predictions", found)


@pytest.mark.parametrize("option", [("--threshold", 0), ("--windows", "all"), ("--device", "cpu"), ("--dtype", "int8")])
def test_model_options_are_not_ignored_with_predictions(compare, option):
    with pytest.raises(InputError, match=option[0]):
        compare(LABELLED, OUTPUT, *option)


def test_by_name_with_themes(compare):
    gold = [{**record, "quads": [quad | {"theme": "display"} for quad in record["quads"]]} for record in LABELLED]
    found = [*gold[:2], {"id": "short", "quads": [gold[2]["quads"][0] | {"target": None}]}]
    found[1] = {"id": "zh", "quads": [quad | {"theme": "price"} for quad in gold[1]["quads"]]}
    scores = compare(gold, found, "--match", "name", "--json", "--intervals")
    assert list(scores) == ["named", "unnamed", "no_aspect", "all", "theme"]
    assert (scores["all"]["f1"], scores["named"]["precision"]) == pytest.approx((5 / 6, 1))
    assert scores["theme"] == {"accuracy": 3 / 5}
    assert compare(gold, found, "--match", "name", "--intervals").splitlines()[-1] == "theme accuracy 60.00"


def test_a_split_of_diaasq_is_named(evaluate, tmp_path):
    (tmp_path / "jsons_en").mkdir()
    (tmp_path / "jsons_en/test.json").write_text(json.dumps([RECORD]))
    found = write_jsonl(tmp_path / "found.jsonl", official(RECORD["triplets"][0]))
    options = "--data-dir", tmp_path, "--predictions", found, "--json"
    assert evaluate("diaasq:en:test", *options)["all"]["recall"] == 0.5
    for name, message in [
        ("diaasq:en", "name a split"),
        ("diaasq:en:dev", "name a split"),
        ("diaasq:fr:test", "zh or en"),
        ("diaasq:en:validation", "valid.json: No such file"),
        (found, "--data-dir is for"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(name, *options)
