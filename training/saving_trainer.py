"""What the Trainer writes: checkpoints that hold only the trained weights, the model folder, and its upload."""

from pathlib import Path
from typing import Any

from safetensors.torch import save_file
from transformers import Trainer
from transformers.utils import SAFE_WEIGHTS_NAME

from ..checkpoints.upload import Upload
from .optimizing import check_finite
from .run_folder import trained_tensors


class SavingTrainer(Trainer):
    """The part of `DMCATrainer` that writes files. The model saves and uploads itself, with its processor."""

    args: Any
    model: Any

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Write a complete model folder, by default to `args.output_dir`, and upload it if `args.push_to_hub`."""
        folder = Path(output_dir or self.args.output_dir)
        if _internal_call:
            self._save_trained_tensors(folder)
            return
        if self.args.should_save:
            self.model.save_pretrained(folder)
        if self.args.push_to_hub:
            self.push_to_hub()

    def _save_trained_tensors(self, checkpoint: Path) -> None:
        tensors = trained_tensors(self.model)
        check_finite(tensors.values(), self.state.global_step)  # so that no sound checkpoint makes room for this one
        if self.args.should_save:
            checkpoint.mkdir(parents=True, exist_ok=True)
            save_file(tensors, checkpoint / SAFE_WEIGHTS_NAME, {"format": "pt"})

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """Frozen tensors are absent from a checkpoint by design; any other difference means another recipe."""
        trained = {name for name, parameter in self.model.named_parameters() if parameter.requires_grad}
        if load_result.unexpected_keys or trained & set(load_result.missing_keys):
            raise ValueError("the checkpoint is of a different model or rank; use another output_dir")

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """Create the repository and its branch before training, so that a wrong login fails at once."""
        self.push_in_progress = None
        if self.is_world_process_zero():
            self.hub_model_id = Upload(**self._destination(token=token, private=private)).prepare().repo_id

    def push_to_hub(self, commit_message: str | None = None, blocking: bool = True, **options: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Upload a complete model folder to `hub_model_id`, at `hub_revision`.

        Args:
            commit_message: the commit's first line.
            blocking: must be true.
            options: those of the model's `push_to_hub`, which replace the training arguments'.
        """
        if not blocking:
            raise ValueError("blocking=False cannot apply: the upload is made from a temporary folder")
        if not self.is_world_process_zero():
            return None
        return self.model.push_to_hub(commit_message=commit_message, **self._destination(**options))

    def _destination(self, **options: Any) -> dict[str, Any]:
        from_arguments = {
            "repo_id": self.args.hub_model_id or Path(self.args.output_dir).absolute().name,
            "private": self.args.hub_private_repo,
            "token": self.args.hub_token,
            "revision": self.args.hub_revision,
        }
        return from_arguments | {name: value for name, value in options.items() if value is not None}

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """A checkpoint is no model by itself, so only the finished model is uploaded."""
