import json
from dataclasses import replace

import pytest
import torch
from gold import add_tuple, through_grids
from samples import LABELLED, said
from torch.nn.functional import one_hot
from transformers import BertTokenizer

from dmca import DMCAProcessor
from dmca.dialogues.dialogue import Annotation
from dmca.dialogues.dialogue_json import parse_dialogue, quad_json
from dmca.modeling_dmca.grids.grid_tags import decode_grids, tag_grids


def annotation(*tuples):
    labels = Annotation()
    for each in tuples:
        add_tuple(labels, *each)
    return labels


def decode(labels, runs=(0,) * 8, max_words=16, threshold=0.0, confidence=20.0):
    logits = confidence * one_hot(tag_grids(labels, len(runs)), 4)
    return decode_grids(logits, torch.tensor(runs), max_words, threshold)


def test_the_tags_of_section_2_1():
    tags = tag_grids(annotation(((0, 1), (2, 3), (5, 5), "neg")), 6)
    entity, pair, polarity = ({(i, j): int(g[i, j]) for i, j in g.nonzero().tolist()} for g in tags.unbind(2))
    assert entity == {(0, 1): 1, (2, 3): 2, (5, 5): 3}
    assert pair == {(0, 2): 1, (1, 3): 2, (0, 5): 1, (1, 5): 2, (2, 5): 1, (3, 5): 2}
    assert polarity == {(0, 5): 2, (1, 5): 2}


@pytest.mark.parametrize(
    "tuples",
    [
        [((0, 0), (1, 1), (2, 2), "pos")],
        [((6, 7), (3, 4), (0, 1), "other")],
        [((0, 1), None, (3, 3), "neg")],
        [((0, 0), (1, 1), (2, 2), "pos"), ((0, 0), (3, 4), (5, 7), "neg")],
        [((0, 0), (2, 2), (4, 4), "pos"), ((6, 6), (2, 2), (4, 4), "neg")],
        [((0, 0), (1, 1), None, "other"), (None, (3, 3), (4, 4), "pos")],
    ],
    ids=["one-word spans", "backwards", "no aspect", "one target", "a comparison", "incomplete"],
)
def test_tags_decode_to_their_labels(tuples):
    labels = annotation(*tuples)
    assert decode(labels) == replace(labels, partial=[])


def test_spans_stay_inside_a_turn_and_below_the_length_limit():
    labels = annotation(((0, 2), (3, 3), (4, 4), "pos"))
    assert decode(labels, max_words=3).quads
    assert not decode(labels, max_words=2).quads
    assert not decode(labels, runs=(0, 0, 1, 1, 1)).quads


def test_the_score_is_the_probability_of_the_polarity():
    labels = annotation(((0, 0), (1, 1), (2, 2), "pos"))
    confidence = torch.tensor(3.0).log()
    assert decode(labels, threshold=0.49, confidence=confidence).quads[0].score == pytest.approx(0.5)
    assert not decode(labels, threshold=0.51, confidence=confidence).quads


def test_a_cell_sees_both_words_and_their_distance_but_not_its_place(make_model):
    head = make_model()[0].head
    states = torch.randn(3, 32)
    first, second = head.window_logits(torch.cat([states[[0, 1, 2]], states[[2, 0, 1, 1]]]), [3, 4])
    torch.testing.assert_close(first[:2, :2], second[1:3, 1:3])
    assert not torch.allclose(second[1, 2], second[1, 3], atol=1e-3)
    assert not torch.allclose(first[0, 1], first[1, 0], atol=1e-3)


def test_the_papers_model_learns_a_few_dialogues(make_model):
    model, processor = make_model()
    batch = processor(LABELLED)
    optimizer = torch.optim.Adam(model.train().parameters(), lr=1e-2, betas=(0.9, 0.95))
    for _ in range(60):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    found = processor.decode(batch, model.eval().predict(**batch))
    assert [said(quads) for quads in found] == [said(record["quads"]) for record in LABELLED]


@pytest.fixture(scope="module")
def word_processor():
    """Every word is one unknown token, which makes turns about as long as a real vocabulary does."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return DMCAProcessor(BertTokenizer({piece: index for index, piece in enumerate(pieces)}))


def diaasq(shared, language, split):
    return json.loads((shared / "diaasq" / f"jsons_{language}" / f"{split}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("language", ["zh", "en"])
def test_diaasq_windows_are_the_papers(shared, word_processor, language):
    for record in diaasq(shared, language, "valid"):
        starts = [turn for turn, parent in enumerate(record["replies"]) if parent == 0]
        threads = [(0, *range(a, b)) for a, b in zip(starts, [*starts[1:], len(record["replies"])], strict=True)]
        expected = {thread[a:b] for thread in threads for b in range(len(thread) + 1) for a in range(b)}
        [section] = word_processor.sections(parse_dialogue(record))
        assert [part.turn for part in section.parts] == list(range(len(record["replies"])))
        assert section.threads == threads
        assert sorted(section.windows("all")) == sorted(expected)


@pytest.mark.parametrize("split", ["train", "valid"])
@pytest.mark.parametrize("language", ["zh", "en"])
def test_diaasq_gold_survives_the_grids(shared, word_processor, language, split):
    total = kept = found = 0
    for record in diaasq(shared, language, split):
        parsed = parse_dialogue(record)
        gold = said(quad_json(parsed, quad) for quad in parsed.labels.quads if quad.aspect)
        decoded = said(quad for quad in through_grids(word_processor, parsed) if quad["aspect"])
        total, kept, found = total + len(gold), kept + len(gold & decoded), found + len(decoded)
    print(f"{language} {split}: {kept} of {total} quads ({kept / total:.2%}), precision {kept / found:.2%}")
    assert kept / total >= 0.98
    assert kept / found >= 0.95
