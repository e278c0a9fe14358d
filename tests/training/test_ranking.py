import numpy as np
import pytest

from dmca.dialogues.dialogue import Annotation, Quad, Span
from dmca.modeling_dmca.scorer.scores import calibrate
from dmca.training.ranking import Ranking


def quad(turn, sentiment="pos", score=1.0, aspect=True):
    return Quad(Span(turn, 0, 1), Span(turn, 1, 2) if aspect else None, Span(turn, 2, 3), sentiment, score)


GOLD = [Annotation([quad(0), quad(0), quad(1), quad(2, aspect=False)]), Annotation([quad(3), quad(4)])]
FOUND = [
    Annotation([quad(1, "neg", 0.8), quad(0, score=0.9), quad(3, score=0.2), quad(2, score=0.7, aspect=False)]),
    Annotation([quad(4, score=0.5)]),
]


def test_matches_are_exact_within_a_dialogue_and_of_one_kind():
    complete, whole = Ranking.of(GOLD, FOUND), Ranking.of(GOLD, FOUND, complete=False)
    assert (complete.scores.tolist(), complete.correct.tolist(), complete.gold) == (
        [0.9, 0.8, 0.5, 0.2],
        [1, 0, 1, 0],
        4,
    )
    assert (whole.scores.tolist(), whole.correct.tolist(), whole.gold) == ([0.7], [1], 1)


def test_figures():
    ranking = Ranking.of(GOLD, FOUND)
    assert ranking.average_precision() == pytest.approx((1 + 2 / 3) / 4)
    assert [ranking.f1(threshold) for threshold in (0, 0.5, 0.85, 1)] == pytest.approx([1 / 2, 4 / 7, 2 / 5, 0])
    assert 0.24 < ranking.best_threshold() <= 0.46
    assert ranking.calibration_error() == pytest.approx((0.1 + 0.8 + 0.5 + 0.2) / 4)


@pytest.mark.parametrize("gold", [GOLD, [Annotation()] * 2])
def test_no_predictions(gold):
    ranking = Ranking.of(gold, [Annotation()] * 2)
    assert ranking.f1(0.5) == ranking.average_precision() == ranking.calibration_error() == 0
    assert ranking.fit_calibration() == (1, 0)


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    scores = np.sort(random.uniform(0.01, 0.99, 5000))[::-1].copy()
    correct = (random.random(5000) < calibrate(scores, 0.5, -1.0)).astype(float)
    ranking = Ranking(scores, correct, 5000)
    fitted = ranking.fit_calibration()
    assert fitted == pytest.approx((0.5, -1.0), abs=0.1)
    assert Ranking(calibrate(scores, *fitted), correct, 5000).calibration_error() < 0.03 < ranking.calibration_error()
