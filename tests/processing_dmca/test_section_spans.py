from itertools import combinations
from random import Random

import pytest
from gold import random_dialogue, through_grids, through_scorer
from samples import dialogue, said

from dmca import DMCAProcessor
from dmca.dialogues.dialogue import Annotation, Quad, Span
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.processing_dmca.section_spans import merge_sections, section_labels, section_spans


@pytest.fixture(scope="module")
def scorer(make_model):
    return make_model(quad_scorer=True)


@pytest.mark.parametrize("seed", range(30))
def test_each_quad_of_any_forest_is_reported_once_with_its_full_score(scorer, seed):
    model, processor = scorer
    random = Random(seed)
    processor = DMCAProcessor(processor.tokenizer, max_turns=random.choice([3, 6]), max_tokens=random.choice([40, 90]))
    record = random_dialogue(random, random.randrange(3, 25), longest=60)
    for quads in through_grids(processor, record), through_scorer(model, processor, record):
        assert len(quads) == len(record["quads"]) and said(quads) == said(record["quads"])
        assert [quad["score"] for quad in quads] == pytest.approx([1] * len(quads), abs=1e-3)


def test_one_section_alone_reports_a_quad_in_the_root(scorer):
    record = dialogue(["Pixel is dim"] * 40, [-1] + [0] * 39, [((0, "Pixel"), None, (0, "dim"), "neg")])
    parsed = parse_dialogue(record)
    sections = list(DMCAProcessor(scorer[1].tokenizer, max_tokens=16).sections(parsed))
    labels = [section_labels(section, parsed.labels) for section in sections]
    assert len(sections) > 1 and all(each.quads for each in labels)
    assert [quad for found in map(section_spans, sections, labels) for quad in found.quads] == parsed.labels.quads


def test_a_span_across_the_cut_in_a_long_turn_is_found(scorer):
    model, processor = scorer
    processor = DMCAProcessor(processor.tokenizer, max_tokens=25)
    for shift in range(8):
        text = "how " * (40 + shift) + "Pixel battery life really bad" + " how" * 20
        record = dialogue([text], None, [((0, "Pixel"), (0, "battery life"), (0, "really bad"), "neg")])
        assert said(through_grids(processor, record)) == said(record["quads"])
        assert said(through_scorer(model, processor, record)) == said(record["quads"])


def test_the_best_of_quads_that_say_the_same_is_kept():
    target, aspect = Span(0, 0, 5), Span(0, 6, 12)
    best = Quad(target, aspect, Span(0, 60, 66), "neg", 0.9)
    repeats = [Quad(target, aspect, Span(0, 65, 70), "pos", 0.8), Quad(target, None, best.opinion, "neg", 0.7)]
    others = [
        Quad(target, Span(0, 12, 15), best.opinion, "neg", 0.5),
        Quad(Span(1, 0, 5), aspect, best.opinion, "pos", 0.5),
        Quad(target, aspect, Span(0, 66, 70), "neg", 0.5),
    ]
    assert merge_sections([Annotation(others + repeats), Annotation([best])]).quads == [best, *others]


@pytest.mark.parametrize("seed", range(10))
def test_merging_leaves_no_repeat_loses_no_statement_and_ignores_order(seed):
    random = Random(seed)

    def span(low, high):
        start = random.randrange(low, high)
        return Span(random.randrange(2), start, start + random.randrange(1, 9))

    def same(a, b):
        return all(x is None or y is None or x.overlaps(y) for x, y in zip(a.spans, b.spans, strict=True))

    quads = [
        Quad(span(0, 9), random.choice([None, span(0, 20)]), span(50, 80), "pos", random.random()) for _ in range(80)
    ]
    kept = merge_sections([Annotation(quads)]).quads
    assert not any(same(a, b) for a, b in combinations(kept, 2))
    assert all(any(same(quad, other) for other in kept) for quad in quads)
    assert [quad.opinion for quad in kept] == sorted(quad.opinion for quad in kept)
    assert merge_sections([Annotation([quad]) for quad in reversed(quads)]).quads == kept
