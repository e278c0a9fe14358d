"""The stages, and what each may import."""

import ast
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from dmca.checkpoints.remote_code import travelling_modules

ROOT = Path(__file__).resolve().parents[1]
TRAVELLING = [
    "dialogues",
    "configuration_dmca",
    "checkpoints",
    "processing_dmca",
    "modeling_dmca",
    "extraction",
    "pipeline_dmca",
]
STAGES = [*TRAVELLING, "dataset_scripts", "training", "summary", "cli", "__init__"]
NOT_SOURCE = {"benchmarks", "build", "docs", "examples", "runs", "tests"}
COMES_WITH_TRANSFORMERS = {"huggingface_hub", "numpy", "regex", "safetensors", "tokenizers", "torch", "transformers"}


def stage_of(module):
    return module.relative_to(ROOT).parts[0].removesuffix(".py")


def modules():
    folders = [init.parent for init in ROOT.glob("*/__init__.py") if init.parent.name not in NOT_SOURCE]
    return sorted([*ROOT.glob("*.py"), *(module for folder in folders for module in folder.rglob("*.py"))])


def imports(module):
    """What a module imports anywhere, also within functions: the package's own files, and the names of libraries."""
    files, libraries = set(), set()
    for node in ast.walk(ast.parse(module.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            libraries.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = (node.module or "").split(".")
            if not node.level and parts[0] != "dmca":
                libraries.add(parts[0])
                continue
            source = module.parents[node.level - 1].joinpath(*parts) if node.level else ROOT.joinpath(*parts[1:])
            for alias in node.names:
                candidates = source / f"{alias.name}.py", source / "__init__.py", source.with_suffix(".py")
                files.add(next(file for file in candidates if file.exists()))
    return files, libraries


def test_the_root_holds_at_most_six_modules_and_every_folder_is_a_stage():
    assert len(list(ROOT.glob("*.py"))) <= 6
    assert {stage_of(module) for module in modules()} == set(STAGES)


def test_a_stage_imports_only_from_those_above_it():
    offences = []
    for module in modules():
        files, libraries = imports(module)
        offences += [(module, file) for file in files if STAGES.index(stage_of(file)) > STAGES.index(stage_of(module))]
        if "dmca" in libraries:
            offences.append((module, ROOT / "__init__.py"))
    assert offences == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: imports(module)[0] for module in modules()}
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_the_code_that_travels_can_be_laid_flat_and_needs_only_transformers():
    travelling = [module.resolve() for module in travelling_modules()]
    assert {stage_of(module) for module in travelling} == set(TRAVELLING)
    assert len({module.name for module in travelling}) == len(travelling)
    for module in travelling:
        files, libraries = imports(module)
        assert files <= set(travelling), module
        assert libraries - sys.stdlib_module_names <= COMES_WITH_TRANSFORMERS, module
