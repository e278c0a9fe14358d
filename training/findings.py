"""What a model found in labelled sets, and all that follows from it without running the model again."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import mean

import numpy as np

from ..dialogues.dialogue import Annotation, Dialogue, Quad, Span
from ..modeling_dmca.calibration import Calibration
from .matching import Judged, count_quads, judge, theme_accuracy
from .ranking import Ranking
from .scoring import score

Scores = dict[str, dict[str, float]]  # the result of `scoring.score`

LOWEST_SCORE = 0.02  # quads below it play no part in a ranking
_QUADS_TO_CALIBRATE = 100  # on fewer, a tuned threshold is noise
_QUADS_TO_SCALE = 25  # of one kind


@dataclass
class Findings:
    """
    Attributes:
        sets: labelled dialogues, by the name of their set.
        found: for each of them, what the model found.
        match: the rule that says which quads are right.
    """

    sets: Mapping[str, list[Dialogue]]
    found: Mapping[str, list[Annotation[Span]]]
    match: str

    def changed(self, change: Callable[[Annotation[Span]], Annotation[Span]]) -> "Findings":
        """The same sets, with a `change` applied to what was found in each dialogue."""
        return replace(self, found={name: list(map(change, found)) for name, found in self.found.items()})

    def above(self, threshold: float) -> "Findings":
        """With only the quads that are reported at a `threshold`."""

        def cut(found: Annotation[Span]) -> Annotation[Span]:
            return replace(found, quads=[quad for quad in found.quads if quad.score >= threshold])

        return self.changed(cut)

    def calibrated(self, calibration: Calibration) -> "Findings":
        """With raw scores turned into those that a model with this `calibration` gives."""

        def rescore(found: Annotation[Span]) -> Annotation[Span]:
            raw = np.array([quad.score for quad in found.quads])
            scores = calibration(raw, np.array([_has_aspect(quad) for quad in found.quads])).tolist()
            return replace(found, quads=[replace(q, score=new) for q, new in zip(found.quads, scores, strict=True)])

        return self.changed(rescore)

    def half(self, first: int) -> "Findings":
        """Every second dialogue of each set, from the one at index `first`."""
        sets = {name: dialogues[first::2] for name, dialogues in self.sets.items()}
        return Findings(sets, {name: found[first::2] for name, found in self.found.items()}, self.match)

    def scores(self) -> dict[str, Scores]:
        """Every figure of the measure, for each set."""
        return {name: score(dialogues, self.found[name], self.match) for name, dialogues in self.sets.items()}

    def metrics(self, at_best_threshold: bool) -> dict[str, float]:
        """`f1`, `average_precision` and, under the match "name", `theme_accuracy`: each a mean over the sets.

        Of several sets, each also has its own, as in `NAME_f1`. If `at_best_threshold`, each set counts only the
        quads above the threshold that suits it best.
        """
        metrics, values = {}, defaultdict(list)
        for name in self.sets:
            for key, value in self._metrics_of(name, at_best_threshold).items():
                values[key].append(value)
                if len(self.sets) > 1:
                    metrics[f"{name}_{key}"] = value
        return metrics | {key: mean(each) for key, each in values.items()}

    def _metrics_of(self, name: str, at_best_threshold: bool) -> dict[str, float]:
        judged = judge(self.sets[name], self.found[name], self.match)
        ranking = self._main_ranking(judged)
        threshold = ranking.best_threshold() if at_best_threshold else 0.0
        metrics = {"f1": ranking.f1(threshold), "average_precision": ranking.average_precision()}
        if self.match == "name":
            reported = [verdict for each in judged for verdict in each.verdicts if verdict.found.score >= threshold]
            has_themes = any(label.theme for each in judged for label in each.labels)
            if has_themes:
                metrics["theme_accuracy"] = theme_accuracy(reported) or 0.0
        return metrics

    def ranking(self) -> Ranking:
        """The quads of all sets together that F1 is taken over."""
        return self._main_ranking(self._judged())

    def _main_ranking(self, judged: list[Judged]) -> Ranking:
        """Under the benchmark's measures only complete quads count, unless most of the labelled ones are not."""
        every = Ranking.of(judged)
        if self.match not in ("exact", "overlap"):
            return every
        complete = Ranking.of(judged, lambda quad: None not in quad.spans)
        return complete if 2 * complete.gold >= every.gold else every

    def fit_calibration(self, fallback: Calibration) -> Calibration:
        """The calibration that suits these raw scores. A kind of quad with few labels keeps that of `fallback`."""
        judged = self.above(LOWEST_SCORE)._judged()
        with_aspect = Ranking.of(judged, _has_aspect)
        without_aspect = Ranking.of(judged, lambda quad: not _has_aspect(quad))
        return Calibration(
            with_aspect.fit_scaling() if with_aspect.gold >= _QUADS_TO_SCALE else fallback.with_aspect,
            without_aspect.fit_scaling() if without_aspect.gold >= _QUADS_TO_SCALE else fallback.without_aspect,
        )

    def _judged(self) -> list[Judged]:
        judged = []
        for name, dialogues in self.sets.items():
            judged += judge(dialogues, self.found[name], self.match)
        return judged


def enough_to_calibrate(sets: Mapping[str, list[Dialogue]]) -> bool:
    """Whether labelled `sets` hold enough quads to fit a calibration and a threshold."""
    return sum(map(count_quads, sets.values())) >= _QUADS_TO_CALIBRATE


def _has_aspect(quad: Quad[Span]) -> bool:
    return quad.aspect is not None
