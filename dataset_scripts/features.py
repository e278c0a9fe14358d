"""The type of the pipeline's quads in a `datasets.Dataset`."""

from collections.abc import Mapping
from typing import Any

from datasets import Features, List, Value

from ..dialogues.dialogue import ROLES, Span

_SPAN = {"text": Value("string"), **dict.fromkeys(Span._fields, Value("int32")), "comment_id": Value("string")}
_QUAD = {
    **dict.fromkeys(ROLES, _SPAN),
    **dict.fromkeys(("sentiment", "theme", "speaker"), Value("string")),
    "score": Value("float64"),
    "versus": List(_SPAN),
}


def quad_features(features: Mapping[str, Any] | None = None, column: str = "quads") -> Features:
    """The features for `Dataset.map`, which would otherwise guess them from first rows that may have no quads.

    Args:
        features: those of the dataset's columns that stay.
        column: the one that takes each row's quads.

    Example:
        >>> rows = Dataset.from_dict({"text": ["First!", "The Pixel camera is superb"]})
        >>> features = quad_features(rows.features)
        >>> rows = rows.map(lambda batch: {"quads": pipe(batch["text"])}, batched=True, features=features)
        >>> [len(quads) for quads in rows["quads"]]
        [0, 1]
    """
    return Features({**(features or {}), column: List(_QUAD)})
