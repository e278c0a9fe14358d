"""The checkpoints that ship inside the package."""

import json
from pathlib import Path

PRETRAINED = Path(__file__).parents[1] / "pretrained"
DEFAULT = "default"


def shipped_models() -> list[str]:
    """The names that `resolve_model` knows."""
    return sorted(config.parent.name for config in PRETRAINED.glob("*/config.json"))


def shipped_encoders() -> set[str]:
    """The Hub ids of the encoders that the shipped deltas are merged into."""
    configs = [json.loads((PRETRAINED / name / "config.json").read_bytes()) for name in shipped_models()]
    return {config["base_encoder"] for config in configs}


def resolve_model(name: str | None) -> str:
    """What to give `from_pretrained` or `pipeline` for a model's name.

    Args:
        name: that of a shipped model, or None for the default one. Any other is a folder or a Hub id, and stays.

    Example:
        >>> Path(resolve_model("small")).is_dir(), resolve_model("someone/my-model")
        (True, 'someone/my-model')
    """
    name = name or DEFAULT
    return str(PRETRAINED / name) if name in shipped_models() else name
