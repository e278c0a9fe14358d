"""Sentiment quadruples from threaded conversations. Importing registers the Auto classes and the pipeline task."""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_dmca import DMCAConfig
from .dialogue import InputError
from .modeling_dmca import DMCAForQuadExtraction
from .pipeline_dmca import TASK, DialogueQuadExtractionPipeline
from .processing_dmca import DMCAProcessor

AutoConfig.register(DMCAConfig.model_type, DMCAConfig)
AutoModel.register(DMCAConfig, DMCAForQuadExtraction)
AutoProcessor.register(DMCAConfig, DMCAProcessor)
PIPELINE_REGISTRY.register_pipeline(TASK, DialogueQuadExtractionPipeline, pt_model=AutoModel)
