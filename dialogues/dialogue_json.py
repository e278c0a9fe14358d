"""The JSON forms of a dialogue: checked on the way in, spelled out on the way out."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from numbers import Real
from typing import Any

import regex

from .derived import versus
from .diaasq_json import DiaASQReader, diaasq_turns
from .dialogue import PAIRS, ROLES, SENTIMENTS, Annotation, Dialogue, InputError, Quad, Span, Turn, naming
from .json_values import is_int, list_at, whole

MAX_TURNS = 100_000
MAX_CHARACTERS = 20_000_000
MAX_TURN_CHARACTERS = 2_000_000  # a turn is split into words at once, at up to 500 bytes a character
LIKE_REPLY_TO = regex.compile(r"(?i)^parent|repl(y|ies).?to")
_LIKE_ASPECT = regex.compile(r"(?i)^\s*asp(ects?)?(.?(span|term))?\s*$")


def parse_dialogue(record: Any, labels: bool = True) -> Dialogue:
    """Check a dialogue, and give it as typed objects.

    Args:
        record: a dialogue, a DiaASQ record or a bare string.
        labels: whether its labels are read too.

    Raises:
        InputError: naming the dialogue and the cause.

    Example:
        >>> parse_dialogue({"turns": [{"text": "Got the Pixel"}, {"text": "battery is bad"}]}).turns[1].reply_to
        0
    """
    if isinstance(record, str):
        record = {"turns": [{"text": record}]}
    if isinstance(record, Dialogue):
        name = record.id
    elif isinstance(record, Mapping):
        name = dialogue_id(record)
    else:
        raise InputError(f'a dialogue is a string or an object with "turns", not {type(record).__name__}')
    with naming("dialogue" if name is None else f"dialogue {name!r}"):
        if isinstance(record, Dialogue):
            return _checked(record)
        return _dialogue(record, name, labels)


def dialogue_id(record: Mapping[str, Any]) -> str | None:
    """The "id" of a `record` or, in DiaASQ's form, its "doc_id"."""
    return _name(record.get("id", record.get("doc_id")))


def span_json(dialogue: Dialogue, span: Span | None) -> dict[str, Any] | None:
    """A span with its text, and with `comment_id` where its turn has an id."""
    if span is None:
        return None
    record = {"text": dialogue.text(span), **span._asdict()}
    if dialogue.turns[span.turn].id is not None:
        record["comment_id"] = dialogue.turns[span.turn].id
    return record


def quad_json(dialogue: Dialogue, quad: Quad[Span]) -> dict[str, Any]:
    """One quad by itself. `quads_json` also marks comparisons."""
    return {
        **{role: span_json(dialogue, span) for role, span in zip(ROLES, quad.spans, strict=True)},
        "sentiment": quad.sentiment,
        "theme": quad.theme,
        "speaker": dialogue.turns[quad.opinion.turn].speaker,
        "score": round(quad.score, 4),
    }


def quads_json(dialogue: Dialogue, quads: Sequence[Quad[Span]]) -> list[dict[str, Any]]:
    """All of a dialogue's quads, with `versus` on each side of a comparison."""
    records = [quad_json(dialogue, quad) for quad in quads]
    for record, rivals in zip(records, versus(dialogue, quads), strict=True):
        if rivals:
            record["versus"] = [span_json(dialogue, target) for target in rivals]
    return records


def turns_json(dialogue: Dialogue) -> list[dict[str, Any]]:
    """The turns of a `dialogue`, each with only those optional fields that it has."""
    records = []
    for turn in dialogue.turns:
        record = {"text": turn.text, "speaker": turn.speaker, "reply_to": turn.reply_to}
        optional = {"id": turn.id, "time": turn.time, "likes": turn.likes, "metadata": turn.metadata}
        record |= {key: value for key, value in optional.items() if value is not None}
        if turn.topic:
            record["topic"] = True
        records.append(record)
    return records


def dialogue_json(dialogue: Dialogue) -> dict[str, Any]:
    """The record that `parse_dialogue` turns into this dialogue again. Scores keep four decimals."""
    record: dict[str, Any] = {"id": dialogue.id, "turns": turns_json(dialogue)}
    labels = dialogue.labels
    if labels is None:
        return record
    record["quads"] = quads_json(dialogue, labels.quads)
    for quad in record["quads"]:
        if labels.targets_named and quad["target"] is not None:
            quad["unnamed"] = False
    record["quads"] += [quad_json(dialogue, quad) | {"unnamed": False} for quad in labels.partial]
    written = Annotation.of(labels.quads + labels.partial)
    for kind, (left, right) in PAIRS.items():
        for pair in sorted(labels.pairs[kind] - written.pairs[kind]):
            spans = {ROLES[left]: span_json(dialogue, pair[0]), ROLES[right]: span_json(dialogue, pair[1])}
            record["quads"].append(dict.fromkeys(ROLES) | spans | {"sentiment": None})
    for role in ROLES:
        lone = sorted(labels.mentions[role] - written.mentions[role])
        if lone:
            record[f"{role}s"] = [span_json(dialogue, span) for span in lone]
    return record


def _dialogue(record: Mapping[str, Any], name: str | None, with_labels: bool) -> Dialogue:
    is_diaasq = "turns" not in record
    if is_diaasq and "sentences" not in record:
        raise InputError('it has neither "turns" nor, as a DiaASQ record has, "sentences"')
    turn_records = diaasq_turns(record) if is_diaasq else list_at(record, "turns")
    dialogue = _checked(Dialogue([_turn(each, index) for index, each in enumerate(turn_records)], name))
    if with_labels and record.get("triplets" if is_diaasq else "quads") is not None:
        dialogue.labels = DiaASQReader(record, dialogue).annotation() if is_diaasq else _labels(record, dialogue)
    return dialogue


def _name(value: Any) -> str | None:
    return None if value is None else str(value)


def _optional(record: Mapping[str, Any], key: str, default: Any, lookalike: regex.Pattern[str], where: str) -> Any:
    """The value of an optional key. Where the key seems misnamed, the default would silently be wrong."""
    if key in record:
        return record[key]
    for other_key in map(str, record):
        if lookalike.search(other_key):
            raise InputError(f'{where} has {other_key!r} but no "{key}"')
    return default


def _checked(dialogue: Dialogue) -> Dialogue:
    count = len(dialogue.turns)
    if count > MAX_TURNS:
        raise InputError(f"it has {count:,} turns; the limit is {MAX_TURNS:,}")
    for index, turn in enumerate(dialogue.turns):
        if turn.reply_to is not None and not (is_int(turn.reply_to) and 0 <= turn.reply_to < count):
            raise InputError(
                f"turn {index} replies to missing turn {turn.reply_to!r}; use an index from 0 to {count - 1}, or null"
            )
        if len(turn.text) > MAX_TURN_CHARACTERS:
            raise InputError(
                f"turn {index} has {len(turn.text):,} characters; the limit for one turn is {MAX_TURN_CHARACTERS:,}"
            )
    size = sum(len(turn.text) for turn in dialogue.turns)
    if size > MAX_CHARACTERS:
        raise InputError(f"it has {size:,} characters; the limit is {MAX_CHARACTERS:,}")
    stranded = set(range(count)).difference(dialogue.reading_order())
    if stranded:
        raise InputError(f"the replies above turn {min(stranded)} form a cycle")
    return dialogue


def _turn(record: Any, index: int) -> Turn:
    """A time, likes, metadata or topic mark of another form is the user's own, and is left alone."""
    if not isinstance(record, Mapping) or "text" not in record or not isinstance(record["text"], str | None):
        raise InputError(f'turn {index} must be an object with a string "text"')
    turn_before = index - 1 if index else None
    likes = whole(record.get("likes"))
    return Turn(
        text=record["text"] or "",
        speaker=_name(record.get("speaker")),
        reply_to=whole(_optional(record, "reply_to", turn_before, LIKE_REPLY_TO, f"turn {index}")),
        id=_name(record.get("id")),
        time=_iso_time(record.get("time")),
        likes=likes if is_int(likes) else None,
        metadata=_metadata(record.get("metadata")),
        topic=record.get("topic") is True,
    )


def _metadata(value: Any) -> dict[str, str] | None:
    if not isinstance(value, Mapping):
        return None
    return {str(key): str(each) for key, each in value.items() if each is not None}


def _iso_time(value: Any) -> str | None:
    if isinstance(value, date):
        return value.isoformat()
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return value


def _span(record: Any, dialogue: Dialogue, where: str) -> Span:
    if not isinstance(record, Mapping) or not all(is_int(whole(record.get(key))) for key in Span._fields):
        raise InputError(f'{where} must be an object with the integers "turn", "start" and "end"')
    span = Span(*(int(record[key]) for key in Span._fields))
    if not 0 <= span.turn < len(dialogue.turns):
        raise InputError(f"{where} is in missing turn {span.turn}")
    if not 0 <= span.start < span.end <= len(dialogue.turns[span.turn].text):
        raise InputError(f"{where} ({span.start} to {span.end}) is empty or outside turn {span.turn}")
    if record.get("text") not in (None, dialogue.text(span)):
        raise InputError(
            f"{where} says {record['text']!r}, but characters {span.start} to {span.end} of turn {span.turn} "
            f"are {dialogue.text(span)!r} (offsets count Unicode code points)"
        )
    return span


def _score(value: Any) -> float:
    """A label needs no score, so anything but a probability counts as certain."""
    return float(value) if isinstance(value, Real) and 0 <= float(value) <= 1 else 1.0


def _labels(record: Mapping[str, Any], dialogue: Dialogue) -> Annotation[Span]:
    labels: Annotation[Span] = Annotation()
    for index, quad in enumerate(list_at(record, "quads")):
        _add_quad(labels, quad, dialogue, f"quad {index}")
    for role in ROLES:
        key = f"{role}s"
        if record.get(key) is not None:
            for index, mention in enumerate(list_at(record, key)):
                labels.mentions[role].add(_span(mention, dialogue, f"{key}[{index}]"))
    return labels


def _add_quad(labels: Annotation[Span], record: Any, dialogue: Dialogue, where: str) -> None:
    """Add an entry of "quads". One without an opinion, or two spans with a null sentiment, is a mere pair."""
    if not isinstance(record, Mapping) or "target" not in record or "opinion" not in record:
        raise InputError(f'{where} must be an object with "target" and "opinion"')
    given = record["target"], _optional(record, "aspect", None, _LIKE_ASPECT, where), record["opinion"]
    spans = []
    for role, span in zip(ROLES, given, strict=True):
        spans.append(None if span is None else _span(span, dialogue, f"the {role} of {where}"))
    target, aspect, opinion = spans

    has_null_sentiment = "sentiment" in record and record["sentiment"] is None
    if opinion is None or (has_null_sentiment and None in (target, aspect)):
        labels.link(target, aspect, opinion)
        return
    sentiment = str(record.get("sentiment")).strip().lower()
    if sentiment not in SENTIMENTS:
        raise InputError(f"{where} has sentiment {record.get('sentiment')!r}; use {', '.join(SENTIMENTS)}")
    theme = str(record.get("theme") or "").strip() or None
    quad = Quad(target, aspect, opinion, sentiment, _score(record.get("score")), theme)
    labels.add(quad, unnamed=record.get("unnamed") is not False)
