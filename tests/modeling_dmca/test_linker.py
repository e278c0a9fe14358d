import copy
from random import Random

import numpy as np
import pytest
import torch
from samples import THEMED, dialogue, said

from dmca import DMCAProcessor
from dmca.dialogues.dialogue import Annotation, Quad, Span
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.extraction import annotate
from dmca.modeling_dmca.linker.beam import INFERENCE, TRAINING
from dmca.modeling_dmca.linker.link_labels import Gold
from dmca.modeling_dmca.linker.options import NOTHING, RELATIONS, list_options
from dmca.modeling_dmca.linker.tagger import ASPECT, OPINION, TARGET, Mentions, Tags
from dmca.processing_dmca.section_spans import finish_dialogue


def quads_of(linker, records, windows="tree", **options):
    model, processor = linker
    batch = processor(records, windows=windows)
    return processor.decode(batch, model.predict(**batch, **options))


def test_it_learns_comparisons_lists_unnamed_products_and_themes(linker):
    found = quads_of(linker, THEMED)
    for record, quads in zip(THEMED, found, strict=True):
        assert said(quads, "theme") == said(record["quads"], "theme")
    rivals = {
        quad["target"]["text"]: [each["text"] for each in quad["versus"]] for quad in found[0] if "versus" in quad
    }
    assert rivals == {"Fairphone": ["Pixel 9"], "Pixel 9": ["Fairphone"]}


@pytest.mark.parametrize("windows", ["threads", "all"])
def test_it_reads_windows_too(linker, windows):
    [quads] = quads_of(linker, [THEMED[1]], windows)
    assert said(quads) == said(THEMED[1]["quads"])


@pytest.mark.parametrize("text", ["", " "])
def test_a_text_without_words_gives_no_quads(linker, text):
    assert quads_of(linker, [text], threshold=0.9) == [[]]


def test_unnamed_products_can_be_left_out_and_take_the_topic(linker):
    def targets(record, **options):
        [(parsed, found)] = annotate(*linker, [parse_dialogue(record)], **options)
        return [quad.target and parsed.text(quad.target) for quad in found.quads]

    assert targets(THEMED[2]) == [None, None]
    assert targets(THEMED[2], unnamed=False) == []
    topic = {"turns": [{"text": "\u200b", "topic": True}, {"text": THEMED[2]["turns"][0]["text"]}]}
    assert targets(topic, unnamed=False) == ["\u200b", "\u200b"]


def test_new_themes_keep_what_was_learned_of_the_old(linker):
    model, processor = copy.deepcopy(linker[0]), linker[1]
    model.set_themes(["screen", "zoom", "camera"])
    assert model.config.themes == ["screen", "zoom", "camera"]
    assert [quad["theme"] for quad in quads_of((model, processor), [THEMED[2]])[0]] == ["screen", "camera"]


def test_a_model_without_themes_gives_none(linker):
    model = copy.deepcopy(linker[0])
    model.set_themes([])
    assert [quad["theme"] for quad in quads_of((model, linker[1]), [THEMED[2]])[0]] == [None, None]


def test_a_stored_processor_reads_trees_like_its_model(linker, linker_folder):
    batch = DMCAProcessor.from_pretrained(linker_folder)(THEMED, return_tensors="pt").to("cpu")
    assert torch.equal(batch["input_ids"], linker[1](THEMED, windows="tree")["input_ids"])
    with pytest.raises(ValueError, match="return_tensors"):
        linker[1](THEMED, return_tensors="np")
    with pytest.raises(TypeError, match="treshold"):
        linker[0].predict(**batch, treshold=0.9)


@pytest.mark.parametrize("seed", range(5))
def test_proposals_stay_in_their_turn_and_do_not_overlap(seed):
    torch.manual_seed(seed)
    runs = torch.randint(6, (60,)).sort().values
    found = Tags(3 * torch.randn(60, 3), torch.randn(60, 3, 2), 3 * torch.randn(60, 3, 2, 5), runs).propose(INFERENCE)
    assert len(found) > 20
    assert (runs[found.first] == runs[found.last]).all()
    assert found.sizes.max() <= 5
    same_role = np.diff(found.role) == 0
    assert (found.first[1:] > found.last[:-1])[same_role].all()


@pytest.mark.parametrize("seed", range(5))
def test_an_opinions_options_are_nothing_and_the_mentions_on_its_path(linker, seed):
    random = Random(seed)
    parents = [-1] + [random.randint(max(at - 2, 0), at) // 2 for at in range(7)]
    maps = linker[1]([dialogue(["Pixel camera dim"] * 8, parents)] * 2, windows="tree")["maps"]
    mentions = Mentions.of([(word % 3, word, word) for word in range(48)])
    options = list_options(mentions, np.zeros(48), maps, TRAINING)
    turn = maps.word_values("turn")
    assert ((options.relations >= 0) & (options.relations < RELATIONS)).all()
    for index, opinion in enumerate(options.opinions):
        word, path = mentions.first[opinion], []
        at = turn[word]
        while at >= 0:
            path.append(at)
            at = parents[at]
        rows = options.choice == 2 * index + TARGET
        named = mentions.first[options.mention[rows & (options.mention != NOTHING)]]
        assert sorted(turn[named]) == sorted(path)
        assert (named // 24 == word // 24).all()
        assert len(set(options.answer[rows])) == 2  # nothing, and the one name


def test_every_item_of_a_long_list_keeps_its_aspect_and_the_product(linker):
    maps = linker[1](["Pixel : " + "camera is dim , " * 60], windows="tree")["maps"]
    rows = [
        (role, 2 + 4 * item + at, 2 + 4 * item + at) for item in range(60) for role, at in ((ASPECT, 0), (OPINION, 2))
    ]
    mentions = Mentions.of([(TARGET, 0, 0), *rows])
    options = list_options(mentions, np.zeros(121), maps, INFERENCE)
    assert len(options.opinions) == 60
    for item in range(60):
        assert {0, 1 + item} <= set(options.mention[options.opinion == item])


def test_labels_credit_near_boundaries_and_any_mention_of_the_name(linker):
    maps = linker[1](["Pixel camera is really bad , pixel"], windows="tree")["maps"]
    gold = Gold([Annotation.of([Quad((0, 0), (1, 1), (3, 4), "neg", theme="camera")])], maps, 16)
    assert (TARGET, 6, 6) in gold.mentions.rows()
    found = Mentions.of([(TARGET, 6, 6), (ASPECT, 1, 2), (OPINION, 4, 4), (OPINION, 5, 5)])
    options = list_options(found, np.zeros(4), maps, INFERENCE)
    targets = gold.link_targets(found, found, options, ["battery", "camera"], torch.device("cpu"))
    assert targets.real.tolist() == [1, 0]
    right = targets.right.numpy()[options.answer] > 0
    assert list(zip(options.choice[right], options.mention[right], strict=True)) == [(TARGET, 0), (ASPECT, 1)]
    assert targets.sentiment.sum(0).tolist() == [0, 1, 0]
    assert targets.theme.sum(0).tolist() == [0, 1]


def test_an_unlabelled_target_teaches_no_target_but_all_else(linker):
    maps = linker[1](["camera is dim"], windows="tree")["maps"]
    labels = Annotation.of([Quad(None, (0, 0), (2, 2), "neg")])
    mentions = Mentions.of([(ASPECT, 0, 0), (OPINION, 2, 2)])
    options = list_options(mentions, np.zeros(2), maps, INFERENCE)
    for given, taught in (labels, {TARGET, ASPECT}), (labels.without_unnamed(), {ASPECT}):
        targets = Gold([given], maps, 16).link_targets(mentions, mentions, options, [""], torch.device("cpu"))
        assert set(options.answer_choice[targets.right_weight.numpy() > 0]) == taught
        assert targets.sentiment.sum() == 1


def test_the_post_is_an_option_at_any_depth_also_under_a_topic(linker):
    record = dialogue(["phones", "Pixel"] + ["dim"] * 50)
    record["turns"][0]["topic"] = True
    maps = linker[1]([record], windows="tree")["maps"]
    mentions = Mentions.of([(TARGET, 0, 0), (TARGET, 1, 1), (OPINION, 51, 51)])
    assert {0, 1} <= set(list_options(mentions, np.log([0.3, 0.3, 1]), maps, INFERENCE).mention)


def test_repeats_of_one_name_leave_room_for_another(linker):
    maps = linker[1]([dialogue(["Fairphone " + "Pixel " * 30, "dim"])], windows="tree")["maps"]
    mentions = Mentions.of([*((TARGET, word, word) for word in range(31)), (OPINION, 31, 31)])
    assert 0 in list_options(mentions, np.log([0.9] + [0.99] * 31), maps, INFERENCE).mention


def test_an_opinion_on_the_topic_and_on_nothing_counts_once():
    parsed = parse_dialogue({"turns": [{"text": "Pixel", "topic": True}, {"text": "dim"}]})
    both = [Quad(target, None, Span(1, 0, 3), "neg", 0.6) for target in (None, Span(0, 0, 5))]
    assert finish_dialogue(parsed, [Annotation.of(both)], unnamed=True).quads == both[1:]
