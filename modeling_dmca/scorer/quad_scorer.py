"""The quad scorer: finds mentions, then judges whole (target, aspect, opinion) candidates in each thread."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...configuration_dmca import DMCAConfig
from ...dialogues.dialogue import PAIRS, ROLES, SENTIMENTS, Annotation
from ...processing_dmca.batching import IndexMaps
from ...processing_dmca.windows import WordRange
from ...processing_dmca.words import PLACES
from ..calibration import Calibration
from ..encoder.layers import NoneBias
from ..head import EMBEDDING_GAIN, Head, Labels, Losses, spelling, word_states
from .candidates import NO_ASPECT, RELATIONS, Candidates, Threads, relate, select_candidates
from .mentions import MentionHead
from .scores import LOSS_SCALE, Judged, Scores, Targets, decode_scores

_HEADS = 8
_FLOOR, _TRAINING_FLOOR = -5.0, -6.0  # the lowest mention logit of a candidate
_NOISE = 1.5  # on the logits that choose candidates in training, where the model is too sure to meet near misses
_JOINT_FLOOR = -6.0  # a triple is judged if its mentions' joint log-probability and each pair's logit are above this


def _embed(table: nn.Embedding, features: Tensor) -> Tensor:
    """The sum of the embeddings of [..., F] features: [..., D]."""
    return functional.embedding_bag(features.flatten(0, -2), table.weight, mode="sum").unflatten(0, features.shape[:-1])


class SpanMixer(nn.Module):
    """A transformer layer over a thread's candidates, with an attention bias from how two of them are related."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.relation = nn.Embedding(RELATIONS, _HEADS)
        self.attention_input = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.attention_output = nn.Sequential(nn.Linear(size, size), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.GELU(), nn.Linear(2 * size, size), nn.Dropout(dropout)
        )
        self.norm = nn.LayerNorm(size)

    def forward(self, spans: Tensor, relations: Tensor, presence: Tensor) -> Tensor:
        """`spans` [B, C, D], `relations` [B, C, C, F] and `presence` [B, C], a bias on each key, to [B, C, D]."""
        query, key, value = self.attention_input(spans).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = EMBEDDING_GAIN * _embed(self.relation, relations).permute(0, 3, 1, 2) + presence[:, None, None]
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        spans = spans + self.attention_output(attended.transpose(1, 2).flatten(2))
        return self.norm(spans + self.feed_forward(spans))


class PairScorer(nn.Module):
    """Whether two spans belong together, from the sum and the product of their states and how they are related."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.left, self.right = nn.Linear(size, size), nn.Linear(size, size)
        self.relation = nn.Embedding(RELATIONS, size // 2)
        self.state = nn.Sequential(nn.GELU(), nn.Linear(size // 2, size // 2))
        self.link = nn.Sequential(nn.GELU(), nn.Linear(size // 2, 1))
        self.bias = NoneBias([-2.0])

    def forward(self, left: Tensor, right: Tensor, relations: Tensor, where: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """States [P, D / 2] and logits [P] for some pairs of spans [B, I, D] and [B, J, D], related by [B, I, J, F].

        `where` holds their [P] indices along B, I and J.
        """
        thread, i, j = where
        left_sum, left_product = _at(self.left(left), thread, i).chunk(2, -1)
        right_sum, right_product = _at(self.right(right), thread, j).chunk(2, -1)
        related = _embed(self.relation, relations[thread, i, j])
        states = self.state(
            torch.addcmul(left_sum + right_sum, left_product, right_product).add_(related, alpha=EMBEDDING_GAIN)
        )
        return states, (self.link(states) + self.bias.weight)[:, 0]


def _at(states: Tensor, thread: Tensor, column: Tensor) -> Tensor:
    """`states[thread, column]`, with a faster backward pass: [B, C, D] to [P, D]."""
    return states.flatten(0, 1).index_select(0, thread * states.shape[1] + column)


def _likely(candidates: Candidates, roles: Sequence[int], floor: float) -> Tensor:
    """[B, columns of each role...] whether the mentions of a tuple of `roles` are together above `floor`."""
    by_role = candidates.by_role(candidates.log_prob.masked_fill(~candidates.real, -torch.inf))
    joint = torch.zeros(())
    for role in roles:
        along_own_axis = [-1 if other == role else 1 for other in roles]
        joint = joint + by_role[role].view(len(by_role[role]), *along_own_axis)
    return joint > floor


def _judged(
    candidates: Candidates, threads: Threads, roles: Sequence[int], where: Sequence[Tensor]
) -> tuple[Tensor, tuple[Tensor, Tensor, Tensor]]:
    """Of the tuples of `roles` at `where` (a thread, and a column in each role), those that their thread judges.

    Returns:
        Their [Q] indices into `where`, and the first three fields of `Judged`.
    """
    thread, *columns = where
    starts = [sum(candidates.counts[:role]) for role in roles]
    place = thread[:, None], torch.stack([start + column for start, column in zip(starts, columns, strict=True)], 1)
    share = threads.share[thread, candidates.last[place].amax(1)]
    kept = share.nonzero()[:, 0]
    return kept, (candidates.name[place][kept], candidates.log_prob[place][kept], share[kept])


def _choose(logits: Tensor, maps: IndexMaps, gold: Tensor | None = None) -> list[tuple[Candidates, Threads]]:
    """The candidates of each group of threads, by mention `logits` [N, W, 3].

    In training, the `gold` mentions [N, W, 3] come first, and noise brings in near misses.
    """
    priority, floor = logits, _FLOOR
    if gold is not None:
        priority, floor = logits + _NOISE * torch.randn_like(logits) + 100 * gold, _TRAINING_FLOOR
    groups = Threads.of(maps, logits.device).by_length()
    return [(select_candidates(logits, priority, floor, threads), threads) for threads in groups]


class _PairStates(NamedTuple):
    """The scored pairs of one kind, between I and J candidates in each of B threads."""

    states: Tensor  # [P, D / 2]
    rows: Tensor  # [B, I, J] a pair's row in `states`, or -1 if it is too unlikely for any triple

    def at(self, thread: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """[Q, D / 2] the states of the pairs with these [Q] indices."""
        return self.states.index_select(0, self.rows[thread, left, right])


class QuadScorer(Head[Scores]):
    """Scores mentions, lets each thread's best ones see each other, and then judges their pairs and triples."""

    config_keys = ("scorer_size", "max_span_words", "eta", "zeta", "dialogue_weight")
    calibrated = float32 = True
    state_weight = 10.0

    def __init__(self, config: DMCAConfig, hidden_size: int) -> None:
        super().__init__(config, hidden_size)
        size, dropout = config.scorer_size, config.head_dropout
        self.place = nn.Embedding(PLACES, 2 * size)
        self.character = nn.Linear(getattr(config.encoder_config, "embedding_size", hidden_size), 2 * size, bias=False)
        self.word = nn.Linear(hidden_size, 2 * size)
        self.mentions = MentionHead(2 * size, config.max_span_words)
        self.span = nn.Linear(3 * hidden_size, size)
        self.width = nn.Embedding(config.max_span_words, size)
        self.role = nn.Embedding(len(ROLES) + 1, size)
        self.mixer = SpanMixer(size, dropout)
        self.pairs = nn.ModuleList(PairScorer(size) for _ in PAIRS)
        self.quad = nn.Sequential(
            nn.GELU(), nn.Linear(size // 2, size // 2), nn.GELU(), nn.Linear(size // 2, 1 + len(SENTIMENTS))
        )
        self.bias = NoneBias([4.0] + [0.0] * len(SENTIMENTS))

    def forward(
        self, slots: Tensor, maps: IndexMaps, labels: Labels | None, vocabulary: nn.Module
    ) -> tuple[Scores, Losses]:
        """Scores and, given labels, the loss of each stage, from slot states [S, H].

        `vocabulary` is the encoder's input embedding. It tells apart the characters that share a token.
        """
        words = word_states(slots, maps)
        written = spelling(maps, vocabulary, self.place, self.character)
        mentions = self._mention_logits(words, written, maps.runs())
        if labels is None:
            return self.score(words, mentions, _choose(mentions.detach(), maps), _JOINT_FLOOR), {}

        targets = Targets.of(labels, maps, self.config.max_span_words, slots.device)
        if self.training:
            scores = self.score(words, mentions, _choose(mentions.detach(), maps, targets.mentions), -torch.inf)
        else:
            scores = self.score(words, mentions, _choose(mentions.detach(), maps), _JOINT_FLOOR)
        window = self._window_loss(slots, written, maps, targets.mentions)
        links = [targets.pairs(kind, each.names) for kind, each in enumerate(scores.pairs)]
        quads = targets.quads(scores.triples.names)
        dialogue, thread = scores.losses(targets.mentions, links, quads, len(maps.sections))
        return scores, {"window": window, "thread": thread, "dialogue": dialogue}

    def _mention_logits(self, states: Tensor, written: Tensor, runs: np.ndarray) -> Tensor:
        """[N, W, 3] from `states` [N, H], their `spelling` [N, 2 D], and their `runs` [N]."""
        return self.mentions(functional.gelu(self.word(states) + written), torch.as_tensor(runs, device=states.device))

    def _window_loss(self, slots: Tensor, written: Tensor, maps: IndexMaps, gold: Tensor) -> Tensor:
        """The mention loss of each window by itself, where a word's slots [S, H] share its weight.

        `written` is the words' `spelling` [N, 2 D], and `gold` their labelled mentions [N, W, 3].
        """
        slot_word = torch.as_tensor(maps.slot_word, device=slots.device)
        slot_window = np.repeat(np.arange(len(maps.windows)), maps.window_slots)
        runs = slot_window * len(written) + maps.runs()[maps.slot_word]  # no span joins two windows
        logits = self._mention_logits(slots, written[slot_word], runs)
        is_possible = logits > -1e3
        share = 1 / slot_word.bincount()[slot_word, None, None]
        loss = functional.binary_cross_entropy_with_logits(
            logits, gold[slot_word] * is_possible, share, reduction="sum"
        )
        return loss * LOSS_SCALE / len(maps.sections)

    def teach(self, student: Scores, words: Tensor, maps: IndexMaps, vocabulary: nn.Module) -> Tensor:
        written = spelling(maps, vocabulary, self.place, self.character)
        mentions = self._mention_logits(words, written, maps.runs())
        chosen = [(candidates.rescored(mentions), threads) for candidates, threads in student.candidates]
        taught = self.score(words, mentions, chosen, -torch.inf)
        links, quads = [each.logits.sigmoid() for each in taught.pairs], taught.triples.logits.softmax(1)
        return torch.stack(student.losses(mentions.sigmoid(), links, quads, len(maps.sections))).sum()

    def score(self, words: Tensor, mentions: Tensor, chosen: list[tuple[Candidates, Threads]], floor: float) -> Scores:
        """Judge the `chosen` candidates of each group of threads. `words` is [N, H] and `mentions` is [N, W, 3]."""
        groups = [self.judge(words, candidates, threads, mentions.detach(), floor) for candidates, threads in chosen]
        *pairs, triples = map(Judged.joined, zip(*groups, strict=True))
        return Scores(words, mentions, chosen, pairs, triples)

    def span_states(self, words: Tensor, candidates: Candidates) -> Tensor:
        """[B, C, D] from word states [N, H]: each candidate's first word, last word and mean, width and role."""
        width, device = self.config.max_span_words, words.device
        names, column = candidates.name.clamp(min=0).unique(return_inverse=True)
        first, extra = names // width, names % width
        steps = torch.arange(width, device=device)
        members = (first[:, None] + steps)[steps <= extra[:, None]]
        lengths = extra + 1
        mean = functional.embedding_bag(members, words, lengths.cumsum(0) - lengths)
        edges_and_mean = torch.cat([words[first], words[first + extra], mean], 1)
        states = self.span(edges_and_mean) + EMBEDDING_GAIN * self.width(extra)
        missing = candidates.name == NO_ASPECT
        role = candidates.roles.masked_fill(missing, len(ROLES))
        return states[column] * ~missing[..., None] + EMBEDDING_GAIN * self.role(role)

    def judge(
        self, words: Tensor, candidates: Candidates, threads: Threads, mentions: Tensor, floor: float
    ) -> list[Judged]:
        """The pairs of each kind, then the triples. `words` is [N, H] and `mentions` is [N, W, 3]."""
        relations = relate(candidates, threads, mentions)
        # Unlikely candidates get little attention, so a span's state hardly depends on which of them were kept.
        presence = (0.5 * candidates.log_prob).masked_fill(~candidates.real, -torch.inf)
        spans = candidates.by_role(self.mixer(self.span_states(words, candidates), relations, presence))
        judged, pair_states = [], []
        for scorer, (left, right) in zip(self.pairs, PAIRS.values(), strict=True):
            likely = _likely(candidates, (left, right), floor)
            where = likely.nonzero(as_tuple=True)
            related = candidates.by_role(candidates.by_role(relations)[left], 2)[right]
            states, logits = scorer(spans[left], spans[right], related, where)
            kept, pairs = _judged(candidates, threads, (left, right), where)
            judged.append(Judged(*pairs, logits[kept]))
            row = torch.arange(len(logits), device=logits.device).masked_fill(logits <= floor, -1)
            rows = torch.full_like(likely, -1, dtype=torch.long).index_put(where, row)
            pair_states.append(_PairStates(states, rows))
        return [*judged, self._judge_triples(candidates, threads, pair_states, floor)]

    def _judge_triples(
        self, candidates: Candidates, threads: Threads, pairs: Sequence[_PairStates], floor: float
    ) -> Judged:
        """The triples that are likely, and whose three `pairs` are. A triple's state is the sum of theirs."""
        ta, to, ao = pairs
        roles = range(len(ROLES))
        linked = (ta.rows >= 0)[..., None] & (to.rows >= 0)[:, :, None] & (ao.rows >= 0)[:, None]
        where = (linked & _likely(candidates, roles, floor)).nonzero(as_tuple=True)
        kept, triples = _judged(candidates, threads, roles, where)
        thread, target, aspect, opinion = (each[kept] for each in where)
        states = ta.at(thread, target, aspect) + to.at(thread, target, opinion) + ao.at(thread, aspect, opinion)
        return Judged(*triples, self.quad(states) + self.bias.weight)

    def decode(self, logits: Scores, maps: IndexMaps, threshold: float) -> list[Annotation[WordRange]]:
        return decode_scores(logits, maps, Calibration.from_config(self.config.calibration), threshold)
