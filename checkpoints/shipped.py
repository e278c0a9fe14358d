"""The checkpoints that ship inside the package."""

from pathlib import Path

PRETRAINED = Path(__file__).parents[1] / "pretrained"
DEFAULT = "default"


def resolve_model(name: str | None) -> str:
    """The folder of a shipped model, the default one for None. Any other name is a folder or a Hub id, and stays."""
    name = name or DEFAULT
    shipped = {DEFAULT, *(config.parent.name for config in PRETRAINED.glob("*/config.json"))}
    return str(PRETRAINED / name) if name in shipped else name
