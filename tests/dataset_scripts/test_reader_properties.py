"""The readers against the standard library's writers, on generated input."""

import csv
import json
from unittest.mock import patch

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reading import as_csv, as_lines
from reading import read as read

from dmca.dataset_scripts import json_files
from dmca.dataset_scripts.markup import by_its_looks
from dmca.dataset_scripts.sites import DELETED
from dmca.dialogues.dialogue import InputError

seeded = settings(
    max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
texts = st.text(st.sampled_from('",;\t\n\r |\\1a好😍') | st.characters(codec="utf-8"), max_size=20)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
keys = st.sampled_from(
    [
        "id",
        "text",
        "title",
        "replies",
        "comments",
        "data",
        "message",
        "parent_id",
        "author",
        "turns",
        "time",
        "likes",
        "code",
        "x",
    ]
)


def values(keys):
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=5), max_leaves=15
    )


@seeded
@given(st.lists(values(texts), max_size=4), st.sampled_from([None, 1]), st.booleans(), st.integers(1, 40))
def test_the_scanner_agrees_with_json(tmp_path, records, indent, escaped, chunk):
    text = json.dumps(records, indent=indent, ensure_ascii=escaped)
    (path := tmp_path / "v.json").write_text(text, encoding="utf-8")
    with patch.object(json_files, "_CHUNK", chunk):
        found = [record.value for record in json_files.json_records(path, "utf-8")]
    assert found == json.loads(text)


@seeded
@given(values(texts))
def test_the_scanner_of_deep_values_agrees_with_json(value):
    text = json.dumps(value)
    assert json_files._Scanner(text)._deep_value() == json.loads(text)


@seeded
@given(
    st.lists(
        texts.filter(lambda text: by_its_looks(text) == text and text.strip() not in DELETED), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_table_reads_as_it_was_written(read, said, separator, quoting, encoding):
    rows = [["id", "text", "author"], *([f"c{n}", text, "ann"] for n, text in enumerate(said))]
    dialogues = read("t.csv", as_csv(rows, delimiter=separator, quoting=quoting).encode(encoding))
    assert [dialogue.turns[0].text for dialogue in dialogues] == said


@seeded
@given(st.text(st.characters()), st.text(min_size=1), st.sampled_from([None, "Fans"]))
def test_offsets_hold_on_any_unicode(read, before, opinion, topic):
    """`before` may have halves of emoji. Two that meet become one character, as in any JSON."""
    before = json.loads(json.dumps(before))
    span = {"turn": 0, "start": len(before), "end": len(before + opinion)}
    record = {"turns": [{"text": before + opinion}], "quads": [{"target": None, "opinion": span, "sentiment": "pos"}]}
    (dialogue,) = read("d.jsonl", as_lines([record]), labels=True, topic=topic)
    assert dialogue.text(dialogue.labels.quads[0].opinion) == opinion
    assert dialogue.turns[-1].text.encode()


@seeded
@given(st.lists(values(keys), max_size=4))
def test_any_json_gives_whole_dialogues_or_a_message(read, records):
    try:
        dialogues = list(read("a.jsonl", as_lines(records), on_error=lambda error: None))
    except InputError as error:
        assert "a.jsonl" in str(error)
    else:
        assert len({dialogue.id for dialogue in dialogues}) == len(dialogues)
        assert all(len(dialogue.reading_order()) == len(dialogue.turns) for dialogue in dialogues)
