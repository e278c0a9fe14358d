from itertools import permutations
from random import Random

import numpy as np
import pytest
from gold import add_tuple

from dmca.dialogues.dialogue import Annotation, Dialogue, InputError, Span, Turn
from dmca.training.scoring import NAMES, count, f1_intervals, score

T, A, O, X = (Span(0, start, start + 4) for start in (0, 10, 20, 30))  # noqa: E741


def annotation(*tuples):
    result = Annotation()
    for each in tuples:
        add_tuple(result, *each)
    return result


def labelled(*tuples, parents=(None,)):
    return Dialogue([Turn("x" * 40, reply_to=parent) for parent in parents], labels=annotation(*tuples))


def counted(gold, *tuples, match="exact"):
    """{name: (correct, predicted, gold)}"""
    return dict(zip(NAMES, map(tuple, count([gold], [annotation(*tuples)], match)[0].tolist()), strict=True))


def test_counts_are_summed_over_dialogues_and_repeats_count_once():
    right, wrong = (T, A, O, "pos"), (T, A, X, "pos")
    gold = [labelled(right), labelled(right, wrong, (X, A, O, "neg"))]
    scores = score(gold, [annotation(right, right, wrong), annotation()])
    assert scores["micro"] == pytest.approx({"precision": 1 / 2, "recall": 1 / 4, "f1": 1 / 3})
    assert scores["inter"] == {"precision": 0, "recall": 0, "f1": 0}


@pytest.mark.parametrize("match", ["exact", "overlap"])
def test_identification_ignores_sentiment(match):
    counts = counted(labelled((T, A, O, "pos")), (T, A, O, "neg"), (T, A, O, "other"), match=match)
    assert (counts["micro"], counts["iden"]) == ((0, 2, 1), (1, 1, 1))


@pytest.mark.parametrize("match", ["exact", "overlap"])
def test_incomplete_tuples_count_as_pairs_and_stay_out_of_the_official_quads(match):
    gold = labelled((T, A, O, "pos"), (T, None, X, "neg"), (None, A, X, "neg"))
    counts = counted(gold, (T, None, O, "pos"), (T, None, X, "neg"), match=match)
    assert counts["micro"] == counts["iden"] == counts["intra"] == (0, 0, 1)
    assert (counts["no_aspect"], counts["all"]) == ((1, 2, 1), (1, 2, 2))
    assert (counts["ta"], counts["to"], counts["ao"]) == ((0, 0, 1), (2, 2, 2), (0, 0, 2))


def test_distance_buckets_agree_with_whole_paths_in_random_forests():
    random = Random(0)
    for _ in range(300):
        order = random.sample(range(7), 7)
        parents = {turn: random.choice([None, *order[:at]]) for at, turn in enumerate(order)}
        turns = random.choices(order, k=3)
        paths = [[turn] for turn in turns]
        for path in paths:
            while path[-1] is not None:
                path.append(parents[path[-1]])
        distance = max(len(set(a) ^ set(b)) for a in paths for b in paths)
        quad = (*(Span(turn, 0, 1) for turn in turns), "pos")
        counts = counted(labelled(quad, parents=[parents[turn] for turn in range(7)]), quad)
        filled = {name for name in NAMES[8:13] if counts[name] == (1, 1, 1)}
        assert filled == ({"inter", f"cross_{min(distance, 3)}"} if distance else {"intra"})


def test_a_deep_chain_with_every_quad_reaching_the_root():
    quads = [(T, A, Span(turn, 20, 24), "pos") for turn in range(5000)]
    counts = counted(labelled(*quads, parents=[None, *range(4999)]), *quads, match="overlap")
    assert [counts[name][0] for name in ("intra", "cross_1", "cross_2", "cross_3")] == [1, 1, 1, 4997]


@pytest.mark.parametrize(
    ("opinion", "correct"), [(Span(0, 23, 28), 1), (Span(0, 21, 22), 1), (Span(0, 24, 28), 0), (Span(1, 20, 24), 0)]
)
def test_overlap_needs_a_shared_character_in_the_same_turn(opinion, correct):
    gold = labelled((T, A, O, "pos"), parents=[None, 0])
    assert counted(gold, (T, A, opinion, "pos"), match="overlap")["micro"] == (correct, 1, 1)
    assert counted(gold, (T, A, opinion, "pos"))["micro"] == (0, 1, 1)


def test_overlap_finds_the_largest_one_to_one_matching():
    random = Random(0)

    def quads():
        def span():
            return Span(0, start := random.randrange(6), start + random.randint(1, 6))

        return [(span(), span(), span(), "pos") for _ in range(5)]

    for _ in range(200):
        gold, found = quads(), quads()
        fits = {(a, b): all(map(Span.overlaps, a[:3], b[:3])) for a in gold for b in found}
        best = max(sum(fits[pair] for pair in zip(gold, order, strict=True)) for order in permutations(found))
        assert counted(labelled(*gold), *found, match="overlap")["micro"] == (best, 5, 5)


def test_intervals_are_seeded_and_agree_with_the_binomial():
    right, wrong = (T, A, O, "pos"), (T, A, O, "neg")
    counts = count([labelled(right)] * 100, [annotation(right), annotation(wrong)] * 50)
    intervals = f1_intervals(counts)
    assert intervals == f1_intervals(counts)
    assert intervals["micro"] == pytest.approx(0.5 + np.array([-1.96, 1.96]) * 0.05, abs=0.015)
    assert intervals["iden"] == (1, 1)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="0 predictions for 1 dialogues"):
        score([labelled()], [])
    with pytest.raises(InputError, match="""'bare' has no "quads\""""):
        score([Dialogue([], "bare")], [Annotation()])
    with pytest.raises(InputError, match="not 'loose'"):
        score([], [], "loose")
