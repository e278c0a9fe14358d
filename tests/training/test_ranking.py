import numpy as np
import pytest

from dmca.dialogues.dialogue import Annotation, Dialogue, Quad, Span
from dmca.modeling_dmca.calibration import Scaling
from dmca.training.matching import judge
from dmca.training.ranking import Ranking


def quad(turn, sentiment="pos", score=1.0, aspect=True):
    return Quad(Span(turn, 0, 1), Span(turn, 1, 2) if aspect else None, Span(turn, 2, 3), sentiment, score)


GOLD = [Annotation([quad(0), quad(0), quad(1), quad(2, aspect=False)]), Annotation([quad(3), quad(4)])]
FOUND = [
    Annotation([quad(1, "neg", 0.8), quad(0, score=0.9), quad(3, score=0.2), quad(2, score=0.7, aspect=False)]),
    Annotation([quad(4, score=0.5)]),
]


def ranked(gold, found, aspect=True):
    judged = judge([Dialogue([], labels=labels) for labels in gold], found, "exact")
    return Ranking.of(judged, lambda quad: (quad.aspect is not None) == aspect)


def test_matches_are_exact_within_a_dialogue_and_of_one_kind():
    complete, whole = ranked(GOLD, FOUND), ranked(GOLD, FOUND, aspect=False)
    assert (complete.scores.tolist(), complete.correct.tolist(), complete.gold) == (
        [0.9, 0.8, 0.5, 0.2],
        [1, 0, 1, 0],
        4,
    )
    assert (whole.scores.tolist(), whole.correct.tolist(), whole.gold) == ([0.7], [1], 1)


def test_figures():
    ranking = ranked(GOLD, FOUND)
    assert ranking.average_precision() == pytest.approx((1 + 2 / 3) / 4)
    assert [ranking.f1(threshold) for threshold in (0, 0.5, 0.85, 1)] == pytest.approx([1 / 2, 4 / 7, 2 / 5, 0])
    assert 0.24 < ranking.best_threshold() <= 0.46
    assert ranking.calibration_error() == pytest.approx((0.1 + 0.8 + 0.5 + 0.2) / 4)


@pytest.mark.parametrize("gold", [GOLD, [Annotation()] * 2])
def test_no_predictions(gold):
    ranking = ranked(gold, [Annotation()] * 2)
    assert ranking.f1(0.5) == ranking.average_precision() == ranking.calibration_error() == 0
    assert ranking.fit_scaling() == (1, 0)


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    scores = np.sort(random.uniform(0.01, 0.99, 5000))[::-1].copy()
    correct = (random.random(5000) < Scaling(0.5, -1.0)(scores)).astype(float)
    ranking = Ranking(scores, correct, 5000)
    fitted = ranking.fit_scaling()
    assert fitted == pytest.approx((0.5, -1.0), abs=0.1)
    assert Ranking(fitted(scores), correct, 5000).calibration_error() < 0.03 < ranking.calibration_error()
