"""Reading users' files: dialogues, tables, exports and reply trees."""

import csv
import io
import json
import random
import sqlite3
import tracemalloc
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from dmca.dataset_scripts import json_files, reader
from dmca.dataset_scripts.reader import ReadSummary, read_dialogues
from dmca.dialogue import InputError, Turn
from dmca.dialogue_json import parse_dialogue, quad_json, turns_json

HEADER = ["conversation_id", "id", "parent_id", "author", "text"]
ROWS = [
    ["a", "1", "", "ann", 'Got the Pixel, it\'s "great"; really'],
    ["b", "1", "", "李雷", "续航差\n\n屏幕好 😍"],
    ["a", "007", "1", "bo", " NA "],
    ["b", "2", "1", "", "=) nice"],
]
EXPECTED = {
    "a": [Turn(ROWS[0][4], "ann", None, "1"), Turn(" NA ", "bo", 0, "007")],
    "b": [Turn(ROWS[1][4], "李雷", None, "1"), Turn("=) nice", None, 0, "2")],
}
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LABELLED = {
    "id": "d",
    "turns": [{"text": "the Pixel"}, {"text": "is great"}],
    "quads": [
        {"target": {"turn": 0, "start": 4, "end": 9}, "opinion": {"turn": 1, "start": 3, "end": 8}, "sentiment": "pos"}
    ],
}


def as_csv(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_xlsx(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def as_parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), out := io.BytesIO())
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def save_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dialogues(tmp_path / name, **options)

    return save_and_read


def turns(dialogues):
    return {dialogue.id: dialogue.turns for dialogue in dialogues}


def trees(dialogues):
    return {d.id: [(turn.text, turn.reply_to) for turn in d.turns] for d in dialogues}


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


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("named", [True, False])
def test_shuffled_forests_keep_every_link(read, seed, named):
    rng = random.Random(seed)
    parents, roots = {}, {}
    for n in map(str, range(60)):
        parents[n] = rng.choice(list(parents)) if parents and rng.random() < 0.8 else None
        roots[n] = roots.get(parents[n], n)
    rows = [[f"c{int(roots[n]) % 3}" if named else "", n, parent, "", n] for n, parent in parents.items()]
    rng.shuffle(rows)
    dialogues = list(read("f.csv", as_csv([HEADER, *rows])))
    found = [(t.id, None if t.reply_to is None else d.turns[t.reply_to].id) for d in dialogues for t in d.turns]
    assert sorted(found) == sorted(parents.items())
    assert [d.id for d in dialogues] == list(dict.fromkeys(row[0] or roots[row[1]] for row in rows))


def test_orphans_start_threads_and_unlinked_comments_are_not_chained(read):
    rows = [["a", "1", "gone", "", "x"], ["a", "2", "NULL", "", "y"], ["a", "3", "", "", "z"], ["b", "4", "1", "", "w"]]
    dialogues = read("o.csv", as_csv([HEADER, *rows]))
    assert trees(dialogues) == {"a": [("x", None), ("y", None), ("z", None)], "b": [("w", None)]}
    assert dialogues.summary.orphans == 2


def test_a_conversation_past_the_limit_is_read_tree_by_tree(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TURNS", 2)
    rows = [["a", "1", "", "", "x"], ["a", "2", "1", "", "y"], ["a", "3", "", "", "z"], ["3", "4", "", "", "w"]]
    assert trees(read("l.csv", as_csv([HEADER, *rows]))) == {
        "1": [("x", None), ("y", 0)],
        "3#2": [("z", None)],
        "3": [("w", None)],
    }


def test_a_tree_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("dmca.dialogue_json.MAX_TURNS", 2)
    errors = []
    assert [d.id for d in read("l.csv", "id,parent,text\n1,,a\n2,1,b\n3,1,c\n4,,d", on_error=errors.append)] == ["4"]
    assert "line 2: dialogue '1': it has 3 turns" in str(*errors)


@pytest.mark.parametrize("name", ["m.csv", "m.json", "m.jsonl"])
def test_memory_does_not_grow_with_the_file(read, name):
    rows = [{"id": str(n), "text": "word " * 1000} for n in range(1000)]
    content = {"m.csv": as_csv([rows[0], *(row.values() for row in rows)]), "m.json": json.dumps(rows)}
    dialogues = read(name, content.get(name) or as_lines(rows))
    tracemalloc.start()
    count = sum(1 for _ in dialogues)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000 and peak < 2_500_000  # the file is twice that


@pytest.mark.parametrize(
    "row",
    [
        lambda n: ["", "", "", "", "unlinked"],
        lambda n: ["a", n, n + 1, "", "a chain, children first"],
        lambda n: ["a", n, n ^ 1, "", "cycles"],
        lambda n: [n // 2, n % 2 + 1, n % 2, "", "the same ids in each conversation"],
    ],
)
def test_database_work_is_linear(read, monkeypatch, row):
    steps, connect = [], sqlite3.connect

    def counting(*args, **options):
        database = connect(*args, **options)
        database.set_progress_handler(lambda: steps.append(1), 100)
        return database

    def work(size):
        steps.clear()
        assert list(read("w.csv", as_csv([HEADER, *map(row, range(size))]), on_error=lambda error: None))
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert work(2000) < 12 * work(200)


def test_deep_chains(read):
    depth, chain = 3000, [("x", n - 1 if n else None) for n in range(3000)]
    rows = [[n, n - 1 if n else "", "x"] for n in range(depth)]
    assert trees(read("d.csv", as_csv([["id", "parent_id", "text"], *rows]))) == {"0": chain}
    nested = '{"text": "x", "meta": {}, "children": [' * depth + '], "n": [1, 2]}' * depth
    assert trees(read("d.json", nested)) == {"1": chain}
    with pytest.raises(InputError, match="broken JSON at line 1"):
        list(read("d.json", nested[:-1]))


def reddit(kind, **data):
    return {"kind": kind, "data": data}


def listing(*children):
    return reddit("Listing", after=None, children=list(children))


POST = {"id": "p", "author": "op", "title": "Pixel 9", "selftext": "Thoughts?"}
GONE = {"id": "c", "parent_id": "t3_p", "link_id": "t3_p", "author": "[deleted]", "body": "[removed]"}
REPLY = {"id": "d", "parent_id": "t1_c", "link_id": "t3_p", "author": "bo", "body": "good"}
COLUMNS = list(POST | GONE)
REDDIT = {
    "dump.jsonl": as_lines([POST, GONE, REPLY]),
    "table.csv": as_csv([COLUMNS, *([row.get(name) for name in COLUMNS] for row in (POST, GONE, REPLY))]),
    "api.json": json.dumps(
        [
            listing(reddit("t3", **POST)),
            listing(
                reddit("t1", **GONE, replies=listing(reddit("t1", **REPLY, replies=""))),
                reddit("more", id="e", parent_id="t3_p", children=["e", "f"]),
            ),
        ]
    ),
}


@pytest.mark.parametrize("name", REDDIT)
def test_reddit(read, name):
    dialogues = read(name, REDDIT[name])
    assert turns(dialogues) == {
        "p": [Turn("Pixel 9\n\nThoughts?", "op", None, "p"), Turn("", None, 0, "c"), Turn("good", "bo", 1, "d")]
    }
    assert dialogues.summary == ReadSummary(comments=3)


def test_hacker_news(read):
    reply = {"id": 3, "parent_id": 2, "author": "bo", "text": '<p>It&#x27;s <i>slow</i><p>&lt;b&gt; <a href="u">x</a>'}
    gone = {"id": 2, "parent_id": 1, "story_id": 1, "type": "comment", "author": None, "text": None}
    story = {"id": 1, "type": "story", "title": "Pixel <9>", "text": None, "children": [gone | {"children": [reply]}]}
    assert trees(read("hn.json", json.dumps(story))) == {"1": [("Pixel <9>", None), ("", 0), ("It's slow\n\n<b> x", 1)]}


@pytest.mark.parametrize("save", [as_lines, lambda comments: json.dumps({"comments": comments}, indent=4)])
def test_youtube(read, save):
    comments = [{"cid": cid, "text": cid, "author": "@a", "replies": "1"} for cid in ("Ug1", "Ug2", "Ug1.9x")]
    assert trees(read("y.json", save(comments))) == {"Ug1": [("Ug1", None), ("Ug1.9x", 0)], "Ug2": [("Ug2", None)]}


@pytest.mark.parametrize(
    ("header", "top"),
    [
        (["note_id", "comment_id", "parent_comment_id", "user_id", "content"], "11"),
        (["video_id", "comment_id", "parent_comment_id", "creator_hash", "content"], "0"),
        (["conversation_id", "id", "reply-to", "speaker", "text"], None),
        (["root", "id", "reply_to", "user", "text"], None),
    ],
)
def test_mediacrawler_and_convokit(read, header, top):
    rows = [["5", "11", top, "u", "a"], ["5", "12", "11", "v", ""]]
    dialogues = read("c.jsonl", as_lines(dict(zip(header, row, strict=True)) | {"title": "t"} for row in rows))
    assert turns(dialogues) == {"5": [Turn("a", "u", None, "11"), Turn("", "v", 0, "12")]}
    assert dialogues.summary.orphans == 0


def test_dialogue_ids_are_present_and_unique(read):
    first, other = ({"id": 7, "turns": [{"text": text}]} for text in "ab")
    diaasq = {"doc_id": "z", "sentences": ["c", "d"], "replies": [-1, 0]}
    dialogues = read("d.jsonl", as_lines([first, "bare", other, first, diaasq]))
    assert trees(dialogues) == {
        "7": [("a", None)],
        "2": [("bare", None)],
        "7#2": [("b", None)],
        "z": [("c", None), ("d", 0)],
    }
    assert dialogues.summary == ReadSummary(comments=5, repeats=1)


def test_topic_is_the_root_and_labels_follow(read):
    (dialogue,) = read("d.json", json.dumps(LABELLED), topic="Phones", labels=True)
    assert trees([dialogue]) == {"d": [("Phones", None), ("the Pixel", 0), ("is great", 1)]}
    (quad,) = dialogue.labels.quads
    assert (dialogue.text(quad.target), dialogue.text(quad.opinion)) == ("Pixel", "great")
    dialogues = read("t.csv", "post_id,text\n1,a\n1,b\n", topic="Pixel")
    assert trees(dialogues) == {"1": [("Pixel", None), ("a", 0), ("b", 0)]}
    assert dialogues.summary.comments == 2


def test_extraction_output_with_turns_reads_back(read):
    dialogue = parse_dialogue(LABELLED)
    quads = [quad_json(dialogue, quad) for quad in dialogue.labels.quads]
    output = as_lines([{"id": "d", "turns": turns_json(dialogue), "quads": quads}])
    assert list(read("o.jsonl", output, labels=True)) == [dialogue]
    assert [d.labels for d in read("o.jsonl", output)] == [None]


def test_half_an_emoji_is_replaced(read):
    records = [{"turns": [{"text": "a\ud83d"}]}, {"text": "b\ud83d"}]
    assert trees(read("s.jsonl", as_lines(records))) == {"1": [("a\ufffd", None)], "2": [("b\ufffd", None)]}


@pytest.mark.parametrize("chunk", [1, 2, 7, 30])
def test_json_does_not_depend_on_where_its_pieces_end(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
    values = [10**30, 'é\\"😍' * 9, True, None, {"a": [{}, [], -5]}, *OBJECTS]
    (path := tmp_path / "v.json").write_text(json.dumps(values, indent=3))
    assert [record.value for record in json_files.json_records(path)] == values


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("b.jsonl", '{"turns": [', "line 2: broken JSON at column 12"),
        ("b.jsonl", '{"id": "x", "turns": [{"text": "a", "reply_to": 4}]}', "line 2: dialogue 'x': .*missing turn 4"),
        ("b.jsonl", '{"doc_id": "x", "sentences": ["a"], "replies": []}', "'x': lists of unequal length"),
        ("b.jsonl", json.dumps(LABELLED).replace("9", "99"), "'d': the target of quad 0 .* outside turn 0"),
        ("b.jsonl", '{"turns": "a"}', 'a list as its "turns"'),
        ("b.jsonl", '{"said": "a", "replies": []}', "no 'text' column among .'said'"),
        ("b.jsonl", '{"comments": ["a"]}', "must be an object"),
        ("b.jsonl", '{"text": ["a"]}', "text must be a string"),
        ("b.jsonl", '{"id": 9.007199254740992e+15, "text": "a"}', "was rounded"),
        ("b.jsonl", "42", "not int"),
        ("b.csv", "9.0072E+15,,a", "line 3: its id 9.0072E.15 was rounded"),
        ("b.csv", "x,9007199254740992.0,a", "its parent_id .* was rounded"),
        ("b.csv", "first,,other", "line 3: comment 'first' has the id of the one at line 2, but another text"),
        ("b.csv", "x,,one, two", "line 3: the header has 3 cells and this row has 4"),
        ("b.csv", "x", "this row has 1"),
        ("b.csv", 'x,,"open', "line 3: a quoted cell is not closed"),
    ],
)
def test_a_bad_record_is_named_and_costs_nothing_else(read, name, bad, message):
    form = "id,parent_id,text\nfirst,,a\n%s\nlast,,b\n"
    if name == "b.jsonl":
        form = '{"id": "first", "turns": []}\n%s\n{"id": "last", "turns": []}\n'
    with pytest.raises(InputError, match=f"{name}, .*{message}") as raised:
        list(read(name, form % bad, labels=True))
    errors = []
    dialogues = read(name, form % bad, labels=True, on_error=errors.append)
    assert [d.id for d in dialogues] == ["first", "last"]
    assert [str(error) for error in errors] == [str(raised.value)] and dialogues.summary.bad_records == 1


def test_a_cycle_costs_one_comment(read):
    errors = []
    dialogues = read("c.csv", "id,parent_id,text\n3,2,c\n1,2,a\n2,1,b\n4,,d\n", on_error=errors.append)
    assert trees(dialogues) == {"3": [("c", None)], "1": [("a", None)], "4": [("d", None)]}
    assert "line 4: the replies above comment '2' form a cycle" in str(*errors)


def test_a_workbook_cannot_hold_a_long_number(read):
    with pytest.raises(InputError, match="row 2: its id .* was rounded"):
        list(read("b.xlsx", as_xlsx([["id", "text"], [9007199254740993, "a"]])))


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("gbk.csv", "text\n续航差".encode("gbk"), None, "save it as UTF-8"),
        ("wide.json", '["a"]'.encode("utf-16"), None, "save it as UTF-8"),
        ("empty.csv", " \n", None, "it is empty"),
        ("other.csv", "a,said\n1,x\n", None, "no 'text' column among .'a', 'said'.*--column text=NAME"),
        ("twice.csv", "text,Text\na,b\n", None, "2 columns are named 'text'"),
        ("typo.csv", "text\na\n", {"parent_id": "up"}, "no column 'up'"),
        ("typo.jsonl", '{"text": "a"}', {"parent_id": "up"}, "no column 'up'"),
        ("cut.json", '[\n"a",\n{"turns" 1}]', None, "broken JSON at line 3"),
        ("fake.xlsx", "text\na\n", None, "not an xlsx workbook"),
        ("fake.parquet", "text\na\n", None, "not a Parquet file"),
        ("dump.zst", "x", None, "unpack it first"),
    ],
)
def test_an_unreadable_file_always_raises(read, name, content, columns, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        list(read(name, content, columns=columns, on_error=pytest.fail))


def test_a_missing_file_or_unknown_role_is_refused_at_once(read, tmp_path):
    with pytest.raises(InputError, match="absent.csv: there is no such file"):
        read_dialogues(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot be read as 'body'"):
        read("t.csv", "text\na", columns={"body": "text"})


def test_the_sample():
    dialogues = read_dialogues(Path(__file__).parents[2] / "examples" / "comments.csv")
    assert [len(dialogue.turns) for dialogue in dialogues] == [6, 5, 4, 6, 4]
    assert str(dialogues.summary) == "25 comments read"


def test_diaasq_files_read_as_their_records_parse(shared):
    path = shared / "diaasq" / "jsons_zh" / "valid.json"
    assert list(read_dialogues(path, labels=True)) == list(map(parse_dialogue, json.loads(path.read_bytes())))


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
