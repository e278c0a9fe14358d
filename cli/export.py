"""`dmca export`: a complete model folder, on disk and on the Hub."""

from argparse import Namespace
from pathlib import Path

from ..checkpoints.hub_folder import STAGE_NAME, save_folder
from ..checkpoints.upload import Upload
from ..dialogues.dialogue import InputError
from .loading import load_model, without_progress_bars


def run(args: Namespace) -> int:
    """Write `args.model` to `args.folder`, and upload it if `args.push` names a repository."""
    folder = Path(args.folder)
    if args.private and not args.push:
        raise InputError("--private is for the repository of --push")
    if _is_taken(folder):
        raise InputError(f"{folder} exists and is not an empty folder; name a new one")
    model, processor = load_model(args)
    upload = Upload(args.push, args.private or None).prepare() if args.push else None
    with without_progress_bars():
        files = save_folder(model, processor, folder)
    print(upload.send(folder, files) if upload else folder)
    return 0


def _is_taken(folder: Path) -> bool:
    """Whether it holds anything but the remains of an export that was killed."""
    if not folder.is_dir():
        return folder.exists()
    return any(entry.name != STAGE_NAME for entry in folder.iterdir())
