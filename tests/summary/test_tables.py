import csv
import sys

import pytest
from threads import complaint, random_threads, says, thread

from dmca.dialogues.dialogue import InputError
from dmca.summary.shares import wilson_interval
from dmca.summary.tables import summarize

KETTLES = [
    thread(
        says("Orla", aspect="cell", speaker="a", likes=3, time="2025-01-05T23:30:00-05:00", text="one"),
        says("Orla", aspect="cell", speaker="a", text="again"),
        says("Orla", "pos", "price", speaker="a", time="2025-01-06"),
        says("orla", aspect="Cell", speaker="b", likes=40, time="2025-01-20", text="two"),
        says("Orla", aspect="range", text="three"),
        says("Tessel", "pos", over=["Orla"], speaker="c", time="2025-02-10"),
    ),
    thread(says("Orla", "other"), says(None, theme="taste"), says("Orla", "pos", over=["Tessel"])),
]


def rows(frame, *columns):
    return frame[list(columns)].to_numpy().tolist()


def test_products_and_themes():
    summary = summarize(KETTLES)
    assert rows(summary.products, "product", "people", "opinions", "praise", "complaints", "wins", "losses") == [
        ["Orla", 6, 7, 1, 3, 1, 1],
        ["Tessel", 2, 2, 0, 0, 1, 1],
        ["(unnamed)", 1, 1, 0, 1, 0, 0],
    ]
    assert rows(summary.products, "positive_share", "share_low", "share_high")[0] == [2 / 6, *wilson_interval(2 / 6, 5)]
    assert summary.products["spellings"][0] == "Orla (7), orla (1)"
    assert rows(summary.themes, "theme", "positive", "negative", "other")[:2] == [
        ["battery", 1, 4, 1],
        ["price", 1, 0, 0],
    ]


def test_the_interval_is_wilsons():
    # Newcombe (1998), Statistics in Medicine 17, table I
    assert wilson_interval(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_complaints_have_their_aspects_and_varied_quotes():
    summary = summarize(KETTLES)
    top = summary.complaints.iloc[0]
    assert list(top[:5]) == ["Orla", "battery", 3, 43, "cell (2), range (1)"]
    assert [quote.split()[-1] for quote in top[5:]] == ["two", "three", "one"]
    assert rows(summary.most_liked, "kind", "likes") == [["complaint", 40], ["complaint", 3]]
    assert rows(summary.praise, "product", "theme", "people") == [["Orla", "price", 1]]


def test_who_beats_whom():
    found = rows(summarize(KETTLES).comparisons, "winner", "loser", "theme", "people", "people_against")
    assert found == [["Orla", "Tessel", "battery", 1, 1], ["Tessel", "Orla", "battery", 1, 1]]


def test_the_timeline_keeps_quiet_weeks_and_the_exports_clock():
    summary = summarize(KETTLES)
    assert (summary.period, str(summary.timeline["period"][0].date())) == ("week", "2024-12-30")
    assert list(summary.timeline["opinions"]) == [1, 1, 0, 1, 0, 0, 2]


@pytest.mark.parametrize(
    ("first", "period", "count"), [("2025-12-01", "day", 31), ("2025-01-31", "month", 12), ("0001-01-01", "year", 2025)]
)
def test_the_period_suits_the_span(tmp_path, first, period, count):
    summary = summarize([thread(says("Orla", time=first), says("Orla", time="2025-12-31"))])
    assert (summary.period, len(summary.timeline)) == (period, count)
    summary.save(tmp_path / "s.xlsx")


@pytest.mark.parametrize("seed", range(3))
def test_every_table_sums_the_same_opinions(seed, tmp_path):
    summary = summarize(random_threads(seed))
    summary.save(tmp_path / "o.csv")
    with (tmp_path / "o.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["product"] for row in csv.DictReader(file)] == list(summary.opinions["product"])
    opinions = summary.opinions
    assert not opinions.duplicated(["person", "product", "theme", "sentiment"]).any()
    by_product = opinions["product"].value_counts().to_dict()
    for table in (summary.products, summary.themes, summary.trends):
        assert table.groupby("product")["opinions"].sum().to_dict() == by_product
        assert (table["positive"] + table["negative"] + table["other"]).equals(table["opinions"])
    assert (
        dict(rows(summary.products, "product", "people")) == opinions.groupby("product")["person"].nunique().to_dict()
    )
    assert summary.complaints["people"].sum() == (opinions["kind"] == "complaint").sum()
    assert summary.timeline["opinions"].sum() == len(opinions)


def test_kept_columns_never_replace_a_quads_own():
    summary = summarize([thread(says("Orla", metadata={"product": "sku 1", "person": "x", "period": "Q1"}))])
    assert rows(summary.opinions, "product", "kept_product", "kept_person", "period") == [["Orla", "sku 1", "x", "Q1"]]


def test_nothing_gives_empty_tables_with_the_same_columns(tmp_path):
    empty, full = summarize([]), summarize(KETTLES)
    for name, table in empty.tables.items():
        assert table.empty and list(table.columns) == list(full.tables[name].columns)
    assert repr(empty).startswith("Opinions: 0")
    empty.save(tmp_path / "s.xlsx")


def test_the_digest_says_the_findings_and_cannot_steer_a_terminal():
    text = repr(summarize([*KETTLES, thread(says("Wren", text="\x1b[2J\u202e", likes=99))]))
    assert "Orla: 6 people, 33% positive" in text and "Orla, battery: 3 people. “wow orla Cell two”" in text
    assert "[2J" in text and "\x1b" not in text and "\u202e" not in text


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(InputError, match="not a path"):
        summarize("quads.jsonl")
    with pytest.raises(InputError, match=r"must end in \.xlsx"):
        summarize([]).save(tmp_path / "s.xls")


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Bought it in May. The lid on v1.5 is flimsy, sadly! Oh well.", "The lid on v1.5 is flimsy, sadly!"),
        ("Bought it in May.\nIt's flimsy.", "Bought it in May. It's flimsy."),
        ("really " * 30 + "flimsy" + " indeed" * 30, "…" + "really " * 11 + "flimsy" + " indeed" * 11 + "…"),
    ],
)
def test_a_quote_is_a_sentence_of_whole_words(text, quote):
    assert summarize([complaint(text, None, "flimsy", "build")]).complaints["quote_1"][0] == quote


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_a_replaced_file_keeps_its_permissions_and_leaves_no_draft(tmp_path, monkeypatch, platform):
    summary, path = summarize(KETTLES), tmp_path / "o.csv"
    path.touch(0o600)
    mode = path.stat().st_mode
    (tmp_path / ".o.csv.part").write_text("left by a killed job")
    monkeypatch.setattr(sys, "platform", platform)
    summary.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.stat().st_mode == mode and b"Orla" in path.read_bytes()
