"""The linker's network. An opinion's options compete, so a sure opinion is not lost because its target is unsure."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...configuration_dmca import DMCAConfig
from ...dialogues.dialogue import ROLES, SENTIMENTS, Annotation
from ...processing_dmca.batching import IndexMaps, spread, starts_of
from ...processing_dmca.windows import WordRange
from ...processing_dmca.words import PLACES, SHAPES
from ..calibration import Calibration
from ..encoder.layers import ByteDropout
from ..head import EMBEDDING_GAIN, Head, Labels, Losses, as_tensors, spelling, word_states
from .beam import INFERENCE, TRAINING
from .link_labels import Gold, LinkTargets, TagTargets
from .link_logits import LinkerLogits, Links, decode_links
from .options import NOTHING, RELATIONS, Options, list_options
from .tagger import Mentions, Tagger, Tags


def _log_sum_exp(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """[groups] over the [P] `values` of each group."""
    top = values.new_zeros(groups).scatter_reduce(0, group, values.detach(), "amax", include_self=False)
    return top + values.new_zeros(groups).index_add(0, group, (values - top[group]).exp()).log()


def _log_softmax(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """[P] within each group."""
    return values - _log_sum_exp(values, group, groups)[group]


def _pool(states: Tensor, log_weights: Tensor, group: Tensor, groups: int) -> Tensor:
    """[groups, D] weighted sums of [P, D] `states`."""
    return states.new_zeros(groups, states.shape[1]).index_add(0, group, states * log_weights.exp()[:, None])


class Chooser(nn.Module):
    """Judges each opinion's options twice: each by itself, and again knowing what the first round preferred."""

    def __init__(self, size: int, themes: int, dropout: float) -> None:
        super().__init__()
        self.dropout = ByteDropout(dropout)
        self.nothing = nn.Embedding(2, size)
        self.relation = nn.Embedding(RELATIONS, size)
        self.asking = nn.Linear(size, 4 * size)
        self.answering = nn.Linear(size, 2 * size)
        self.first_score = nn.Linear(size, 1)
        self.context = nn.Sequential(nn.Linear(3 * size, size), nn.GELU())
        self.advice = nn.Linear(size, 2 * size)
        self.second_round = nn.Linear(size, size)
        self.second_score = nn.Linear(size, 1)
        self.real = nn.Linear(size, 1)
        self.lift = nn.Linear(size, 1)
        self.sentiment = nn.Linear(2 * size, len(SENTIMENTS))
        self.theme = nn.Linear(2 * size, max(themes, 1))

    def forward(self, spans: Tensor, tagged: Tensor, options: Options) -> Links:
        """From the states [M, D] of the mentions, and the tagger's logits [M] for them."""
        # The two states of nothing, one for each role, follow those of the mentions.
        rows = np.where(options.mention == NOTHING, len(spans) + options.role, options.mention)
        arrays = options.opinions, options.choice, rows, options.relations, options.answer, options.answer_choice
        opinions, choice, rows, relations, answer, answer_choice = as_tensors(spans.device, *arrays)
        choices, answers, size = 2 * len(opinions), len(answer_choice), spans.shape[1]
        opinion_states = spans.index_select(0, opinions)
        # The tagger's doubt about a mention counts in part; about nothing there is none.
        prior = 0.5 * functional.pad(functional.logsigmoid(tagged), (0, 2))[rows]

        candidates = torch.cat([spans, EMBEDDING_GAIN * self.nothing.weight])
        asked, asked_factor = self.asking(opinion_states).view(choices, 2 * size).index_select(0, choice).chunk(2, 1)
        offered, offered_factor = self.answering(candidates).index_select(0, rows).chunk(2, 1)
        related = EMBEDDING_GAIN * functional.embedding_bag(relations, self.relation.weight, mode="sum")
        first = self.dropout(functional.gelu(asked + offered + asked_factor * offered_factor + related))
        first_scores = self.first_score(first)[:, 0] + prior

        preferred = _pool(first, _log_softmax(first_scores, choice, choices), choice, choices)
        context = self.dropout(self.context(torch.cat([opinion_states, preferred.view(-1, 2 * size)], 1)))
        advice = self.advice(context).view(choices, size).index_select(0, choice)
        second = first + functional.gelu(self.second_round(first) + advice)
        scores = first_scores + self.second_score(second)[:, 0]

        meant = _log_softmax(scores, answer, answers)
        answer_states = _pool(second, meant, answer, answers)
        best = _log_softmax(_log_sum_exp(scores, answer, answers), answer_choice, choices)
        # The odds of being the one answer, which the model lifts where there are several.
        odds = best - (-best.clamp(max=-1e-4).expm1()).log()
        both = torch.cat([answer_states, opinion_states.index_select(0, answer_choice // 2)], 1)
        return Links(
            real=self.real(context)[:, 0] + 0.5 * tagged[opinions],
            best=best,
            right=odds + self.lift(answer_states)[:, 0],
            meant=meant,
            sentiment=self.sentiment(both),
            theme=self.theme(both),
        )


class Linker(Head[LinkerLogits]):
    config_keys = ("scorer_size", "max_span_words")
    calibrated = predicts_themes = float32 = True
    state_weight = 3.0

    def __init__(self, config: DMCAConfig, hidden_size: int) -> None:
        super().__init__(config, hidden_size)
        size = config.scorer_size
        self.place = nn.Embedding(PLACES, size)
        self.shape = nn.Embedding(SHAPES, size)
        self.character = nn.Linear(getattr(config.encoder_config, "embedding_size", hidden_size), size, bias=False)
        self.word = nn.Linear(hidden_size, size)
        self.tagger = Tagger(size, config.max_span_words)
        self.span = nn.Linear(3 * hidden_size, size)
        self.width = nn.Embedding(len(ROLES) * config.max_span_words, size)
        self.norm = nn.LayerNorm(size)
        self.chooser = Chooser(size, len(config.themes), config.head_dropout)

    def forward(
        self, slots: Tensor, maps: IndexMaps, labels: Labels | None, vocabulary: nn.Module
    ) -> tuple[LinkerLogits, Losses]:
        words = word_states(slots, maps)
        tags = self.tag(words, maps, vocabulary)
        beam = TRAINING if self.training else INFERENCE
        mentions = found = tags.propose(beam)
        gold = None if labels is None else Gold(labels, maps, self.config.max_span_words)
        if gold is not None and self.training:
            mentions = gold.complete(found)
        tagged = _mention_logits(tags, mentions)
        log_probs = functional.logsigmoid(tagged).clamp(min=-4).cpu().numpy()
        options = list_options(mentions, log_probs, maps, beam)
        logits = LinkerLogits(words, tags, mentions, log_probs, options, self.link(words, tags, mentions, options))
        if gold is None:
            return logits, {}
        device, sections = slots.device, len(maps.sections)
        link_targets = gold.link_targets(mentions, found, options, self.config.themes or [""], device)
        return logits, gold.tag_targets(device).losses(tags, sections) | link_targets.losses(logits.links, sections)

    def teach(self, student: LinkerLogits, words: Tensor, maps: IndexMaps, vocabulary: nn.Module) -> Tensor:
        tags, sections = self.tag(words, maps, vocabulary), len(maps.sections)
        links = self.link(words, tags, student.mentions, student.options)
        losses = TagTargets.taught_by(tags).losses(student.tags, sections)
        losses |= LinkTargets.taught_by(links, student.options).losses(student.links, sections)
        return self.total_loss(losses)

    def tag(self, words: Tensor, maps: IndexMaps, vocabulary: nn.Module) -> Tags:
        """From word states [N, H]."""
        shape, runs = as_tensors(words.device, maps.word_values("shape"), maps.runs())
        written = spelling(maps, vocabulary, self.place, self.character) + EMBEDDING_GAIN * self.shape(shape)
        return self.tagger(functional.gelu(self.word(words) + written), runs)

    def link(self, words: Tensor, tags: Tags, mentions: Mentions, options: Options) -> Links:
        """From word states [N, H]. A mention's state is made of its first word, its last word and its mean."""
        sizes = mentions.sizes
        kinds = mentions.role * self.config.max_span_words + sizes - 1
        arrays = mentions.first, mentions.last, spread(mentions.first, sizes), starts_of(sizes), kinds
        first, last, members, offsets, kinds = as_tensors(words.device, *arrays)
        mean = functional.embedding_bag(members, words, offsets)
        parts = torch.cat([words.index_select(0, first), words.index_select(0, last), mean], 1)
        spans = self.norm(functional.gelu(self.span(parts) + EMBEDDING_GAIN * self.width(kinds)))
        return self.chooser(spans, _mention_logits(tags, mentions), options)

    def decode(self, logits: LinkerLogits, maps: IndexMaps, threshold: float) -> list[Annotation[WordRange]]:
        calibration = Calibration.from_config(self.config.calibration)
        return decode_links(logits, maps, self.config.themes, calibration, threshold)

    @torch.no_grad()
    def set_themes(self, themes: Sequence[str]) -> None:
        old, known = self.chooser.theme, list(self.config.themes)
        new = nn.Linear(old.in_features, max(len(themes), 1), device=old.weight.device)
        for row, theme in enumerate(themes):
            if theme in known:
                new.weight[row], new.bias[row] = old.weight[known.index(theme)], old.bias[known.index(theme)]
        self.chooser.theme, self.config.themes = new, list(themes)


def _mention_logits(tags: Tags, mentions: Mentions) -> Tensor:
    """[M] the tagger's highest logit for a word of each mention, without a gradient."""
    owner = np.repeat(np.arange(len(mentions)), mentions.sizes)
    arrays = spread(mentions.first, mentions.sizes), mentions.role[owner], owner
    words, roles, owner = as_tensors(tags.inside.device, *arrays)
    inside = tags.inside.detach()[words, roles]
    return inside.new_zeros(len(mentions)).scatter_reduce(0, owner, inside, "amax", include_self=False)
