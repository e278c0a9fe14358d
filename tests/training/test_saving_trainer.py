import pytest
from huggingface_hub.errors import HfHubHTTPError
from loopback_hub import TOKEN, hub  # noqa: F401
from samples import LABELLED

from dmca import DMCATrainer, DMCATrainingArguments

WHOLE_MODEL = {"config.json", "model.safetensors", "processor_config.json", "modeling_dmca.py", "README.md"}


@pytest.fixture
def trainer_of(make_model, tmp_path):
    def make(**options):
        model, processor = make_model(head="scorer")
        args = DMCATrainingArguments(tmp_path / "run", use_cpu=True, max_steps=1, disable_tqdm=True, **options)
        return DMCATrainer(model, args, processor, LABELLED)

    return make


def test_only_the_finished_model_is_uploaded_and_to_hub_revision(hub, trainer_of):  # noqa: F811
    where = {"hub_model_id": "someone/tuned", "hub_revision": "trial", "hub_private_repo": True, "hub_token": TOKEN}
    trainer = trainer_of(push_to_hub=True, save_strategy="steps", save_steps=1, **where)
    trainer.train()
    assert not hub.files("someone/tuned", "trial")
    trainer.save_model()
    assert set(hub.files("someone/tuned", "trial")) >= WHOLE_MODEL
    assert not any("optimizer" in name for name in hub.files("someone/tuned", "trial"))
    assert not hub.files("someone/tuned", "main") and hub.repos["someone/tuned"].private

    trainer.push_to_hub(revision="other")
    assert set(hub.files("someone/tuned", "other")) >= WHOLE_MODEL


def test_a_wrong_login_fails_before_training(hub, trainer_of):  # noqa: F811
    with pytest.raises(HfHubHTTPError):
        trainer_of(push_to_hub=True, hub_token="hf_wrong")


def test_the_trained_model_saves_itself_whole(trainer_of, tmp_path):
    trainer = trainer_of(save_strategy="no")
    trainer.train()
    trainer.model.save_pretrained(tmp_path / "saved")
    assert {file.name for file in (tmp_path / "saved").iterdir()} >= WHOLE_MODEL
