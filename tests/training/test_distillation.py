import copy

import pytest
import torch
from safetensors.torch import load_file
from samples import LABELLED, THEMED, said, write_jsonl

import dmca
from dmca.training.distillation import Teacher
from dmca.training.recipe import read_options, run_recipe


def test_a_copy_of_the_teacher_has_nothing_to_learn_from_it(trained, model_folder):
    student, processor = copy.deepcopy(trained[0]).train(), trained[1]
    sections = processor(LABELLED)["maps"].sections
    teacher = Teacher(str(model_folder), student, processor, exact=True)
    teacher.prepare(student, sections, reads_on=True)

    def gradient(indices, known):
        torch.manual_seed(0)
        batch = processor([LABELLED[i] for i in indices], windows="threads")
        scores = student(**batch).logits
        loss, terms = teacher.loss(torch.zeros(()), student.head, scores, batch["maps"], known)
        assert terms["state"] < 1e-4
        return torch.cat([each.flatten() for each in torch.autograd.grad(loss, student.head.quad.parameters())]).norm()

    agreeing = max(gradient([2, 0], [2, 0]), gradient([2, 1, 0], [None, 1, None]))
    student.head.bias.weight.data[0, 0] -= 3
    assert gradient([2, 0], [2, 0]) > 50 * agreeing


def test_the_student_learns_what_only_the_teacher_knows(recipe, model_folder, encoders, tmp_path):
    unlabelled = write_jsonl(tmp_path / "silent.jsonl", [{**record, "quads": []} for record in LABELLED])
    rates = {"learning_rate": 1e-2, "head_learning_rate": 3e-3, "num_train_epochs": 80, "save_strategy": "no"}
    start = {"teacher": str(model_folder), "encoder": encoders["bert"], "encoder_options": {}, "head_dropout": 0.0}
    trainer = run_recipe(read_options(recipe(train=str(unlabelled), valid=[], threshold=0.1, **rates, **start)))
    for record, found in zip(LABELLED, trainer.predict(LABELLED).predictions, strict=True):
        assert said(found) == said(record["quads"])


def test_a_swapped_dialogue_is_read_anew(recipe, model_folder, encoders, monkeypatch):
    read, trained_on, varied = [], [], []
    teacher_reads, teacher_judges = Teacher._read, Teacher.loss

    def spy_on_reading(self, sections):
        read.extend(sections)
        return teacher_reads(self, sections)

    def spy_on_judging(self, loss, head, logits, maps, indices):
        trained_on.extend(maps.sections)
        varied.extend(section for section, index in zip(maps.sections, indices, strict=True) if index is None)
        return teacher_judges(self, loss, head, logits, maps, indices)

    monkeypatch.setattr(Teacher, "_read", spy_on_reading)
    monkeypatch.setattr(Teacher, "loss", spy_on_judging)
    start = {"teacher": str(model_folder), "encoder": encoders["bert"], "num_train_epochs": 2}
    trainer = run_recipe(read_options(recipe(swap_rate=0.5, phrase_swap_rate=1.0, **start)))
    labelled = [item.section for item in trainer.examples.items]
    assert 0 < len(varied) < len(trained_on)
    assert list(map(id, read)) == list(map(id, labelled + varied))
    assert set(map(id, trained_on)) <= set(map(id, read))


def test_a_linker_learns_what_only_its_teacher_knows(recipe, linker_folder, encoders, tmp_path):
    unlabelled = write_jsonl(tmp_path / "silent.jsonl", [{**record, "quads": []} for record in THEMED])
    rates = {"learning_rate": 1e-2, "head_learning_rate": 3e-3, "num_train_epochs": 40, "save_strategy": "no"}
    start = {"teacher": str(linker_folder), "encoder": encoders["bert"], "encoder_options": {}, "head_dropout": 0.0}
    kind = {"quad_scorer": False, "head": "linker", "windows": "tree"}
    trainer = run_recipe(read_options(recipe(train=str(unlabelled), valid=[], threshold=0.1, **rates, **start, **kind)))
    for record, found in zip(THEMED, trainer.predict(THEMED).predictions, strict=True):
        assert said(found, "theme") == said(record["quads"], "theme")


def test_a_teacher_that_is_a_recipe_is_trained_first_and_once(recipe, tmp_path):
    teacher = recipe(max_steps=5, averaged_checkpoints=2).rename(tmp_path / "teacher.yaml")
    options = read_options(recipe(teacher=str(teacher), num_train_epochs=1))
    run_recipe(options)
    checkpoint, model = (tmp_path / "run/teacher" / name / "model.safetensors" for name in ("checkpoint-5", "model"))
    written, weights = checkpoint.stat().st_mtime_ns, load_file(model)
    run_recipe(options)
    assert checkpoint.stat().st_mtime_ns == written
    torch.testing.assert_close(load_file(model), weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "same vocabulary"),
        ({"quad_scorer": False}, "both need the quad scorer"),
        ({"scorer_size": 64}, "scorer_size must be the teacher's, 32"),
        ({"encoder": None, "model": "FOLDER"}, "bare encoder"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(recipe, model_folder, options, message):
    options = {key: str(model_folder) if value == "FOLDER" else value for key, value in options.items()}
    with pytest.raises(dmca.InputError, match=message):
        run_recipe(read_options(recipe(teacher=str(model_folder), **options)))
