"""A model folder in a process that lacks the package."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from loopback_hub import hub  # noqa: F401
from samples import LABELLED
from transformers import pipeline

import dmca

TASK = "dialogue-quad-extraction"
WITHOUT_THE_PACKAGE = """
import json, os, shutil, sys
for absent in "dmca", "accelerate", "datasets", "evaluate", "pandas", "peft", "pyarrow":
    sys.modules[absent] = None
from transformers import AutoModel, AutoProcessor, pipeline
name, dialogues = sys.argv[1], json.loads(sys.argv[2])

def load(name, dtype="float32"):
    return pipeline("dialogue-quad-extraction", model=name, trust_remote_code=True, dtype=dtype)

model = AutoModel.from_pretrained(name, trust_remote_code=True, dtype="float32")
model.save_pretrained("by-the-model")
processor = AutoProcessor.from_pretrained(name, trust_remote_code=True)
batch = processor(dialogues, windows=model.config.windows)
quads = processor.decode(batch, model.predict(**batch))

if sys.modules["torch"].cpu.get_capabilities().get("avx2"):
    rounded = load(name, "int8")
    assert rounded.device.type == "cpu" and list(map(len, rounded(dialogues))) == list(map(len, quads))
    assert type(rounded.model.encoder.encoder.layer[0].output.dense).__name__ == "Int8Linear"
pipe = load(name)
if os.path.isdir(name):
    shutil.rmtree(name)
pipe.save_pretrained("by-the-pipeline")
assert quads == pipe(dialogues) == load("by-the-model")(dialogues) == load("by-the-pipeline")(dialogues)
print(json.dumps(quads))
"""


@pytest.fixture
def parts(request):
    """A model and its processor: `trained`, unless a test names another fixture."""
    return request.getfixturevalue(getattr(request, "param", "trained"))


@pytest.fixture
def exported(parts, tmp_path):
    model, processor = parts
    model.save_pretrained(tmp_path / "exported", processor=processor)
    (tmp_path / "exported/README.md").write_text("# A card\n")
    return tmp_path / "exported"


@pytest.fixture
def expected(parts):
    return pipeline(TASK, model=parts[0], processor=parts[1], device="cpu")(LABELLED)


@pytest.mark.parametrize(("place", "parts"), [("folder", "linker"), ("hub", "trained")], indirect=["parts"])
def test_a_folder_loads_extracts_and_saves_itself_without_the_package(hub, exported, expected, tmp_path, place):
    hub.put("someone/model", exported)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= hub.environment | {"HF_HOME": str(tmp_path / "empty-cache")}
    if place == "folder":
        name, environment["HF_HUB_OFFLINE"] = shutil.copytree(exported, tmp_path / "moved"), "1"
    else:
        name = "someone/model"
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, name, json.dumps(LABELLED)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stderr[-3000:]
    assert all(expected) and json.loads(done.stdout) == expected

    for again in tmp_path / "by-the-model", tmp_path / "by-the-pipeline":
        assert {file.name for file in again.iterdir()} == {file.name for file in exported.iterdir()}
        for file in [*exported.glob("*.py"), exported / "README.md", exported / "model.safetensors"]:
            assert (again / file.name).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("options", [{"task": TASK}, {"trust_remote_code": True}])
def test_with_the_package_none_of_a_folders_code_runs(exported, expected, options):
    for file in exported.glob("*.py"):
        file.write_text("raise SystemExit('the code of the folder ran')\n")
    pipe = pipeline(model=str(exported), dtype="float32", device="cpu", **options)
    assert type(pipe) is dmca.DialogueQuadExtractionPipeline
    assert pipe(LABELLED) == expected
