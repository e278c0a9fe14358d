"""The linker's output, and the quads in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from torch import Tensor

from ...dialogues.dialogue import SENTIMENTS, Annotation, Quad
from ...processing_dmca.batching import IndexMaps
from ...processing_dmca.windows import WordRange
from ..calibration import Calibration
from .options import NOTHING, Options
from .tagger import ASPECT, TARGET, Mentions, Tags

_ALSO = 0.4  # an answer other than the best needs this probability


@dataclass
class Links:
    """Logits for the O opinions, P options and A answers of some `Options`."""

    real: Tensor  # [O] of being an opinion on a product
    best: Tensor  # [A] log-probability of being the one answer to its choice
    right: Tensor  # [A] of being a right answer, of which a comparison or a list has several
    meant: Tensor  # [P] log-probability of being the mention that is meant, among those of its answer
    sentiment: Tensor  # [A, 3] for a target
    theme: Tensor  # [A, themes] for an aspect


@dataclass
class LinkerLogits:
    words: Tensor  # [N, H] states
    tags: Tags
    mentions: Mentions
    log_probs: np.ndarray  # [M] of each being a mention
    options: Options
    links: Links


def decode_links(
    logits: LinkerLogits, maps: IndexMaps, themes: Sequence[str], calibration: Calibration, threshold: float
) -> list[Annotation[WordRange]]:
    """Each section's quads whose calibrated score reaches `threshold`, with their mentions and pairs."""
    options, links, mentions = logits.options, logits.links, logits.mentions
    real, right = _array(links.real.sigmoid()), _array(links.right.sigmoid())
    sureness, sentiment = map(_array, links.sentiment.softmax(1).max(1))
    theme = _array(links.theme.argmax(1)) if themes else None
    mention = options.mention[_best_in_groups(options.answer, _array(links.meant))]  # of each answer

    pairs = _pair_answers(options, right, mention)
    targets, aspects = pairs.T
    opinion = options.answer_choice[targets] // 2
    raw = real[opinion] * right[targets] * sureness[targets] * right[aspects]
    scores = calibration(raw, has_aspect=mention[aspects] != NOTHING)

    found: list[Annotation[WordRange]] = [Annotation() for _ in maps.sections]
    section_of = maps.word_bounds.searchsorted(mentions.first, "right") - 1
    offset = maps.word_bounds[section_of]
    spans = list(zip((mentions.first - offset).tolist(), (mentions.last - offset).tolist(), strict=True))
    for row in np.flatnonzero(scores >= threshold):
        said, target, aspect = options.opinions[opinion[row]], mention[targets[row]], mention[aspects[row]]
        quad = Quad(
            None if target == NOTHING else spans[target],
            None if aspect == NOTHING else spans[aspect],
            spans[said],
            SENTIMENTS[sentiment[targets[row]]],
            float(scores[row]),
            None if theme is None else themes[int(theme[aspects[row]])],
        )
        found[section_of[said]].add(quad)
    return found


def _array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()


def _best_in_groups(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The index of the highest value in each of the ascending groups."""
    return np.lexsort([-values, group])[np.flatnonzero(np.diff(group, prepend=-1))]


def _pair_answers(options: Options, right: np.ndarray, mention: np.ndarray) -> np.ndarray:
    """[Q, 2] every chosen target of an opinion with every chosen aspect, as indices of answers.

    A choice gives its best answer, and others only where they are likely too: a runner-up is no second opinion.
    """
    chosen = right >= _ALSO
    chosen[_best_in_groups(options.answer_choice, right)] = True
    answers: defaultdict[int, list[int]] = defaultdict(list)
    for answer, choice in zip(np.flatnonzero(chosen).tolist(), options.answer_choice[chosen].tolist(), strict=True):
        answers[choice].append(answer)
    pairs = []
    for opinion in range(len(options.opinions)):
        aspects = answers[2 * opinion + ASPECT]
        named = [answer for answer in aspects if mention[answer] != NOTHING]
        pairs += product(answers[2 * opinion + TARGET], named or aspects)
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)
