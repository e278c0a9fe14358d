"""Posts above their comments: from the same row, another sheet or another file."""

import json

import pytest
from reading import as_csv, as_lines, as_xlsx, notes, trees, turns
from reading import read as read

from dmca.dataset_scripts import reader
from dmca.dataset_scripts.reader import read_dialogues
from dmca.dialogues.dialogue import InputError, Turn


@pytest.fixture
def save(tmp_path):
    def save_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content, encoding="utf-8")
        return [tmp_path / name for name in files]

    return save_files


def comments(conversation="post_id"):
    header = ["comment_id", conversation, "parent_comment_id", "content"]
    return [header, [1, 2, 0, "dim"], [2, 1, 0, "loud"], [3, 1, 2, "very"]]


JOINED = {"1": [("Fan\n\nNew", None), ("loud", 0), ("very", 1)], "2": [("Lamp\n\nOld", None), ("dim", 0)]}


@pytest.mark.parametrize(
    ("header", "conversation"),
    [
        (["id", "title", "body"], "post_id"),
        (["id", "title", "selftext"], "submission_id"),
        (["post_id", "post_title", "post_text"], "post_id"),
        (["note_id", "title", "desc"], "note_id"),
        (["aweme_id", "title", "desc"], "aweme_id"),
        (["video_id", "title", "description"], "video_id"),
        (["content_id", "title", "content_text"], "content_id"),
    ],
)
def test_posts_and_comments_are_joined_in_any_order(read, save, tmp_path, header, conversation):
    posts = [header, [1, "Fan", "New"], [2, "Lamp", "Old"]]
    paths = save({"posts.csv": as_csv(posts), "comments.csv": as_csv(comments(conversation))})
    for given in paths, paths[::-1], tmp_path, [tmp_path, paths[0]]:
        dialogues = read_dialogues(given)
        assert (trees(dialogues), str(dialogues.summary)) == (JOINED, "5 comments read")
    creators = [["user_id", "nickname", "desc"], [7, "ann", "I write about fans and lamps"]]
    dialogues = read("book.xlsx", as_xlsx(posts, comments(conversation), creators))
    assert trees(dialogues) == JOINED and "passed over" in notes(dialogues)


def test_a_post_without_a_title_is_known_by_its_comments(save):
    posts = "note_id,content,nickname,brand\n1,新风扇,甲,A\n1,新风扇,甲,A\n9,没人理,乙,B\n"
    paths = save({"contents.csv": posts, "comments.csv": as_csv(comments("note_id"))})
    found = turns(read_dialogues(paths, keep="brand", columns={"parent_id": "parent_comment_id"}))
    brand = {"brand": "A"}
    assert found["1"] == [
        Turn("新风扇", "甲", metadata=brand),
        Turn("loud", None, 0, "2", metadata=brand),
        Turn("very", None, 1, "3", metadata=brand),
    ]
    assert [turn.text for turn in found["9"] + found["2"]] == ["没人理", "dim"]


def test_youtube_videos_and_reddit_dumps_are_joined(save):
    video = {"items": [{"id": "v", "snippet": {"title": "Fan", "description": "New", "channelTitle": "Air"}}]}
    thread = {"items": [{"id": "c", "snippet": {"videoId": "v", "textOriginal": "loud"}}]}
    post = {"id": "p", "title": "Lamp", "selftext": ""}
    comment = {"id": "d", "link_id": "t3_p", "parent_id": "t3_p", "body": "dim"}
    files = {f"{n}.json": json.dumps(value) for n, value in enumerate([thread, video, comment, post])}
    assert trees(read_dialogues(save(files))) == {
        "v": [("Fan\n\nNew", None), ("loud", 0)],
        "p": [("Lamp", None), ("dim", 0)],
    }


@pytest.mark.parametrize(
    "table",
    [
        "video_id,video_title,comment\n1,Fan,a\n2,Lamp,c\n1,Fan,b\n2,Lamp,d\n",
        "video_id,title,comment\n1,Fan,a\n1,,b\n2,Lamp,c\n2,,d\n",
        "Video Title,Comment\nFan,a\nLamp,c\nFan,b\nLamp,d\n",
        "title,comment\nFan,a\nFan,b\nLamp,c\nLamp,d\n",
    ],
)
def test_a_title_in_a_flat_table_is_the_root(read, table):
    dialogues = read("t.csv", table)
    assert [dialogue.turns for dialogue in dialogues] == [
        [Turn(title), Turn(first, reply_to=0), Turn(second, reply_to=0)]
        for title, first, second in (("Fan", "a", "b"), ("Lamp", "c", "d"))
    ]
    assert str(dialogues.summary) == "6 comments read"


@pytest.mark.parametrize(
    "table", ["id,title,text\n1,Good,a\n2,Bad,b\n3,Good,c\n", "post_id,title,text\n1,A,a\n1,B,b\n1,C,c\n"]
)
def test_a_reviews_own_title_is_no_post(read, table):
    assert [turn for each in trees(read("t.csv", table)).values() for turn in each] == [(text, None) for text in "abc"]


@pytest.mark.parametrize(
    "value",
    [
        {"id": 1, "title": "Fan", "body": "New", "comments": [{"id": 1, "body": "loud"}]},
        {"post": {"id": 1, "title": "Fan", "body": "New"}, "comments": [{"id": 1, "body": "loud"}]},
        {"title": "Fan", "description": "New", "comments": [{"video_id": 1, "text": "loud"}]},
        {"posts": [{"id": 1, "title": "Fan", "body": "New"}], "comments": [{"id": 1, "post_id": 1, "body": "loud"}]},
    ],
)
def test_a_post_around_or_beside_its_comments(read, value):
    assert trees(read("p.json", json.dumps(value))) == {"1": [("Fan\n\nNew", None), ("loud", 0)]}


def test_an_empty_comment_is_not_the_post_whose_title_it_has(read):
    assert trees(read("t.csv", "id,video_title,text\n1,Fan,a\n2,Fan,\n")) == {"1": [("Fan", None), ("a", 0), ("", 0)]}


def test_the_post_itself_takes_the_place_of_its_title(save):
    files = {"c.csv": "post_id,post_title,comment\n1,Fan,loud\n", "p.csv": "id,title,selftext,author\n1,Fan,New,op\n"}
    assert turns(read_dialogues(save(files))) == {"1": [Turn("Fan\n\nNew", "op", None, "1"), Turn("loud", None, 0)]}


def test_a_topic_column_stands_above_the_post(read):
    (dialogue,) = read("t.csv", "post_id,post_title,product,text\n1,Review,Fan,loud\n")
    assert dialogue.turns == [Turn("Fan", topic=True), Turn("Review", reply_to=0), Turn("loud", reply_to=1)]


def test_each_tree_of_a_conversation_past_the_limit_has_the_title(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TURNS", 2)
    dialogues = read("t.csv", "post_id,id,post_title,text\np,1,Fan,a\np,2,Fan,b\n")
    found = [dialogue.turns for dialogue in dialogues]
    assert found == [[Turn("Fan")], *([Turn("Fan", topic=True), Turn(t, None, 0, n)] for n, t in ("1a", "2b"))]


def test_pages_are_linked_and_overlap_but_unrelated_files_may_share_ids(save):
    files = {
        "a.jsonl": as_lines([{"id": 1, "text": "a"}, {"id": 0, "text": "z"}, {"id": 7, "text": "page one"}]),
        "b.csv": "id,parent_id,text\n1,0,other\n2,1,reply\n7,,page one\n8,7,page two\n",
    }
    dialogues = read_dialogues(save(files))
    assert trees(dialogues) == {
        "1": [("a", None)],
        "0": [("z", None)],
        "7": [("page one", None), ("page two", 0)],
        "1#2": [("other", None), ("reply", 0)],
    }
    assert dialogues.summary.repeats == 1


def test_a_folder_may_hold_other_files_but_a_named_file_must_hold_comments(save, tmp_path):
    users = json.dumps([{"id": "U1", "name": "ann", "profile": {"status_text": "Away until the end of May"}}])
    files = {"users.json": users, "empty.csv": "", "notes.txt": "x", ".a.csv": "text\nhidden", "day/1.csv": "text\na"}
    paths = save(files)
    dialogues = read_dialogues(tmp_path)
    assert trees(dialogues) == {"1": [("a", None)]}
    assert "users.json: passed over" in notes(dialogues) and "empty.csv: passed over" in notes(dialogues)
    with pytest.raises(InputError, match="users.json: no 'text' column"):
        list(read_dialogues([paths[-1], paths[0]]))
    paths[-1].unlink()
    with pytest.raises(InputError, match="empty.csv: it is empty"):
        list(read_dialogues(tmp_path))
    with pytest.raises(InputError, match="day: the folder holds no"):
        read_dialogues(tmp_path / "day")


POST, LOUD, QUIET = "One month with this fan", "It is very loud", "Mine is quiet enough"


@pytest.mark.parametrize(
    ("post", "comment"), [("text", "comment"), ("text", "comment_text"), ("body", "content"), ("content", "comment")]
)
def test_the_text_and_author_that_a_joined_table_repeats_are_the_posts(read, post, comment):
    rows = [["p", "op", POST, "ann", LOUD], ["p", "op", POST, "bo", QUIET]]
    (dialogue,) = read("t.csv", as_csv([["post_id", "author", post, "commenter", comment], *rows]))
    said = [(turn.speaker, turn.text, turn.reply_to) for turn in dialogue.turns]
    assert said == [(None, POST, None), ("ann", LOUD, 0), ("bo", QUIET, 0)]


@pytest.mark.parametrize(("reviews", "answers"), [([LOUD, QUIET], [POST, POST]), ([POST, POST], [LOUD, QUIET])])
def test_a_shops_answer_is_neither_the_post_nor_the_review(read, reviews, answers):
    dialogues = read("t.csv", as_csv([["content", "reply_content"], *zip(reviews, answers, strict=True)]))
    assert list(trees(dialogues).values()) == [[(review, None)] for review in reviews]


def test_a_posts_id_on_each_comment_gets_advice_that_works(read):
    table = as_csv([["id", "text"], ["p", LOUD], ["p", QUIET]])
    with pytest.raises(InputError, match=r"--column conversation_id=NAME.*--column id=$"):
        list(read("t.csv", table))
    assert trees(read("t.csv", table, columns={"conversation_id": "id"})) == {"p": [(LOUD, None), (QUIET, None)]}
    assert len(list(read("t.csv", table, columns={"id": ""}))) == 2


@pytest.mark.parametrize(("name", "columns"), [("product", None), ("model", {"topic": "model"})])
def test_an_object_around_reviews_gives_them_its_product_and_kept_columns(read, name, columns):
    review = {"user": "ann", "text": LOUD, "replies": [{"user": "bo", "text": QUIET}]}
    products = [{name: "Fan", "brand": "Orla", "reviews": [review]}, {name: "Lamp", "reviews": [{"text": "dim"}]}]
    fan, lamp = read("t.json", json.dumps(products), keep="brand", columns=columns)
    kept = {"brand": "Orla"}
    assert [(turn.text, turn.metadata) for turn in fan.turns] == [("Fan", None), (LOUD, kept), (QUIET, kept)]
    assert lamp.turns == [Turn("Lamp", topic=True), Turn("dim", reply_to=0)]


def test_the_title_of_a_table_of_posts_is_named_as_read(save):
    posts = as_csv([["id", "title", "body"], [1, "Fan", "New"], [2, "Lamp", "Old"]])
    dialogues = read_dialogues(save({"posts.csv": posts, "comments.csv": as_csv(comments())}))
    assert trees(dialogues) == JOINED
    assert dialogues.summary.lines(unused=True)[0].endswith("text=body, id=id, title=title")


@pytest.mark.parametrize("post", ["post_text", "text", "title"])
def test_a_time_and_likes_that_never_change_within_a_post_are_its_own(read, post):
    posts = [["p", POST, "2025-01-02", 90], ["q", "Two days with this lamp", "2025-03-04", 0]]
    rows = [[*each, f"{said} {each[0]}"] for each in posts for said in (LOUD, QUIET)]
    table = as_csv([["post_id", post, "date", "likes", "comment_text"], *rows])
    dialogues = read("t.csv", table)
    assert [[(turn.time, turn.likes) for turn in dialogue.turns] for dialogue in dialogues] == [
        [(time, likes), (None, None), (None, None)] for _, _, time, likes in posts
    ]
    assert "--column time=date" in notes(dialogues) and "--column likes=likes" in notes(dialogues)
    first, _ = read("t.csv", table, columns={"likes": "likes"})
    assert [turn.likes for turn in first.turns] == [None, 90, 90]


@pytest.mark.parametrize(
    ("name", "likes"), [("likes", [3, 4]), ("likes", [0, 0]), ("comment_likes", [3, 3]), ("likes", [3])]
)
def test_likes_stay_the_comments_where_nothing_shows_otherwise(read, name, likes):
    rows = [[POST, said, count] for said, count in zip((LOUD, QUIET), likes, strict=False)]
    (dialogue,) = read("t.csv", as_csv([["post_text", "comment_text", name], *rows]))
    assert [turn.likes for turn in dialogue.turns] == [None, *likes]


def test_a_joined_post_without_comments_keeps_its_likes(read):
    dialogues = read("t.csv", "post_id,post_text,likes,comment_text\np,Fan,9,a\np,Fan,9,b\nq,Lamp,7,\n")
    assert [[turn.likes for turn in dialogue.turns] for dialogue in dialogues] == [[9, None, None], [7]]
