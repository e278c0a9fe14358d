"""The examples in docstrings and in docs/python.md, and the reference's lists."""

import doctest
import re
from dataclasses import fields
from importlib import import_module

import pytest
from datasets import Dataset
from documented import ROOT, run_examples, stand_ins  # noqa: F401
from loopback_hub import hub  # noqa: F401
from samples import LABELLED
from test_layout import modules
from transformers import PreTrainedConfig, pipeline

import dmca
from dmca.dataset_scripts import diaasq


def examples():
    """Each docstring that has examples. Those that show what the default model finds need its encoder."""
    for file in modules():
        if ">>>" not in file.read_text(encoding="utf-8"):
            continue
        name = ".".join(["dmca", *file.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")
        for test in doctest.DocTestFinder().find(import_module(name)):
            source = "".join(example.source for example in test.examples if not example.options.get(doctest.SKIP))
            needs_default = re.search(r"\b(pipe|pipeline|predict)\(", source)
            if source:
                yield pytest.param(test, source, id=test.name, marks=[pytest.mark.download] if needs_default else [])


@pytest.fixture(scope="module")
def default_pipe():
    return pipeline("dialogue-quad-extraction")


@pytest.mark.parametrize(("test", "source"), list(examples()))
def test_a_docstrings_examples_give_what_they_show(test, source, request, monkeypatch, tmp_path):
    """They are given `dmca` and its names, `pipeline`, `Dataset`, `pipe`, `model`, `processor` and `data`."""
    names = {name: getattr(dmca, name) for name in dmca.__all__}
    names |= {"dmca": dmca, "pipeline": pipeline, "Dataset": Dataset}
    monkeypatch.chdir(ROOT)
    if request.node.get_closest_marker("download"):
        pipe = request.getfixturevalue("default_pipe")
        names |= {"pipe": pipe, "model": pipe.model, "processor": pipe.processor}
    elif re.search(r"\b(model|processor)\b", source):
        model, processor = request.getfixturevalue("make_model")()
        names |= {"model": model, "processor": processor, "data": {"train": LABELLED, "validation": LABELLED}}
        monkeypatch.chdir(tmp_path)
    if "load_diaasq" in source:
        folder = request.getfixturevalue("shared") / "diaasq"
        monkeypatch.setattr(diaasq, "_download", lambda name: folder / name)

    test.globs = names | test.globs
    for example in test.examples:
        if not example.want:  # an example need not show what a call returns
            example.want, example.options[doctest.ELLIPSIS] = "...", True
    report = []
    failed, _ = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test, out=report.append)
    assert not failed, "".join(report)


def test_the_examples_of_the_python_page_run(stand_ins, hub):
    assert run_examples(ROOT / "docs/python.md") > 0
    assert "someone/my-model" in hub.repos


def test_the_reference_lists_every_public_name_and_config_field():
    listed = set(re.findall(r"`(\w+)[`(]", (ROOT / "docs/reference.md").read_text(encoding="utf-8")))
    own_fields = {field.name for field in fields(dmca.DMCAConfig)} - {field.name for field in fields(PreTrainedConfig)}
    assert {*dmca.__all__, *own_fields} - listed == set()
    assert all(hasattr(dmca, name) for name in dmca.__all__)
