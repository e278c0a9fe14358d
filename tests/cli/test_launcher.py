import os
import subprocess
import sys

import pytest
from dmca_launcher import main
from dmca_launcher.arguments import build_parser

from dmca.configuration_dmca import SCALES


def test_help_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "dmca_launcher", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert all(name in result.stdout for name in ("extract", "inspect", "summarize", "evaluate", "export"))
    assert "argparse" in imported
    assert not imported & {"dmca", "torch", "transformers", "numpy"}


@pytest.mark.parametrize(
    "line",
    [
        "extract",
        "extract a.json --sample",
        "extract a.json --threshold 70",
        "extract a.json --threshold nan",
        "extract a.json --column body",
        "extract a.json --resume --overwrite",
        "evaluate gold.json --model m --predictions p.jsonl",
    ],
)
def test_usage_errors(line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code == 2


@pytest.mark.parametrize("scale", SCALES)
def test_every_window_scale_is_offered(scale):
    assert build_parser().parse_args(["evaluate", "gold.json", "--windows", scale]).windows == scale


def test_a_closed_pipe_ends_in_one_line(model_folder, monkeypatch, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert main(["extract", "--sample", "--model", str(model_folder)]) == 141
    assert capsys.readouterr().err.endswith(" authors.\ndmca: standard output was closed\n")


def test_a_closed_standard_output_matters_only_to_a_job_that_writes_there(model_folder, monkeypatch, tmp_path):
    job = ["extract", "--sample", "--model", str(model_folder)]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert main(job) == 141
        assert main([*job, "-o", str(tmp_path / "q.jsonl")]) == 0
    assert len((tmp_path / "q.jsonl").read_bytes().splitlines()) == 2
