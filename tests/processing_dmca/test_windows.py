from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from gold import random_dialogue
from samples import dialogue

from dmca import DMCAProcessor
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.processing_dmca.windows import SECTION_WINDOWS, WORDS_PER_TOKEN


@pytest.fixture(scope="module")
def tokenizers(encoders):
    return {kind: DMCAProcessor.from_encoder(folder).tokenizer for kind, folder in encoders.items()}


def plan(tokenizer, record, **limits):
    return list(DMCAProcessor(tokenizer, **limits).sections(parse_dialogue(record)))


def turns_of(section, windows):
    return [tuple(section.parts[part].turn for part in window) for window in windows]


def assert_bounded_and_complete(sections, max_turns=6, max_tokens=512):
    owners = Counter()
    for section in sections:
        assert len(section.words) <= WORDS_PER_TOKEN * SECTION_WINDOWS * max_tokens
        shares = np.zeros(len(section.parts))
        for thread, weights in zip(section.threads, section.shares, strict=True):
            assert len(thread) <= max_turns and section.cost(thread) <= max_tokens
            assert len(section.words_of(thread)) <= WORDS_PER_TOKEN * max_tokens
            assert (np.diff(section.words_of(thread)) > 0).all()
            shares[list(thread)] += weights
        assert set(shares.round(6)) <= {0, 1}
        owners.update(section.words[section.owned].tolist())
    assert owners == Counter(range(len(sections[0].source.turn)))


def test_the_windows_of_figure_1(tokenizers):
    [section] = plan(tokenizers["bert"], dialogue(["a", "b", "c", "d"], [-1, 0, 1, 0]))
    assert turns_of(section, section.windows("threads")) == [(0, 1, 2), (0, 3)]
    assert turns_of(section, section.windows("all")) == [(0,), (1,), (2,), (0, 1), (1, 2), (0, 1, 2), (3,), (0, 3)]
    assert section.shares == [[0.5, 1, 1], [0.5, 1]]
    with pytest.raises(ValueError, match="'some'"):
        DMCAProcessor(tokenizers["bert"])("a", windows="some")


def test_sampled_windows_always_hold_the_threads(tokenizers):
    [section] = plan(tokenizers["bert"], dialogue(["a", "b", "c", "d"]))
    assert section.sample_windows(0, Random(0)) == section.threads
    sampled = section.sample_windows(2, Random(0))
    assert len(sampled) == 3 and set(section.threads) < set(sampled) < set(section.windows("all"))
    assert sorted(section.sample_windows(99, Random(0))) == sorted(section.windows("all"))


def test_a_deep_turn_is_judged_with_the_root_and_its_nearest_ancestors(tokenizers):
    for section in plan(tokenizers["bert"], dialogue(["a"] * 40)):
        for thread, shares in zip(turns_of(section, section.threads), section.shares, strict=True):
            for turn in np.compress(shares, thread):
                assert {0, max(turn - 1, 0), max(turn - 2, 0)} <= set(thread)


def test_a_long_turn_is_cut_after_sentences(tokenizers):
    text = "the screen is dim, the camera is superb. " * 30
    sections = plan(tokenizers["bert"], dialogue([text]), max_tokens=80)
    assert {text[s.source.start[part.words[-1]]] for s in sections for part in s.parts} == {"."}


@pytest.mark.parametrize("seed", range(60))
def test_any_forest_is_covered_once_by_bounded_threads(tokenizers, seed):
    random = Random(seed)
    limits = {"max_turns": random.choice([2, 3, 6]), "max_tokens": random.choice([16, 40, 512])}
    record = random_dialogue(random, random.randrange(4, 40), longest=80)
    sections = plan(random.choice(list(tokenizers.values())), record, **limits)
    assert_bounded_and_complete(sections, **limits)

    def line_of(turn):
        return set() if turn is None else {turn} | line_of(record["turns"][turn]["reply_to"])

    for section in sections:
        for thread in turns_of(section, section.threads):
            assert all(above in line_of(below) for above, below in pairwise(thread))


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("character", ["a", "!", "𠮷", "🇳", "\ufffd"])
def test_a_giant_run_of_one_character_is_bounded_in_words_too(tokenizers, kind, character):
    assert_bounded_and_complete(plan(tokenizers[kind], dialogue([character * 3000]), max_tokens=64), max_tokens=64)


def test_a_turn_that_fits_is_not_cut_however_few_its_tokens(tokenizers):
    [section] = plan(tokenizers["xlm-roberta"], dialogue(["𠮷" * 50]))
    assert len(section.parts) == 1


@pytest.mark.parametrize(
    "shape",
    [
        lambda n: dialogue(["Pixel is bad"] * n),
        lambda n: dialogue(["Pixel is bad"] * n, [-1] + [0] * (n - 1)),
        lambda n: dialogue(["Pixel is bad"] * n, [-1] + [(turn - 1) // 2 * 2 for turn in range(1, n)]),
        lambda n: dialogue(["Pixel is bad " * 10 * n]),
    ],
    ids=["chain", "star", "comb", "one turn"],
)
def test_tokens_to_encode_grow_linearly(tokenizers, shape):
    few, many = (
        sum(section.cost(window) for section in plan(tokenizers["bert"], shape(n)) for window in section.windows("all"))
        for n in (300, 3000)
    )
    assert many <= 11 * few


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_every_slot_points_at_its_own_words_tokens(tokenizers, kind):
    tokenizer, random = tokenizers[kind], Random(kind)
    batch = DMCAProcessor(tokenizer, max_tokens=60)([random_dialogue(random, 6, longest=40) for _ in range(3)])
    ids, maps = batch["input_ids"].numpy(), batch["maps"]
    words = [(section.source, word) for section in maps.sections for word in section.words]
    for word, tokens in zip(maps.slot_word, np.split(maps.slot_tokens, maps.slot_offsets[1:]), strict=True):
        source, index = words[word]
        assert ids[tokens].tolist() == source.token_ids[source.token_start[index] : source.token_end[index]].tolist()

    assert len(set(maps.windows)) == len(maps.windows) and sum(maps.layout) == len(ids)
    for (_, window), tokens in zip(maps.windows, np.split(ids, np.cumsum(maps.layout)[:-1]), strict=True):
        assert (tokens[0], tokens[-1]) == (tokenizer.cls_token_id, tokenizer.sep_token_id)
        assert (tokens == tokenizer.sep_token_id).sum() == len(window)
