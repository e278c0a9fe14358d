"""Tiny models, built locally, and invented dialogues."""

from pathlib import Path

import pytest
import torch
import yaml
from samples import LABELLED, THEMED, build_encoder_folder, write_jsonl

from dmca import DMCAForQuadExtraction, DMCAProcessor


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds DiaASQ and the forum threads."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "diaasq").is_dir():
        pytest.skip("needs the DiaASQ files in ../shared")
    return folder


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """A folder with a random encoder and its tokenizer, for each supported type."""
    root = tmp_path_factory.mktemp("encoders")
    return {kind: str(build_encoder_folder(kind, root / kind)) for kind in ("bert", "roberta", "xlm-roberta")}


@pytest.fixture(scope="session")
def make_model(encoders):
    """Builds an untrained (model, processor); options are those of the config."""

    def make(kind="bert", seed=0, **options):
        torch.manual_seed(seed)
        options = {"grid_size": 16, "scorer_size": 32, "head_dropout": 0.0, **options}
        model = DMCAForQuadExtraction.from_encoder(encoders[kind], **options)
        return model.eval(), DMCAProcessor.from_encoder(encoders[kind])

    return make


@pytest.fixture(scope="session")
def trained(make_model):
    """A (model, processor) with the quad scorer that has learned `samples.LABELLED` by heart. Do not change it."""
    model, processor = make_model(quad_scorer=True, threshold=0.3, windows="threads")
    return _memorise(model, processor, LABELLED)


@pytest.fixture(scope="session")
def linker(make_model):
    """A (model, processor) that reads trees with the linker, and knows `samples.THEMED` by heart. Do not change it."""
    model, processor = make_model(head="linker", windows="tree", themes=["battery", "camera", "overall", "screen"])
    return _memorise(model, processor, THEMED)


def _memorise(model, processor, records):
    batch = processor(records, windows=model.config.windows)
    optimizer = torch.optim.Adam(model.train().parameters(), lr=5e-3, betas=(0.9, 0.95))
    for _ in range(100):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return model.eval(), processor


def _saved(parts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    for part in parts:
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def model_folder(trained, tmp_path_factory):
    """`trained`, saved."""
    return _saved(trained, tmp_path_factory)


@pytest.fixture(scope="session")
def linker_folder(linker, tmp_path_factory):
    """`linker`, saved."""
    return _saved(linker, tmp_path_factory)


@pytest.fixture
def recipe(tmp_path, encoders):
    """Writes a recipe for a tiny model, and returns its path."""
    data = write_jsonl(tmp_path / "data.jsonl", [{**d, "id": f"{d['id']}{i}"} for i in range(2) for d in LABELLED])

    def write(**changes):
        options = {
            "output_dir": str(tmp_path / "run"),
            "encoder": encoders["xlm-roberta"],
            "encoder_options": {"hidden_dropout_prob": 0.1},
            "train": str(data),
            "valid": str(data),
            "quad_scorer": True,
            "scorer_size": 32,
            "grid_size": 16,
            "rank": 4,
            "num_train_epochs": 3,
            "per_device_train_batch_size": 2,
            "learning_rate": 1e-3,
            "logging_steps": 1,
            "bf16": False,
            "use_cpu": True,
            "disable_tqdm": True,
        }
        if "model" in changes:
            del options["encoder_options"]
        path = tmp_path / "recipe.yaml"
        path.write_text(yaml.safe_dump(options | changes))
        return path

    return write
