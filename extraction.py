"""Runs a model over any number of dialogues of any size, in batches of a bounded number of tokens."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from .dialogues.derived import under_topics
from .dialogues.dialogue import Annotation, Dialogue, Span
from .modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from .processing_dmca.processing_dmca import DMCAProcessor
from .processing_dmca.section_spans import merge_sections, section_spans
from .processing_dmca.windows import Section, Window

_CPU_TOKENS, _ACCELERATOR_TOKENS = 4096, 32768


@dataclass
class _Job:
    dialogue: Dialogue
    found: list[Annotation[Span]] = field(default_factory=list)


def annotate(
    model: DMCAForQuadExtraction,
    processor: DMCAProcessor,
    dialogues: Iterable[Dialogue],
    windows: str | None = None,
    threshold: float | None = None,
    batch_tokens: int | None = None,
    progress: Callable[[int], object] | None = None,
    unnamed: bool = True,
) -> Iterator[tuple[Dialogue, Annotation[Span]]]:
    """Yield each dialogue, in order and as soon as it is done, with its quads, mentions and pairs.

    Args:
        windows: "all" or "threads"; by default the model's own.
        threshold: the lowest score reported; by default the model's own.
        batch_tokens: a batch is run once it has this many tokens.
        progress: called after each batch with the number of words that it finished.
        unnamed: whether to report opinions on products that the thread does not name.
    """
    scales = windows or model.config.windows
    budget = batch_tokens or (_CPU_TOKENS if model.device.type == "cpu" else _ACCELERATOR_TOKENS)
    jobs: deque[_Job] = deque()
    waiting: list[tuple[_Job, Section, list[Window]]] = []

    def run() -> None:
        if waiting:
            owners, sections, chosen = zip(*waiting, strict=True)
            predictions = model.predict(**processor.pack(sections, chosen), threshold=threshold)
            for job, section, found in zip(owners, sections, predictions, strict=True):
                job.found.append(section_spans(section, found))
            if progress:
                progress(sum(int(section.owned.sum()) for section in sections))
            waiting.clear()

    def finish(keep: int) -> Iterator[tuple[Dialogue, Annotation[Span]]]:
        while len(jobs) > keep:
            job = jobs.popleft()
            found = merge_sections(job.found)
            found.quads = [q for q in under_topics(job.dialogue, found.quads) if unnamed or q.target is not None]
            yield job.dialogue, found

    tokens = 0
    for dialogue in dialogues:
        jobs.append(_Job(dialogue))
        for section in processor.sections(dialogue):
            chosen = section.windows(scales)
            waiting.append((jobs[-1], section, chosen))
            tokens += sum(map(section.cost, chosen))
            if tokens >= budget:
                run()
                tokens = 0
                yield from finish(keep=1)
        if not waiting:
            yield from finish(keep=0)
    run()
    yield from finish(keep=0)
