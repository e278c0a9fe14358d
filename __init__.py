"""Sentiment quadruples from threaded conversations. Importing registers the Auto classes and the pipeline task."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from transformers import AutoConfig, AutoModel, AutoProcessor

from .checkpoints.shipped import resolve_model
from .configuration_dmca import DMCAConfig
from .dialogues.dialogue import InputError
from .modeling_dmca.encoder.quantization import quantize
from .modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from .pipeline_dmca import DialogueQuadExtractionPipeline, register_pipeline
from .processing_dmca.processing_dmca import DMCAProcessor

if TYPE_CHECKING:
    from .dataset_scripts.diaasq import load_diaasq, write_diaasq_dataset
    from .dataset_scripts.features import quad_features
    from .dataset_scripts.reader import read_dialogues
    from .summary.report import render, write_report
    from .summary.tables import Summary, summarize
    from .training.arguments import DMCATrainingArguments
    from .training.trainer import DMCATrainer

__version__ = "0.4.0"

__all__ = [
    "DMCAConfig",
    "DMCAForQuadExtraction",
    "DMCAProcessor",
    "DMCATrainer",
    "DMCATrainingArguments",
    "DialogueQuadExtractionPipeline",
    "InputError",
    "Summary",
    "load_diaasq",
    "quad_features",
    "quantize",
    "read_dialogues",
    "render",
    "resolve_model",
    "summarize",
    "write_diaasq_dataset",
    "write_report",
]

# Imported on first use, so that extraction does not wait for them.
_LAZY = {
    ".summary.report": ("render", "write_report"),
    ".summary.tables": ("Summary", "summarize"),
    ".dataset_scripts.diaasq": ("load_diaasq", "write_diaasq_dataset"),
    ".dataset_scripts.features": ("quad_features",),
    ".dataset_scripts.reader": ("read_dialogues",),
    ".training.arguments": ("DMCATrainingArguments",),
    ".training.trainer": ("DMCATrainer",),
}


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


AutoConfig.register(DMCAConfig.model_type, DMCAConfig)
AutoModel.register(DMCAConfig, DMCAForQuadExtraction)
AutoProcessor.register(DMCAConfig, DMCAProcessor)
register_pipeline(default_model=resolve_model(None))
