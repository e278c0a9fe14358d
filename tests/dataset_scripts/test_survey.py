"""What the values decide where the names do not."""

import pytest
from reading import as_csv, as_lines, notes, trees, turns
from reading import read as read

from dmca.dialogues.dialogue import InputError, Turn

LOUD, QUIET = "The fan is very loud", "Mine is quiet enough"
LINKED = [(LOUD, None), (QUIET, 0)]


@pytest.mark.parametrize(
    "rows",
    [
        [["id", "above", "text"], ["k7", "", LOUD], ["k9", "k7", QUIET]],
        [["id", "above", "text"], [1, "", LOUD], [2, 1, QUIET]],
        [["id", "ParentRef", "text"], [1, 0, LOUD], [2, 1, QUIET]],
        [["row", "编号", "所属", "text"], [1, 50000001, 0, LOUD], [2, 50000002, 50000001, QUIET]],
        [["id", "key", "parent", "text"], [1, "k7", "", LOUD], [2, "k9", "k7", QUIET]],
        [["id", "same", "up", "up_again", "text"], ["k7", "k7", "", "", LOUD], ["k9", "k9", "k7", "k7", QUIET]],
    ],
)
def test_a_column_of_other_rows_ids_is_the_parent_link(read, rows):
    assert list(trees(read("t.csv", as_csv(rows))).values()) == [LINKED]


@pytest.mark.parametrize(
    ("name", "values"), [("stars", ["", 1, 2]), ("x", [2, 1, 3]), ("reply_count", [0, 1, 2]), ("x", [0, 1, 1])]
)
def test_small_numbers_are_not_taken_for_links(read, name, values):
    dialogues = read("t.csv", as_csv([["id", name, "text"], *([n, v, "a"] for n, v in enumerate(values, 1))]))
    assert len(list(dialogues)) == 3
    assert ("--column parent_id=x" in notes(dialogues)) == (values == [0, 1, 1])


def test_a_count_that_is_blank_for_none_is_no_link(read):
    rows = [[number, ["", 1, "", 2, 1][(number - 1) % 5], LOUD] for number in range(1, 41)]
    dialogues = read("t.csv", as_csv([["id", "Helpful", "text"], *rows]))
    assert len(list(dialogues)) == 40 and "--column parent_id=Helpful" in notes(dialogues)


def test_two_possible_links_are_named(read):
    table = "id,top,up,text\nk1,,,a\nk2,k1,k1,b\nk3,k1,k2,c\n"
    with pytest.raises(InputError, match=r"any of \['top', 'up'\].*--column parent_id=top"):
        list(read("t.csv", table))
    assert trees(read("t.csv", table, columns={"parent_id": "up"})) == {"k1": [("a", None), ("b", 0), ("c", 1)]}
    assert len(list(read("t.csv", table, columns={"parent_id": ""}))) == 3


@pytest.mark.parametrize(
    "rows",
    [
        [["id", "text", "body"], [1, "", LOUD], [2, " ", QUIET]],
        [["id", "comment", "content"], [1, 12, LOUD], [2, 0, QUIET]],
        [["id", "text", "said"], [1, "", LOUD], [2, "", QUIET]],
        [["author", "said", "bio"], ["ann", LOUD, "I like fans a lot"], ["bo", QUIET, "I do not like them"]],
        [["kind", "Customer feedback"], ["comment", LOUD], ["comment", QUIET]],
        [["kind", "role", "the_text"], ["comment", "user", LOUD], ["review", "author", QUIET]],
    ],
)
def test_the_text_is_the_column_that_has_words(read, rows):
    for name, content in (
        ("t.csv", as_csv(rows)),
        ("t.jsonl", as_lines(dict(zip(rows[0], r, strict=True)) for r in rows[1:])),
    ):
        assert [dialogue.turns[0].text for dialogue in read(name, content)] == [LOUD, QUIET]


def test_two_possible_texts_are_named(read):
    table = as_csv([["id", "Good points", "Bad points"], [1, QUIET, LOUD]])
    with pytest.raises(InputError, match=r"""\['Good points', 'Bad points'\].*--column "text=Good points"$"""):
        list(read("t.csv", table))
    assert trees(read("t.csv", table, columns={"text": "Good points"})) == {"1": [(QUIET, None)]}


def test_a_file_without_a_header_is_refused(read):
    for table in f"comment,{LOUD}\ncomment,{QUIET}\n", f"{LOUD}\n{QUIET}\n":
        with pytest.raises(InputError, match="it has no header"):
            list(read("t.csv", table))


def test_names_that_go_with_the_text_come_first(read):
    table = "post_id,author,date,review_id,review_author,review_date,review_text\np,op,2020-01-01,r,ann,2025-01-02,a\n"
    assert turns(read("t.csv", table)) == {"p": [Turn("a", "ann", None, "r", "2025-01-02")]}


def test_the_summary_says_what_was_understood(read):
    dialogues = read("t.csv", "Post ID,ID,Up,User,Body,City\np,k1,,ann,a,Oslo\np,k2,k1,bo,b,\nq,k3,,ann,c,\n")
    list(dialogues)
    reading, unused, counts = dialogues.summary.lines(unused=True)
    assert reading.endswith("t.csv: utf-8; text=Body, conversation_id=Post ID, id=ID, parent_id=Up, author=User")
    assert (unused, counts) == ("  not used: ['City']", "3 comments read: 2 conversations, 1 reply, 2 authors.")


@pytest.mark.parametrize("table", ["id,text,x\n1,,good\n", "id,title,x\n1,Fan,good\n"])
def test_input_without_any_text_gets_a_note(read, table):
    dialogues = read("t.csv", table)
    assert len(list(dialogues)) == 1 and "no comment has a text" in notes(dialogues)


@pytest.mark.parametrize(
    ("own", "parent", "last"),
    [("asin", "parent_asin", "B20"), ("sku", "parent_id", "B20"), ("item", "parent_item", "B1")],
)
def test_reviews_of_a_products_variants_are_no_replies(read, own, parent, last):
    items = [*(f"B{number}" for number in range(20)), last]
    rows = [[item, "B0", f"review {number}"] for number, item in enumerate(items)]
    dialogues = read("t.csv", as_csv([[own, parent, "text"], *rows]))
    assert list(trees(dialogues).values()) == [[(text, None)] for _, _, text in rows]


def test_a_repeated_row_does_not_hide_the_ids(read):
    rows = [[f"k{number}", "k0" if number else "", f"comment {number}"] for number in range(20)]
    dialogues = read("t.csv", as_csv([["key", "parent", "text"], *rows, rows[-1]]))
    assert len(list(dialogues)) == 1 and (dialogues.summary.replies, dialogues.summary.repeats) == (19, 1)
