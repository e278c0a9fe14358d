"""The JSON forms of a dialogue: checked on the way in, spelled out on the way out."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from numbers import Real
from typing import Any

import regex

from .derived import versus
from .dialogue import PAIRS, ROLES, SENTIMENTS, Annotation, Dialogue, InputError, Quad, Span, Turn

MAX_TURNS = 100_000
MAX_CHARACTERS = 20_000_000
_DIAASQ_OTHER = ("neu", "doubt", "amb", "-1")  # the polarities that its scorer counts as "other"
_LIKE_REPLY_TO = regex.compile(r"(?i)^parent|repl(y|ies).?to")
_LIKE_ASPECT = regex.compile(r"(?i)^\s*asp(ects?)?(.?(span|term))?\s*$")


def parse_dialogue(record: Any, labels: bool = True) -> Dialogue:
    """Check a dialogue, a DiaASQ record or a bare string. With `labels=False` its labels are not looked at.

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
        name = _name(record.get("id", record.get("doc_id")))
    else:
        raise InputError(f'a dialogue is a string or an object with "turns", not {type(record).__name__}')
    try:
        if isinstance(record, Dialogue):
            return _checked(record)
        if "turns" in record:
            dialogue, read_labels = Dialogue(_turns(_list(record, "turns")), name), _labels
        elif "sentences" in record:
            dialogue, read_labels = Dialogue(_diaasq_turns(record), name), _diaasq_labels
        else:
            raise InputError('it has neither "turns" nor, as a DiaASQ record has, "sentences"')
        _checked(dialogue)
        if labels:
            dialogue.labels = read_labels(record, dialogue)
    except InputError as error:
        raise InputError(f"dialogue {name!r}: {error}" if name is not None else f"dialogue: {error}") from None
    return dialogue


def span_json(dialogue: Dialogue, span: Span | None) -> dict[str, Any] | None:
    """A span with its text, and with `comment_id` where its turn has an id."""
    if span is None:
        return None
    comment_id = dialogue.turns[span.turn].id
    return {"text": dialogue.text(span), **span._asdict(), **({} if comment_id is None else {"comment_id": comment_id})}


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
    record["quads"] += [quad_json(dialogue, quad) | {"unnamed": False} for quad in labels.partial]
    written = Annotation.of(labels.quads + labels.partial)
    for kind, (left, right) in PAIRS.items():
        for pair in sorted(labels.pairs[kind] - written.pairs[kind]):
            spans = {ROLES[left]: span_json(dialogue, pair[0]), ROLES[right]: span_json(dialogue, pair[1])}
            record["quads"].append(dict.fromkeys(ROLES) | spans | {"sentiment": None})
    for role in ROLES:
        if lone := sorted(labels.mentions[role] - written.mentions[role]):
            record[f"{role}s"] = [span_json(dialogue, span) for span in lone]
    return record


def diaasq_words(dialogue: Dialogue) -> list[Span]:
    """The words that DiaASQ's offsets count: those between spaces, over the whole dialogue."""
    return [
        Span(index, *word.span())
        for index, turn in enumerate(dialogue.turns)
        for word in regex.finditer(r"[^ ]+", turn.text)
    ]


def diaasq_span(dialogue: Dialogue, words: list[Span], start: Any, end: Any, where: str = "") -> Span:
    """The span from one of `diaasq_words` up to another. If that is in a later turn, it ends past its turn's text."""
    if not (_is_int(start) and _is_int(end) and 0 <= start < end <= len(words)):
        fault = f"words {start!r} to {end!r} are no span of the dialogue's {len(words)} words"
        raise InputError(f"{where}: {fault}" if where else fault)
    first, last = words[start], words[end - 1]
    return first._replace(end=last.end if first.turn == last.turn else len(dialogue.turns[first.turn].text) + end)


def diaasq_spans(dialogue: Dialogue, words: list[Span], triplet: list[Any]) -> list[Span | None]:
    """The target, aspect and opinion of a triplet."""
    return [None if triplet[at] == -1 else diaasq_span(dialogue, words, *triplet[at : at + 2]) for at in (0, 2, 4)]


def diaasq_sentiment(polarity: Any) -> str:
    """As in the official scorer, any polarity but pos and neg is other."""
    name = str(polarity).strip().lower()
    return name if name in SENTIMENTS else "other"


def _name(value: Any) -> str | None:
    return None if value is None else str(value)


def _whole(value: Any) -> Any:
    """A whole number as an int, and anything else as it is: a table turns a column with blanks into 0.0, 1.0."""
    return int(float(value)) if isinstance(value, Real) and not isinstance(value, int) and value % 1 == 0 else value


def _is_int(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _list(record: Mapping[str, Any], key: str) -> list[Any]:
    value = record.get(key)
    if not isinstance(value, list | tuple):
        raise InputError(f'"{key}" must be a list')
    return list(value)


def _optional(record: Mapping[str, Any], key: str, default: Any, lookalike: regex.Pattern[str], where: str) -> Any:
    """The value of an optional key. Where the key seems misnamed, the default would silently be wrong."""
    if key in record:
        return record[key]
    if misnamed := next(filter(lookalike.search, map(str, record)), None):
        raise InputError(f'{where} has {misnamed!r} but no "{key}"')
    return default


def _checked(dialogue: Dialogue) -> Dialogue:
    count = len(dialogue.turns)
    if count > MAX_TURNS:
        raise InputError(f"it has {count:,} turns; the limit is {MAX_TURNS:,}")
    for index, turn in enumerate(dialogue.turns):
        if turn.reply_to is not None and not (_is_int(turn.reply_to) and 0 <= turn.reply_to < count):
            raise InputError(
                f"turn {index} replies to missing turn {turn.reply_to!r}; use an index from 0 to {count - 1}, or null"
            )
    if (size := sum(len(turn.text) for turn in dialogue.turns)) > MAX_CHARACTERS:
        raise InputError(f"it has {size:,} characters; the limit is {MAX_CHARACTERS:,}")
    if stranded := set(range(count)).difference(dialogue.reading_order()):
        raise InputError(f"the replies above turn {min(stranded)} form a cycle")
    return dialogue


def _turns(records: list[Any]) -> list[Turn]:
    turns = []
    for index, turn in enumerate(records):
        if not isinstance(turn, Mapping) or "text" not in turn or not isinstance(turn["text"], str | None):
            raise InputError(f'turn {index} must be an object with a string "text"')
        parent = _whole(_optional(turn, "reply_to", index - 1 if index else None, _LIKE_REPLY_TO, f"turn {index}"))
        turns.append(Turn(turn["text"] or "", _name(turn.get("speaker")), parent, _name(turn.get("id")), *_notes(turn)))
    return turns


def _notes(turn: Mapping[str, Any]) -> tuple[str | None, int | None, dict[str, str] | None, bool]:
    """A turn's time, likes, metadata and topic mark. A value of another form is the user's own, and is left alone."""
    likes, metadata = _whole(turn.get("likes")), turn.get("metadata")
    if isinstance(metadata, Mapping):
        metadata = {str(key): str(value) for key, value in metadata.items() if value is not None}
    return (
        _iso_time(turn.get("time")),
        likes if _is_int(likes) else None,
        metadata if isinstance(metadata, dict) else None,
        turn.get("topic") is True,
    )


def _iso_time(value: Any) -> str | None:
    if isinstance(value, date):
        return value.isoformat()
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return value


def _span(record: Any, dialogue: Dialogue, where: str) -> Span:
    if not isinstance(record, Mapping) or not all(_is_int(_whole(record.get(key))) for key in Span._fields):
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


def _labels(record: Mapping[str, Any], dialogue: Dialogue) -> Annotation[Span] | None:
    if record.get("quads") is None:
        return None
    labels: Annotation[Span] = Annotation()
    for index, quad in enumerate(_list(record, "quads")):
        if not isinstance(quad, Mapping) or "target" not in quad or "opinion" not in quad:
            raise InputError(f'quad {index} must be an object with "target" and "opinion"')
        given = quad["target"], _optional(quad, "aspect", None, _LIKE_ASPECT, f"quad {index}"), quad["opinion"]
        target, aspect, opinion = (
            None if span is None else _span(span, dialogue, f"the {role} of quad {index}")
            for role, span in zip(ROLES, given, strict=True)
        )
        sentiment = str(quad.get("sentiment")).strip().lower()
        is_pair = quad.get("sentiment", "") is None and None in (target, aspect)
        if opinion is None or is_pair:
            labels.link(target, aspect, opinion)
            continue
        if sentiment not in SENTIMENTS:
            raise InputError(f"quad {index} has sentiment {quad.get('sentiment')!r}; use {', '.join(SENTIMENTS)}")
        theme = str(quad.get("theme") or "").strip() or None
        found = Quad(target, aspect, opinion, sentiment, _score(quad.get("score")), theme)
        labels.add(found, unnamed=quad.get("unnamed") is not False)
    for role in ROLES:
        if record.get(key := f"{role}s") is not None:
            labels.mentions[role] |= {_span(m, dialogue, f"{key}[{i}]") for i, m in enumerate(_list(record, key))}
    return labels


def _diaasq_turns(record: Mapping[str, Any]) -> list[Turn]:
    sentences, replies = _list(record, "sentences"), _list(record, "replies")
    speakers = [None] * len(sentences) if record.get("speakers") is None else _list(record, "speakers")
    if not len(sentences) == len(replies) == len(speakers):
        raise InputError(
            f"lists of unequal length: {len(sentences)} sentences, {len(replies)} replies, {len(speakers)} speakers"
        )
    return _turns(
        [
            {"text": text, "speaker": speaker, "reply_to": None if parent == -1 else parent}
            for text, speaker, parent in zip(sentences, speakers, replies, strict=True)
        ]
    )


def _diaasq_labels(record: Mapping[str, Any], dialogue: Dialogue) -> Annotation[Span] | None:
    if record.get("triplets") is None:
        return None
    words = diaasq_words(dialogue)

    def span(row: Any, at: int, text_at: int, where: str) -> Span | None:
        if not isinstance(row, list | tuple) or len(row) < at + 2 or not all(map(_is_int, row[at : at + 2])):
            raise InputError(f"{where} must be a list of word offsets")
        start, end = row[at : at + 2]
        if start == -1:
            return None
        found = diaasq_span(dialogue, words, start, end, where)
        if found.end > len(dialogue.turns[found.turn].text):
            raise InputError(f"{where} has a span (words {start} to {end}) that is outside its turn")
        stated, text = row[text_at] if len(row) > text_at else None, dialogue.text(found)
        if stated and "".join(str(stated).split()) != "".join(text.split()):
            raise InputError(f"{where} says {stated!r}, but words {start} to {end} of the dialogue are {text!r}")
        return found

    labels: Annotation[Span] = Annotation()
    for index, row in enumerate(_list(record, "triplets")):
        target, aspect, opinion = (span(row, 2 * role, 7 + role, f"triplet {index}") for role in range(len(ROLES)))
        if len(row) < 7:
            raise InputError(f"triplet {index} has no polarity")
        polarity = str(row[6]).strip().lower()
        if opinion is not None and polarity not in SENTIMENTS + _DIAASQ_OTHER:
            raise InputError(f"triplet {index} has polarity {row[6]!r}; use {', '.join(SENTIMENTS + _DIAASQ_OTHER)}")
        if opinion is None:
            labels.link(target, aspect, opinion)
        else:
            labels.add(Quad(target, aspect, opinion, diaasq_sentiment(polarity)), unnamed=False)
    for role in ROLES:
        if record.get(key := f"{role}s") is not None:
            found = (span(row, 0, 2, f"{key}[{index}]") for index, row in enumerate(_list(record, key)))
            labels.mentions[role].update(filter(None, found))
    return labels
