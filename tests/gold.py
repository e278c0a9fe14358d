"""Gold labels through encoding and decoding, so that a test does not depend on what a model has learned."""

from unittest.mock import patch

import torch
from samples import dialogue
from torch.nn.functional import one_hot

from dmca.dialogues.dialogue import Quad
from dmca.dialogues.dialogue_json import parse_dialogue, quad_json
from dmca.modeling_dmca.grids.grid_tags import decode_grids, tag_grids
from dmca.modeling_dmca.scorer.scores import Targets
from dmca.processing_dmca.section_spans import merge_sections, section_labels, section_spans


def through_grids(processor, record):
    """The quads that perfect grids give. Cells that no thread holds say nothing, as in the model."""
    parsed, found = parse_dialogue(record), []
    for section in processor.sections(parsed):
        size = len(section.words)
        tags = tag_grids(section_labels(section, parsed.labels), size)
        held = torch.zeros(len(section.threads), size, dtype=torch.bool)
        for row, thread in zip(held, section.threads, strict=True):
            row[section.words_of(thread)] = True
        i, j, grid = tags.nonzero().unbind(1)
        logits = torch.zeros(*tags.shape, 4)
        logits[i, j, grid, tags[i, j, grid]] = 20.0 * (held[:, i] & held[:, j]).any(0)
        found.append(section_spans(section, decode_grids(logits, torch.as_tensor(section.runs), 16, 0.5)))
    return [quad_json(parsed, quad) for quad in merge_sections(found).quads]


def through_scorer(model, processor, record):
    """The quads of a quad scorer whose mention and quad logits are replaced by perfect ones."""
    batch = processor(record, windows="threads")
    targets = Targets.of(batch["labels"], batch["maps"], model.config.max_span_words, model.device)
    judge = model.head.judge

    def perfect(*arguments):
        *pairs, triples = judge(*arguments)
        return [*pairs, triples._replace(logits=40.0 * one_hot(targets.quads(triples.names), 4))]

    with (
        patch.object(model.head.mentions, "forward", return_value=40 * targets.mentions - 20),
        patch.object(model.head, "judge", perfect),
    ):
        return processor.decode(batch, model.predict(**batch, threshold=0.01))[0]


def random_parents(random, count):
    """Any forest: chains, stars, several roots, and children stored before their parents."""
    order = random.sample(range(count), count)
    chained = random.choice([0.0, 0.5, 0.95])
    parents = [-1] * count
    for at in range(1, count):
        parents[order[at]] = order[at - 1] if random.random() < chained else random.choice([-1, *order[:at]])
    return parents


def random_dialogue(random, count, longest):
    """A forest with empty and long turns. Most turns end in an opinion on a target in that turn or the one above."""
    parents = random_parents(random, count)
    fillers = ["is", "the", "how", ",", ".", "好", "my"]
    texts = [
        " ".join([*random.choices(fillers, k=random.choice([0, 2, random.randrange(longest)])), "Pixel screen dim"])
        if random.random() < 0.85
        else random.choice(["", " \n"])
        for _ in parents
    ]
    quads = []
    for turn, parent in enumerate(parents):
        if texts[turn].strip():
            near = parent >= 0 and texts[parent].strip() and max(len(texts[turn]), len(texts[parent])) < 25
            aspect = random.choice([None, (turn, "screen")])
            sentiment = random.choice(["pos", "neg", "other"])
            quads.append(((parent if near else turn, "Pixel"), aspect, (turn, "dim"), sentiment))
    return dialogue(texts, parents, quads)


def add_tuple(labels, target, aspect, opinion, sentiment):
    """Records a tuple that may lack any part, as DiaASQ's may."""
    if opinion is None:
        labels.link(target, aspect, opinion)
    else:
        labels.add(Quad(target, aspect, opinion, sentiment), unnamed=False)
