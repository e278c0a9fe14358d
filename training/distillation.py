"""Distillation: a quad scorer learns from another model's word states and probabilities, beside the labels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..checkpoints.shipped import resolve_model
from ..configuration_dmca import DMCAConfig
from ..modeling_dmca.encoder.hardware import fastest_dtype
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from ..modeling_dmca.scorer.quad_scorer import QuadScorer
from ..modeling_dmca.scorer.scores import Scores
from ..processing_dmca.processing_dmca import DMCAProcessor
from ..processing_dmca.windows import Section

_SOFT_SHARE = 0.5  # the teacher's probabilities take this share of the labels' weight
_STATE_WEIGHT = 10.0
_SECTIONS_AT_ONCE = 8


class Teacher:
    """Reads a training section once, and a swapped one each time. Its head then judges the student's candidates."""

    def __init__(self, name: str, student: DMCAForQuadExtraction, processor: DMCAProcessor, exact: bool) -> None:
        """It runs in float32 if `exact`, and else in its fastest safe precision."""
        path = resolve_model(name)
        dtype = fastest_dtype(DMCAConfig.from_pretrained(path).int8, student.device.type)
        self.model = DMCAForQuadExtraction.from_pretrained(path, dtype=torch.float32 if exact else dtype)
        self.model.requires_grad_(False)
        self.processor, self.read = processor, []
        ours, theirs = student.config, self.model.config
        if not (ours.head == theirs.head == "scorer"):
            raise ValueError("a teacher and its student both need the quad scorer")
        for key in "scorer_size", "max_span_words":
            if getattr(ours, key) != getattr(theirs, key):
                raise ValueError(f"{key} must be the teacher's, {getattr(theirs, key)}")
        own = DMCAProcessor.from_pretrained(path)
        if (own.tokenizer.get_vocab(), own.lowercase) != (processor.tokenizer.get_vocab(), processor.lowercase):
            raise ValueError("a teacher and its student must have the same vocabulary and letter case")

    @torch.no_grad()
    def prepare(self, student: DMCAForQuadExtraction, sections: Sequence[Section], reads_on: bool) -> None:
        """Start the student's head as the teacher's, wherever their shapes agree, and read `sections`.

        Unless it `reads_on` in training, the teacher's encoder is then freed.
        """
        theirs = self.model.head.state_dict()
        for name, tensor in student.head.named_parameters():
            if tensor.shape == theirs[name].shape:
                tensor.copy_(theirs[name])
        self.model.to(student.device)  # pyright: ignore[reportArgumentType]
        read = []
        for at in range(0, len(sections), _SECTIONS_AT_ONCE):
            read += self._read(sections[at : at + _SECTIONS_AT_ONCE])
        sample = torch.cat([words for words, _ in read[:: len(read) // 64 + 1]])
        self.variance = _head_inputs(self.model.head, sample.float().to(student.device)).var(0, correction=0).mean()
        self.read = read
        if not reads_on:
            del self.model.encoder

    @torch.no_grad()
    def _read(self, sections: Sequence[Section]) -> list[tuple[Tensor, Tensor]]:
        """The word states [N, H] and mention logits [N, W, 3] of each section."""
        if not sections:
            return []
        scores = self.model(**self.processor.pack(sections, [each.threads for each in sections])).logits
        sizes = [len(each.words) for each in sections]
        return list(zip(*(x.half().cpu().split(sizes) for x in (scores.words, scores.mentions)), strict=True))

    def loss(
        self,
        labelled: Tensor,
        head: QuadScorer,
        scores: Scores,
        sections: Sequence[Section],
        indices: Sequence[int | None],
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The `labelled` loss blended with the teacher's, and the teacher's terms.

        `indices` says which of the prepared sections each of `sections` is, or None for one that must be read now.
        """
        fresh = iter(self._read([section for section, index in zip(sections, indices, strict=True) if index is None]))
        read = zip(*(next(fresh) if index is None else self.read[index] for index in indices), strict=True)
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
