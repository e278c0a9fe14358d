"""The complete model folder: weights, processor, code and card. It loads offline, without the package."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from transformers.utils import CONFIG_NAME, PROCESSOR_NAME
from transformers.utils.hub import cached_file

from ..dialogues.dialogue import InputError

TASK = "dialogue-quad-extraction"
CARD_NAME = "README.md"
_TRAVELLING = ("*.py", "dialogues/*.py", "checkpoints/*.py", "processing_dmca/*.py", "modeling_dmca/**/*.py")
_AUTO_MAP = {
    "AutoConfig": "configuration_dmca.DMCAConfig",
    "AutoModel": "modeling_dmca.DMCAForQuadExtraction",
    "AutoProcessor": "processing_dmca.DMCAProcessor",
}
_PIPELINES = {TASK: {"impl": "pipeline_dmca.DialogueQuadExtractionPipeline", "pt": ["AutoModel"]}}


def save_folder(model: Any, processor: Any, folder: Path) -> None:
    card = model_card(model)
    model.save_pretrained(folder)
    share_weights(folder, "model*.safetensors")
    processor.save_pretrained(folder)
    _update(folder / CONFIG_NAME, auto_map=_AUTO_MAP, custom_pipelines=_PIPELINES)
    _update(folder / PROCESSOR_NAME, auto_map={"AutoProcessor": _AUTO_MAP["AutoProcessor"]})
    _copy_code(folder)
    if card:
        (folder / CARD_NAME).write_text(card, encoding="utf-8")


def _copy_code(folder: Path) -> None:
    """Copy the pipeline's module and all that it imports, side by side: remote code cannot have folders."""
    root = Path(__file__).parents[1]
    for module in (path for pattern in _TRAVELLING for path in root.glob(pattern) if path.name != "__init__.py"):
        source = re.sub(r"(?m)^( *from \.)[\w.]*\.(\w+ import)", r"\1\2", module.read_text(encoding="utf-8"))
        (folder / module.name).write_text(source, encoding="utf-8")


def share_weights(folder: Path, pattern: str) -> None:
    """Give the weights the permissions of the config: safetensors writes files that only their owner can read."""
    for weights in folder.glob(pattern):
        shutil.copymode(folder / CONFIG_NAME, weights)


def hub_repository(repo_id: str, private: bool | None, token: str | None = None) -> str:
    """The full name of a repository to upload to, created if need be."""
    api = HfApi(token=token)
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
    if private and not api.model_info(repo_id).private:
        raise InputError(f"{repo_id} exists and is public; make it private, or name another repository")
    return repo_id


def model_card(model: Any) -> str | None:
    """The card that training gave the model, or else the one in the folder that it was loaded from."""
    if model.card or not model.name_or_path:
        return model.card
    path = cached_file(
        model.name_or_path,
        CARD_NAME,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return Path(path).read_text(encoding="utf-8") if path else None


def _update(path: Path, **fields: Any) -> None:
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields, indent=2) + "\n", encoding="utf-8")
