"""The "dialogue-quad-extraction" pipeline."""

import copy
from collections.abc import Iterator, Sized
from typing import Any

import torch
from huggingface_hub import CommitInfo
from transformers import AutoModel, Pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from .checkpoints.remote_code import PIPELINES, TASK
from .configuration_dmca import SCALES, DMCAConfig, check_choice, check_share
from .dialogues.dialogue import Annotation, Dialogue, Span
from .dialogues.dialogue_json import quads_json
from .dialogues.pipeline_inputs import is_single, many_dialogues, one_dialogue
from .extraction import annotate
from .modeling_dmca.encoder.hardware import is_automatic
from .modeling_dmca.encoder.quantization import precision

_OPTIONS = ("windows", "threshold", "unnamed", "batch_tokens")


class DialogueQuadExtractionPipeline(Pipeline):
    """Extracts (target, aspect, opinion, sentiment) quads from dialogues.

    Args:
        model: a `DMCAForQuadExtraction`, which peft may wrap.
        device: by default an accelerator where there is one, but the CPU for a model that was asked to run in int8.
        dtype: as in `model.set_dtype`. With "auto", a precision that was named for the model is kept.
        kwargs: `processor`, the other arguments of `Pipeline`, and defaults for the options of a call.

    Example:
        >>> pipe = pipeline("dialogue-quad-extraction")
        >>> [(q["target"]["text"], q["aspect"]["text"], q["sentiment"]) for q in pipe("The Pixel camera is superb")]
        [('Pixel', 'camera', 'pos')]
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    model: Any
    processor: Any

    def __init__(self, model: Any, *args: Any, device: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        kwargs.pop("local_files_only", None)  # `pipeline()` has loaded with it, and passes it on
        if device is None and _was_asked_for_int8(model, dtype):
            device = "cpu"
        super().__init__(model, *args, device=device, **kwargs)
        if self.processor is None:
            raise ValueError("the pipeline needs the model's processor: pass processor=")
        if not is_automatic(dtype):
            model.set_dtype(dtype)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        for name in options:
            if name not in _OPTIONS:
                raise TypeError(f"the pipeline has no option {name!r}; its own are {', '.join(_OPTIONS)}")
        chosen = {name: value for name, value in options.items() if value is not None}
        check_choice("windows", chosen.get("windows", "all"), SCALES)
        check_share("threshold", chosen.get("threshold", 0))
        if chosen.get("unnamed", True) not in (True, False):
            raise ValueError(f"unnamed must be True or False, not {chosen['unnamed']!r}")
        if chosen.get("batch_tokens", 1) < 1:
            raise ValueError(f"batch_tokens must be at least 1, not {chosen['batch_tokens']!r}")
        return {}, chosen, {}

    def __call__(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        inputs: Any,
        *,
        windows: str | None = None,
        threshold: float | None = None,
        unnamed: bool | None = None,
        batch_tokens: int | None = None,
        batch_size: int | None = None,
        num_workers: int | None = None,
    ) -> Any:
        """The quads of one dialogue, or one list of quads for each of many.

        Args:
            inputs: a dialogue (a dict or a string), or many: a list, a column, a `KeyDataset`, or a Dataset or data
                frame of dialogues or with a text column. Those give a list. A generator gives a generator, and is read
                as the results are. An empty cell has no quads.
            windows: how the encoder reads a conversation, as in `DMCAConfig`; by default the model's own way.
            threshold: the lowest score reported; by default the model's own.
            unnamed: whether to report opinions on a product that the thread does not name, as is the default.
            batch_tokens: the size of a batch, across dialogues.
            batch_size: accepted as by every pipeline, and without effect: batches are made by tokens.
            num_workers: likewise.
        """
        _, given, _ = self._sanitize_parameters(
            windows=windows, threshold=threshold, unnamed=unnamed, batch_tokens=batch_tokens
        )
        options = self._forward_params | given
        if is_single(inputs):
            [found] = self._forward([self.preprocess(inputs)], **options)
            return self.postprocess(found)
        results = map(self.postprocess, self._forward(many_dialogues(inputs), **options))
        return list(results) if isinstance(inputs, Sized) else results

    def preprocess(self, input_: Any) -> Dialogue:  # pyright: ignore[reportIncompatibleMethodOverride]
        return one_dialogue(input_)

    def _forward(self, input_tensors: Any, **options: Any) -> Iterator[tuple[Dialogue, Annotation[Span]]]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return annotate(self.model.eval(), self.processor, input_tensors, **options)

    def postprocess(self, model_outputs: tuple[Dialogue, Annotation[Span]]) -> list[dict[str, Any]]:  # pyright: ignore[reportIncompatibleMethodOverride]
        dialogue, found = model_outputs
        return quads_json(dialogue, found.quads)

    def save_pretrained(self, save_directory: Any, **options: Any) -> None:
        """Write a complete model folder, as `model.save_pretrained` does, with this pipeline's processor."""
        self._plain_model().save_pretrained(save_directory, processor=self.processor, **options)

    def push_to_hub(self, repo_id: str, **options: Any) -> CommitInfo:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Upload a complete model folder, as `model.push_to_hub` does, with this pipeline's processor."""
        return self._plain_model().push_to_hub(repo_id, self.processor, **options)

    def _plain_model(self) -> Any:
        """The model or, if peft wraps it, a copy with the adapter merged in."""
        if hasattr(self.model, "merge_and_unload"):
            return copy.deepcopy(self.model).merge_and_unload()
        return self.model


def _was_asked_for_int8(model: Any, dtype: Any) -> bool:
    if is_automatic(dtype):
        return precision(model) == "int8" and not model.has_automatic_dtype
    return dtype in ("int8", torch.int8)


class _InstalledPipelines(dict[str, Any]):
    """A config's `custom_pipelines` where the package is installed: they name the task, but claim no code for it.

    `pipeline()` lists them to find a task that was left out, and asks `task in` them before it runs a folder's code.
    """

    def __contains__(self, task: object) -> bool:
        return False


def register_pipeline(default_model: str) -> None:
    """Make `pipeline()` know the task, and use this class for every DMCA model.

    A folder's own pipeline would need `trust_remote_code`, and would run the installed model with another release's
    code, since transformers prefers installed model classes to a folder's, but not installed pipelines.
    """
    PIPELINE_REGISTRY.register_pipeline(
        TASK, DialogueQuadExtractionPipeline, pt_model=AutoModel, default={"model": (default_model, "main")}
    )
    DMCAConfig.custom_pipelines = property(  # pyright: ignore[reportAttributeAccessIssue]
        fget=lambda config: _InstalledPipelines(PIPELINES),
        fset=lambda config, stored: vars(config).update(custom_pipelines=stored),  # to be saved as it was read
    )
