from random import Random

import pytest
from samples import LABELLED, dialogue

from dmca.dialogue_json import parse_dialogue
from dmca.training.swapping import TargetSwapper
from dmca.words import split_words

DIALOGUES = [parse_dialogue(record) for record in LABELLED]


def words(text):
    return [text[start:end] for start, end in split_words(text)]


def swapped(record, name):
    swapper = TargetSwapper([])
    swapper.names = {True: [name], False: [name]}
    return swapper(parse_dialogue(record), Random(0))


@pytest.mark.parametrize(
    "index, pool", [(0, {"Pixel", "Pixel 9", "Fairphone"}), (1, {"小米14"}), (2, {"Pixel", "Pixel 9", "Fairphone"})]
)
def test_targets_come_from_the_same_language_and_other_labels_keep_their_text(index, pool):
    swapper, old, seen = TargetSwapper(DIALOGUES), DIALOGUES[index], set()
    for seed in range(20):
        new = swapper(old, Random(seed))
        assert [(t.speaker, t.reply_to) for t in new.turns] == [(t.speaker, t.reply_to) for t in old.turns]
        for before, after in zip(old.labels.quads, new.labels.quads, strict=True):
            seen.add(new.text(after.target).strip())
            assert after.sentiment == before.sentiment
            assert [s and new.text(s) for s in after.spans[1:]] == [s and old.text(s) for s in before.spans[1:]]
    assert seen == pool
    assert old == parse_dialogue(LABELLED[index])


def test_a_name_is_replaced_wherever_it_stands_as_whole_words():
    record = dialogue(["Pixel is dim", "my PIXEL has pixels"], None, [((0, "Pixel"), None, (0, "dim"), "neg")])
    assert [words(turn.text) for turn in swapped(record, "Mi 9").turns] == [
        ["Mi", "9", "is", "dim"],
        ["my", "Mi", "9", "has", "pixels"],
    ]


def test_a_new_name_does_not_join_its_neighbours():
    new = swapped(dialogue(["小米NFC很好"], None, [((0, "小米"), (0, "NFC"), (0, "很好"), "pos")]), "vivo")
    assert [words(new.text(span)) for span in new.labels.quads[0].spans] == [["vivo"], ["NFC"], ["很", "好"]]
    assert words(new.turns[0].text) == ["vivo", "NFC", "很", "好"]


def test_a_name_that_another_label_cuts_is_left_alone():
    record = dialogue(["Pixel (Pro) rocks"], None, [((0, "Pixel (Pro)"), (0, "Pro"), (0, "rocks"), "pos")])
    assert swapped(record, "Mi") == parse_dialogue(record)


def test_a_dialogue_without_targets_is_unchanged():
    record = dialogue(["hello"], None, [])
    assert swapped(record, "Mi") == parse_dialogue(record)
