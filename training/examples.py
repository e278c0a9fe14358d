"""Labelled dialogues as training examples: one section each, varied anew in every epoch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from torch.utils.data import Dataset
from transformers.utils import logging

from ..configuration_dmca import DMCAConfig
from ..dialogues.dialogue import Annotation, Dialogue
from ..dialogues.dialogue_json import parse_dialogue
from ..processing_dmca.processing_dmca import DMCAProcessor
from ..processing_dmca.section_spans import is_reported, nearby_labels, section_labels
from ..processing_dmca.windows import Section, Window, WordRange
from .arguments import DMCATrainingArguments
from .lexicon import Lexicon
from .matching import count_quads, gold_labels
from .rewriting import labelled_spans
from .stretching import Stretcher
from .swapping import Swapper
from .typing_noise import retype, traditional_converter

logger = logging.get_logger("transformers.dmca")


class Item(NamedTuple):
    """A section as it was labelled."""

    dialogue: Dialogue
    section: Section
    labels: Annotation[WordRange]
    is_whole: bool  # whether it is all of its dialogue; only then can it be varied


class Variation(NamedTuple):
    rate: float
    vary: Callable[[Dialogue, Random], Dialogue]


@dataclass
class Example:
    index: int | None  # None for a varied dialogue, which is never met again
    section: Section
    windows: list[Window]
    labels: Annotation[WordRange]


class TrainingExamples(Dataset[Example]):
    """An example depends on the seed, the epoch and its index alone, so a resumed run sees what an unbroken one does.

    A model that reads trees trains on trees, and any other on windows of every scale.
    """

    def __init__(
        self, records: Iterable[Any], processor: DMCAProcessor, config: DMCAConfig, args: DMCATrainingArguments
    ) -> None:
        self.scales = "tree" if config.windows == "tree" else "all"
        if args.sampled_windows is not None and config.head == "grids":
            raise ValueError("sampled_windows is not for the grids: their aggregation needs every window")
        if args.sampled_windows is not None and self.scales == "tree":
            raise ValueError("sampled_windows does not apply to a tree, which has no windows")
        self.processor, self.sampled_windows, self.seed, self.epoch = processor, args.sampled_windows, args.seed, 0
        self.dialogues = [parse_dialogue(record) for record in records]
        self.items: list[Item] = []
        for dialogue, labels in zip(self.dialogues, gold_labels(self.dialogues), strict=True):
            sections = list(processor.sections(dialogue, self.scales))
            for section, nearby in zip(sections, nearby_labels(sections, labels), strict=True):
                self.items.append(Item(dialogue, section, section_labels(section, nearby), len(sections) == 1))
        self.variations = _variations(self.dialogues, args)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Example:
        original, section, labels, is_whole = self.items[index]
        random, dialogue = Random(f"{self.seed} {self.epoch} {index}"), original
        for rate, vary in self.variations if is_whole else ():
            if random.random() < rate:
                dialogue = vary(dialogue, random)
        if dialogue is not original:
            varied, *more = self.processor.sections(dialogue, self.scales)
            if not more:  # or it has outgrown a section, and would lose labels
                labels = section_labels(varied, dialogue.labels or Annotation())
                return Example(None, varied, self._windows(varied, random), labels)
        return Example(index, section, self._windows(section, random), labels)

    def _windows(self, section: Section, random: Random) -> list[Window]:
        if self.scales == "tree":
            return []
        if self.sampled_windows is None:
            return section.windows(self.scales)
        return section.sample_windows(self.sampled_windows, random)

    def collate(self, examples: list[Example]) -> dict[str, Any]:
        windows = self.scales if self.scales == "tree" else [each.windows for each in examples]
        batch = self.processor.pack([each.section for each in examples], windows)
        return {**batch, "labels": [each.labels for each in examples], "indices": [each.index for each in examples]}

    def report(self, max_span_words: int) -> None:
        """Log the spans that are widened to whole words, and how many quads no window can hold."""
        widened = self._widened_spans()
        if widened:
            logger.warning(f"{len(widened)} spans end inside a word and are widened, as in: {'; '.join(widened[:5])}")
        total = count_quads(self.dialogues)
        lost = total - sum(_reachable(item.section, item.labels, max_span_words) for item in self.items)
        if lost:
            logger.warning(
                f"{lost} of {total} quads cannot be learned: no window holds all their spans, "
                f"or one is longer than {max_span_words} words, or the opinion is quoted"
            )

    def _widened_spans(self) -> list[str]:
        words_of = {id(item.dialogue): item.section.source for item in self.items}
        widened = []
        for index, dialogue in enumerate(self.dialogues):
            words = words_of.get(id(dialogue))
            if words is None:  # it holds no word
                continue
            for span in sorted(labelled_spans(dialogue)):
                covering = words.covering(span)
                if covering is None:
                    continue
                labelled, whole = dialogue.text(span), dialogue.text(words.span(*covering))
                if whole not in labelled:
                    widened.append(f"dialogue {dialogue.id or index!r}: {labelled!r} to {whole!r}")
        return widened


def _variations(dialogues: list[Dialogue], args: DMCATrainingArguments) -> list[Variation]:
    """Those that the arguments ask for, in the order in which they are applied."""
    variations = []
    if args.swap_rate:
        variations.append(Variation(args.swap_rate, Swapper(dialogues, args.phrase_swap_rate)))
    if args.lexicon_rate:
        variations.append(Variation(args.lexicon_rate, Lexicon(args.lexicon)))
    if args.stretch_rate:
        stretcher = Stretcher(dialogues)
        if not any(stretcher.neutral.values()):
            logger.warning(
                "stretch_rate has no effect: it adds the text of dialogues without quads, and there are none"
            )
        variations.append(Variation(args.stretch_rate, stretcher))
    if args.noise_rate:
        traditional_converter()  # if it is missing, say so now
        variations.append(Variation(args.noise_rate, retype))
    return variations


def _reachable(section: Section, labels: Annotation[WordRange], max_span_words: int) -> int:
    """How many of a section's quads are short enough, are not quoted, and lie in one thread."""
    threads = [set(section.words_of(thread).tolist()) for thread in section.threads]
    count = 0
    for quad in labels.quads:
        spans = [span for span in quad.spans if span is not None]
        edges = {edge for span in spans for edge in span}
        short = all(last - first < max_span_words for first, last in spans)
        count += short and is_reported(section, quad) and any(edges <= thread for thread in threads)
    return count
