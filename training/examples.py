"""Labelled dialogues as training examples: one section each, varied anew in every epoch."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import Any

from torch.utils.data import Dataset
from transformers.utils import logging

from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import Annotation
from ..dialogues.dialogue_json import parse_dialogue
from ..processing_dmca.processing_dmca import DMCAProcessor
from ..processing_dmca.section_spans import is_reported, nearby_labels, section_labels
from ..processing_dmca.windows import Section, Window, WordRange
from .arguments import DMCATrainingArguments
from .scoring import gold_labels
from .swapping import Swapper

logger = logging.get_logger("transformers.dmca")


@dataclass
class Example:
    index: int | None  # None for a swapped dialogue, which is never met again
    section: Section
    windows: list[Window]
    labels: Annotation[WordRange]


class TrainingExamples(Dataset[Example]):
    """An example depends on the seed, the epoch and its index alone, so a resumed run sees what an unbroken one does."""

    def __init__(
        self, records: Iterable[Any], processor: DMCAProcessor, config: DMCAConfig, args: DMCATrainingArguments
    ) -> None:
        if args.sampled_windows is not None and config.head == "grids":
            raise ValueError("sampled_windows is for the quad scorer: the grids' aggregation needs every window")
        self.dialogues = dialogues = [parse_dialogue(record) for record in records]
        self.processor, self.scales, self.sampled_windows = processor, "all", args.sampled_windows
        self.swap, self.swap_rate = Swapper(dialogues, args.phrase_swap_rate), args.swap_rate
        self.seed, self.epoch = args.seed, 0
        self.planned = [
            (dialogue, labels, list(processor.sections(dialogue)))
            for dialogue, labels in zip(dialogues, gold_labels(dialogues), strict=True)
        ]
        self.items = [
            (dialogue, section, section_labels(section, nearby), len(sections) == 1)
            for dialogue, labels, sections in self.planned
            for section, nearby in zip(sections, nearby_labels(sections, labels), strict=True)
        ]

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Example:
        dialogue, section, labels, whole = self.items[index]
        random = Random(f"{self.seed} {self.epoch} {index}")
        if swapped := whole and random.random() < self.swap_rate:
            dialogue = self.swap(dialogue, random)
            section = next(self.processor.sections(dialogue))
            labels = section_labels(section, dialogue.labels or Annotation())
        sampled = self.sampled_windows
        windows = section.windows(self.scales) if sampled is None else section.sample_windows(sampled, random)
        return Example(None if swapped else index, section, windows, labels)

    def collate(self, examples: list[Example]) -> dict[str, Any]:
        batch = self.processor.pack([each.section for each in examples], [each.windows for each in examples])
        return {**batch, "labels": [each.labels for each in examples], "indices": [each.index for each in examples]}

    def report(self, max_span_words: int) -> None:
        """Log the spans that are widened to whole words, and how many quads no window can hold."""
        total = sum(len(labels.quads) for _, labels, _ in self.planned)
        lost = total - sum(_reachable(section, labels, max_span_words) for _, section, labels, _ in self.items)
        widened: list[str] = []
        for index, (dialogue, labels, sections) in enumerate(self.planned):
            for span in sorted(set().union(*labels.mentions.values())) if sections else ():
                words = sections[0].source.covering(span)
                if words and (text := dialogue.text(sections[0].source.span(*words))) not in dialogue.text(span):
                    widened.append(f"dialogue {dialogue.id or index!r}: {dialogue.text(span)!r} to {text!r}")
        if widened:
            logger.warning(f"{len(widened)} spans end inside a word and are widened: {'; '.join(widened)}")
        if lost:
            logger.warning(
                f"{lost} of {total} quads cannot be learned: no window holds all their spans, "
                f"or one is longer than {max_span_words} words, or the opinion is quoted"
            )


def _reachable(section: Section, labels: Annotation[WordRange], max_span_words: int) -> int:
    threads = [set(section.words_of(thread).tolist()) for thread in section.threads]
    count = 0
    for quad in labels.quads:
        spans = [span for span in quad.spans if span is not None]
        edges = {edge for span in spans for edge in span}
        short = all(last - first < max_span_words for first, last in spans)
        count += short and is_reported(section, quad) and any(edges <= thread for thread in threads)
    return count
