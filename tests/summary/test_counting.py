from dataclasses import replace

import pytest
from threads import random_threads, says, thread

from dmca.dialogues.dialogue import InputError
from dmca.dialogues.dialogue_json import dialogue_json
from dmca.summary.counting import count_opinions


def counted(*threads, names=None):
    return [(each.product, each.theme, each.kind) for each in count_opinions(threads, names).counted]


def test_an_authors_repeats_count_once_within_a_conversation():
    repeats = thread(says("Nimbus K2", speaker="a"), says("k2", speaker="a", aspect="cell"))
    assert counted(repeats) == [("Nimbus K2", "battery", "complaint")]
    assert len(counted(repeats, repeats)) == 2


@pytest.mark.parametrize("change", [{"target": "Tessel"}, {"theme": "price"}, {"sentiment": "pos"}, {"speaker": "b"}])
def test_anything_else_is_no_repeat(change):
    first = {"target": "Orla", "speaker": "a"}
    assert len(counted(thread(says(**first), says(**first | change)))) == 2


@pytest.mark.parametrize("speaker", [None, "", " "])
def test_a_comment_without_an_author_is_its_own_person(speaker):
    dialogue = thread(says("Orla", speaker=speaker), says("Orla", speaker=speaker), says("Orla", speaker="0"))
    dialogue.labels.quads.append(dialogue.labels.quads[0])
    assert len(counted(dialogue)) == 3


def test_the_most_liked_repeat_is_the_one_counted():
    dialogue = thread(says("Orla", speaker="a", likes=1), says("Orla", speaker="a", likes=90, score=0.5))
    assert [each.turn.likes for each in count_opinions([dialogue]).counted] == [90]


def test_a_loss_is_no_complaint_and_hides_none():
    comparison = says("Tessel", "pos", over=["Orla"], speaker="a", likes=5)
    assert counted(thread(comparison)) == [("Tessel", "battery", "win"), ("Orla", "battery", "loss")]
    both = thread(comparison, says("Orla", speaker="a"))
    assert counted(both) == [("Tessel", "battery", "win"), ("Orla", "battery", "complaint")]


def test_each_rival_is_beaten_once_even_by_a_repeat():
    rivals = [[], ["Orla"], ["Orla", "Wren"]]
    dialogue = thread(*[says("Tessel", "pos", over=over, speaker="a") for over in rivals])
    wins = [each.beats for each in count_opinions([dialogue]).opinions if each.product == "Tessel"]
    assert wins == [(), ("Orla",), ("Wren",)]


def test_a_comparison_follows_the_names_file():
    dialogue = thread(says("Tessel", "neg", over=["Orla"]))
    (loss,) = count_opinions([dialogue], {"Orla": ""}).opinions
    assert (loss.kind, loss.rivals) == ("loss", ())
    assert [kind for *_, kind in counted(dialogue, names={"Orla": "Tessel"})] == ["complaint", "praise"]


def test_without_themes_the_aspect_is_the_theme():
    aspects = ["Lid", "lid", "lid", None]
    found = counted(thread(*[says("Orla", theme=None, aspect=aspect) for aspect in aspects]))
    assert [theme for _, theme, _ in found] == ["lid", "lid", "lid", "overall"]


def test_a_topic_gives_no_opinions_and_names_the_unnamed():
    dialogue = thread(says("Orla", topic=True), says(None))
    dialogue.turns[0] = replace(dialogue.turns[0], text="The Orla 5")
    tally = count_opinions([dialogue])
    assert ([each.product for each in tally.opinions], tally.comments) == (["The Orla 5"], 1)


def test_records_and_dialogues_count_alike():
    threads = random_threads(0)
    assert counted(*map(dialogue_json, threads)) == counted(*threads)
    pairs = [(replace(each, labels=None), dialogue_json(each)["quads"]) for each in threads]
    assert counted(*pairs) == counted(*threads)


@pytest.mark.parametrize("missing", ["turns", "quads"])
def test_an_incomplete_record_names_the_option(missing):
    record = dialogue_json(thread(says("Orla")))
    del record[missing]
    with pytest.raises(InputError, match="dialogue 't'.*--include-dialogue"):
        count_opinions([record])
