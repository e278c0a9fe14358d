"""The "dialogue-quad-extraction" pipeline."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi
from transformers import Pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from .checkpoints.hub_folder import TASK, hub_repository, save_folder
from .configuration_dmca import SCALES
from .dialogues.dialogue import Annotation, Dialogue, InputError, Span
from .dialogues.dialogue_json import parse_dialogue, quads_json
from .extraction import annotate
from .modeling_dmca.encoder.quantization import precision


class DialogueQuadExtractionPipeline(Pipeline):
    """Extracts (target, aspect, opinion, sentiment) quads from dialogues.

    Example:
        >>> pipe = pipeline("dialogue-quad-extraction")
        >>> [(q["target"]["text"], q["aspect"]["text"], q["sentiment"]) for q in pipe("The Pixel camera is superb")]
        [('Pixel', 'camera', 'pos')]
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    model: Any
    processor: Any

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # Where the package is installed its model and processor classes are used in place of a folder's own code.
        # Its pipeline must be too, or code of two releases would run together.
        installed = PIPELINE_REGISTRY.supported_tasks.get(TASK)
        if installed and cls.__module__.startswith("transformers_modules."):
            return installed["impl"](*args, **kwargs)
        return super().__new__(cls)

    def __init__(self, model: Any, *args: Any, device: Any = None, **kwargs: Any) -> None:
        if device is None and precision(model) == "int8":
            device = "cpu"  # on an accelerator it would run in float32
        super().__init__(model, *args, device=device, **kwargs)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        chosen = {key: options[key] for key in ("windows", "threshold", "batch_tokens") if options.get(key) is not None}
        if chosen.get("windows", "all") not in SCALES:
            raise ValueError(f"windows must be one of {SCALES}, not {chosen['windows']!r}")
        if not 0 <= chosen.get("threshold", 0) <= 1:
            raise ValueError(f"threshold must be between 0 and 1, not {chosen['threshold']!r}")
        return {}, chosen, {}

    def __call__(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        inputs: Any,
        *,
        windows: str | None = None,
        threshold: float | None = None,
        batch_tokens: int | None = None,
        batch_size: int | None = None,
    ) -> Any:
        """The quads of one dialogue, or one list of quads for each of many.

        Args:
            inputs: a dialogue (a dict or a string), or an iterable of them. A list, tuple or Dataset gives a list;
                a generator gives a generator, and is read as the results are.
            windows: "all" (every scale) or "threads" (the largest only); by default the model's own.
            threshold: the lowest score reported; by default the model's own.
            batch_tokens: the size of a batch, across dialogues.
            batch_size: accepted as by every pipeline, and without effect: batches are made by tokens.
        """
        _, given, _ = self._sanitize_parameters(windows=windows, threshold=threshold, batch_tokens=batch_tokens)
        if hasattr(inputs, "columns"):
            raise InputError("a data frame is no list of dialogues; pass its text column, or save it as a file")
        single = isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable)
        dialogues = map(self.preprocess, [inputs] if single else inputs)
        results = map(self.postprocess, self._forward(dialogues, **self._forward_params | given))
        if single:
            return next(results)
        return list(results) if isinstance(inputs, Sized) else results

    def preprocess(self, input_: Any, **unused: Any) -> Dialogue:  # pyright: ignore[reportIncompatibleMethodOverride]
        return parse_dialogue(input_, labels=False)

    def _forward(self, input_tensors: Any, **options: Any) -> Iterator[tuple[Dialogue, Annotation[Span]]]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return annotate(self.model.eval(), self.processor, input_tensors, **options)

    def postprocess(self, model_outputs: Any, **unused: Any) -> list[dict[str, Any]]:
        dialogue, found = model_outputs
        return quads_json(dialogue, found.quads)

    def save_pretrained(self, save_directory: Any, **unused: Any) -> None:
        """Write a complete model folder: full weights, processor, code and card."""
        save_folder(self.model, self.processor, Path(save_directory))

    def push_to_hub(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, repo_id: str, *, private: bool | None = None, token: str | None = None, **commit: Any
    ) -> Any:
        """Upload a complete model folder. `commit` takes the options of `huggingface_hub.upload_folder`."""
        repo_id = hub_repository(repo_id, private, token)
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return HfApi(token=token).upload_folder(repo_id=repo_id, folder_path=folder, **commit)
