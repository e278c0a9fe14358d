"""What a program hands to the pipeline, as dialogues: strings, records, columns and tables."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np

from .dialogue import Dialogue, InputError
from .dialogue_json import LIKE_REPLY_TO, parse_dialogue

_PANDAS_BLANKS = ("NAType", "NaTType")  # by name, since a model's own code cannot count on pandas


def is_single(inputs: Any) -> bool:
    """Whether `inputs` is one dialogue, and not a collection of them."""
    if isinstance(inputs, str | bytes | Mapping) or _is_pandas_row(inputs):
        return True
    return not isinstance(inputs, Iterable) and not (isinstance(inputs, Sized) and hasattr(inputs, "__getitem__"))


def one_dialogue(item: Any) -> Dialogue:
    """A string, a dialogue's record, a table's row with a text column, or an empty cell.

    Example:
        >>> [turn.text for turn in one_dialogue({"stars": 2, "Text": "battery is bad"}).turns]
        ['battery is bad']
    """
    if _is_pandas_row(item):
        item = item.to_dict()
    if _is_blank(item):
        item = ""
    elif _is_comment(item):
        item = _text_of(item)
    elif isinstance(item, Mapping):
        item = _with_lists(item)
    return parse_dialogue(item, labels=False)


def many_dialogues(inputs: Any) -> Iterator[Dialogue]:
    """The dialogues of a list, a column, a table or a generator, read one at a time."""
    for item in records_of(inputs):
        if isinstance(inputs, list | tuple) and _is_comment(item):
            raise InputError(
                'a list of objects without "turns" is ambiguous: pass {"turns": [...]} for one conversation, '
                "or a list of strings for separate comments"
            )
        yield one_dialogue(_as_text(item))


def records_of(inputs: Any) -> Iterable[Any]:
    """The items of any collection of `inputs`. Those of a data frame are its rows, as dicts."""
    if hasattr(inputs, "itertuples"):  # a data frame, which would iterate over its columns' names
        rows = inputs.itertuples(index=False)
        return (_with_lists(dict(zip(inputs.columns, row, strict=True))) for row in rows)
    if not isinstance(inputs, Iterable):  # a dataset of torch, such as `KeyDataset`
        return (inputs[index] for index in range(len(inputs)))
    return inputs


def _is_comment(item: Any) -> bool:
    return isinstance(item, Mapping) and "turns" not in item and "sentences" not in item


def _text_of(row: Mapping[Any, Any]) -> str:
    """The text of a row that stands alone."""
    columns = [str(name) for name in row]
    for name in columns:
        if LIKE_REPLY_TO.search(name):
            raise InputError(
                f"the rows reply to each other ({name!r}): save them as a file, for dmca.read_dialogues to join into "
                "conversations, or pass the text column to read each alone"
            )
    texts = [value for name, value in row.items() if str(name).strip().lower() == "text"]
    if len(texts) != 1:
        raise InputError(f'a row needs "turns" or one "text" column, but has {columns}; pass the column with the text')
    text = _as_text(texts[0])
    if not isinstance(text, str):
        raise InputError(f'"text" must be a string, not {type(text).__name__}; for a batch of rows, pass its column')
    return text


def _as_text(cell: Any) -> Any:
    """A blank cell as no text, and a comment such as 666, which a table holds as a number, as its digits."""
    if _is_blank(cell):
        return ""
    return str(cell) if isinstance(cell, Real) else cell


def _with_lists(row: Mapping[Any, Any]) -> dict[Any, Any]:
    """pandas holds a cell's list as an array."""
    return {key: cell.tolist() if isinstance(cell, np.ndarray) else cell for key, cell in row.items()}


def _is_blank(cell: Any) -> bool:
    return cell is None or type(cell).__name__ in _PANDAS_BLANKS or (isinstance(cell, Real) and cell != cell)


def _is_pandas_row(item: Any) -> bool:
    """Whether it is what `frame.apply(..., axis=1)` passes: a Series whose labels are the columns' names."""
    if type(item).__name__ != "Series" or item.index.dtype.kind != "O":
        return False
    return any(str(label).strip().lower() in ("text", "turns", "sentences") for label in item.index)
