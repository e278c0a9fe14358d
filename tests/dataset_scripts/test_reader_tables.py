"""Reading tables: CSV, xlsx and Parquet."""

import bz2
import csv
import gzip
import json
import lzma
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from reading import HEADER, OBJECTS, ROWS, as_csv, as_lines, as_parquet, as_xlsx, notes, trees, turns
from reading import read as read
from xopen import xopen

from dmca.dataset_scripts import csv_files
from dmca.dataset_scripts.reader import read_dialogues
from dmca.dialogues.dialogue import InputError, Turn

EXPECTED = {
    "a": [Turn(ROWS[0][4], "ann", None, "1"), Turn(" NA ", "bo", 0, "007")],
    "b": [Turn(ROWS[1][4], "李雷", None, "1"), Turn("=) nice", None, 0, "2")],
}
SAVED = {
    "plain.csv": as_csv([HEADER, *ROWS]),
    "bom.CSV": "\ufeff" + as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "tabs.tsv": as_csv([HEADER, *ROWS], delimiter="\t"),
    "semicolons.csv": "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "pipes.txt": as_csv([HEADER, *ROWS], delimiter="|"),
    "spaced.csv": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "titled.csv": as_csv([["Comment"], ["Author", "me"], [], HEADER, *ROWS[:2], [" "], *ROWS[2:], [""] * 5]),
    "words.csv": as_csv([["Conversation ID", " ID ", "parentId", "AUTHOR", "Text", ""], *ROWS]),
    "reversed.csv": as_csv(row[::-1] for row in [HEADER, *ROWS]),
    "joined.csv": as_csv([HEADER, *ROWS[:2]]) + "\ufeff" + as_csv([HEADER, *ROWS[2:]]),
    "lines.jsonl": as_lines(OBJECTS),
    "lines.json": as_lines(OBJECTS),
    "no_extension": as_lines(OBJECTS),
    "array.json": json.dumps(OBJECTS, indent=1).replace('""', "NaN"),
    "array.jsonl": json.dumps(OBJECTS, indent=1),
    "excel.txt": as_csv([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "wide.json": json.dumps(OBJECTS, ensure_ascii=False).encode("utf-16-be"),
    "gbk.csv": as_csv([HEADER, *ROWS]).encode("gb18030"),
    "a.csv.gz": gzip.compress(as_csv([HEADER, *ROWS]).encode("gb18030")),
    "a.jsonl.bz2": bz2.compress(as_lines(OBJECTS).encode()),
    "dump.xz": lzma.compress(as_lines(OBJECTS).encode()),
    "units.csv": as_csv([HEADER, ["(code)", "[number]", "", "", ""], *ROWS]),
    "totals.csv": as_csv([HEADER, *ROWS, ["Total", "4"]]),
    "totals.xlsx": as_xlsx([HEADER, *ROWS, [], ["合计", "=SUM(B2:B5)"]]),
    "pandas.json": json.dumps({name: {n: row[name] for n, row in enumerate(OBJECTS)} for name in HEADER}),
    "pages.json": json.dumps([OBJECTS[:2], OBJECTS[2:]]),
    "wrapped.json": json.dumps({"code": 0, "message": "ok", "result": {"page": 1, "rows": OBJECTS}}),
    "table.parquet": as_parquet(OBJECTS),
    "book.xlsx": as_xlsx([["Notes"]], [["Comments"], [], HEADER, *ROWS[:2]], [HEADER, [], *ROWS[2:]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, name):
    dialogues = read(name, SAVED[name])
    assert turns(dialogues) == turns(dialogues) == EXPECTED
    assert str(dialogues.summary) == "4 comments read"


def test_long_ids_stay_distinct_and_a_repeated_row_counts_once(read):
    reply = "9007199254740992,9007199254740993,b\n"
    dialogues = read("w.csv", "\ufeffid,parent_id,text\n9007199254740993,,a\n" + reply * 2)
    assert turns(dialogues) == {
        "9007199254740993": [Turn("a", None, None, "9007199254740993"), Turn("b", None, 0, "9007199254740992")]
    }
    assert str(dialogues.summary) == "2 comments read; 1 repeat left out"


def test_numbers_are_ids(read):
    big = 2**64 + 1
    lines = as_lines([{"id": big, "text": "a"}, {"id": 5, "parent_id": big, "text": 10}])
    assert trees(read("n.jsonl", lines)) == {str(big): [("a", None), ("10", 0)]}
    rows = [{"id": 1, "parent_id": float("nan"), "text": "a"}, {"id": 2, "parent_id": 1.0, "text": "b"}]
    assert trees(read("n.parquet", as_parquet(rows))) == {"1": [("a", None), ("b", 0)]}
    assert trees(read("n.csv", "id,parent_id,text\n1,,a\n2,1.0,b")) == {"1": [("a", None), ("b", 0)]}


def test_rounded_ids_matter_only_to_reply_links(read):
    dialogues = read("r.csv", "id,post_id,text\n9.0072E+15,5.1E+15,a\n9.0072E+15,5.1E+15,b\n")
    assert turns(dialogues) == {"1": [Turn("a")], "2": [Turn("b")]}
    assert "rounded are not used (4, such as '9.0072E+15')" in notes(dialogues)
    linked = "id,parent_id,text\n9.0072E+15,,a\n9.0072E+15,9.0072E+15,b\n"
    with pytest.raises(InputError, match="line 3: its parent_id .* was rounded.*--column parent_id=$"):
        list(read("r.csv", linked))
    assert trees(read("r.csv", linked, columns={"parent_id": ""})) == {"1": [("a", None)], "2": [("b", None)]}


def test_without_ids_only_a_row_with_an_author_is_a_repeat(read):
    dialogues = read("t.csv", "author,text\nann,good\nbo,good\nann,good\n,good\n,good\n")
    assert [d.id for d in dialogues] == ["1", "2", "4", "5"]


def test_one_column_as_typed(read):
    dialogues = read("t.csv", 'text\nGood screen, bad battery\n"Best" phone; ever\n"two\nlines"\n')
    assert [d.turns[0].text for d in dialogues] == ["Good screen, bad battery", '"Best" phone; ever', "two\nlines"]


def test_a_very_long_cell(read):
    text = "well,\n" * 50_000
    assert trees(read("t.csv", as_csv([["id", "text"], ["x", text]]))) == {"x": [(text, None)]}


def test_chosen_columns_overrule_the_usual_names(read):
    dialogues = read("t.csv", "post_id,text,Said\n7,no,yes\n", columns={"text": "said", "id": "post_id"})
    assert turns(dialogues) == {"7": [Turn("yes", id="7")]}


def test_a_workbook_cannot_hold_a_long_number(read):
    with pytest.raises(InputError, match="row 2: its parent_id .* was rounded"):
        list(read("b.xlsx", as_xlsx([["id", "parent", "text"], [1, 9007199254740993, "a"]])))


def test_the_sample():
    dialogues = read_dialogues(Path(__file__).parents[2] / "examples" / "comments.csv")
    assert [len(dialogue.turns) for dialogue in dialogues] == [6, 5, 4, 6, 4]
    assert str(dialogues.summary) == "25 comments read"


def test_a_product_column_names_each_rows_topic(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text(
        "conversation_id,id,parent_id,Product,Review\ns,1,,Pixel,dim\ns,2,,Razr,slow\ns,3,2,Razr,yes\ns,4,,,hi\n"
    )
    reader = read_dialogues(path)
    [turns] = [dialogue.turns for dialogue in reader]
    expected = [("Pixel", None), ("Razr", None), ("dim", 0), ("slow", 1), ("yes", 3), ("hi", None)]
    assert [(turn.text, turn.reply_to) for turn in turns] == expected
    assert reader.summary.comments == 4
    assert len(next(iter(read_dialogues(path, columns={"topic": ""}))).turns) == 4


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("续航差", "gb18030"), ("這支手機的續航很差", "big5hkscs"), ("It’s great", "cp1252"), ("It’s 好", "utf-8")],
)
@pytest.mark.parametrize("plain_rows", [0, 3])
def test_the_encoding_is_found_however_late_it_shows(read, text, encoding, plain_rows):
    dialogues = read("e.csv", ("text\n" + ("plain " * 20_000 + "\n") * plain_rows + text).encode(encoding))
    assert list(dialogues)[-1].turns == [Turn(text)]
    assert f"e.csv: {encoding}; text=text" in dialogues.summary.lines()[0]


@pytest.mark.parametrize("name", ["e.csv", "e.csv.gz", "e.csv.zst", "e.csv.bz2", "e.csv.xz"])
@pytest.mark.parametrize("rows", [0, 2000])
def test_a_bad_byte_is_named_with_its_place(tmp_path, name, rows):
    before = ("\ufefftext\n" + "续航很差\n" * rows + "屏幕好").encode()
    with xopen(tmp_path / name, "wb", threads=0) as file:
        file.write(before + b"\xff and more\n")
    with pytest.raises(InputError, match=f"byte 0xff at offset {len(before)}, after '.*屏幕好'"):
        list(read_dialogues(tmp_path / name))


def test_a_given_encoding_is_used(read):
    assert trees(read("e.csv", "text\nхорошо".encode("cp1251"), encoding="cp1251")) == {"1": [("хорошо", None)]}
    with pytest.raises(InputError, match="e.csv: it is not all UTF8 text.*--encoding"):
        list(read("e.csv", "text\n续航差".encode("gbk"), encoding="UTF8"))
    with pytest.raises(InputError, match="'hex' is not an encoding"):
        read("e.csv", "text\na", encoding="hex")


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".bz2", ".xz"])
def test_a_compressed_file_is_read_whole_or_refused(tmp_path, suffix):
    path = tmp_path / f"RC_2025{suffix}"
    with xopen(path, "wt", threads=0) as file:
        file.write(as_lines(OBJECTS))
    assert turns(read_dialogues(path)) == EXPECTED
    whole = path.read_bytes()
    for damaged in whole[:-12], b"not packed at all, though named so", whole[:20] + bytes(20) + whole[40:]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="RC_2025.*damaged"):
            list(read_dialogues(path))


@pytest.mark.parametrize("mark", ["\t", ","])
def test_two_stray_quotes_do_not_swallow_the_rows_between(read, mark):
    texts = ['"Loud fan', "fine", "dim", 'a 14"', "last"]
    dialogues = read("q.csv", f"id{mark}text\n" + "".join(f"{n}{mark}{text}\n" for n, text in enumerate(texts, 1)))
    assert [dialogue.turns[0].text for dialogue in dialogues] == texts


def test_a_numbered_list_in_a_cell_is_one_comment(read):
    text = "优点\n1,屏幕好\n2,续航长"
    assert trees(read("q.csv", as_csv([["id", "text"], [1, text]]))) == {"1": [(text, None)]}


@pytest.mark.parametrize("long", ["x" * 3000, 'one ""line"", or\n' * 200])
def test_a_cell_over_the_limit_is_one_bad_record(read, monkeypatch, long):
    monkeypatch.setattr(csv_files, "MAX_CHARACTERS", 1000)
    errors, limit = [], csv.field_size_limit(1000)
    try:
        found = trees(read("l.csv", f'id,text\n1,a\n2,"{long}"\n3,b\n', on_error=errors.append))
    finally:
        csv.field_size_limit(limit)
    assert found == {"1": [("a", None)], "3": [("b", None)]}
    assert str(*errors).endswith("line 3: a cell has more than 1,000 characters, which is the limit")


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_replies_in_a_cell_are_read(read, write):
    replies = write([{"reply": "Mine's loud", "reply_user": "bo", "likes_number": 2}])
    table = as_csv([["comment_user", "comment", "replies"], ["ann", "New fan", replies], ["cy", "Hi", "[]"]])
    expected = {"1": [Turn("New fan", "ann"), Turn("Mine's loud", "bo", 0, likes=2)], "2": [Turn("Hi", "cy")]}
    assert turns(read("i.csv", table)) == turns(read("i.csv", table, columns={"text": "comment"})) == expected
    with pytest.raises(InputError, match="line 2: the replies in 'replies' are broken JSON"):
        list(read("i.csv", as_csv([["comment", "replies"], ["a", replies[:-5]]])))


def test_a_date_that_python_cannot_hold_costs_only_itself(tmp_path):
    times = pyarrow.array([2**62, 1_735_689_600_000], pyarrow.timestamp("ms"))
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a", "b"], "date": times}), tmp_path / "t.parquet")
    assert [d.turns[0].time for d in read_dialogues(tmp_path / "t.parquet")] == [None, "2025-01-01T00:00:00"]


def test_parquet_says_how_it_reads_a_null_reply_to(read):
    chain = {"id": "a", "turns": [{"text": "x", "reply_to": None}, {"text": "y"}]}
    dialogues = read("d.parquet", as_parquet([chain]))
    assert trees(dialogues) == {"a": [("x", None), ("y", 0)]} and "answers the one before" in notes(dialogues)
    linked = {"id": "b", "turns": [{"text": "x", "reply_to": None}, {"text": "y", "reply_to": 0}]}
    dialogues = read("d.parquet", as_parquet([chain, linked]))
    assert trees(dialogues)["a"] == [("x", None), ("y", None)] and "starts a thread" in notes(dialogues)


def test_a_comment_over_the_limit_does_not_cost_its_thread(read, monkeypatch):
    monkeypatch.setattr("dmca.dataset_scripts.comments.MAX_TURN_CHARACTERS", 5)
    errors = []
    assert trees(read("l.csv", "post_id,text\np,a\np,too long\n", on_error=errors.append)) == {"p": [("a", None)]}
    assert "line 3: its text has 8 characters; the limit is 5" in str(*errors)


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    for row in ["text", "product"], ["loud", "Fan"], ["weak"], [], ["dim", "Lamp"], ["fine"]:
        sheet.append(row)
    sheet.merge_cells("B2:B4")
    book.save(tmp_path / "t.xlsx")
    found = [[turn.text for turn in dialogue.turns] for dialogue in read_dialogues(tmp_path / "t.xlsx")]
    assert found == [["Fan", "loud"], ["Fan", "weak"], ["Lamp", "dim"], ["fine"]]
