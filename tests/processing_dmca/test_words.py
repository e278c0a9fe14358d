import json
import re
from itertools import pairwise
from random import Random

import numpy as np
import pytest
import regex
from transformers import AutoTokenizer

from dmca.dialogues.dialogue import Span
from dmca.processing_dmca.words import PLACES, split_words, tokenize_turns

HOSTILE = [
    *"aZ9 \t\n,.'’“”…-续航很一般𠮷éİßﷺ½ＰＲ１，。한กั¨\x00\x85\xa0\xad\u0301\u200b\u200d\u202e\u3164\ufe0f\ufeff\ufffd",
    *["\ud83d", "\U0010ffff", "👨‍👩‍👧", "👍🏽", "🇳🇿", "1️⃣", "n't", "'s", "[SEP]", "<s>", "</s>", "<mask>", "##", "▁"],
    *["Pixel", "x" * 70, "https://example.com/a?b=1"],
]


@pytest.fixture(scope="module")
def tokenizers(encoders):
    return {kind: AutoTokenizer.from_pretrained(folder) for kind, folder in encoders.items()}


def split(text):
    return [text[start:end] for start, end in split_words(text)]


@pytest.mark.parametrize(
    "text, words",
    [
        ("小米14Pro续航，Café", ["小", "米", "14", "Pro", "续", "航", "，", "Café"]),
        ("It’s bad, DON'T buy", ["It", "’s", "bad", ",", "DO", "N'T", "buy"]),
        ("O'Sullivan can't", ["O", "'", "Sullivan", "ca", "n't"]),
        ("see https://example.com/a?b=1好", ["see", "https://example.com/a?b=1", "好"]),
        ("Cafe\u0301👨‍👩‍👧👍🏽1️⃣", ["Cafe\u0301", "👨‍👩‍👧", "👍🏽", "1️⃣"]),
        ("🇳🇿🇨🇳🇳", ["🇳🇿", "🇨🇳", "🇳"]),
        ("a" * 40, ["a" * 32, "a" * 8]),
        ("\ufeff \u200b\n\ufe0f\ud83d", []),
    ],
)
def test_split_words(text, words):
    assert split(text) == words


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_offsets_hold_on_hostile_text(tokenizers, kind):
    tokenizer, random = tokenizers[kind], Random(kind)
    markers = [tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id, tokenizer.mask_token_id]
    for _ in range(150):
        texts = ["".join(random.choices(HOSTILE, k=random.randrange(12))) for _ in range(random.randrange(5))]
        words = tokenize_turns(texts, tokenizer, random.random() < 0.5)
        assert (words.token_start >= 0).all() and (words.token_end <= len(words.token_ids)).all()
        assert (words.token_start < words.token_end).all()
        assert (np.diff(words.token_start) >= 0).all() and (np.diff(words.token_end) >= 0).all()
        assert (words.token_end[:-1] <= words.token_start[1:])[np.diff(words.turn) != 0].all()
        assert ((words.place >= 0) & (words.place < PLACES)).all()
        if kind != "xlm-roberta":  # whose vocabulary has the markers as ordinary pieces
            assert not np.isin(words.token_ids, markers).any()
        for turn, (text, bounds) in enumerate(zip(texts, pairwise(words.turn_bounds), strict=True)):
            spans = [words.span(word, word) for word in range(*bounds)]
            assert all(span.turn == turn and span.start < span.end for span in spans)
            assert [words.covering(span) for span in spans] == [(word, word) for word in range(*bounds)]
            edges = [0, *(edge for span in spans for edge in span[1:]), len(text)]
            assert edges == sorted(edges)
            skipped = "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            assert regex.fullmatch(r"[\s\p{C}\p{M}]*", skipped)


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_a_word_keeps_its_own_tokens_after_hostile_text(tokenizers, kind):
    random = Random(kind)
    texts = ["".join(random.choices(HOSTILE, k=8)) + " , battery" for _ in range(300)]
    words = tokenize_turns(texts, tokenizers[kind], False)
    for last in words.turn_bounds[1:] - 1:
        ids = words.token_ids[words.token_start[last] : words.token_end[last]]
        assert tokenizers[kind].decode(ids).strip() == "battery"


def test_characters_in_one_token_are_told_apart(tokenizers):
    tokenizer = tokenizers["xlm-roberta"]
    words = tokenize_turns(["屏幕一般"], tokenizer, False)
    assert words.token_start[2] == words.token_start[3]
    assert words.place.tolist() == [0, 0, 1, 4]
    assert tokenizer.convert_ids_to_tokens(words.own_token[2:].tolist()) == ["一", "般"]


@pytest.mark.parametrize(
    "text, lowercase, read",
    [
        ("小 米 14 很 顶 ，ＰＲＯ", False, "小米14很顶, PRO"),
        ("It ’s  ( really )\nGOOD https://example.com", True, "it's (really) good url"),
    ],
)
def test_what_the_encoder_reads(tokenizers, text, lowercase, read):
    tokenizer = tokenizers["roberta"]
    assert tokenizer.decode(tokenize_turns([text], tokenizer, lowercase).token_ids) == read


def test_covering_widens_to_whole_words(tokenizers):
    words = tokenize_turns(["hi", "Pixel  screen"], tokenizers["bert"], False)
    assert words.covering(Span(1, 2, 9)) == (1, 2)
    assert words.covering(Span(1, 5, 13)) == (2, 2)
    assert words.covering(Span(1, 5, 7)) is None


TYPING = {
    "zh": r"(?<![A-Za-z0-9]) | (?![A-Za-z0-9])",
    "en": r" (?=[,.;:!?%)\]]|n't\b|'(?:s|m|d|re|ve|ll)\b)|(?<=[(\[]) | (?=- )|(?<= -) ",
}


@pytest.mark.parametrize("language", TYPING)
def test_diaasq_typed_as_people_type_gives_the_same_tokens(shared, tokenizers, language):
    records = json.loads((shared / "diaasq" / f"jsons_{language}" / "valid.json").read_text(encoding="utf-8"))
    given = [text for record in records for text in record["sentences"]]
    typed = [re.sub(TYPING[language], "", text) for text in given]
    assert sum(a != b for a, b in zip(given, typed, strict=True)) > 0.8 * len(given)
    # A byte-level tokenizer shows every space, so what holds for it holds for any.
    expected, actual = (tokenize_turns(texts, tokenizers["roberta"], False) for texts in (given, typed))
    for name in "token_ids", "token_start", "token_end", "turn_bounds":
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))
