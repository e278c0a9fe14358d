"""`dmca export`: a complete model folder, on disk and on the Hub."""

from argparse import Namespace
from pathlib import Path

from huggingface_hub import HfApi

from ..checkpoints.hub_folder import hub_repository, save_folder
from ..dialogues.dialogue import InputError
from .loading import load_model


def run(args: Namespace) -> int:
    folder = Path(args.folder)
    # Whatever else the folder held would be overwritten, or published with the model.
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; name a new one")
    model, processor = load_model(args)
    repo_id = args.push and hub_repository(args.push, args.private or None)  # first, so a failed login can be retried
    save_folder(model, processor, folder)
    print(HfApi().upload_folder(repo_id=repo_id, folder_path=folder) if repo_id else folder)
    return 0
