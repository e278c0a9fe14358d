"""The code that travels with a model. transformers runs only flat remote code, so the stages' folders are removed."""

import re
from pathlib import Path

TASK = "dialogue-quad-extraction"
AUTO_MAP = {
    "AutoConfig": "configuration_dmca.DMCAConfig",
    "AutoModel": "modeling_dmca.DMCAForQuadExtraction",
    "AutoProcessor": "processing_dmca.DMCAProcessor",
}
PIPELINES = {TASK: {"impl": "pipeline_dmca.DialogueQuadExtractionPipeline", "pt": ["AutoModel"]}}

_PIPELINE_FILE = "pipeline_dmca.py"
_RELATIVE_IMPORT = re.compile(r"^(?P<indent> *)from (?P<dots>\.+)(?P<folders>[\w.]*?)(?P<module>\w+) import", re.M)
_FETCH_THE_PIPELINE = (
    "\n\nif False:  # transformers fetches the files that imports name, and a model needs them all to save itself\n"
    "    from .pipeline_dmca import DialogueQuadExtractionPipeline\n"
)


def write_code(folder: Path) -> None:
    """Write the pipeline's module and all that it imports into `folder`, side by side."""
    for module in travelling_modules():
        source = _RELATIVE_IMPORT.sub(r"\g<indent>from .\g<module> import", module.read_text(encoding="utf-8"))
        if module == Path(__file__) and not source.endswith(_FETCH_THE_PIPELINE):
            source += _FETCH_THE_PIPELINE
        (folder / module.name).write_text(source, encoding="utf-8")


def travelling_modules() -> list[Path]:
    """The files of the pipeline and of all that it imports: in the package, or in the flat copy that is running."""
    here = Path(__file__).parent
    root = here if (here / _PIPELINE_FILE).exists() else here.parent
    found = [root / _PIPELINE_FILE]
    for module in found:  # which grows meanwhile
        for statement in _RELATIVE_IMPORT.finditer(module.read_text(encoding="utf-8")):
            package = module.parents[len(statement["dots"]) - 1]
            imported = package.joinpath(*statement["folders"].split("."), statement["module"] + ".py")
            if imported not in found:
                found.append(imported)
    return found
