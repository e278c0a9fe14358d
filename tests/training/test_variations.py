"""Each variation changes a dialogue's text, and its labels still mark the same things."""

from random import Random

import pytest
from samples import THEMED, dialogue

from dmca.dialogues.dialogue_json import dialogue_json, parse_dialogue
from dmca.training.lexicon import Lexicon
from dmca.training.stretching import Stretcher
from dmca.training.typing_noise import retype

DIALOGUES = [parse_dialogue(record) for record in THEMED]
NEUTRAL = [parse_dialogue(dialogue(texts, quads=[])) for texts in (["It rains.", "> quoted\nIt is noon"], ["下雨了"])]


def labelled_texts(varied):
    checked = parse_dialogue(dialogue_json(varied))
    return [tuple(span and checked.text(span).strip() for span in quad.spans) for quad in checked.labels.quads]


def test_noise_changes_how_words_are_typed_and_no_more():
    seen = set()
    for seed in range(60):
        original = DIALOGUES[seed % 3]
        for old, new in zip(labelled_texts(original), labelled_texts(retype(original, Random(seed))), strict=True):
            for before, after in zip(old, new, strict=True):
                assert (before is None) == (after is None)
                assert before is None or len(before.split()) == len(after.split())
                assert before is None or not before.isascii() or before[0].lower() == after[0].lower()
            seen.update(new)
    assert {"SUPERB", "續航", "pixel 9"} <= seen
    assert any(text and text.startswith("ca") and text != "camera" for text in seen)


@pytest.mark.parametrize("seed", range(8))
def test_stretching_keeps_the_labels_and_their_paths(seed):
    original = DIALOGUES[seed % 2]
    stretched = Stretcher(DIALOGUES + NEUTRAL)(original, Random(seed))
    assert labelled_texts(stretched) == labelled_texts(original)
    text = " ".join(turn.text for turn in stretched.turns)
    assert ("下雨了" if seed % 2 else "It rains.") in text
    assert "quoted" not in text
    for quad in stretched.labels.quads:
        turn = quad.opinion.turn
        while turn not in (quad.target.turn, None):
            turn = stretched.turns[turn].reply_to
        assert turn is not None


def test_the_lexicon_swaps_a_polar_word_within_its_group(tmp_path):
    path = tmp_path / "lexicon.txt"
    path.write_text("bad | dire | no good\n\n顶 | 给力\nreal | unreal\n很 | 挺\n", encoding="utf-8")
    lexicon, opinions = Lexicon([str(path)]), set()
    for seed in range(40):
        original = DIALOGUES[seed % 2]
        texts = labelled_texts(lexicon(original, Random(seed)))
        assert [each[:2] for each in texts] == [each[:2] for each in labelled_texts(original)]
        opinions.update(" ".join(opinion.split()) for *_, opinion in texts)
    assert opinions == {"superb", "beats", "really bad", "really dire", "really no good", "很顶", "很 顶", "很 给力"}
