import copy
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file
from samples import LABELLED, said, write_jsonl
from transformers import AutoModel, AutoProcessor, pipeline

import dmca
from dmca.checkpoints.shipped import shipped_models
from dmca.training.recipe import read_options, run_recipe

EXAMPLES = Path(__file__).parents[2] / "examples"


def quads(model, processor=None, **options):
    pipe = pipeline("dialogue-quad-extraction", model=model, processor=processor, trust_remote_code=True, **options)
    return pipe(LABELLED)


@pytest.mark.parametrize("scorer", [True, False])
def test_learns_and_every_saved_form_agrees(recipe, tmp_path, scorer):
    rates = {"learning_rate": 1e-2, "head_learning_rate": 1e-2, "adam_beta2": 0.95, "warmup_steps": 5}
    quiet = {"encoder_options": {}, "head_dropout": 0.0, "valid": [], "save_strategy": "no"}
    path = recipe(quad_scorer=scorer, num_train_epochs=60, threshold=0.3, **rates, **quiet)
    trainer = run_recipe(read_options(path))
    gold = [said(record["quads"]) for record in LABELLED]
    assert [said(each) for each in quads(trainer.model, trainer.processor)] == gold
    for folder in "model", "delta":
        assert [said(each) for each in quads(str(tmp_path / "run" / folder), dtype=torch.float32)] == gold
    assert [said(each) for each in trainer.predict(LABELLED).predictions] == gold
    assert trainer.evaluate(LABELLED)["eval_f1"] == 1
    first = trainer.state.log_history[0]
    assert first["loss"] == pytest.approx(first["window_loss"] + first["thread_loss"] + first["dialogue_loss"])


@pytest.mark.parametrize(("rank", "bf16"), [(0, False), (4, True)])
def test_each_part_has_its_own_rate(recipe, encoders, rank, bf16):
    trainer = run_recipe(read_options(recipe(rank=rank, bf16=bf16, num_train_epochs=1), ["--head_learning_rate", "0"]))
    base = AutoModel.from_pretrained(encoders["xlm-roberta"]).state_dict()
    moved = {
        name
        for name, p in trainer.model.encoder.named_parameters()
        if not torch.equal(p.bfloat16(), base[name].bfloat16())
    }
    assert "encoder.layer.0.output.dense.weight" in moved
    assert ("embeddings.word_embeddings.weight" in moved) == (rank == 0)
    assert trainer.model.head.bias.weight.tolist() == trainer.model.head.bias.start


def test_the_best_checkpoint_is_kept(recipe, tmp_path, monkeypatch):
    scores = iter([0.2, 0.9, 0.1, 0.1])
    monkeypatch.setattr(dmca.training.ranking.Ranking, "average_precision", lambda self: next(scores))
    run_recipe(read_options(recipe(num_train_epochs=4, metric_for_best_model="average_precision")))
    best = load_file(tmp_path / "run/checkpoint-6/model.safetensors")
    assert torch.equal(
        load_file(tmp_path / "run/model/model.safetensors")["head.word.weight"], best["head.word.weight"]
    )


def test_the_last_checkpoints_are_averaged(recipe, tmp_path):
    run_recipe(read_options(recipe(num_train_epochs=5, averaged_checkpoints=3, save_total_limit=1)))
    last = [load_file(tmp_path / f"run/checkpoint-{step}/model.safetensors") for step in (9, 12, 15)]
    expected = {name: (sum(each[name] for each in last) / 3).half() for name in last[0]}
    torch.testing.assert_close(load_file(tmp_path / "run/delta/delta.safetensors"), expected)


def test_a_second_training_averages_no_old_checkpoint_and_has_no_delta(recipe, tmp_path, encoders):
    trainer = run_recipe(read_options(recipe(num_train_epochs=1, averaged_checkpoints=3)))
    assert "averaged_checkpoints: 1" in trainer.model.card
    with pytest.raises(ValueError, match="would be averaged in"):
        trainer.train()
    trainer.args.output_dir = str(tmp_path / "again")
    trainer.train()
    with pytest.raises(ValueError, match="did not start from"):
        trainer.save_delta(tmp_path / "again/delta", encoders["xlm-roberta"])


def test_a_tuned_model_keeps_its_given_threshold_and_its_origin(recipe, tmp_path):
    run_recipe(read_options(recipe(num_train_epochs=1, card={"data": "Invented talk."})))
    many = write_jsonl(tmp_path / "many.jsonl", [{**LABELLED[0], "id": str(i)} for i in range(40)])
    start = {"encoder": None, "model": str(tmp_path / "run/delta"), "output_dir": str(tmp_path / "tuned")}
    model = run_recipe(read_options(recipe(num_train_epochs=1, valid=str(many), threshold=0.77, **start))).model
    assert model.config.threshold == 0.77
    assert quads(str(tmp_path / "tuned/model"), dtype="float32", threshold=0) == quads(
        model, AutoProcessor.from_pretrained(tmp_path / "run/delta"), threshold=0
    )
    assert "6 labelled dialogues" in model.card and "Invented talk." in model.card


def test_labels_without_aspects_are_scored(trained, tmp_path):
    labels = {**LABELLED[0], "quads": LABELLED[0]["quads"][2:]}
    args = dmca.DMCATrainingArguments(tmp_path, use_cpu=True)
    assert dmca.DMCATrainer(copy.deepcopy(trained[0]), args, trained[1]).evaluate([labels])["eval_f1"] >= 0.5


def test_a_delta_refuses_another_base(recipe, tmp_path, encoders):
    base = tmp_path / "base"
    AutoModel.from_pretrained(encoders["bert"]).save_pretrained(base)
    AutoProcessor.from_pretrained(encoders["bert"]).save_pretrained(base)
    run_recipe(read_options(recipe(encoder=str(base), num_train_epochs=1)))
    assert isinstance(AutoModel.from_pretrained(tmp_path / "run/delta"), dmca.DMCAForQuadExtraction)
    weights = {name: tensor * 1.1 for name, tensor in load_file(base / "model.safetensors").items()}
    save_file(weights, base / "model.safetensors")
    with pytest.raises(ValueError, match="were replaced"):
        AutoModel.from_pretrained(tmp_path / "run/delta")


def test_extraction_output_can_be_corrected_and_learned(model_folder, tmp_path):
    record = {**LABELLED[2], "quads": quads(str(model_folder))[2]}
    record["quads"][0]["sentiment"] = "pos"
    data = write_jsonl(tmp_path / "corrected.jsonl", [record])
    overrides = {"model": model_folder, "train": data, "output_dir": tmp_path / "run", "num_train_epochs": 40}
    overrides |= {"head_learning_rate": "5e-3", "save_strategy": "no"}
    run_recipe(read_options(EXAMPLES / "recipes/fine-tune.yaml", [f"--{k}={v}" for k, v in overrides.items()]))
    assert said(quads(str(tmp_path / "run/model"))[2]) == said(record["quads"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["--learning_rat", "1"], "unknown recipe keys: learning_rat"),
        (["--rank"], "pairs"),
        (["--model", "default"], "either an encoder or a model"),
        (["--aggregation", "sum"], "aggregation must be"),
        (["--alpha", "much"], "alpha"),
        (["--train", "[]"], "nothing to train on"),
        (["--averaged_checkpoints", "2", "--save_strategy", "no"], "needs a save_strategy"),
    ],
)
def test_bad_recipes(recipe, overrides, message):
    with pytest.raises(dmca.InputError, match=message):
        run_recipe(read_options(recipe(), overrides))


def test_another_run_is_not_resumed_or_overwritten(recipe):
    run_recipe(read_options(recipe(num_train_epochs=1)))
    with pytest.raises(dmca.InputError, match="other options, data"):
        run_recipe(read_options(recipe(num_train_epochs=1, seed=7)))


def test_the_lower_layers_of_an_encoder_make_a_model_and_a_delta(recipe, tmp_path):
    trained = run_recipe(read_options(recipe(encoder_options={"num_hidden_layers": 1}, max_steps=2))).model
    loaded = dmca.DMCAForQuadExtraction.from_pretrained(tmp_path / "run/delta", dtype="float32")
    assert len(loaded.encoder.encoder.layer) == 1
    assert (
        len({file.stat().st_mode for name in ("delta", "model") for file in (tmp_path / "run" / name).iterdir()}) == 1
    )
    torch.testing.assert_close(loaded.state_dict(), trained.state_dict(), atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("path", sorted((EXAMPLES / "recipes").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_run(path, recipe, model_folder, linker_folder, encoders):
    tiny = yaml.safe_load(recipe().read_text())
    options = read_options(path) | {key: tiny[key] for key in ("output_dir", "train", "valid")} | {"max_steps": 1}
    start = {"model": str(model_folder)} if "model" in options else {"encoder": tiny["encoder"], "grid_size": 16}
    options.get("encoder_options", {}).pop("num_hidden_layers", None)  # the tiny encoder has two
    for earlier in options.get("teacher"), options.pop("start_from", None):
        assert earlier in (None, *shipped_models()) or (EXAMPLES.parent / earlier).is_file()
    if "teacher" in options:
        teacher = linker_folder if options["head"] == "linker" else model_folder
        start |= {"teacher": str(teacher), "encoder": encoders["bert"], "encoder_options": {}, "scorer_size": 32}
        start |= {"tidy": False}
    assert run_recipe(options | start).state.global_step == 1


KILLED_IN_EPOCH_TWO = """
import os, signal, sys
from dmca.training.recipe import DMCATrainer, read_options, run_recipe
step = DMCATrainer.training_step
DMCATrainer.training_step = lambda self, *args: (
    os.kill(os.getpid(), signal.SIGKILL) if self.state.global_step == 4 else step(self, *args)
)
run_recipe(read_options(sys.argv[1]))
"""


@pytest.mark.parametrize("saving", [{"load_best_model_at_end": False}, {"save_strategy": "steps", "save_steps": 2}])
def test_a_killed_run_resumes_to_the_same_weights(recipe, tmp_path, saving):
    path = recipe(swap_rate=0.5, sampled_windows=1, **saving)
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_EPOCH_TWO, path], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    torn = tmp_path / "run/checkpoint-6"
    torn.mkdir()
    (torn / "trainer_state.json").write_text('{"global_st')
    run_recipe(read_options(path))
    run_recipe(read_options(path, ["--output_dir", str(tmp_path / "whole")]))
    resumed, whole = (load_file(tmp_path / run / "model/model.safetensors") for run in ("run", "whole"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_two_processes_share_the_work(recipe, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    path = recipe(per_device_train_batch_size=1, num_train_epochs=2)
    command = [sys.executable, "-m", "accelerate.commands.launch", *launch, EXAMPLES / "train.py", path]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300)
    last = tmp_path / "run/checkpoint-6"  # six dialogues twice, two at a step
    assert {path.name for path in last.glob("rng_state*")} == {"rng_state_0.pth", "rng_state_1.pth"}
    assert (
        sum("eval_f1" in entry for entry in json.loads((last / "trainer_state.json").read_text())["log_history"]) == 2
    )
    assert (tmp_path / "run/model/model.safetensors").exists()
