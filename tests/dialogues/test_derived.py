from dmca.dialogues.derived import under_topics, versus
from dmca.dialogues.dialogue import Dialogue, Quad, Span, Turn
from dmca.dialogues.dialogue_json import quads_json

COMPARISON = Dialogue([Turn("Nova beats Orbit and Lumo"), Turn("nova rocks", reply_to=0)])
NOVA, BEATS, ORBIT, LUMO = Span(0, 0, 4), Span(0, 5, 10), Span(0, 11, 16), Span(0, 21, 25)
NOVA_AGAIN, ROCKS = Span(1, 0, 4), Span(1, 5, 10)


def quad(target, sentiment="pos", opinion=BEATS):
    return Quad(target, None, opinion, sentiment)


def test_each_side_of_a_comparison_lists_the_other():
    quads = [quad(NOVA), quad(ORBIT, "neg"), quad(LUMO, "neg"), quad(NOVA_AGAIN, opinion=ROCKS)]
    assert versus(COMPARISON, quads) == [[ORBIT, LUMO], [NOVA], [NOVA], []]
    records = quads_json(COMPARISON, quads)
    assert [rival["text"] for rival in records[0]["versus"]] == ["Orbit", "Lumo"]
    assert "versus" not in records[3]


def test_a_comparison_needs_one_opinion_opposite_sentiments_and_different_names():
    for other in quad(ORBIT), quad(ORBIT, "other"), quad(ORBIT, "neg", ROCKS), quad(NOVA_AGAIN, "neg"):
        assert versus(COMPARISON, [quad(NOVA), other]) == [[], []]


def test_a_name_is_one_rival_however_often_it_is_mentioned_and_an_unnamed_product_is_one_too():
    assert versus(COMPARISON, [quad(None, "neg"), quad(NOVA), quad(NOVA_AGAIN)]) == [[NOVA], [None], [None]]


def test_an_unnamed_product_is_the_topic_above_its_own_turn():
    turns = [
        Turn("love it", reply_to=1),
        Turn("nice one", reply_to=2),
        Turn("Great Kettle", topic=True),
        Turn("Toaster", topic=True),
        Turn("awful, get a Nova", reply_to=3),
        Turn("fine"),
        Turn("", topic=True),
        Turn("poor", reply_to=6),
    ]
    quads = [quad(None, opinion=Span(turn, 0, 4)) for turn in (0, 2, 4, 5, 7)]
    named = quad(Span(4, 13, 17), opinion=Span(4, 7, 10))
    found = under_topics(Dialogue(turns), [*quads, named])
    assert [(each.opinion.turn, each.target) for each in found] == [
        (0, Span(2, 0, 12)),
        (4, Span(3, 0, 7)),
        (5, None),
        (7, None),
        (4, named.target),
    ]


def test_without_a_topic_nothing_changes():
    quads = [quad(None), quad(NOVA)]
    assert under_topics(COMPARISON, quads) == quads
