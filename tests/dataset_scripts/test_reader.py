"""Reading any kind of file: reply trees, limits and faults."""

import json
import random
import sqlite3
import tracemalloc

import pytest
from reading import HEADER, LABELLED, as_csv, as_lines, trees
from reading import read as read

from dmca.dataset_scripts import reader
from dmca.dataset_scripts.reader import read_dialogues
from dmca.dialogues.dialogue import InputError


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
    monkeypatch.setattr("dmca.dialogues.dialogue_json.MAX_TURNS", 2)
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


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("b.jsonl", '{"turns": [', "line 2: broken JSON at column 12"),
        ("b.jsonl", '{"id": "x", "turns": [{"text": "a", "reply_to": 4}]}', "line 2: dialogue 'x': .*missing turn 4"),
        ("b.jsonl", '{"doc_id": "x", "sentences": ["a"], "replies": []}', "'x': lists of unequal length"),
        ("b.jsonl", json.dumps(LABELLED).replace("9", "99"), "'d': the target of quad 0 .* outside turn 0"),
        ("b.jsonl", '{"turns": "a"}', 'a list as its "turns"'),
        ("b.jsonl", '{"said": "a", "replies": []}', "no 'text' column among .'said'"),
        ("b.jsonl", '{"comments": ["a"]}', "no 'text' column among .'comments'"),
        ("b.jsonl", '{"text": ["a"]}', "text must be a string"),
        ("b.jsonl", '{"parent": 9.007199254740992e+15, "text": "a"}', "was rounded"),
        ("b.jsonl", "42", "not int"),
        ("b.csv", "x,9.0072E+15,a", "line 3: its parent_id 9.0072E.15 was rounded"),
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


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("bare.csv", "1,The fan is very loud\n2,review\n", None, "it has no header"),
        ("empty.csv", " \n", None, "it is empty"),
        ("other.csv", "a,said\n1,x\n", None, "no 'text' column among .'a', 'said'.*--column text=NAME"),
        ("twice.csv", "text,Text\na,b\n", None, "2 columns are named 'text'"),
        ("typo.csv", "text\na\n", {"parent_id": "up"}, "no column 'up'"),
        ("typo.jsonl", '{"text": "a"}', {"parent_id": "up"}, "no column 'up'"),
        ("cut.json", '[\n"a",\n{"turns" 1}]', None, "broken JSON at line 3"),
        ("fake.xlsx", "text\na\n", None, "not an xlsx workbook"),
        ("fake.parquet", "text\na\n", None, "not a Parquet file"),
        ("dump.zip", "x", None, "unpack it"),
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


def test_a_full_temporary_folder_is_named(read, monkeypatch):
    connect = sqlite3.connect

    def cramped(*args, **options):
        database = connect(*args, **options)
        database.execute("PRAGMA max_page_count = 20")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(InputError, match="temporary folder .*is full.*SQLITE_TMPDIR"):
        list(read("f.csv", "text\n" + ("word " * 1000 + "\n") * 50))


FAILING = {  # conversations, comments, replies, authors, and the last text
    "absent_reply_to.parquet": (1, 2, 1, 0, "The battery is terrible"),
    "bilibili_api.json": (1, 2, 1, 2, "但是续航太差了"),
    "discord.json": (1, 2, 1, 2, "The battery is terrible"),
    "discourse.json": (1, 2, 1, 2, "The battery is terrible"),
    "gbk.csv": (3, 3, 0, 3, "下个月会降价"),
    "instagram_replies.csv": (1, 2, 1, 2, "The battery is terrible"),
    "odd_timestamp.parquet": (1, 1, 0, 0, "a"),
    "praw_authors.csv": (1, 2, 1, 1, "is terrible"),
    "praw_post_title.csv": (2, 4, 2, 0, "is great"),
    "reddit_entities.jsonl": (1, 1, 0, 1, "AT&T"),
    "reply_to_as_text.jsonl": (1, 2, 1, 0, "is terrible"),
    "stray_quote.tsv": (102, 102, 0, 0, "last"),
    "text_column_empty.csv": (2, 2, 0, 0, "is great"),
    "total_row.xlsx": (2, 5, 3, 5, "续航一般"),
    "twitter_v2.jsonl": (1, 2, 1, 2, "is terrible"),
    "type_cell_as_header.csv": (4, 4, 0, 0, "is weak"),
    "weibo_1dyer.csv": (1, 2, 1, 2, "续航太差了"),
    "weibo_crawler.csv": (1, 2, 0, 2, "续航太差了"),
    "weibospider.jsonl": (1, 2, 1, 2, "续航太差了"),
    "youtube_api.json": (1, 2, 1, 2, "is terrible"),
}


@pytest.mark.parametrize("name", FAILING)
def test_files_in_the_shape_of_public_exports(shared, name):
    dialogues = read_dialogues(shared / "failing" / name)
    last, summary = list(dialogues)[-1].turns[-1], dialogues.summary
    assert (summary.conversations, summary.comments, summary.replies, summary.authors) == FAILING[name][:4]
    assert last.text.endswith(FAILING[name][4])
