"""Distillation: a quad scorer learns from another model's word states and probabilities, beside the labels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..checkpoints import resolve_model
from ..modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca import DMCAProcessor
from ..quad_scorer import QuadScorer
from ..scorer_io import Scores
from ..windows import Section

_SOFT_SHARE = 0.5  # the teacher's probabilities take this share of the labels' weight
_STATE_WEIGHT = 10.0
_SECTIONS_AT_ONCE = 8


class Teacher:
    """Reads every training section once. After that only its head runs, on the candidates that the student chose."""

    def __init__(self, name: str, student: DMCAForQuadExtraction, processor: DMCAProcessor, dtype: torch.dtype) -> None:
        path = resolve_model(name)
        self.model = DMCAForQuadExtraction.from_pretrained(path, dtype=dtype).requires_grad_(False)
        self.processor, self.read = processor, []
        ours, theirs = student.config, self.model.config
        if not (ours.quad_scorer and theirs.quad_scorer):
            raise ValueError("a teacher and its student both need the quad scorer")
        for key in "scorer_size", "max_span_words":
            if getattr(ours, key) != getattr(theirs, key):
                raise ValueError(f"{key} must be the teacher's, {getattr(theirs, key)}")
        own = DMCAProcessor.from_pretrained(path)
        if (own.tokenizer.get_vocab(), own.lowercase) != (processor.tokenizer.get_vocab(), processor.lowercase):
            raise ValueError("a teacher and its student must have the same vocabulary and letter case")

    @torch.no_grad()
    def prepare(self, student: DMCAForQuadExtraction, sections: Sequence[Section]) -> None:
        """Start the student's head as the teacher's, wherever their shapes agree, and read `sections`."""
        theirs = self.model.head.state_dict()
        for name, tensor in student.head.named_parameters():
            if tensor.shape == theirs[name].shape:
                tensor.copy_(theirs[name])
        self.model.to(student.device)  # pyright: ignore[reportArgumentType]
        read = []
        for at in range(0, len(sections), _SECTIONS_AT_ONCE):
            some = sections[at : at + _SECTIONS_AT_ONCE]
            scores = self.model(**self.processor.pack(some, [each.threads for each in some])).logits
            sizes = [len(each.words) for each in some]
            read += zip(*(x.half().cpu().split(sizes) for x in (scores.words, scores.mentions)), strict=True)
        sample = torch.cat([words for words, _ in read[:: len(read) // 64 + 1]])
        self.variance = _head_inputs(self.model.head, sample.float().to(student.device)).var(0, correction=0).mean()
        self.read = read
        del self.model.encoder

    def loss(
        self, labelled: Tensor, head: QuadScorer, scores: Scores, indices: Sequence[int]
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The `labelled` loss blended with the teacher's, and the teacher's terms, for the sections at `indices`."""
        read = zip(*(self.read[index] for index in indices), strict=True)
        words, mentions = (torch.cat(each).to(scores.words) for each in read)
        chosen = [(candidates.rescored(mentions), threads) for candidates, threads in scores.candidates]
        taught = self.model.head.score(words, mentions, chosen, -torch.inf)
        links, quads = [each.logits.sigmoid() for each in taught.pairs], taught.triples.logits.softmax(1)
        soft = sum(scores.losses(mentions.sigmoid(), links, quads, len(indices)), torch.zeros(()))

        wanted = _head_inputs(self.model.head, words)
        state = functional.mse_loss(_head_inputs(head, scores.words), wanted) / self.variance.clamp(min=1e-6)
        return (1 - _SOFT_SHARE) * labelled + _SOFT_SHARE * soft + _STATE_WEIGHT * state, {"soft": soft, "state": state}


def _head_inputs(head: QuadScorer, words: Tensor) -> Tensor:
    """All that a head reads of word states [N, H], in a width that does not depend on the encoder: [N, 5 D]."""
    as_span_part = (functional.linear(words, weight, head.span.bias / 3) for weight in head.span.weight.chunk(3, 1))
    return torch.cat([head.word(words), *as_span_part], 1)
