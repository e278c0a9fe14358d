"""The checkpoints in pretrained/. These tests download their base encoders."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import pipeline

import dmca
from dmca.checkpoints.shipped import PRETRAINED
from dmca.training.quad_metric import QuadMetric

pytestmark = pytest.mark.download
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def pipes():
    small = pipeline("dialogue-quad-extraction", model=dmca.resolve_model("small"))
    return {"default": pipeline("dialogue-quad-extraction"), "small": small}


def brief(quads):
    return {(q["target"]["text"], q["aspect"] and q["aspect"]["text"], q["sentiment"]) for q in quads}


@pytest.mark.parametrize("name", ["default", "small"])
def test_the_delta_is_small(name):
    assert sum(file.stat().st_size for file in (PRETRAINED / name).iterdir()) <= 25e6


@pytest.mark.parametrize("language", ["zh", "en"])
def test_diaasq_validation(shared, pipes, language):
    valid = dmca.load_diaasq(language, shared / "diaasq")["validation"]
    f1 = {
        name: QuadMetric().compute(predictions=pipe(valid), references=valid)["micro"]["f1"]
        for name, pipe in pipes.items()
    }
    assert f1["default"] >= 0.44
    assert f1["small"] >= 0.41


def test_a_built_wheel_reads_the_sample_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"]
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "*venv*"))
    subprocess.run([*pip, source], check=True)
    shutil.rmtree(source)
    modules = [
        path.relative_to(ROOT) for name in ("cli", "dataset_scripts", "training") for path in (ROOT / name).rglob("*.*")
    ]
    wanted = [path for path in modules if not {"__pycache__", "launcher"} & set(path.parts)]
    assert [path for path in wanted if not (tmp_path / "site/dmca" / path).exists()] == []

    script = "import dmca, dmca_launcher, os; assert dmca.__file__.startswith(os.getcwd()); dmca_launcher.main()"
    command = [sys.executable, "-c", script, "extract", "--sample"]
    for options in ["--report", tmp_path / "report.html"], ["--model", "small"]:
        output = subprocess.run([*command, *options], cwd=tmp_path / "site", check=True, capture_output=True).stdout
        english, chinese = (brief(json.loads(line)["quads"]) for line in output.splitlines())
        assert {("Pixel 9", "camera", "pos"), ("Pixel 9", "battery life", "neg")} <= english
        assert {("小米14", "拍照", "pos"), ("小米14", "续航", "neg")} <= chinese
