"""`dmca export`: a complete model folder, on disk and on the Hub."""

from argparse import Namespace
from pathlib import Path

import torch

from ..checkpoints import resolve_model
from ..dialogue import InputError
from ..hub_folder import save_folder, upload
from ..modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca import DMCAProcessor


def run(args: Namespace) -> int:
    folder, source = Path(args.folder), resolve_model(args.model)
    # Whatever else the folder held would be overwritten, or published with the model.
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; name a new one")
    model = DMCAForQuadExtraction.from_pretrained(source, dtype=torch.float32)
    save_folder(model, DMCAProcessor.from_pretrained(source), folder)
    print(upload(folder, args.push, args.private or None) if args.push else folder)
    return 0
