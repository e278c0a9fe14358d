import json
from random import Random

import numpy as np
import pytest
from samples import LABELLED, dialogue

from dmca.dialogues import dialogue_json
from dmca.dialogues.dialogue import SENTIMENTS, Annotation, Dialogue, InputError, Quad, Span, Turn
from dmca.dialogues.dialogue_json import parse_dialogue, quad_json, turns_json

DIAASQ = {
    "doc_id": "d1",
    "sentences": ["my Pixel 9 arrived", "the screen is  dim"],
    "replies": [-1, 0],
    "speakers": [0, 1],
    "triplets": [[1, 3, 5, 6, 7, 8, "neg", "Pixel 9", "screen", "dim"]],
}


def turns(*records):
    return {"id": "d1", "turns": list(records)}


def labelled(**changes):
    record = dialogue(["Pixel screen is dim"], None, [((0, "Pixel"), (0, "screen"), (0, "dim"), "neg")], "d1")
    record["quads"] = [{key: value for key, value in (record["quads"][0] | changes).items() if value is not ...}]
    return record


def triplet(*row):
    return DIAASQ | {"triplets": [list(row)]}


def test_a_turn_without_the_key_replies_to_the_one_before_and_null_starts_a_thread():
    record = turns({"text": "a"}, {"text": "b"}, {"text": "c", "reply_to": None}, {"text": None, "reply_count": 2})
    assert parse_dialogue(record).turns == [Turn("a"), Turn("b", None, 0), Turn("c"), Turn("", None, 2)]


def test_a_string_is_one_turn():
    assert parse_dialogue("[1, 2]") == Dialogue([Turn("[1, 2]")])


def test_ids_and_speakers_become_strings():
    parsed = parse_dialogue({"id": 0, "turns": [{"text": "a", "speaker": 0, "id": 9007199254740993}]})
    assert parsed == Dialogue([Turn("a", "0", None, "9007199254740993")], "0")


@pytest.mark.parametrize("number", [float, np.int64, np.float64])
def test_whole_numbers_from_a_table_are_indices(number):
    assert parse_dialogue(turns({"text": "a"}, {"text": "b", "reply_to": number(0)})).turns[1].reply_to == 0
    parsed = parse_dialogue(labelled(target={"turn": number(0), "start": number(0), "end": number(5)}))
    assert json.dumps(quad_json(parsed, parsed.labels.quads[0])["target"]) == json.dumps(
        labelled()["quads"][0]["target"]
    )


@pytest.mark.parametrize("record", LABELLED)
def test_output_can_be_read_back_as_labels(record):
    parsed = parse_dialogue(record)
    quads = [quad_json(parsed, quad) for quad in parsed.labels.quads]
    assert parse_dialogue({"id": parsed.id, "turns": turns_json(parsed), "quads": quads}) == parsed
    assert [q["speaker"] for q in quads] == [record["turns"][q["opinion"]["turn"]]["speaker"] for q in record["quads"]]


def test_no_quads_is_not_the_same_as_no_labels():
    assert parse_dialogue(dialogue(["a"])).labels is None
    assert parse_dialogue(dialogue(["a"], None, [])).labels.quads == []
    assert parse_dialogue(labelled(sentiment="good"), labels=False).labels is None


def test_an_incomplete_tuple_gives_its_mentions_and_pair_but_no_quad():
    labels = parse_dialogue(labelled(opinion=None, sentiment=None)).labels
    assert labels.quads == []
    assert labels.pairs == {"ta": {(Span(0, 0, 5), Span(0, 6, 12))}, "to": set(), "ao": set()}


def test_the_aspect_may_be_left_out_and_mention_lists_add_to_the_quads():
    labels = parse_dialogue(labelled(aspect=..., sentiment=" NEG") | {"aspects": [Span(0, 6, 12)._asdict()]}).labels
    assert labels.quads == [Quad(Span(0, 0, 5), None, Span(0, 16, 19), "neg")]
    assert labels.mentions["aspect"] == {Span(0, 6, 12)}


def test_diaasq_offsets_count_words_over_the_whole_dialogue():
    parsed = parse_dialogue(DIAASQ | {"targets": [[0, 1, "my"], [-1, -1, ""]]})
    assert parsed.labels.quads == [Quad(Span(0, 3, 10), Span(1, 4, 10), Span(1, 15, 18), "neg")]
    assert parsed.labels.mentions["target"] == {Span(0, 0, 2), Span(0, 3, 10)}
    assert [(turn.speaker, turn.reply_to) for turn in parsed.turns] == [("0", None), ("1", 0)]


@pytest.mark.parametrize(
    "polarity, sentiment", [("pos", "pos"), ("NEG", "neg"), *((p, "other") for p in ("neu", "doubt", "amb", -1))]
)
def test_diaasq_polarities(polarity, sentiment):
    assert parse_dialogue(triplet(1, 3, -1, -1, 7, 8, polarity)).labels.quads[0].sentiment == sentiment


@pytest.mark.parametrize(
    "record, cause",
    [
        ({"id": "d1", "text": "a"}, 'neither "turns"'),
        ({"id": "d1", "turns": "a"}, '"turns" must be a list'),
        (turns("a"), 'turn 0 must be an object with a string "text"'),
        (turns({"text": "a"}, {"body": "b"}), "turn 1 must be an object"),
        (turns({"text": 5}), "turn 0 must be an object"),
        *(
            (turns({"text": "a"}, {"text": "b", "reply_to": parent}), "turn 1 replies to missing turn")
            for parent in (2, -1, "0", 0.5, False, [0], float("nan"), float("inf"))
        ),
        *(
            (turns({"text": "a"}, {"text": "b", key: None}), f"turn 1 has '{key}' but no \"reply_to\"")
            for key in ("parent", "parent_id", "replyTo", "in_reply_to")
        ),
        (turns({"text": "a", "reply_to": 0}), "cycle"),
        (turns({"text": "a"}, {"text": "b", "reply_to": 2}, {"text": "c"}), "above turn 1 form a cycle"),
        (dialogue(["a"], name="d1") | {"quads": {}}, '"quads" must be a list'),
        (labelled(target=...), 'quad 0 must be an object with "target"'),
        (labelled(target="Pixel"), "the target of quad 0 must be an object"),
        (labelled(aspect=..., Aspect=Span(0, 6, 12)._asdict()), "quad 0 has 'Aspect' but no \"aspect\""),
        (labelled(aspect={"turn": 1, "start": 0, "end": 1}), "the aspect of quad 0 is in missing turn 1"),
        (labelled(opinion={"turn": 0, "start": 16, "end": 20}), "outside turn 0"),
        (labelled(opinion={"turn": 0, "start": -3, "end": 19}), "outside turn 0"),
        (labelled(opinion={"turn": 0, "start": 3, "end": 3}), "is empty"),
        (labelled(opinion={"turn": 0, "start": 0, "end": 3, "text": "a\nb"}), "are 'Pix'"),
        (labelled(sentiment="positive"), "use pos, neg, other"),
        (labelled(sentiment=...), "use pos, neg, other"),
        (DIAASQ | {"replies": [-1]}, "2 sentences, 1 replies, 2 speakers"),
        (DIAASQ | {"replies": [-1, 5]}, "missing turn 5"),
        (triplet(1, 3), "triplet 0 must be a list of word offsets"),
        (triplet(1, 3, 5, 6, 7, 8), "no polarity"),
        (triplet(1, 3, 5, 6, 7, 8, "positive"), "has polarity 'positive'"),
        (triplet(3, 5, 5, 6, 7, 8, "pos"), "outside its turn"),
        (triplet(1, 3, 5, 6, 7, 9, "pos"), "triplet 0: words 7 to 9 are no span"),
        (triplet(1, 3, 1, 2, 7, 8, "neg", "Pixel 9", "screen", "dim"), "says 'screen', but words 1 to 2"),
        (DIAASQ | {"opinions": [[6, 7, "dim", "neg"]]}, "opinions[0] says 'dim'"),
    ],
)
def test_a_malformed_dialogue_gets_one_line_with_its_name_and_the_cause(record, cause):
    with pytest.raises(InputError) as error:
        parse_dialogue(record)
    [line] = str(error.value).splitlines()
    assert line.startswith("dialogue 'd1': ") and cause in line


@pytest.mark.parametrize("record", [None, 5, ["a"], b"a"])
def test_other_types_are_not_dialogues(record):
    with pytest.raises(InputError, match=type(record).__name__):
        parse_dialogue(record)


def test_limits(monkeypatch):
    monkeypatch.setattr(dialogue_json, "MAX_TURNS", 2)
    monkeypatch.setattr(dialogue_json, "MAX_CHARACTERS", 4)
    assert len(parse_dialogue(dialogue(["ab", "cd"])).turns) == 2
    with pytest.raises(InputError, match="3 turns; the limit is 2"):
        parse_dialogue(dialogue(["a", "b", "c"]))
    with pytest.raises(InputError, match="5 characters; the limit is 4"):
        parse_dialogue(dialogue(["abc", "de"]))


def test_one_turn_has_a_limit_of_its_own():
    assert len(parse_dialogue(dialogue(["好" * 2_000_000] * 2)).turns) == 2
    with pytest.raises(InputError, match="turn 1 has 2,000,001 characters; the limit for one turn is 2,000,000"):
        parse_dialogue(dialogue(["a", "好" * 2_000_001]))


def random_turn(random, index):
    def maybe(*values):
        return random.choice([None, *values])

    return Turn(
        text=random.choice(["Nova 😍 screen\nis dim", " 小米 续航很顶 ", "=1+1 \u2028 ok"]),
        speaker=maybe("A", "", "0"),
        reply_to=maybe(*range(index)),
        id=maybe("t1_x", "007"),
        time=maybe("2024-02-29", "2024-02-29T23:59:59+08:00"),
        likes=maybe(0, -3, 2**60),
        metadata=maybe({}, {"stars": "5", "": ""}),
        topic=random.random() < 0.2,
    )


def random_labels(random, turns):
    def span():
        start = random.randrange(3)
        return Span(random.randrange(len(turns)), start, start + random.randint(1, 2))

    def maybe():
        return random.choice([None, span()])

    labels = Annotation()
    for _ in range(random.randrange(6)):
        score, theme = random.choice([0.0, 0.1234, 1.0]), random.choice([None, "price", "外观"])
        labels.add(Quad(maybe(), maybe(), span(), random.choice(SENTIMENTS), score, theme), random.random() < 0.5)
    for _ in range(random.randrange(4)):
        labels.link(maybe(), maybe(), maybe())
    return labels


def test_any_dialogue_comes_back_whole_from_its_json():
    random = Random(0)
    for _ in range(500):
        made = Dialogue(
            [random_turn(random, index) for index in range(random.randint(1, 4))], random.choice([None, "7"])
        )
        if random.random() < 0.9:
            made.labels = random_labels(random, made.turns)
        assert parse_dialogue(json.loads(json.dumps(dialogue_json.dialogue_json(made)))) == made


def test_a_diaasq_record_comes_back_whole_and_its_missing_target_stays_unlabelled():
    rows = [[-1, -1, 5, 6, 7, 8, "neg"], [1, 3, 5, 6, -1, -1, -1]]
    parsed = parse_dialogue(DIAASQ | {"triplets": rows, "targets": [[0, 1, "my"]]})
    assert (parsed.labels.quads, len(parsed.labels.partial)) == ([], 1)
    assert parse_dialogue(dialogue_json.dialogue_json(parsed)) == parsed
