from random import Random

import pytest
from samples import LABELLED, dialogue

from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.processing_dmca.words import split_words
from dmca.training.swapping import Swapper

DIALOGUES = [parse_dialogue(record) for record in LABELLED]


def words(text):
    return [text[start:end] for start, end in split_words(text)]


def swapped(record, name):
    swapper = Swapper([])
    swapper.names = {True: [name], False: [name]}
    return swapper(parse_dialogue(record), Random(0))


@pytest.mark.parametrize(
    "index, pool", [(0, {"Pixel", "Pixel 9", "Fairphone"}), (1, {"小米14"}), (2, {"Pixel", "Pixel 9", "Fairphone"})]
)
def test_targets_come_from_the_same_language_and_other_labels_keep_their_text(index, pool):
    swapper, old, seen = Swapper(DIALOGUES), DIALOGUES[index], set()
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


def test_phrases_keep_their_language_role_sentiment_and_length():
    def record(*texts, sentiment):
        return parse_dialogue(dialogue([" ".join(texts)], None, [(*((0, text) for text in texts), sentiment)]))

    records = [
        record("Pixel", "screen", "too dim", sentiment="neg"),
        record("Pixel", "battery", "very weak", sentiment="neg"),
        record("Pixel", "battery life", "very good", sentiment="pos"),
        record("Pixel", "camera", "bad", sentiment="neg"),
        parse_dialogue(
            dialogue(
                ["Mi beats out Pixel"],
                None,
                [
                    ((0, name), None, (0, "beats out"), sentiment)
                    for name, sentiment in (("Mi", "pos"), ("Pixel", "neg"))
                ],
            )
        ),
        record("小米", "屏", "很差", sentiment="neg"),
    ]
    swapper, aspects, opinions = Swapper(records, phrase_rate=1.0), set(), set()
    for seed in range(30):
        new = swapper(records[0], Random(seed))
        target, aspect, opinion = (new.text(span).strip() for span in new.labels.quads[0].spans)
        assert words(new.turns[0].text) == words(f"{target} {aspect} {opinion}")
        aspects.add(aspect)
        opinions.add(opinion)
    assert (aspects, opinions) == ({"screen", "battery", "camera"}, {"too dim", "very weak"})


def test_overlapping_phrases_are_left_alone():
    nested = parse_dialogue(
        dialogue(["Mi is low priced"], None, [((0, "Mi"), (0, "priced"), (0, "low priced"), "pos")])
    )
    swapper = Swapper([nested, *DIALOGUES], phrase_rate=1.0)
    for seed in range(10):
        assert swapper(nested, Random(seed)).turns[0].text.endswith(" is low priced")
