from random import Random

import pytest
import torch
from gold import add_tuple, random_dialogue
from samples import LABELLED, dialogue, said

from dmca import DMCAConfig
from dmca.dialogues.dialogue import Annotation
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.extraction import annotate

MIXED = [*LABELLED, dialogue([""], None, []), *(random_dialogue(Random(seed), 8, longest=10) for seed in range(2))]


@pytest.fixture(scope="module")
def grids(make_model):
    """Untrained grids, with a bias low enough that they find something."""
    model, processor = make_model("xlm-roberta", max_span_words=2)
    model.head.bias.weight.data[:, 0] = torch.tensor([0.3, -0.3, 0.0])
    return model, processor


@pytest.fixture(params=["grids", "trained"], ids=["grids", "scorer"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("windows", ["all", "threads"])
def test_results_do_not_depend_on_batch_size_or_order(either, windows):
    def scores(records, batch_tokens):
        results = annotate(*either, map(parse_dialogue, records), windows, 0.01, batch_tokens)
        return [({(q.spans, q.sentiment): q.score for q in f.quads}, f.mentions, f.pairs) for _, f in results]

    alone = scores(MIXED, 1)
    assert sum(len(quads) for quads, _, _ in alone) >= 6
    for together in scores(MIXED, 200), scores(MIXED, 10**6), scores(MIXED[::-1], 10**6)[::-1]:
        for (quads, *rest), (expected, *expected_rest) in zip(together, alone, strict=True):
            assert quads == pytest.approx(expected, abs=1e-4)
            assert rest == expected_rest


def test_a_batchs_loss_is_the_mean_of_its_dialogues(either):
    model, processor = either
    with torch.no_grad():
        each = torch.stack([model(**processor(record)).loss for record in LABELLED])
        torch.testing.assert_close(model(**processor(LABELLED)).loss, each.mean(), atol=1e-4, rtol=1e-4)


def test_labels_cannot_change_a_prediction(either):
    model, processor = either
    batch = processor(LABELLED)
    wrong = [Annotation() for _ in LABELLED]
    for labels in wrong:
        add_tuple(labels, (3, 3), (2, 2), (0, 1), "pos")
    with torch.no_grad():
        outputs = [model(**batch | {"labels": labels}) for labels in (None, batch["labels"], wrong)]
    assert outputs[0].loss is None and outputs[1].loss != outputs[2].loss
    expected = model.predict(batch["input_ids"], batch["maps"], threshold=0.0)
    assert any(found.quads for found in expected)
    assert model.predict(**batch | {"labels": wrong}, threshold=0.0) == expected
    for output in outputs:
        assert model.head.decode(output.logits, batch["maps"], 0.0) == expected


def test_labels_guide_dha_in_training_alone(make_model):
    model, processor = make_model()
    batch = processor(LABELLED[0])
    for training in False, True:
        guided, plain = (model.train(training)(**batch | {"labels": y}).logits[0] for y in (batch["labels"], None))
        assert torch.equal(guided, plain) != training


@pytest.mark.parametrize("quad_scorer", [False, True])
def test_the_loss_reaches_every_parameter(make_model, quad_scorer):
    model, processor = make_model("xlm-roberta", quad_scorer=quad_scorer)
    model.train()(**processor(MIXED)).loss.backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


def test_a_trained_scorer_gives_back_what_it_learned(trained):
    model, processor = trained
    batch = processor(LABELLED, windows="threads")
    assert list(map(said, processor.decode(batch, model.predict(**batch)))) == [said(r["quads"]) for r in LABELLED]


@pytest.mark.parametrize("option", [{"windows": "some"}, {"aggregation": "mean"}])
def test_unknown_config_values_are_refused(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be one of"):
        DMCAConfig(**option)
