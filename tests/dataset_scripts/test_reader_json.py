"""Reading JSON: dialogues, and comments wherever they lie."""

import json

import pandas
import pytest
from reading import LABELLED, OBJECTS, as_csv, as_lines, notes, trees, turns
from reading import read as read

from dmca.dataset_scripts import json_files
from dmca.dataset_scripts.reader import read_dialogues
from dmca.dialogues.dialogue import InputError, Turn
from dmca.dialogues.dialogue_json import dialogue_json, parse_dialogue, quad_json, turns_json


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
    assert str(dialogues.summary) == "3 comments read"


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
    dialogues = read("c.jsonl", as_lines(dict(zip(header, row, strict=True)) for row in rows))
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
    assert str(dialogues.summary) == "5 comments read; 1 repeat left out"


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
    assert list(read("o.jsonl", output).with_labels()) == [dialogue]


def test_half_an_emoji_is_replaced(read):
    records = [{"turns": [{"text": "a\ud83d"}]}, {"text": "b\ud83d"}]
    assert trees(read("s.jsonl", as_lines(records))) == {"1": [("a\ufffd", None)], "2": [("b\ufffd", None)]}


@pytest.mark.parametrize("chunk", [1, 2, 7, 30])
def test_json_does_not_depend_on_where_its_pieces_end(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
    values = [10**30, 'é\\"😍' * 9, True, None, {"a": [{}, [], -5]}, *OBJECTS]
    (path := tmp_path / "v.json").write_text(json.dumps(values, indent=3))
    assert [record.value for record in json_files.json_records(path)] == values


def test_diaasq_files_read_as_their_records_parse(shared):
    path = shared / "diaasq" / "jsons_zh" / "valid.json"
    assert list(read_dialogues(path, labels=True)) == list(map(parse_dialogue, json.loads(path.read_bytes())))


def test_a_labelled_dialogue_keeps_all_that_it_has(read):
    span = {"turn": 1, "start": 3, "end": 8}
    record = LABELLED | {"aspects": [{"turn": 0, "start": 0, "end": 3}]}
    notes = {"time": "2025-01-02T03:04:05+08:00", "likes": 3, "metadata": {"shop": "A"}, "id": "c", "speaker": "ann"}
    record["turns"] = [LABELLED["turns"][0] | {"topic": True}, LABELLED["turns"][1] | notes]
    record["quads"] = [
        LABELLED["quads"][0] | {"theme": "overall", "score": 0.625},
        {"target": None, "opinion": span, "sentiment": "neg", "score": 0.5},
        {"target": None, "opinion": span, "sentiment": "other", "unnamed": False},
    ]
    (found,) = read("d.jsonl", json.dumps(record).replace("0.5", "0.50"), labels=True)
    assert dialogue_json(found) == dialogue_json(parse_dialogue(record))
    assert [quad.score for quad in found.labels.quads] == [0.625, 0.5] and len(found.labels.partial) == 1
    (moved,) = read("d.jsonl", json.dumps(record), labels=True, topic="Phones")
    assert moved.labels.map(lambda span: span._replace(turn=span.turn - 1)) == found.labels


def test_a_parent_may_be_written_as_text(read):
    by_index = {"turns": [{"text": "a"}, {"text": "b"}, {"text": "c", "reply_to": "0"}]}
    by_id = {"turns": [{"id": "1", "text": "a"}, {"id": "2", "text": "b"}, {"text": "c", "reply_to": "1"}]}
    for record in by_index, by_id:
        assert trees(read("d.json", json.dumps(record))) == {"1": [("a", None), ("b", 0), ("c", 0)]}


def test_an_id_nested_thousands_deep_is_a_bad_record(read):
    deep, errors = "[" * 5000 + "]" * 5000, []
    lines = f'{{"id": {deep}, "turns": []}}\n{{"id": {deep}, "text": "a"}}\n{{"id": "ok", "turns": []}}'
    assert [dialogue.id for dialogue in read("d.jsonl", lines, on_error=errors.append)] == ["ok"]
    assert len(errors) == 2 and all("must be a string" in str(error) for error in errors)


ASKED = {"id": "a", "author": "ann", "body": "The fan is very loud"}
ANSWER = {"id": "b", "author": "bo", "body": "Mine is quiet enough"}


@pytest.mark.parametrize(
    "value",
    [
        {"status": 200, "message": "fetched", "data": {"thread": {"entries": [ASKED | {"replies": [ANSWER]}]}}},
        {"edges": [{"node": ASKED | {"edge_threaded_comments": {"count": 1, "edges": [{"node": ANSWER}]}}}]},
        {"a": ASKED, "b": ANSWER | {"parent": {"id": "a"}}},
        {"errors": [{"message": "slow down"}], "links": [{"title": "Next"}], "x": [ASKED | {"under": [ANSWER]}]},
        {"pinned": [ASKED], "comments": [ASKED | {"sub_comments": [ANSWER]}], "ads": [{"text": "Buy it"}]},
        [{"id": each["id"], "attributes": {"body": each["body"], "author": each["author"], "parent_id": parent}}
         for each, parent in ((ASKED, None), (ANSWER, "a"))],
    ],
)  # fmt: skip
def test_comments_are_found_wherever_they_lie(read, value):
    expected = [Turn(ASKED["body"], "ann", None, "a"), Turn(ANSWER["body"], "bo", 0, "b")]
    assert turns(read("w.json", json.dumps(value))) == {"a": expected}


def test_an_empty_page_or_an_error_holds_no_comment(read):
    pages = [
        {"code": 0, "message": "0", "data": {"replies": [ASKED]}},
        {"code": 0, "message": "0", "data": {"replies": None}},
        {"code": -412, "message": "请求被拦截", "ttl": 1},
        {"comments": []},
    ]
    assert trees(read("p.jsonl", as_lines(pages))) == {"a": [(ASKED["body"], None)]}


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ({"asked": [ASKED], "answered": [{"author": "bo", "text": "no"}]}, "asked.body"),
        ({"r": {"rows": [{"id": 1, "said": ASKED["body"], "why": "it spins all the time"}]}}, "r.rows.said"),
        ({"r": [{"x": {"words": ASKED["body"]}}]}, "r.x.words"),
    ],
)
def test_where_the_comments_are_in_doubt_the_advice_works(read, value, advice):
    with pytest.raises(InputError, match=f"--column text={advice}$"):
        list(read("a.json", json.dumps(value)))
    (dialogue,) = read("a.json", json.dumps(value), columns={"text": advice})
    assert [turn.text for turn in dialogue.turns] == [ASKED["body"]]


def test_a_comment_without_its_text_is_named_and_its_replies_are_kept(read):
    errors, page = [], {"comments": [ASKED, {"id": "x", "author": "cy", "replies": [ANSWER]}]}
    assert list(trees(read("p.json", json.dumps(page), on_error=errors.append))) == ["a", "b"]
    assert "no 'text' column among ['id', 'author', 'replies']" in str(*errors)


def test_a_chosen_path_reaches_replies_in_wrappers_of_their_own(read):
    page = {"rows": [{"x": "a", "replies": {"page": {"items": [{"x": "b"}]}}}]}
    assert trees(read("p.json", json.dumps(page), columns={"text": "rows.x"})) == {"1": [("a", None), ("b", 0)]}


def test_a_deleted_comment_may_lack_its_text(read):
    assert trees(read("d.jsonl", as_lines([{"id": "x", "deleted": True}, ASKED | {"parent": "x"}]))) == {
        "x": [("", None), (ASKED["body"], 0)]
    }


def test_quads_are_not_taken_for_comments(read):
    quad = {"opinion": {"text": "far too loud for me", "turn": 0, "comment_id": "c"}, "speaker": "ann"}
    with pytest.raises(InputError, match="no 'text' column"):
        list(read("quads.jsonl", as_lines([{"id": "d", "quads": [quad]}])))
    page = json.dumps({"quotes": [ASKED]})
    assert trees(read("q.json", page, columns={"text": "quotes.body"})) == {"a": [(ASKED["body"], None)]}


def test_a_text_in_pieces_is_one_comment(read):
    pieces = ["The fan is ", {"type": "bold", "text": "very"}, " loud"]
    message = {"id": 1, "from": "ann", "text": pieces, "text_entities": [{"type": "plain", "text": "The fan is "}]}
    (dialogue,) = read("t.json", json.dumps({"id": 7, "messages": [message]}))
    assert [(turn.speaker, turn.text) for turn in dialogue.turns] == [("ann", "The fan is very loud")]


SAID = ["The fan is very loud", "Mine is quiet enough", "So is mine at night"]
LINKED = pandas.DataFrame({"id": [7, 8, 9], "parent_id": [None, 7, 8], "author": ["ann", None, "bo"], "text": SAID})
FRAMES = {
    "linked": LINKED,
    "filtered": LINKED.iloc[[2, 0]],
    "one row": LINKED.head(1),
    "only text": LINKED[["text"]],
    "unknown name": pandas.DataFrame({"feedback": SAID, "likes": [1, None, 3]}),
    "ids as index": pandas.DataFrame(
        {"parent_id": [None, "a", "b"], "text": SAID}, pandas.Index(list("abc"), name="key")
    ),
}


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize("orient", ["columns", "index", "split", "list"])
def test_a_frame_saved_as_json_reads_as_its_csv(read, name, orient):
    frame = FRAMES[name]
    saved = json.dumps(frame.reset_index().to_dict("list")) if orient == "list" else frame.to_json(orient=orient)
    expected = turns(read("f.csv", frame.to_csv()))
    assert turns(read("f.json", saved)) == expected and sum(map(len, expected.values())) == len(frame)


@pytest.mark.parametrize(
    "value",
    [
        {"comments": [ASKED], "tags": ["fans"]},
        {"content": {"message": ASKED["body"], "device": "phone"}},
        {"item": ASKED, "quoted": ANSWER},
        {"12": {"comments": [ASKED]}},
    ],
)
def test_an_object_that_only_has_the_shape_of_a_frame_is_none(read, value):
    assert list(trees(read("o.json", json.dumps(value))).values()) == [[(ASKED["body"], None)]]


@pytest.mark.parametrize(
    "listed",
    [lambda text: [{"text": text}], lambda text: {"reviews": [{"text": text}]}, lambda text: [text]],
    ids=["objects", "wrapped", "strings"],
)
def test_keys_that_group_comments_get_advice_that_works(read, listed):
    groups = {"Fan 2.1": SAID[0], "Lamp": SAID[1]}
    saved = json.dumps({key: listed(text) for key, text in groups.items()})
    dialogues = read("g.json", saved)
    assert (
        len(list(dialogues)) == 2 and "--column topic=list_key" in notes(dialogues) and "'Fan 2.1'" in notes(dialogues)
    )
    dialogues = read("g.json", saved, columns={"topic": "list_key"})
    assert [d.turns for d in dialogues] == [
        [Turn(key, topic=True), Turn(text, reply_to=0)] for key, text in groups.items()
    ]
    assert not notes(dialogues)
    assert list(trees(read("g.json", saved, columns={"conversation_id": "list_key"}))) == list(groups)


def test_a_kept_key_reaches_the_replies(read):
    (dialogue,) = read("g.json", json.dumps({"data": {"Fan 2": [ASKED | {"replies": [ANSWER]}]}}), keep="list_key")
    assert [turn.metadata for turn in dialogue.turns] == [{"list_key": "Fan 2"}] * 2


@pytest.mark.parametrize("keys", [("page1", "Page 2"), ("pinned", "comments"), ("data", "results")])
def test_keys_that_only_wrap_comments_get_no_note(read, keys):
    dialogues = read("g.json", json.dumps(dict(zip(keys, ([ASKED], [ANSWER]), strict=True))))
    assert len(list(dialogues)) == 2 and not notes(dialogues)
