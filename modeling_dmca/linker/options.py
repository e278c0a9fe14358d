"""What each opinion may be about: the mentions on its path that it chooses among, and how each stands to it."""

from dataclasses import dataclass

import numpy as np

from ...processing_dmca.batching import IndexMaps, spread, starts_of
from .beam import Beam
from .tagger import ASPECT, OPINION, TARGET, Mentions

NOTHING = -1  # in place of a mention: the product is unnamed, or the opinion has no aspect
# An option's priority is its log-probability less the cost of its distance. Each cost is for a target, then an aspect.
_COST_OF_GAP = np.array([0.3, 0.8])  # times the logarithm of the words between
_COST_OF_ABOVE = np.array([1.0, 4.5])
_COST_OF_TURN = 0.5
_LOWEST_PRIORITY = -6.5
_GAP_EDGES = np.array([1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 45, 70, 110])
_MAX_TURNS, _MAX_COUNT = 4, 3
_GAPS = 2 * len(_GAP_EDGES) + 1
_BEFORE, _AFTER, _ABOVE, _MISSING = range(4)  # where an option stands
_COUNTED = ("targets", "aspects", "opinions", "clauses", "sentences")
_FEATURES = {  # the number of values of each
    "place": _GAPS + 2 * _MAX_TURNS + 2,
    "same speaker": 2,
    "targets before it": _MAX_COUNT + 1,
    **dict.fromkeys(_COUNTED, 4 * (_MAX_COUNT + 1)),
}
_ROLE_RELATIONS = sum(_FEATURES.values())
RELATIONS = 2 * _ROLE_RELATIONS
_HASH_FACTOR = np.int64(1_000_003)


@dataclass
class Paths:
    """The P parts of a batch, and for each the parts that it sees, itself too."""

    bounds: np.ndarray  # [P + 1] the first word of each part
    depth: np.ndarray  # [P]
    speaker: np.ndarray  # [P]
    place: np.ndarray  # [P] its first word, counted within its dialogue
    seen_counts: np.ndarray  # [P] 0 for a part that only gives context
    seen: np.ndarray  # part after part

    @classmethod
    def of(cls, maps: IndexMaps) -> "Paths":
        parts, speakers, counts, seen = [], [], [], []
        for section in maps.sections:
            for at in range(len(section.parts)):
                visible = (*section.seen[at], at) if at in section.seen else ()
                seen += [len(parts) + each for each in visible]
                counts.append(len(visible))
            parts += section.parts
            speakers += section.speakers
        bounds = np.cumsum([0, *(len(part.words) for part in parts)])
        depth = np.array([part.depth for part in parts])
        place = np.array([part.words.start for part in parts])
        return cls(bounds, depth, np.array(speakers), place, np.array(counts), np.array(seen, dtype=np.int64))

    def part_of(self, words: np.ndarray) -> np.ndarray:
        return self.bounds.searchsorted(words, "right") - 1

    def adjoin(self, parts: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Whether each of the `seen` parts is that of `parts`, or the piece of the same turn just before it."""
        follows = self.place[parts] == self.place[seen] + np.diff(self.bounds)[seen]
        return (parts == seen) | (follows & (self.depth[parts] == self.depth[seen]))


@dataclass
class Options:
    """P options of O opinions, by opinion and then by role. A *choice* is one opinion's options of one role.

    The mentions of one product name are one *answer*; every other option is an answer by itself.
    """

    opinions: np.ndarray  # [O] indices of mentions
    choice: np.ndarray  # [P] twice the opinion's index in `opinions`, plus the role
    mention: np.ndarray  # [P] or NOTHING
    relations: np.ndarray  # [P, F] each below RELATIONS
    answer: np.ndarray  # [P] ascending
    answer_choice: np.ndarray  # [A]

    @property
    def opinion(self) -> np.ndarray:
        """[P] indices into `opinions`."""
        return self.choice // 2

    @property
    def role(self) -> np.ndarray:
        return self.choice % 2


def names_of(mentions: Mentions, keys: np.ndarray) -> np.ndarray:
    """[M] a hash of each mention's words, from [N] `Words.key`."""
    if not len(mentions):
        return np.empty(0, np.int64)
    words = spread(mentions.first, mentions.sizes)
    weighted = keys[words] * _HASH_FACTOR ** (words - np.repeat(mentions.first, mentions.sizes))
    return np.add.reduceat(weighted, starts_of(mentions.sizes))


def list_options(mentions: Mentions, log_probs: np.ndarray, maps: IndexMaps, beam: Beam) -> Options:
    """Each opinion's likeliest and nearest targets and aspects, and nothing in each role.

    Args:
        mentions: sorted by role and then by position.
        log_probs: [M] of each being a mention.
    """
    paths = Paths.of(maps)
    part = paths.part_of(mentions.first)
    opinions = np.flatnonzero((mentions.role == OPINION) & (paths.seen_counts[part] > 0))
    choice, mention = _on_the_path(mentions, part, opinions, paths)
    priority = log_probs[mention] - _distance(mentions[opinions[choice // 2]], mentions[mention], paths)
    names = np.where(mentions.role == TARGET, names_of(mentions, maps.word_values("key")), np.arange(len(mentions)))
    kept = np.flatnonzero(priority > _LOWEST_PRIORITY)
    kept = kept[_best(priority[kept], beam.of_one_name, choice[kept], names[mention[kept]])]
    kept = kept[_best(priority[kept], beam.options, choice[kept])]

    every_choice = np.arange(2 * len(opinions))
    choice = np.concatenate([every_choice, choice[kept]])
    mention = np.concatenate([np.full(len(every_choice), NOTHING), mention[kept]])
    name = np.append(names, NOTHING)[mention]
    order = np.lexsort([mention, name, choice])
    choice, mention, name = choice[order], mention[order], name[order]
    opens_answer = (np.diff(choice, prepend=-1) != 0) | (np.diff(name, prepend=0) != 0)
    relations = _relate(mentions, log_probs > np.log(0.5), opinions[choice // 2], mention, paths, maps)
    relations += _ROLE_RELATIONS * (choice % 2)[:, None]
    return Options(opinions, choice, mention, relations, opens_answer.cumsum() - 1, choice[opens_answer])


def _on_the_path(
    mentions: Mentions, part: np.ndarray, opinions: np.ndarray, paths: Paths
) -> tuple[np.ndarray, np.ndarray]:
    """The choice and the mention of every target and aspect in the parts that each of `opinions` sees."""
    counts = paths.seen_counts[part[opinions]]
    seen = paths.seen[spread(starts_of(paths.seen_counts)[part[opinions]], counts)]
    seer = np.repeat(np.arange(len(opinions)), counts)
    places = mentions.role * len(paths.depth) + part  # ascending
    choices, found = [], []
    for role in TARGET, ASPECT:
        first, stop = (places.searchsorted(role * len(paths.depth) + seen, side) for side in ("left", "right"))
        choices.append(np.repeat(2 * seer + role, stop - first))
        found.append(spread(first, stop - first))
    return np.concatenate(choices), np.concatenate(found)


def _distance(opinions: Mentions, others: Mentions, paths: Paths) -> np.ndarray:
    """[P] the cost of how far each other mention is from its opinion. The root is never too far."""
    own_part, other_part = paths.part_of(opinions.first), paths.part_of(others.first)
    turns_up = (paths.depth[own_part] - paths.depth[other_part]).clip(max=_MAX_TURNS)
    within = _COST_OF_GAP[others.role] * np.log1p(np.abs(_gap(opinions, others)))
    above = _COST_OF_ABOVE[others.role] + _COST_OF_TURN * turns_up
    return np.where(paths.adjoin(own_part, other_part), within, above)


def _best(priority: np.ndarray, count: int, *keys: np.ndarray) -> np.ndarray:
    """The indices of the `count` highest priorities in each group of equal `keys`."""
    order = np.lexsort([-priority, *keys])
    opens_group = np.any([np.diff(key[order], prepend=0) != 0 for key in keys], axis=0)
    group = opens_group.cumsum()
    rank = np.arange(len(order)) - group.searchsorted(group)
    return order[rank < count]


def _gap(opinions: Mentions, others: Mentions) -> np.ndarray:
    """[P] how many words after its opinion each other mention stands: negative before it, and 0 where they overlap."""
    return (others.first - opinions.last).clip(min=0) - (opinions.first - others.last).clip(min=0)


def _relate(
    mentions: Mentions, likely: np.ndarray, opinion: np.ndarray, mention: np.ndarray, paths: Paths, maps: IndexMaps
) -> np.ndarray:
    """[P, F] how each of [P] `mention` stands to its [P] `opinion`.

    Within a turn, the counts are of what lies between the two. Otherwise they are of what precedes the opinion in its
    own part, which is where a nearer answer would be.
    """
    missing = mention == NOTHING
    own, other = mentions[opinion], mentions[np.where(missing, opinion, mention)]
    own_part, other_part = paths.part_of(own.first), paths.part_of(other.first)
    turns_up = paths.depth[own_part] - paths.depth[other_part]
    gap = _gap(own, other)
    within = paths.adjoin(own_part, other_part) & ~missing
    kind = np.select([missing, ~within, gap > 0], [_MISSING, _ABOVE, _AFTER], _BEFORE)

    # A gap's bucket; or the turns up, and whether it is in the root; or, for nothing, whether the opinion is.
    place_within = len(_GAP_EDGES) + np.sign(gap) * _GAP_EDGES.searchsorted(np.abs(gap), "right")
    place_above = _GAPS + 2 * (turns_up.clip(1, _MAX_TURNS) - 1) + (paths.depth[other_part] == 0)
    place_missing = _GAPS + 2 * _MAX_TURNS + (paths.depth[own_part] == 0)
    place = np.select([missing, within], [place_missing, place_within], place_above)

    pause = maps.word_values("pause")
    marks = np.zeros((len(pause) + 1, len(_COUNTED)), dtype=np.int64)
    marks[mentions.first[likely] + 1, mentions.role[likely]] = 1
    marks[1:, 3], marks[1:, 4] = pause == 1, pause == 2
    before = marks.cumsum(0)
    low = np.where(within, np.minimum(own.last, other.last) + 1, paths.bounds[own_part])
    high = np.where(within, np.maximum(own.first, other.first), own.first)
    counts = (before[high] - before[low]).clip(0, _MAX_COUNT) + (_MAX_COUNT + 1) * kind[:, None]
    rank_in_part = (before[other.first, TARGET] - before[paths.bounds[other_part], TARGET]).clip(max=_MAX_COUNT)

    same_speaker = paths.speaker[own_part] == paths.speaker[other_part]
    features = np.column_stack([place, same_speaker, rank_in_part * ~missing, counts])
    return features + starts_of(np.array(list(_FEATURES.values())))
