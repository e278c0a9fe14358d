"""Distillation: a head learns from another model's word states and probabilities, beside the labels."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..checkpoints.shipped import resolve_model
from ..modeling_dmca.head import Losses, word_states
from ..modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from ..processing_dmca.batching import IndexMaps
from ..processing_dmca.processing_dmca import DMCAProcessor
from ..processing_dmca.windows import Section

_SOFT_SHARE = 0.5  # the teacher's probabilities take this share of the labels' weight
_SECTIONS_AT_ONCE = 8


class Teacher:
    """Reads a training section once, and a varied one each time. Its head then judges the student's candidates."""

    def __init__(self, name: str, student: DMCAForQuadExtraction, processor: DMCAProcessor, exact: bool) -> None:
        """It runs in float32 if `exact`, and else in its fastest safe precision."""
        path = resolve_model(name)
        self.model = DMCAForQuadExtraction.from_pretrained(path, dtype=torch.float32 if exact else None)
        self.model.requires_grad_(False)
        self.vocabulary = self.model.get_input_embeddings()
        self.processor, self.read = processor, []
        ours, theirs = student.config, self.model.config
        if ours.head != theirs.head or not self.model.head.state_weight:
            raise ValueError("a teacher and its student both need the quad scorer, or both the linker")
        for key in "scorer_size", "max_span_words":
            if getattr(ours, key) != getattr(theirs, key):
                raise ValueError(f"{key} must be the teacher's, {getattr(theirs, key)}")
        if (ours.windows == "tree") != (theirs.windows == "tree"):
            raise ValueError("a teacher and its student must both read trees, or neither")
        own = DMCAProcessor.from_pretrained(path)
        if _reading(own) != _reading(processor):
            raise ValueError("a teacher and its student must have the same vocabulary, letter case and tidying")

    @torch.no_grad()
    def prepare(self, student: DMCAForQuadExtraction, sections: Sequence[Section], reads_on: bool) -> None:
        """Start the student's head as the teacher's, wherever their shapes agree, and read `sections`.

        Unless it `reads_on` in training, the teacher's encoder is then freed.
        """
        if student.config.themes != self.model.config.themes:
            raise ValueError("the training data has themes that the teacher lacks, or lacks some that it has")
        theirs = self.model.head.state_dict()
        for name, tensor in student.head.named_parameters():
            if tensor.shape == theirs[name].shape:
                tensor.copy_(theirs[name])
        self.model.to(student.device)  # pyright: ignore[reportArgumentType]
        read = []
        for at in range(0, len(sections), _SECTIONS_AT_ONCE):
            read += self._read(sections[at : at + _SECTIONS_AT_ONCE])
        sample = torch.cat(read[:: len(read) // 64 + 1]).float().to(student.device)
        self.variance = _head_inputs(self.model.head, sample).var(0, correction=0).mean().clamp(min=1e-6)
        self.read = read
        if not reads_on:
            del self.model.encoder

    @torch.no_grad()
    def _read(self, sections: Sequence[Section]) -> list[Tensor]:
        """The word states [N, H] of each section."""
        if not sections:
            return []
        batch = self.processor.pack(sections, "tree" if self.model.config.windows == "tree" else "threads")
        words = word_states(self.model.slot_states(**batch), batch["maps"])
        return list(words.half().cpu().split([len(section.words) for section in sections]))

    def loss(
        self, labelled: Tensor, head: Any, logits: Any, maps: IndexMaps, indices: Sequence[int | None]
    ) -> tuple[Tensor, Losses]:
        """The `labelled` loss blended with the teacher's, and the teacher's terms.

        Args:
            head: the student's, which gave `logits` for a batch with these `maps`.
            indices: which of the prepared sections each of the batch's is, or None for one that must be read now.
        """
        unknown = [section for section, index in zip(maps.sections, indices, strict=True) if index is None]
        fresh = iter(self._read(unknown))
        words = torch.cat([next(fresh) if index is None else self.read[index] for index in indices]).to(logits.words)
        soft = self.model.head.teach(logits, words, maps, self.vocabulary)
        wanted = _head_inputs(self.model.head, words)
        state = functional.mse_loss(_head_inputs(head, logits.words), wanted) / self.variance
        loss = (1 - _SOFT_SHARE) * labelled + _SOFT_SHARE * soft + head.state_weight * state
        return loss, {"soft": soft, "state": state}


def _reading(processor: DMCAProcessor) -> dict[str, Any]:
    """What decides the tokens of a text."""
    return {"vocabulary": processor.tokenizer.get_vocab(), "lowercase": processor.lowercase, "tidy": processor.tidy}


def _head_inputs(head: Any, words: Tensor) -> Tensor:
    """All that a head reads of word states [N, H], in a width that does not depend on the encoder."""
    as_span_part = (functional.linear(words, weight, head.span.bias / 3) for weight in head.span.weight.chunk(3, 1))
    return torch.cat([head.word(words), *as_span_part], 1)
