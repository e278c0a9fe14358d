"""Runs the examples of a page of the docs, with tiny stand-ins for the models and the data that they name."""

import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from dmca_launcher import main
from dmca_launcher.arguments import build_parser
from loopback_hub import TOKEN
from samples import LABELLED, write_jsonl
from transformers.pipelines import PIPELINE_REGISTRY

from dmca.checkpoints import shipped
from dmca.checkpoints.remote_code import TASK
from dmca.dataset_scripts import diaasq
from dmca.training.recipe import read_options

ROOT = Path(__file__).resolve().parents[1]
_BLOCK = re.compile(r"^```(python|sh|bash)\n(.*?)^```", re.M | re.S)
_DIAASQ_RECORD = {
    "doc_id": "0001",
    "sentences": ["Pixel screen is dim", "so it is"],
    "replies": [-1, 0],
    "speakers": [0, 1],
    "triplets": [[0, 1, 1, 2, 3, 4, "neg", "Pixel", "screen", "dim"]],
}


@pytest.fixture
def stand_ins(hub, model_folder, encoders, tmp_path, monkeypatch):
    """A working directory with the files that the docs speak of, and tiny models under the names that they use."""
    for name in "default", "small", "diaasq":
        shutil.copytree(model_folder, tmp_path / "shipped" / name)
    monkeypatch.setattr(shipped, "PRETRAINED", tmp_path / "shipped")
    monkeypatch.setitem(PIPELINE_REGISTRY.supported_tasks[TASK], "default", {"model": (str(model_folder), "main")})
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.put("google-bert/bert-base-chinese", Path(encoders["bert"]))

    folder = tmp_path / "work"
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("data"))
    shutil.copy(ROOT / "examples/comments.csv", folder)
    for name in "gold", "train", "valid", "quads":
        write_jsonl(folder / f"{name}.jsonl", LABELLED)
    write_jsonl(folder / "dump.jsonl", [{"body": "screen is dim"}, {"body": "camera is superb"}])
    for language in "zh", "en":
        (folder / f"jsons_{language}").mkdir()
        for split in "train", "valid", "test":
            (folder / f"jsons_{language}/{split}.json").write_text(json.dumps([_DIAASQ_RECORD]))
        shutil.copytree(folder / f"jsons_{language}", folder / f"DiaASQ/data/dataset/jsons_{language}")
    monkeypatch.setattr(diaasq, "_download", lambda name: folder / name)
    monkeypatch.chdir(folder)
    return folder


def run_examples(page, names=None):
    """Run a page's Python and shell blocks in order, in the working directory. Returns how many there were."""
    blocks, names = _BLOCK.findall(page.read_text(encoding="utf-8")), dict(names or {})
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for command in re.split(r"\n|&&", code.replace("\\\n", " ").replace("[--any_argument VALUE]", "")):
            words = shlex.split(command, comments=True)
            if words:
                _run_command(words[: words.index(">")] if ">" in words else words)
    return len(blocks)


def _run_command(words):
    """Run a command or, if it needs other machines or hours, parse it."""
    if words[0] == "dmca":
        assert main(words[1:]) == 0, words
    elif "dmca_launcher" in words:
        build_parser().parse_args(words[words.index("dmca_launcher") + 1 :])
    elif "examples/train.py" in words:
        script, recipe, *options = words[words.index("examples/train.py") :]
        assert read_options(recipe, options)
        if Path(recipe).stem == "fine-tune":
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(sys, "argv", [script, recipe, *options])
                runpy.run_path(script, run_name="__main__")
    elif words[0] == "python":
        assert (ROOT / words[1]).is_file(), words
    else:
        assert words[0] in ("pip", "pytest", "export"), f"an example of a new kind: {words}"
