"""A model folder with a card, which a test may change, and its model."""

import shutil

import pytest
from transformers import AutoModel


@pytest.fixture
def source(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "source")
    (folder / "README.md").write_text("---\ntags: [old]\nlicense: mit\n---\n# A card\n")
    return folder


@pytest.fixture
def model(source):
    return AutoModel.from_pretrained(source, dtype="float32")
