"""What people do with any `transformers.Trainer` is honoured, or refused at once."""

import copy

import pandas as pd
import pytest
import torch
from datasets import Dataset
from samples import LABELLED, said
from transformers import TrainingArguments

from dmca import DMCATrainer, DMCATrainingArguments, InputError

QUIET = {"use_cpu": True, "disable_tqdm": True, "max_steps": 2, "logging_steps": 1, "save_strategy": "no"}
LAYER_0, LAYER_1 = (f"encoder.encoder.layer.{layer}.output.dense.weight" for layer in (0, 1))
EMBEDDINGS = "encoder.embeddings.word_embeddings.weight"


@pytest.fixture
def parts(make_model):
    return make_model(head="scorer")


@pytest.fixture
def model(parts):
    return parts[0]


@pytest.fixture
def arguments(tmp_path):
    def make(kind=DMCATrainingArguments, **options):
        return kind(str(tmp_path / "run"), **QUIET | {"learning_rate": 1e-2} | options)

    return make


@pytest.fixture
def trainer_of(parts, arguments):
    """A trainer for a copy of the model, unless one is given."""

    def make(args=None, **options):
        options = {"model": copy.deepcopy(parts[0]), "train_dataset": LABELLED, **options}
        return DMCATrainer(args=args or arguments(), processing_class=parts[1], **options)

    return make


def moved_by(trainer):
    """Train, and name the weights that changed."""
    before = copy.deepcopy(trainer.model.state_dict())
    trainer.train()
    return {name for name, tensor in trainer.model.state_dict().items() if not torch.equal(tensor, before[name])}


def weights_after(trainer):
    trainer.train()
    return trainer.model.state_dict()


def test_an_optimizer_of_one_s_own_trains_the_encoder_or_is_refused(trainer_of, model, arguments):
    optimizer = torch.optim.SGD(model.encoder.encoder.layer[0].parameters(), lr=0.1)
    with pytest.raises(ValueError, match="needs rank=0"):
        trainer_of(model=model, optimizers=(optimizer, None))
    with pytest.raises(ValueError, match="weights that the model does not"):
        trainer_of(arguments(rank=0), optimizers=(optimizer, None))
    moved = moved_by(trainer_of(arguments(rank=0), model=model, optimizers=(optimizer, None)))
    assert LAYER_0 in moved
    assert all(".layer.0." in name for name in moved)


def test_an_optimizer_s_class_works_with_any_rank(trainer_of):
    assert LAYER_0 in moved_by(trainer_of(optimizer_cls_and_kwargs=(torch.optim.SGD, {"momentum": 0.5})))
    assert not moved_by(trainer_of(optimizer_cls_and_kwargs=(torch.optim.SGD, {"lr": 0.0})))


@pytest.mark.parametrize("options", [{"rank": 0}, {"rank": 4}, {"rank": 4, "bf16": True}])
def test_a_frozen_encoder_stays_as_it_is(trainer_of, model, arguments, options):
    model.encoder.requires_grad_(False)
    moved = moved_by(trainer_of(arguments(**options), model=model))
    assert moved and all(name.startswith("head.") for name in moved)
    assert not any(parameter.requires_grad for parameter in model.encoder.parameters())


def test_frozen_layers_stay_as_they_are_and_the_delta_is_whole(trainer_of, model, encoders, tmp_path):
    model.encoder.encoder.layer[0].requires_grad_(False)
    model.head.word.requires_grad_(False)
    trainer = trainer_of(model=model)
    moved = moved_by(trainer)
    assert LAYER_1 in moved and LAYER_0 not in moved and "head.word.weight" not in moved
    trainer.save_delta(tmp_path / "delta", encoders["bert"])
    loaded = type(model).from_pretrained(tmp_path / "delta", dtype="float32")
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=5e-3, rtol=1e-3)


def test_compute_metrics_gets_found_and_labelled_quads(trained, arguments):
    def compute_metrics(prediction):
        found, labelled = ([said(quads) for quads in side] for side in prediction)
        assert labelled == [said(record["quads"]) for record in LABELLED]
        return {"same": sum(ours == theirs for ours, theirs in zip(found, labelled, strict=True))}

    trainer = DMCATrainer(copy.deepcopy(trained[0]), arguments(), trained[1], compute_metrics=compute_metrics)
    assert trainer.evaluate(LABELLED) | {"epoch": 0} == {
        "eval_f1": 1,
        "eval_average_precision": 1,
        "eval_same": 3,
        "epoch": 0,
    }


def test_an_evaluation_set_may_be_a_frame_but_not_empty_or_one_dialogue(trained, arguments):
    trainer = DMCATrainer(copy.deepcopy(trained[0]), arguments(), trained[1])
    assert trainer.evaluate(Dataset.from_list(LABELLED).to_pandas())["eval_f1"] == 1
    with pytest.raises(InputError, match="holds no dialogues"):
        trainer.evaluate([])
    with pytest.raises(InputError, match="a list or a table"):
        trainer.evaluate(LABELLED[0])


def test_compute_loss_func_replaces_the_loss(trainer_of, arguments):
    def thread_loss_alone(outputs, labels, num_items_in_batch=None):
        assert len(labels) == 1
        return outputs.stage_losses["thread"]

    args = arguments(per_device_train_batch_size=1, gradient_accumulation_steps=3)
    trainer = trainer_of(args, compute_loss_func=thread_loss_alone)
    trainer.train()
    first = trainer.state.log_history[0]
    assert first["window_loss"] > 0
    assert first["loss"] == pytest.approx(first["thread_loss"])


def test_the_best_model_is_that_with_the_best_f1(trainer_of, arguments):
    args = arguments(load_best_model_at_end=True, max_steps=3, eval_strategy="epoch", save_strategy="epoch")
    f1s, heads = iter([0.2, 0.9, 0.1]), []

    def compute_metrics(_):
        heads.append(trainer.model.head.word.weight.detach().clone())
        return {"f1": next(f1s)}

    trainer = trainer_of(args, eval_dataset=LABELLED, compute_metrics=compute_metrics)
    trainer.train()
    assert [torch.equal(head, trainer.model.head.word.weight) for head in heads] == [False, True, False]


@pytest.mark.parametrize("rank", [0, 4])
def test_gradient_checkpointing_runs_the_layers_again_and_learns_the_same(trainer_of, arguments, rank):
    calls, weights = [], []
    for checkpointing in False, True:
        trainer = trainer_of(arguments(rank=rank, gradient_checkpointing=checkpointing))
        norm = trainer.model.encoder.encoder.layer[0].attention.output.LayerNorm
        norm.register_forward_pre_hook(lambda *_, checkpointing=checkpointing: calls.append(checkpointing))
        weights.append(weights_after(trainer))
    assert calls.count(True) == calls.count(False) + 2  # once more in each step
    torch.testing.assert_close(*weights)


@pytest.mark.parametrize("head", ["grids", "scorer", "linker"])
def test_fp16_trains_and_leaves_float32(make_model, trainer_of, arguments, head):
    trainer = trainer_of(arguments(fp16=True), model=make_model(head=head)[0], eval_dataset=LABELLED)
    step = trainer.compute_loss
    trainer.compute_loss = torch.autocast("cpu", torch.float16)(step)  # as accelerate does on a GPU
    assert LAYER_0 in moved_by(trainer)
    assert {parameter.dtype for parameter in trainer.model.parameters()} == {torch.float32}


def test_plain_arguments_tune_the_whole_encoder(trainer_of, arguments):
    trainer = trainer_of(arguments(TrainingArguments, seed=7, warmup_steps=1, max_steps=3))
    assert {EMBEDDINGS, LAYER_0} <= moved_by(trainer)
    assert (trainer.args.seed, trainer.state.global_step) == (7, 3)


def test_model_init_starts_every_training_afresh(make_model, trainer_of):
    trainer = trainer_of(model=None, model_init=lambda: make_model(head="scorer")[0])
    start = copy.deepcopy(trainer.model.state_dict())
    first, second = weights_after(trainer), weights_after(trainer)
    assert not torch.equal(first[LAYER_0], start[LAYER_0])
    assert torch.equal(first[EMBEDDINGS], start[EMBEDDINGS])  # it was tuned at the default rank
    assert first[LAYER_0].data_ptr() != second[LAYER_0].data_ptr()
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_a_peft_model_is_refused(trainer_of, model):
    peft = pytest.importorskip("peft")
    with pytest.raises(ValueError, match="set rank"):
        trainer_of(model=peft.get_peft_model(model, peft.LoraConfig(target_modules=["query"])))


def test_what_cannot_apply_is_refused(trainer_of, arguments):
    for name in "data_collator", "preprocess_logits_for_metrics":
        with pytest.raises(ValueError, match=f"{name} cannot apply"):
            trainer_of(**{name: print})
    for options, message in [
        ({"label_smoothing_factor": 0.1}, "cannot apply"),
        ({"metric_for_best_model": "eval_loss"}, "measures no loss"),
        ({"neftune_noise_alpha": 5.0}, "cannot apply"),
        ({"batch_eval_metrics": True}, "cannot apply"),
        ({"dataloader_persistent_workers": True, "dataloader_num_workers": 1}, "cannot apply"),
        ({"train_sampling_strategy": "group_by_length"}, "cannot go by length"),
        ({"swap_rate": 30}, "swap_rate must be between 0 and 1"),
        ({"phrase_swap_rate": 0.5}, "needs a swap_rate"),
        ({"match": "loose"}, "match must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            trainer_of(arguments(**options))


@pytest.mark.parametrize("head", ["grids", "scorer", "linker"])
@pytest.mark.parametrize("steps", [1, 20])
def test_training_that_diverges_stops(make_model, trainer_of, arguments, head, steps, tmp_path):
    args = arguments(learning_rate=1e30, head_learning_rate=1e30, max_steps=steps)
    trainer = trainer_of(args, model=make_model(head=head)[0])
    with pytest.raises(InputError, match="diverged at step [12]: lower learning_rate"):
        trainer.train()


def test_a_data_frame_is_read_by_its_rows(parts, arguments):
    trainer = DMCATrainer(parts[0], arguments(), parts[1], pd.DataFrame(LABELLED))
    assert trainer.record.dialogues == len(LABELLED) and trainer.processing_class is parts[1]
    assert len(trainer.predict(pd.DataFrame({"text": ["a", "b", "c"], "stars": 1})).predictions) == 3


def test_an_evaluation_set_is_chosen_by_name_and_one_is_needed(parts, arguments):
    trainer = DMCATrainer(parts[0], arguments(), parts[1], LABELLED, {"a": LABELLED[:1], "b": LABELLED})
    assert "eval_a_f1" in trainer.evaluate() and trainer.evaluate("a") == trainer.evaluate(LABELLED[:1])
    with pytest.raises(ValueError, match="nothing to evaluate"):
        DMCATrainer(parts[0], arguments(), parts[1], LABELLED).evaluate()


def test_the_processor_of_a_trained_tree_model_makes_trees(make_model, arguments):
    model, processor = make_model(head="linker", windows="tree")
    DMCATrainer(model, arguments(), processor, LABELLED)
    assert processor(LABELLED)["input_ids"].equal(processor(LABELLED, "tree")["input_ids"])
