"""What release 0.3.0 stored still opens, and its docs still hold. stored/make_0_3_0.py made the archive."""

import json
import shutil
import tarfile
from pathlib import Path

import datasets
import pytest
import torch
import yaml
from documented import run_examples, stand_ins  # noqa: F401
from loopback_hub import hub  # noqa: F401
from transformers import pipeline

from dmca.modeling_dmca.encoder.hardware import has_onednn
from dmca.training.recipe import read_options, run_recipe

TASK = "dialogue-quad-extraction"
PAGES = ["README", "command", "evaluation", "fine-tuning", "inputs", "python", "report", "results", "speed", "training"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("0.3.0")
    with tarfile.open(Path(__file__).with_name("stored") / "0.3.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", ["grids-folder", "grids-delta", "scorer-folder", "scorer-delta"])
def test_a_stored_model_gives_the_same_quads_and_is_saved_in_todays_form(stored, name, monkeypatch, tmp_path):
    monkeypatch.chdir(stored)  # the deltas name their encoder by a relative path
    then = json.loads(Path("quads.json").read_text())
    expected = [
        [quad | {"theme": None, "score": pytest.approx(quad["score"], abs=2e-4)} for quad in quads]
        for quads in then[name]
    ]
    assert sum(map(len, expected)) >= 7
    pipe = pipeline(TASK, model=name, dtype="float32", trust_remote_code=True)
    assert pipe(then["inputs"]) == expected
    pipe.save_pretrained(tmp_path)
    assert pipeline(TASK, model=str(tmp_path), dtype="float32")(then["inputs"]) == expected


@pytest.mark.parametrize("page", PAGES)
def test_its_documented_examples_run(stored, stand_ins, hub, page):
    if page == "results" and not has_onednn(torch.int8):
        pytest.skip("int8 needs an x86 CPU with AVX2")
    for name in "comments.csv", "examples/comments.csv":
        shutil.copy(stored / "comments.csv", name)
    shutil.copytree(stored / "scorer-folder", "runs/paper-zh-cpu/model")
    if page == "evaluation":
        shutil.copytree(stored / "scorer-folder", "my-model")
    assert run_examples(stored / f"docs/{page}.md", {"datasets": datasets}) > 0
    assert ("someone/my-model" in hub.repos) == (page == "python")


@pytest.mark.parametrize("name", ["default", "fine-tune", "paper-en", "paper-zh", "paper-zh-cpu", "small", "teacher"])
def test_a_users_copy_of_its_recipes_runs(stored, name, recipe, model_folder, encoders):
    tiny = yaml.safe_load(recipe().read_text())
    options = read_options(stored / f"recipes/{name}.yaml")
    options |= {key: tiny[key] for key in ("output_dir", "train", "valid")} | {"max_steps": 1}
    if "encoder" in options:
        options |= {"encoder": encoders["bert"], "encoder_options": {}, "grid_size": 16, "scorer_size": 32}
    for key in {"model", "teacher"} & options.keys():
        options[key] = str(model_folder)
    assert run_recipe(options).state.global_step == 1
