"""The quad scorer: finds mentions, then judges whole (target, aspect, opinion) candidates in each thread."""

from collections.abc import Sequence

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
from ..head import EMBEDDING_GAIN, Head, Labels, Losses, as_tensors, spelling, word_states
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
    spread = (by_role[role].view(len(by_role[role]), *(-1 if r == role else 1 for r in roles)) for role in roles)
    return sum(spread, torch.zeros(())) > floor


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


class QuadScorer(Head[Scores]):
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
        device, count = slots.device, int(maps.word_bounds[-1])
        slot_word, runs = as_tensors(device, maps.slot_word, maps.runs())
        words = word_states(slots, maps)
        written = spelling(maps, vocabulary, self.place, self.character)
        mentions = self.mentions(functional.gelu(self.word(words) + written), runs)

        targets = None if labels is None else Targets.of(labels, maps, self.config.max_span_words, device)
        logits = priority = mentions.detach()
        floor, joint_floor = _FLOOR, _JOINT_FLOOR
        if targets is not None and self.training:
            priority = logits + _NOISE * torch.randn_like(logits) + 100 * targets.mentions
            floor, joint_floor = _TRAINING_FLOOR, -torch.inf
        groups = Threads.of(maps, device).by_length()
        chosen = [(select_candidates(logits, priority, floor, threads), threads) for threads in groups]
        scores = self.score(words, mentions, chosen, joint_floor)
        if targets is None:
            return scores, {}

        window = torch.as_tensor(np.repeat(np.arange(len(maps.windows)), maps.window_slots), device=device)
        in_windows = self.mentions(
            functional.gelu(self.word(slots) + written[slot_word]), window * count + runs[slot_word]
        )
        slot_share = 1 / slot_word.bincount()[slot_word, None]
        window_loss = functional.binary_cross_entropy_with_logits(
            in_windows, targets.mentions[slot_word] * (in_windows > -1e3), slot_share[..., None], reduction="sum"
        )
        links = [targets.pairs(kind, each.names) for kind, each in enumerate(scores.pairs)]
        sections = len(maps.sections)
        dialogue, thread = scores.losses(targets.mentions, links, targets.quads(scores.triples.names), sections)
        return scores, {"window": window_loss * LOSS_SCALE / sections, "thread": thread, "dialogue": dialogue}

    def teach(self, student: Scores, words: Tensor, maps: IndexMaps, vocabulary: nn.Module) -> Tensor:
        written = spelling(maps, vocabulary, self.place, self.character)
        runs = torch.as_tensor(maps.runs(), device=words.device)
        mentions = self.mentions(functional.gelu(self.word(words) + written), runs)
        chosen = [(candidates.rescored(mentions), threads) for candidates, threads in student.candidates]
        taught = self.score(words, mentions, chosen, -torch.inf)
        links, quads = [each.logits.sigmoid() for each in taught.pairs], taught.triples.logits.softmax(1)
        return torch.stack(student.losses(mentions.sigmoid(), links, quads, len(maps.sections))).sum()

    def score(self, words: Tensor, mentions: Tensor, chosen: list[tuple[Candidates, Threads]], floor: float) -> Scores:
        """Judge the `chosen` candidates of each group of threads. `words` is [N, H] and `mentions` is [N, W, 3]."""
        groups = [self.judge(words, candidates, threads, mentions.detach(), floor) for candidates, threads in chosen]
        *pairs, triples = (Judged(*map(torch.cat, zip(*kind, strict=True))) for kind in zip(*groups, strict=True))
        return Scores(words, mentions, chosen, pairs, triples)

    def span_states(self, words: Tensor, candidates: Candidates) -> Tensor:
        """[B, C, D] from word states [N, H]: each candidate's first word, last word and mean, width and role."""
        width, device = self.config.max_span_words, words.device
        names, column = candidates.name.clamp(min=0).unique(return_inverse=True)
        first, extra = names // width, names % width
        steps = torch.arange(width, device=device)
        members = (first[:, None] + steps)[steps <= extra[:, None]]
        mean = functional.embedding_bag(members, words, (extra + 1).cumsum(0) - extra - 1)
        states = self.span(torch.cat([words[first], words[first + extra], mean], 1)) + EMBEDDING_GAIN * self.width(
            extra
        )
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
        judged, states, rows = [], [], []
        for scorer, (left, right) in zip(self.pairs, PAIRS.values(), strict=True):
            likely = _likely(candidates, (left, right), floor)
            where = likely.nonzero(as_tuple=True)
            related = candidates.by_role(candidates.by_role(relations)[left], 2)[right]
            pair_states, logits = scorer(spans[left], spans[right], related, where)
            kept, pairs = _judged(candidates, threads, (left, right), where)
            judged.append(Judged(*pairs, logits[kept]))
            states.append(pair_states)
            # [B, I, J] a pair's row in its states, or -1 if it is too unlikely for any triple.
            row = torch.arange(len(logits), device=logits.device).masked_fill(logits <= floor, -1)
            rows.append(torch.full_like(likely, -1, dtype=torch.long).index_put(where, row))

        roles = range(len(ROLES))
        linked = (rows[0] >= 0)[..., None] & (rows[1] >= 0)[:, :, None] & (rows[2] >= 0)[:, None]
        where = (linked & _likely(candidates, roles, floor)).nonzero(as_tuple=True)
        kept, triples = _judged(candidates, threads, roles, where)
        thread, *columns = (each[kept] for each in where)
        ta, to, ao = (
            each.index_select(0, row[thread, columns[i], columns[j]])
            for each, row, (i, j) in zip(states, rows, PAIRS.values(), strict=True)
        )
        logits = self.quad(ta + to + ao) + self.bias.weight
        return [*judged, Judged(*triples, logits)]

    def decode(self, logits: Scores, maps: IndexMaps, threshold: float) -> list[Annotation[WordRange]]:
        return decode_scores(logits, maps, Calibration.from_config(self.config.calibration), threshold)
