import csv
import io
import json

import pytest

from dmca.cli.formats import Csv, JsonLines
from dmca.dialogues.dialogue import Dialogue, Quad, Span, Turn


def rows(dialogue, quads, kept=()):
    data = Csv(kept).header + Csv(kept).encode(dialogue, quads)
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def about_everything(text, name="c"):
    span = Span(0, 0, len(text))
    return Dialogue([Turn(text, name, None, name)], name), [Quad(span, span, span, "neg", 0.5)]


def test_a_row_has_the_users_ids_exactly_and_in_a_form_that_is_never_rounded():
    dialogue = Dialogue([Turn("小米14", "A", None, "9007199254740993"), Turn("很差", "B", 0, "007")], "42")
    (row,) = rows(dialogue, [Quad(Span(0, 0, 4), None, Span(1, 0, 2), "neg", 0.91234)])
    assert Csv().header.startswith(b"\xef\xbb\xbf")
    assert list(row.values()) == [
        *("42", "007", "B", "小米14", "", "很差", "neg", "0.9123", "很差", "42#007", "9007199254740993", ""),
        *("0", "0", "4", "", "", "", "1", "0", "2"),
        *("", "", "", ""),
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1 agree", "-1", "@SUM(A1)", "\tx", "\r=1", "  =1", "＝1"])
def test_formula_like_text_stays_text_in_every_column(text):
    (row,) = rows(*about_everything(text, name=text))
    holding = [value for value in row.values() if text in value]
    assert len(holding) == 10
    assert all(value.startswith("'" + text) for value in holding)


@pytest.mark.parametrize("form", [Csv(), Csv(["shop"]), JsonLines(False), JsonLines(True)])
@pytest.mark.parametrize("text", ['a,"b"\r\nc\n', "=x", "cut \ud83d", "\0", "long" * 50_000], ids=range(5))
def test_quads_survive_a_round_trip(form, text):
    dialogue, quads = about_everything(text)
    quads.append(Quad(quads[0].target, None, quads[0].opinion, "pos", 1.0, "price"))
    quads.append(Quad(None, None, quads[0].opinion, "other", 0.25, "=odd, theme"))
    assert form.decode(form.encode(dialogue, quads)) == quads
    assert form.decode(form.header + form.encode(dialogue, [])) == []


def test_half_an_emoji_is_still_valid_json():
    assert json.loads(JsonLines(True).encode(*about_everything("cut \ud83d")))["turns"][0]["text"] == "cut \ud83d"


def test_a_long_comment_is_quoted_around_the_opinion():
    dialogue = Dialogue([Turn("x" * 500 + "Pixel rocks" + "y" * 500)], "c")
    (row,) = rows(dialogue, [Quad(Span(0, 500, 505), None, Span(0, 506, 511), "pos")])
    assert row["context"] == "…" + "x" * 144 + "Pixel rocks" + "y" * 150 + "…"


def compared():
    notes = {"time": "2025-03-01T10:00:00", "likes": 12, "metadata": {"=shop": "+north", "score": "5"}}
    dialogue = Dialogue([Turn("beats Orla", **notes)], "c")
    opinion = Span(0, 0, 5)
    return dialogue, [Quad(None, None, opinion, "pos", 1.0, "price"), Quad(Span(0, 6, 10), None, opinion, "neg")]


def test_new_columns_follow_those_of_0_3_0():
    first, second = rows(*compared(), kept=["=shop", "score"])
    assert ",".join(first) == (
        "conversation_id,comment_id,speaker,target,aspect,opinion,sentiment,score,context,reference,"
        "target_comment_id,aspect_comment_id,target_turn,target_start,target_end,aspect_turn,aspect_start,aspect_end,"
        "opinion_turn,opinion_start,opinion_end,theme,versus,time,likes,'=shop,kept_score"
    )
    assert list(first.values())[-6:] == ["price", "Orla", "2025-03-01T10:00:00", "12", "'+north", "5"]
    assert (first["target"], first["score"], second["versus"]) == ("", "1.0", "(unnamed)")


def test_a_json_quad_has_its_comparison_and_its_comments_notes():
    first, second = json.loads(JsonLines(False).encode(*compared()))["quads"]
    assert (first["target"], first["theme"], first["time"], first["likes"]) == (
        None,
        "price",
        "2025-03-01T10:00:00",
        12,
    )
    assert first["metadata"] == {"=shop": "+north", "score": "5"}
    assert first["versus"] == [second["target"]] and second["versus"] == [None]
