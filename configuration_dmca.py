"""The configuration of a DMCA model."""

from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, MODEL_FOR_MASKED_LM_MAPPING_NAMES

SCALES = ("all", "threads", "tree")
HEADS = ("grids", "scorer", "linker")
AGGREGATIONS = ("dha", "sha", "concat")
FORMAT_VERSION = 2
GRIDS_NEED_WINDOWS = 'the grids are computed in windows, which a tree lacks; use windows "all" or "threads"'
_PLAIN_BERTS = ("bert", "roberta", "xlm-roberta", "camembert")
_ROBERTAS = ("roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet", "longformer", "data2vec-text")


def can_pack(config: PreTrainedConfig) -> bool:
    """Whether an encoder is a plain BERT, whose texts can lie end to end. Any other reads padded windows."""
    return config.model_type in _PLAIN_BERTS and getattr(config, "position_embedding_type", "absolute") == "absolute"


def first_position(config: PreTrainedConfig) -> int:
    """The position of a text's first token, which RoBERTa's family counts from after the padding token."""
    return config.pad_token_id + 1 if config.model_type in _ROBERTAS else 0


def check_choice(name: str, value: Any, allowed: tuple[str, ...]) -> None:
    """Raise ValueError unless the `value` of the option `name` is one of those `allowed`."""
    if value not in allowed:
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}")


def check_share(name: str, value: float) -> None:
    """Raise ValueError unless the `value` of the option `name` is between 0 and 1."""
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}")


def _check_encoder(config: PreTrainedConfig, windows: str) -> None:
    kind = config.model_type
    is_causal = kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if is_causal or getattr(config, "is_decoder", False) or config.is_encoder_decoder:
        raise ValueError(f"this {kind!r} model is not supported: it is no bidirectional encoder")
    if windows == "tree" and not can_pack(config):
        raise ValueError(f"a tree needs one of {', '.join(_PLAIN_BERTS)} with absolute positions, not this {kind!r}")


@strict
class DMCAConfig(PreTrainedConfig):
    """Says which windows, aggregation, losses and head a model has. The defaults are the paper's.

    Args:
        encoder_config: a bidirectional encoder's configuration, or its dict.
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
        calibration: slope and intercept on a score's logit, for quads with an aspect and then for those without.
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
        encoder = self.encoder_config or {"model_type": "bert"}
        fields = encoder if isinstance(encoder, dict) else encoder.to_dict()
        # The encoder's own name may be a local path, which must not be saved.
        self.encoder_config = AutoConfig.for_model(**{k: v for k, v in fields.items() if k != "_name_or_path"})
        self.settle()
        super().__post_init__(**kwargs)

    def settle(self) -> None:
        """Fill in the fields whose defaults depend on others, and raise ValueError for a value that cannot be used.

        Loading calls it again, since transformers sets the fields that a caller replaces without checking them.
        """
        if self.threshold is None:
            self.threshold = 0.0 if self.head == "grids" else 0.3
        if self.ancestor_bias is None:
            self.ancestor_bias = self.windows == "tree"
        self.themes = list(self.themes)
        self.class_weights, self.calibration = list(self.class_weights), list(self.calibration)

        check_choice("windows", self.windows, SCALES)
        check_choice("head", self.head, HEADS)
        check_choice("aggregation", self.aggregation, AGGREGATIONS)
        check_share("threshold", self.threshold)
        for name, length in ("class_weights", 3), ("calibration", 4):
            if len(getattr(self, name)) != length:
                raise ValueError(f"{name} must be {length} numbers, not {getattr(self, name)!r}")
        if self.head == "grids" and self.windows == "tree":
            raise ValueError(GRIDS_NEED_WINDOWS)
        _check_encoder(self.encoder_config, self.windows)
