"""Makes 0.3.0.tar.xz: what that release saved, the quads that it found, and its docs and recipes.

Install commit c945d58 in an environment of its own, and run this with that checkout's folder as the argument.
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import pipeline, set_seed

import dmca

ARCHIVE = Path(__file__).resolve().with_name("0.3.0.tar.xz")
UNSEEN = ["Pixel battery is bad, the screen is superb", "小米14屏幕很顶", "I love my Pixel 9"]


def train_and_save(head: str, dialogues: list) -> None:
    set_seed(0)
    sizes = {"grid_size": 8, "scorer_size": 32, "head_dropout": 0.0}
    model = dmca.DMCAForQuadExtraction.from_encoder("encoder", quad_scorer=head == "scorer", **sizes)
    schedule = {"max_steps": 150, "learning_rate": 5e-3, "head_learning_rate": 1e-2, "save_strategy": "no"}
    args = dmca.DMCATrainingArguments("run", rank=4, per_device_train_batch_size=3, use_cpu=True, **schedule)
    trainer = dmca.DMCATrainer(model, args, dmca.DMCAProcessor.from_encoder("encoder"), dialogues)
    trainer.train()
    trainer.save_model(f"{head}-folder")
    trainer.save_delta(f"{head}-delta", "encoder")


def main(checkout: Path) -> None:
    assert dmca.__file__ and Path(dmca.__file__).resolve().parent == checkout
    sys.path.insert(0, str(checkout / "tests"))
    from samples import LABELLED, build_encoder_folder

    build_encoder_folder("xlm-roberta", Path("encoder"))
    found = {"inputs": [*LABELLED, *UNSEEN]}
    for head in "grids", "scorer":
        train_and_save(head, LABELLED)
        for name in f"{head}-folder", f"{head}-delta":
            pipe = pipeline("dialogue-quad-extraction", model=name, dtype="float32", trust_remote_code=True)
            found[name] = pipe(found["inputs"])
    Path("quads.json").write_text(json.dumps(found))

    shutil.rmtree("run", ignore_errors=True)
    shutil.copytree(checkout / "docs", "docs", ignore=shutil.ignore_patterns("*.png"))
    shutil.copy(checkout / "README.md", "docs")
    shutil.copytree(checkout / "examples/recipes", "recipes")
    shutil.copy(checkout / "examples/comments.csv", ".")
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for entry in sorted(Path().iterdir()):
            archive.add(entry)


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(release)
