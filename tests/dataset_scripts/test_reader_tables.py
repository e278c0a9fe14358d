"""Reading tables: CSV, xlsx and Parquet."""

import csv
import json
from pathlib import Path

import pytest
from reading import HEADER, OBJECTS, ROWS, as_csv, as_lines, as_parquet, as_xlsx, trees, turns
from reading import read as read

from dmca.dataset_scripts.reader import ReadSummary, read_dialogues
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
    "table.parquet": as_parquet(OBJECTS),
    "book.xlsx": as_xlsx([["Notes"]], [["Comments"], [], HEADER, *ROWS[:2]], [HEADER, [], *ROWS[2:]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, name):
    dialogues = read(name, SAVED[name])
    assert turns(dialogues) == turns(dialogues) == EXPECTED
    assert dialogues.summary == ReadSummary(comments=4)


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


def test_a_rounded_id_column_can_be_left_out(read):
    dialogues = read("r.csv", "id,text\n9.0072E+15,a\n9.0072E+15,b\n", columns={"id": ""})
    assert trees(dialogues) == {"1": [("a", None)], "2": [("b", None)]}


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
    with pytest.raises(InputError, match="row 2: its id .* was rounded"):
        list(read("b.xlsx", as_xlsx([["id", "text"], [9007199254740993, "a"]])))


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
