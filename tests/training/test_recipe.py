import json
import shutil
from statistics import mean, stdev

import pytest
from safetensors.torch import load_file, save_file
from samples import LABELLED, write_jsonl

from dmca import InputError
from dmca.training.recipe import read_options, run_recipe
from dmca.training.sources import Folders, parse_sources, read_named_sets, read_training_set

UNNAMED = {**LABELLED[2], "quads": [LABELLED[2]["quads"][0] | {"target": None}]}


def test_a_recipe_extends_another_from_its_own_folder(tmp_path):
    (tmp_path / "bases").mkdir()
    (tmp_path / "bases/first.yaml").write_text("rank: 1\nseed: 1\ntrain: [a, b]\ncard: {data: A, license: mit}")
    (tmp_path / "bases/second.yaml").write_text("extends: first.yaml\nrank: 2\nlearning_rate: 1e-5\ncard: {data: B}")
    (tmp_path / "last.yaml").write_text("extends: bases/second.yaml\ntrain: [c]")
    options = read_options(tmp_path / "last.yaml", ["--seed=3"])
    expected = {"rank": 2, "seed": 3, "train": ["c"], "learning_rate": 1e-5, "card": {"data": "B", "license": "mit"}}
    assert options.items() >= expected.items()
    assert "extends" not in options


@pytest.mark.parametrize(
    ("text", "message"),
    [("extends: ./a.yaml", "extends itself"), ("extends: b.yaml", "'b.yaml' is none"), ("extends: [a]", "one recipe")],
)
def test_a_bad_extends_is_named(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_options(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("keys", "best"),
    [
        ({}, True),
        ({"save_strategy": "steps"}, False),
        ({"save_strategy": "steps", "eval_strategy": "steps", "save_steps": 4, "eval_steps": 2}, True),
        ({"save_strategy": "steps", "eval_strategy": "steps", "save_steps": 2, "eval_steps": 4}, False),
        ({"averaged_checkpoints": 2}, False),
    ],
)
def test_a_run_ends_with_its_best_checkpoint_where_each_is_evaluated(recipe, keys, best):
    assert read_options(recipe(**keys))["load_best_model_at_end"] == best


def test_numbers_are_read_however_they_are_typed_and_names_stay_names(tmp_path):
    (tmp_path / "a.yaml").write_text("{rank: '4', alpha: 5e-1, threshold: '0.2', eval_steps: 1E2, output_dir: 1e-5}")
    expected = {"rank": 4, "alpha": 0.5, "threshold": 0.2, "eval_steps": 100, "output_dir": "1e-5"}
    assert read_options(tmp_path / "a.yaml").items() >= expected.items()
    with pytest.raises(InputError, match="learning_rate must be a number, not '0,001'"):
        read_options(tmp_path / "a.yaml", ["--learning_rate", "0,001"])


def test_fp16_turns_the_default_of_bf16_off(tmp_path, monkeypatch):
    monkeypatch.setattr("dmca.training.recipe_file.has_bf16", lambda device: True)
    (tmp_path / "a.yaml").write_text("rank: 1")
    assert [read_options(tmp_path / "a.yaml", words)["bf16"] for words in ([], ["--fp16", "true"])] == [True, False]


def test_a_source_says_what_its_null_targets_mean_and_how_often_it_is_met(tmp_path):
    path = str(write_jsonl(tmp_path / "a.jsonl", [UNNAMED]))
    sources = parse_sources([path, {"path": path, "unnamed": False, "repeat": 2}], "train")
    labels = [dialogue.labels for dialogue in read_training_set(sources, Folders())]
    assert [(len(each.quads), len(each.partial)) for each in labels] == [(1, 0), (0, 1), (0, 1)]


def test_corpora_are_read_from_their_folders(tmp_path):
    for name in "zh_train", "zh_valid", "zh_test", "dmaste_valid":
        write_jsonl(tmp_path / f"{name}.jsonl", [{**UNNAMED, "id": name}])
    folders = Folders(comments_dir=tmp_path, reviews_dir=tmp_path)
    sets = read_named_sets(parse_sources(["comments:zh", "comments:zh:train", "reviews:en"], "valid"), folders, "valid")
    assert {name: (each.id, len(each.labels.quads)) for name, [each] in sets.items()} == {
        "comments:zh": ("zh_valid", 1),
        "comments:zh:train": ("zh_train", 1),
        "reviews:en": ("dmaste_valid", 0),
    }
    with pytest.raises(InputError, match="has no en_test.jsonl"):
        read_named_sets(parse_sources("comments:en", "test"), folders, "test")


def test_sets_of_one_file_name_are_both_kept_and_their_folders_are_not_named(tmp_path):
    (tmp_path / "other").mkdir()
    paths = [write_jsonl(folder / "a.jsonl", LABELLED) for folder in (tmp_path, tmp_path / "other")]
    assert list(read_named_sets(parse_sources(paths, "valid"), Folders(), "valid")) == ["a.jsonl", "a.jsonl_2"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"train": "comments:en"}, "comments:en is not distributed.*comments_dir.*en_train.jsonl"),
        ({"valid": "reviews:en"}, "reviews_dir.*dmaste_valid.jsonl"),
        ({"test": "comments:fr"}, "zh or en"),
        ({"train": {"file": "a"}}, "train: a source is a name"),
        ({"train": {"path": "a", "unnamed": "never"}}, "true or false"),
        ({"train": {"path": "a", "repeat": 0.5}}, "whole number"),
        ({"valid": {"path": "a", "repeat": 2}}, "only a source of train"),
        ({"seeds": [1, 1]}, "two or more different"),
        ({"seeds": 3}, "two or more different"),
    ],
)
def test_a_bad_key_gets_one_line_before_anything_is_written(recipe, tmp_path, keys, message):
    with pytest.raises(InputError, match=message) as error:
        run_recipe(read_options(recipe(**keys)))
    assert len(str(error.value).splitlines()) == 1
    assert not (tmp_path / "run").exists()


@pytest.fixture
def tuning(recipe, model_folder):
    """Writes a recipe that tunes the trained model a little."""

    def write(**changes):
        return recipe(encoder=None, model=str(model_folder), num_train_epochs=1, learning_rate=1e-5, **changes)

    return write


def test_a_test_set_is_scored_into_the_metrics_file_and_can_be_added_later(tuning, tmp_path):
    run_recipe(read_options(tuning()))
    halved = write_jsonl(tmp_path / "held.jsonl", [{**LABELLED[1], "quads": LABELLED[1]["quads"][:1]}])
    run_recipe(read_options(tuning(test=str(halved))))
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert metrics["valid"]["data.jsonl"]["micro"]["f1"] == 1
    assert metrics["test"]["held.jsonl"]["micro"] == pytest.approx({"precision": 0.5, "recall": 1, "f1": 2 / 3})


def test_several_seeds_give_a_mean_and_a_deviation(tuning, tmp_path):
    run_recipe(read_options(tuning(seeds=[1, 2, 3], head_learning_rate=0.03, test=str(tmp_path / "data.jsonl"))))
    runs = [json.loads((tmp_path / f"run/seed-{seed}/metrics.json").read_text()) for seed in (1, 2, 3)]
    f1s = [run["test"]["data.jsonl"]["all"]["f1"] for run in runs]
    assert [run["seed"] for run in runs] == [1, 2, 3] and len(set(f1s)) > 1
    overall = json.loads((tmp_path / "run/metrics.json").read_text())
    assert overall["test"]["data.jsonl"]["all"]["f1"] == pytest.approx({"mean": mean(f1s), "deviation": stdev(f1s)})


def test_a_run_is_not_resumed_under_a_changed_teacher(recipe, model_folder, encoders, tmp_path):
    teacher = shutil.copytree(model_folder, tmp_path / "teacher")
    path = recipe(teacher=str(teacher), encoder=encoders["bert"], num_train_epochs=1)
    run_recipe(read_options(path))
    run_recipe(read_options(path))
    weights = {name: tensor * 1.1 for name, tensor in load_file(teacher / "model.safetensors").items()}
    save_file(weights, teacher / "model.safetensors")
    with pytest.raises(InputError, match="other options, data, teacher"):
        run_recipe(read_options(path))


def themed(path, *themes):
    quads = [LABELLED[2]["quads"][0] | {"theme": theme} for theme in themes]
    return str(write_jsonl(path, [{**LABELLED[2], "id": str(i), "quads": [quad]} for i, quad in enumerate(quads)]))


def test_a_model_s_themes_are_those_of_its_data(recipe, tmp_path):
    def trained_on(name, themes, **keys):
        data = themed(tmp_path / f"{name}.jsonl", *themes)
        keys |= {"train": data, "valid": data, "match": "name", "output_dir": str(tmp_path / name)}
        return run_recipe(read_options(recipe(quad_scorer=False, num_train_epochs=1, **keys)))

    first = trained_on("first", ["price", None, "display"], head="linker", windows="tree")
    assert first.model.config.themes == ["display", "price"]
    assert any("eval_theme_accuracy" in entry for entry in first.state.log_history)
    start = {"encoder": None, "model": str(tmp_path / "first/delta")}
    assert trained_on("known", ["price"], **start).model.config.themes == ["display", "price"]
    assert trained_on("new", ["taste", "price"], **start).model.config.themes == ["price", "taste"]
    assert trained_on("scorer", ["price"], head="scorer").model.config.themes == []


def test_a_run_goes_on_from_the_factors_of_an_earlier_recipe(recipe, tmp_path):
    first = recipe().rename(tmp_path / "first.yaml")
    still = {"learning_rate": 0.0, "head_learning_rate": 0.0, "num_train_epochs": 1, "seed": 7}
    run_recipe(read_options(recipe(start_from=str(first), **still)))
    earlier, later = (load_file(tmp_path / "run" / each / "delta/delta.safetensors") for each in ("start_from", "."))
    assert earlier.keys() == later.keys() and all(earlier[name].equal(later[name]) for name in earlier)
    assert any(tensor.any() for name, tensor in later.items() if name.endswith("factor_up"))


def test_a_delta_that_does_not_fit_is_no_start(recipe, encoders, tmp_path):
    run_recipe(read_options(recipe(max_steps=1, output_dir=str(tmp_path / "first"))))
    delta, model = str(tmp_path / "first/delta"), str(tmp_path / "first/model")
    for keys, message in [
        ({"rank": 2}, "another rank"),
        ({"rank": 0}, "needs the rank"),
        ({"encoder": encoders["bert"]}, "no delta over this encoder"),
        ({"start_from": model}, "no delta over this encoder"),
        ({"encoder": None, "model": model}, "needs the bare encoder"),
    ]:
        with pytest.raises(InputError, match=message):
            run_recipe(read_options(recipe(**{"start_from": delta} | keys)))
