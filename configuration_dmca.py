"""The configuration of a DMCA model."""

from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig

SCALES = ("all", "threads", "tree")
HEADS = ("grids", "scorer", "linker")
ENCODER_TYPES = ("bert", "roberta", "xlm-roberta")
AGGREGATIONS = ("dha", "sha", "concat")
FORMAT_VERSION = 2


def check_encoder(config: PreTrainedConfig) -> None:
    """Refuse an encoder for which packing would silently give wrong states."""
    if config.model_type not in ENCODER_TYPES:
        raise ValueError(f"a {config.model_type!r} encoder is not supported; use one of {', '.join(ENCODER_TYPES)}")
    if getattr(config, "is_decoder", False) or getattr(config, "position_embedding_type", "absolute") != "absolute":
        raise ValueError(f"this {config.model_type!r} encoder is a decoder or has relative positions: not supported")


def first_position(config: PreTrainedConfig) -> int:
    return 0 if config.model_type == "bert" else config.pad_token_id + 1


@strict
class DMCAConfig(PreTrainedConfig):
    """Says which windows, aggregation, losses and head a model has. The defaults are the paper's.

    Args:
        encoder_config: a BERT, RoBERTa or XLM-R configuration, or its dict.
        windows: what the encoder reads by default: "all" runs of turns in each thread, whole "threads" only, or the
            "tree", in which each comment is encoded once and attends to its ancestors.
        head: the paper's "grids"; the quad "scorer", which judges whole candidate quads; or the "linker", which finds
            each opinion and then chooses its target, aspect and theme. `quad_scorer=True` names the second.
        themes: the themes that the linker chooses from.
        ancestor_bias: whether the encoder has learned how much to attend to ancestors; by default, for a "tree".
        aggregation: "dha" (Eqs. 7 to 9 in training, Eq. 10 otherwise), "sha" (always Eq. 10) or "concat" (the
            largest window of each thread alone). Applies to the grids.
        alpha: the weight of the logits that DHA chooses (Eq. 7).
        eta: the weight of the thread loss (Eq. 13); 0 turns it off.
        zeta: the weight of the window loss (Eq. 13); 0 turns it off.
        dialogue_weight: the weight of the dialogue loss, which Eq. 13 fixes at 1; 0 turns it off.
        class_weights: the loss weight of the classes other than none, in the entity, pair and polarity grids.
        grid_size: the width of each class's queries and keys.
        max_span_words: the longest span that can be found.
        scorer_size: the width of the scorer's and the linker's span states.
        head_dropout: dropout on word states and within the head.
        threshold: the lowest score that is reported by default. Until it is tuned, 0 for the grids and else 0.3.
        calibration: slope and intercept on a score's logit, for complete quads and then for those without an aspect.
        int8: unless a dtype is asked for, run in int8 on a CPU with VNNI. For a model that loses no accuracy by it.
        base_encoder: in a delta checkpoint, the encoder that the delta is added to.
        base_revision: in a delta checkpoint, that encoder's commit on the Hub.
        base_fingerprint: in a delta checkpoint, a digest of that encoder's weights.
        format_version: the version of the model folder's format.
    """

    model_type = "dmca"
    sub_configs = {"encoder_config": AutoConfig}  # pyright: ignore[reportIncompatibleMethodOverride, reportAssignmentType]

    encoder_config: Any = None
    windows: str = "all"
    head: str = "grids"
    themes: list | tuple = ()
    ancestor_bias: bool | None = None
    aggregation: str = "dha"
    alpha: float | int = 1.0
    eta: float | int = 1.0
    zeta: float | int = 1.0
    dialogue_weight: float | int = 1.0
    class_weights: list | tuple = (1.0, 5.0, 3.0)
    grid_size: int = 256
    max_span_words: int = 16
    scorer_size: int = 256
    head_dropout: float | int = 0.1
    threshold: float | int | None = None
    calibration: list | tuple = (1.0, 0.0, 1.0, 0.0)
    int8: bool = False
    base_encoder: str | None = None
    base_revision: str | None = None
    base_fingerprint: str | None = None
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"this model folder has format {self.format_version}; upgrade dmca to open it")
        self.format_version = FORMAT_VERSION
        if kwargs.pop("quad_scorer", False):  # how format 1 names its head
            self.head = "scorer"
        for name, allowed in ("windows", SCALES), ("head", HEADS), ("aggregation", AGGREGATIONS):
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")
        encoder = self.encoder_config or {"model_type": "bert"}
        fields = encoder if isinstance(encoder, dict) else encoder.to_dict()
        # The encoder's own name may be a local path, which must not be saved.
        self.encoder_config = AutoConfig.for_model(**{k: v for k, v in fields.items() if k != "_name_or_path"})
        check_encoder(self.encoder_config)
        if self.threshold is None:
            self.threshold = 0.0 if self.head == "grids" else 0.3
        if self.ancestor_bias is None:
            self.ancestor_bias = self.windows == "tree"
        self.themes = list(self.themes)
        self.class_weights, self.calibration = list(self.class_weights), list(self.calibration)
        super().__post_init__(**kwargs)
