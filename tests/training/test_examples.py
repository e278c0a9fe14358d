import pytest
from samples import LABELLED, dialogue

from dmca import DMCAConfig, DMCAProcessor, DMCATrainingArguments, InputError
from dmca.training import examples
from dmca.training.examples import TrainingExamples


@pytest.fixture(scope="module")
def processor(encoders):
    return DMCAProcessor.from_encoder(encoders["bert"])


def build(processor, records=LABELLED, windows="all", **options):
    config = DMCAConfig(head="scorer", windows=windows)
    return TrainingExamples(records, processor, config, DMCATrainingArguments(use_cpu=True, **{"seed": 0} | options))


def epoch(dataset, number):
    dataset.epoch = number
    batch = dataset.collate([dataset[index] for index in range(len(dataset))])
    return batch["input_ids"].tolist(), batch["labels"]


@pytest.mark.parametrize("scales", ["all", "tree"])
def test_training_sees_what_inference_does(processor, scales):
    batch = processor(LABELLED, windows=scales)
    assert epoch(build(processor, windows=scales), 0) == (batch["input_ids"].tolist(), batch["labels"])


@pytest.mark.parametrize(
    "variation", [{"sampled_windows": 1}, {"swap_rate": 1.0}, {"noise_rate": 1.0, "windows": "tree"}]
)
def test_an_example_depends_on_seed_and_epoch_but_not_on_history(processor, variation):
    dataset = build(processor, **variation)
    epochs = [epoch(dataset, number) for number in range(4)]
    assert len({tuple(ids) for ids, _ in epochs}) > 1
    assert epoch(build(processor, **variation), 3) == epochs[3]
    assert [epoch(build(processor, seed=1, **variation), number) for number in range(4)] != epochs


def test_labels_follow_swapped_names(processor):
    dataset, targets = build(processor, swap_rate=1.0), set()
    for dataset.epoch in range(20):
        example = dataset[2]
        [quad], source = example.labels.quads, example.section.source
        target, *rest = (processor.tokenizer.decode(source.token_ids[first : last + 1]) for first, last in quad.spans)
        assert rest == ["screen", "dim"]
        targets.add(target)
    assert targets == {"Pixel", "Pixel 9", "Fairphone"}


def test_a_large_dialogue_is_many_examples_that_hold_all_its_quads(processor):
    quads = [((turn, "Pixel"), None, (turn, "dim"), "neg") for turn in range(40)]
    record = dialogue(["Pixel is dim"] * 40, [-1] * 40, quads)
    dataset = build(DMCAProcessor(processor.tokenizer, max_tokens=16), [record], swap_rate=1.0)
    assert len(dataset) > 1
    assert sum(len(labels.quads) for labels in epoch(dataset, 0)[1]) == 40


def test_an_unlabelled_dialogue_is_refused(processor):
    with pytest.raises(InputError, match="'plain' has no \"quads\""):
        build(processor, [*LABELLED, dialogue(["hello"], name="plain")])


@pytest.mark.parametrize(
    "record",
    [
        dialogue(["hi", "Pixel", "dim"], [-1, 0, 0], [((1, "Pixel"), None, (2, "dim"), "neg")]),
        dialogue(["Pixel is really really bad"], None, [((0, "Pixel"), None, (0, "is really really bad"), "neg")]),
        dialogue(["Pixel \u200b"], None, [((0, "Pixel"), None, (0, "\u200b"), "neg")]),
    ],
    ids=["across threads", "too long", "invisible"],
)
def test_quads_that_cannot_be_learned_are_counted(processor, monkeypatch, record):
    lines = []
    monkeypatch.setattr(examples.logger, "warning", lines.append)
    build(processor).report(3)
    assert not lines
    build(processor, [*LABELLED, record]).report(3)
    [line] = lines
    assert line.startswith("1 of 7 quads cannot be learned")


def test_stretching_without_a_text_to_add_is_reported(processor, monkeypatch):
    warnings = []
    monkeypatch.setattr(examples.logger, "warning", warnings.append)
    build(processor, [*LABELLED, dialogue(["hello"], [-1], [])], stretch_rate=0.5)
    assert warnings == []
    build(processor, stretch_rate=0.5)
    assert ["stretch_rate has no effect" in warning for warning in warnings] == [True]
