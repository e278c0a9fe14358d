"""Runs a model over any number of dialogues of any size, in batches of a bounded number of tokens."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice

import torch

from .dialogues.dialogue import Annotation, Dialogue, Span
from .modeling_dmca.modeling_dmca import DMCAForQuadExtraction
from .processing_dmca.processing_dmca import DMCABatch, DMCAProcessor
from .processing_dmca.section_spans import finish_dialogue, section_spans
from .processing_dmca.tree_layout import Memory, TreeLayout
from .processing_dmca.windows import Section

_CPU_TOKENS, _CPU_TREE_TOKENS, _ACCELERATOR_TOKENS = 2048, 768, 32768
_MOST_WORKERS = 4  # more would only wait for the interpreter


@dataclass
class _Job:
    dialogue: Dialogue
    found: list[Annotation[Span]] = field(default_factory=list)


@dataclass
class _Batch:
    """Some sections, each with its dialogue's job, and the jobs that are complete once they have run."""

    sections: list[Section] = field(default_factory=list)
    owners: list[_Job] = field(default_factory=list)
    finished: list[_Job] = field(default_factory=list)
    inputs: DMCABatch | None = None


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
        windows: "tree", "threads" or "all"; by default the model's own.
        threshold: the lowest score reported; by default the model's own.
        batch_tokens: a batch is run once it has this many tokens.
        progress: called after each batch with the number of words that it finished.
        unnamed: whether to report opinions on products that the thread does not name.
    """
    scales, on_cpu = windows or model.config.windows, model.device.type == "cpu"
    cpu_tokens = _CPU_TREE_TOKENS if scales == "tree" else _CPU_TOKENS
    budget = batch_tokens or (cpu_tokens if on_cpu else _ACCELERATOR_TOKENS)
    failures: list[Exception] = []
    batches = _batches(processor, _until_failure(dialogues, failures), scales, budget)
    autocast = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")  # each thread has its own

    def run(batch: _Batch) -> list[Annotation[Span]]:
        if batch.inputs is None:
            return []
        try:
            with torch.autocast("cpu", enabled=autocast[0], dtype=autocast[1]):
                predictions = model.predict(**batch.inputs, threshold=threshold)
        finally:
            if isinstance(layout := batch.inputs["maps"].layout, TreeLayout):
                layout.abandon()
        return list(map(section_spans, batch.sections, predictions))

    for batch, results in _run_batches(run, batches, threads=torch.get_num_threads() if on_cpu else 1):
        for job, found in zip(batch.owners, results, strict=True):
            job.found.append(found)
        if progress:
            progress(sum(int(section.owned.sum()) for section in batch.sections))
        for job in batch.finished:
            yield job.dialogue, finish_dialogue(job.dialogue, job.found, unnamed)
    if failures:
        raise failures[0]


def _until_failure(dialogues: Iterable[Dialogue], failures: list[Exception]) -> Iterator[Dialogue]:
    """Ends at an error of the input, and notes it, so that the dialogues before it still get their results."""
    try:
        yield from dialogues
    except Exception as error:
        failures.append(error)


def _batches(processor: DMCAProcessor, dialogues: Iterable[Dialogue], scales: str, budget: int) -> Iterator[_Batch]:
    memory: Memory = {}
    batch, tokens = _Batch(), 0
    for dialogue in dialogues:
        job = _Job(dialogue)
        for section in processor.sections(dialogue, scales, size=budget // 2):
            if tokens >= budget:
                batch.inputs = processor.pack(batch.sections, scales, memory)
                yield batch
                batch, tokens = _Batch(), 0
            batch.sections.append(section)
            batch.owners.append(job)
            tokens += section.tokens(scales)
        batch.finished.append(job)
        if not batch.sections:  # dialogues without a word must not pile up
            yield batch
            batch = _Batch()
    if batch.sections:
        batch.inputs = processor.pack(batch.sections, scales, memory)
        yield batch


def _run_batches(
    run: Callable[[_Batch], list[Annotation[Span]]], batches: Iterator[_Batch], threads: int
) -> Iterator[tuple[_Batch, list[Annotation[Span]]]]:
    """Each batch with its result, in order.

    Several batches on a thread each beat one batch on all threads: nothing waits at the end of every kernel, and
    one batch's Python runs beside another's products. A lone batch gets all the threads.
    """
    first = list(islice(batches, 2 if threads > 1 else 0))
    batches = chain(first, batches)
    if len(first) < 2:
        yield from ((batch, run(batch)) for batch in batches)
        return
    workers = _worker_count(threads)
    running: deque[tuple[_Batch, Future[list[Annotation[Span]]]]] = deque()
    pool = ThreadPoolExecutor(workers, initializer=_use_threads, initargs=(threads // workers,))
    try:
        for batch in batches:
            running.append((batch, pool.submit(run, batch)))
            while running and (len(running) > 2 * workers or running[0][1].done()):
                batch, result = running.popleft()
                yield batch, result.result()
        for batch, result in running:
            yield batch, result.result()
    finally:
        pool.shutdown()  # without cancelling: a batch that has begun may wait for any before it
        torch.set_num_threads(threads)  # a worker's setting is also the default of threads that start later


def _worker_count(threads: int) -> int:
    """The number of batches to run side by side that leaves the fewest threads idle; of several, the largest."""
    return min(range(min(threads, _MOST_WORKERS), 1, -1), key=lambda workers: threads % workers)


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # or its first kernel would set this thread to the default of that moment
    torch.set_num_threads(count)
