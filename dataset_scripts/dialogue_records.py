"""Records that are whole dialogues: what files add to `parse_dialogue`, and what the reader's options do to them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..dialogues.dialogue import Dialogue, InputError, Turn
from ..dialogues.dialogue_json import parse_dialogue
from .cells import as_count, as_text, whole_characters
from .columns import plain
from .read_summary import TableSummary
from .times import readings


def read_dialogue(value: Any, labels: bool, keep: Sequence[str] | None, summary: TableSummary) -> Dialogue:
    """The dialogue of a record.

    Args:
        labels: whether to check and keep its labels.
        keep: the keys that make up each turn's metadata. With None, it stays as the record has it.
        summary: gains the kept names, and any doubts.
    """
    if isinstance(value, dict) and isinstance(value.get("turns"), list):
        ids = {}
        for index, turn in enumerate(value["turns"]):
            if isinstance(turn, dict) and isinstance(turn.get("id"), str | int):
                ids[str(turn["id"])] = index
        value = value | {"turns": [_mended(turn, ids, summary) for turn in value["turns"]]}
        for quad in value["quads"] if isinstance(value.get("quads"), list) else []:
            with suppress(TypeError, KeyError, ValueError, OverflowError):
                quad["score"] = float(quad["score"])  # 0.50 comes as text
    try:
        dialogue = parse_dialogue(value, labels)
    except RecursionError:
        raise InputError("a name in it is nested thousands deep; an id or a speaker must be a string") from None
    record = value if isinstance(value, dict) else {}
    for index, turn in enumerate(dialogue.turns):
        if keep is not None:
            own = record["turns"][index] if "turns" in record else {}
            turn = replace(turn, metadata=_kept(keep, [turn.metadata or {}, own, record], summary))
        dialogue.turns[index] = _encodable(turn)
    return dialogue


def under_topic(dialogue: Dialogue, topic: str) -> Dialogue:
    """The dialogue with a topic above its roots, as turn 0."""
    turns = [replace(turn, reply_to=0 if turn.reply_to is None else turn.reply_to + 1) for turn in dialogue.turns]
    labels = dialogue.labels and dialogue.labels.map(lambda span: span._replace(turn=span.turn + 1))
    return Dialogue([Turn(topic, topic=True), *turns], dialogue.id, labels)


def _mended(turn: Any, ids: dict[str, int], summary: TableSummary) -> Any:
    """A turn whose parent, time and likes are in the forms that `parse_dialogue` takes."""
    if not isinstance(turn, dict):
        return turn
    turn = dict(turn)
    parent = turn.get("reply_to")
    if isinstance(parent, str):
        name = parent.strip()
        if name in ids:
            turn["reply_to"] = ids[name]
        elif name.isdecimal() and len(name) < 10:
            turn["reply_to"] = int(name)
        elif not name:
            turn["reply_to"] = None
    if isinstance(turn.get("likes"), str):
        turn["likes"] = as_count(turn["likes"])
    time = turn.get("time")
    if time and isinstance(time, str | int) and not _is_iso(time):
        times = set(readings(str(time)).values())
        turn["time"] = times.pop() if len(times) == 1 else None
        if turn["time"] is None:
            summary.doubt("write times as 2025-01-31: those that are ambiguous or no dates are left out", str(time))
    return turn


def _is_iso(time: str | int) -> bool:
    return isinstance(time, str) and time[4:5] == time[7:8] == "-" and time[10:11] in ("", "T")


def _kept(keep: Sequence[str], holders: list[Any], summary: TableSummary) -> dict[str, str] | None:
    """Each name's value in the first holder that has it."""
    kept = {}
    for name in keep:
        for holder in holders:
            key = next((key for key in holder if plain(key) == plain(name)), None)
            if key is not None:
                summary.take("keep", key)
                if text := as_text(holder[key], name).strip():
                    kept[name] = text
                    break
    return kept or None


def _encodable(turn: Turn) -> Turn:
    speaker, name = (value and whole_characters(value) for value in (turn.speaker, turn.id))
    metadata = turn.metadata and {whole_characters(k): whole_characters(v) for k, v in turn.metadata.items()}
    return replace(turn, text=whole_characters(turn.text), speaker=speaker, id=name, metadata=metadata)
