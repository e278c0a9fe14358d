"""The wheel and a git URL, installed and run outside the checkout. pip fetches setuptools to build them."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import dmca

pytestmark = pytest.mark.download
ROOT = Path(__file__).resolve().parents[1]
NOT_INSTALLED = ("benchmarks/", "cli/launcher/", "docs/", "examples/", "tests/", ".")
PIP = [sys.executable, "-m", "pip", "--quiet"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the checkout's files as they are now, in a folder whose name is no Python identifier."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("a-clone")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.compression=0"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]:
        run(*git, *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository)
    return folder / f"dmca-{dmca.__version__}-py3-none-any.whl"


def test_the_wheel_holds_every_file_of_the_package_and_is_under_95_mb(repository, wheel):
    tracked = run("git", "ls-files", cwd=repository).splitlines()
    expected = {name for name in tracked if not name.startswith(NOT_INSTALLED)}
    expected -= {"CHANGELOG.md", "LICENSE", "README.md", "pyproject.toml"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name.removeprefix("dmca/") for name in archive.namelist() if name.startswith("dmca/")} == expected
    assert wheel.stat().st_size < 95e6


@pytest.mark.parametrize(("source", "model"), [("wheel", "default"), ("git", "small")])
def test_it_installs_and_reads_the_sample_outside_the_checkout(repository, wheel, tmp_path, source, model):
    site = tmp_path / "site"
    run(*PIP, "install", "--no-deps", "--target", site, wheel if source == "wheel" else f"git+{repository.as_uri()}")
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "from importlib.util import find_spec; print(find_spec('dmca').origin)"
    assert Path(run(sys.executable, "-c", where, **outside).strip()).is_relative_to(site)

    output = run(site / "bin/dmca", "extract", "--sample", "--model", model, "--report", "report.html", **outside)
    found = set()
    for line in output.splitlines():
        for quad in json.loads(line)["quads"]:
            if quad["target"] and quad["aspect"]:
                found.add((quad["target"]["text"], quad["aspect"]["text"], quad["sentiment"]))
    assert {("Pixel 9", "camera", "pos"), ("Pixel 9", "battery life", "neg")} <= found
    assert {("小米14", "拍照", "pos"), ("小米14", "续航", "neg")} <= found
    assert "Pixel 9" in (tmp_path / "report.html").read_text(encoding="utf-8")
