from itertools import accumulate, product
from random import Random

import numpy as np
import pytest
import torch
from gold import random_dialogue
from samples import LABELLED, dialogue

from dmca.dialogues.dialogue import Quad
from dmca.modeling_dmca.calibration import Calibration, Scaling
from dmca.modeling_dmca.scorer.candidates import _FEATURES, NO_ASPECT, RELATIONS, Threads, relate, select_candidates
from dmca.modeling_dmca.scorer.mentions import IMPOSSIBLE, MentionHead
from dmca.modeling_dmca.scorer.scores import Judged, Scores, Targets, decode_scores

CPU, WIDTH = torch.device("cpu"), 16


@pytest.fixture(scope="module")
def scorer(make_model):
    return make_model(quad_scorer=True)


def test_a_mentions_logit_depends_on_its_own_first_and_last_word():
    torch.manual_seed(0)
    head, states, runs = MentionHead(8, 3), torch.randn(7, 8), torch.tensor([0, 0, 0, 0, 1, 4, 4])
    logits = head(states, runs)
    for first, extra in product(range(7), range(3)):
        if first + extra < 7 and runs[first] == runs[first + extra]:
            alone = head(states[first : first + extra + 1], torch.zeros(extra + 1, dtype=torch.long))
            torch.testing.assert_close(logits[first, extra], alone[0, extra])
        else:
            assert (logits[first, extra] == IMPOSSIBLE).all()


def test_targets_name_gold_spans_across_a_batch(scorer):
    batch = scorer[1](
        [LABELLED[2], dialogue(["I love my Pixel 9"], None, [((0, "Pixel 9"), None, (0, "love"), "pos")])]
    )
    targets = Targets.of(batch["labels"], batch["maps"], WIDTH, CPU)
    assert targets.mentions.nonzero().tolist() == [[0, 0, 0], [1, 0, 1], [3, 0, 2], [5, 0, 2], [7, 1, 0]]
    pixel, screen, dim, love, nine = 0, WIDTH, 3 * WIDTH, 5 * WIDTH, 7 * WIDTH + 1
    triples = [[pixel, screen, dim], [nine, NO_ASPECT, love], [pixel, NO_ASPECT, dim], [nine, screen, love]]
    assert targets.quads(torch.tensor(triples)).tolist() == [2, 1, 0, 0]
    assert targets.pairs(0, torch.tensor(triples)[:, :2]).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("mean", [-4.0, -2.0, 0.0])
def test_candidates_are_the_best_spans_inside_each_thread(scorer, mean):
    torch.manual_seed(0)
    maps = scorer[1]([random_dialogue(Random(seed), 6, longest=30) for seed in range(3)])["maps"]
    threads, logits = Threads.of(maps, CPU), mean + torch.randn(int(maps.word_bounds[-1]), 4, 3)
    candidates = select_candidates(logits, logits, -3.0, threads)
    for row, (words, real) in enumerate(zip(threads.words, threads.real, strict=True)):
        words = words[real].tolist()
        inside = [4 * w + n for w in words for n in range(4) if w + n in words[words.index(w) + n :][:1]]
        for role, values in enumerate(logits.flatten(0, 1).T.tolist()):
            best = sorted((name for name in inside if values[name] > -3), key=values.__getitem__, reverse=True)
            names = candidates.by_role(candidates.name)[role][row][candidates.by_role(candidates.real)[role][row]]
            likely = sum(values[name] > -1 for name in best)
            assert names.tolist() == [NO_ASPECT] * (role == 1) + best[: max(8 + len(words) // 12, min(likely, 64))]


def test_a_list_of_twenty_opinions_keeps_them_all(scorer):
    items = [(f"part{number}", f"word{number}x") for number in range(10, 30)]
    text = "Pixel " + " , ".join(" ".join(item) for item in items)
    batch = scorer[1](dialogue([text], None, [((0, "Pixel"), (0, part), (0, word), "pos") for part, word in items]))
    logits = 20 * Targets.of(batch["labels"], batch["maps"], WIDTH, CPU).mentions - 10
    candidates = select_candidates(logits, logits, 0, Threads.of(batch["maps"], CPU))
    assert [int(real.sum()) for real in candidates.by_role(candidates.real)] == [1, 1 + 20, 20]


def test_relations_count_what_lies_between_along_the_thread(scorer):
    texts = ["Pixel , how", "a b c d e f", "the screen is , dim"]
    batch = scorer[1](dialogue(texts, [-1, 0, 0], [((0, "Pixel"), (2, "screen"), (2, "dim"), "neg")]))
    logits = 20 * Targets.of(batch["labels"], batch["maps"], WIDTH, CPU).mentions - 10
    threads = Threads.of(batch["maps"], CPU)
    relations = relate(select_candidates(logits, logits, 0, threads), threads, logits)
    assert relations.max() < RELATIONS
    target, missing, aspect, opinion = range(4)
    assert not relations[:, missing].any() and not relations[:, :, missing].any()
    features = (
        relations[1] - torch.tensor(list(accumulate([1, *_FEATURES[:-1]]))) - torch.tensor([13, 4, 0, 0, 0, 0, 0])
    )
    # Word gap (bucketed), turn gap, same speaker, pauses between, and targets, aspects and opinions between.
    assert features[target, opinion].tolist() == [6, 1, 0, 2, 0, 1, 0]
    assert features[opinion, target].tolist() == [-6, -1, 0, 2, 0, 1, 0]
    assert features[aspect, opinion].tolist() == [3, 0, 1, 1, 0, 0, 0]


def test_gold_quads_are_candidates_in_training_alone(make_model):
    model, processor = make_model(quad_scorer=True)
    model.head.mentions.bias.weight.data.fill_(-30)
    batch = processor(LABELLED)
    gold = Targets.of(batch["labels"], batch["maps"], WIDTH, CPU).gold_quads
    judged = model.train()(**batch).logits.triples.names.tolist()
    assert all(quad in judged for quad in torch.cat(gold).tolist())
    assert not model.eval()(**batch).logits.triples.names.numel()


def test_a_dialogue_without_quads_or_candidates_trains(make_model):
    model, processor = make_model(quad_scorer=True)
    model.head.mentions.bias.weight.data.fill_(-30)
    model.train()(**processor(dialogue(["how"], None, []))).loss.backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


def test_the_loss_weighs_its_stages(make_model):
    model, processor = make_model(quad_scorer=True, eta=0.5, zeta=3.0)
    output = model.train()(**processor(LABELLED))
    stages = output.stage_losses
    assert all(loss > 0 for loss in stages.values())
    torch.testing.assert_close(output.loss, stages["dialogue"] + 0.5 * stages["thread"] + 3 * stages["window"])


def test_decoding_sums_threads_and_calibrates_each_kind_of_quad(scorer):
    maps = scorer[1](["how", "Pixel screen is dim"])["maps"]
    complete, whole = [WIDTH, 2 * WIDTH, 3 * WIDTH + 1], [WIDTH, NO_ASPECT, 4 * WIDTH]
    scores = Scores(
        words=torch.zeros(5, 1),
        mentions=torch.full((5, WIDTH, 3), -9.0),
        candidates=[],
        pairs=[Judged(torch.zeros(0, 2, dtype=torch.long), torch.zeros(0, 2), torch.zeros(0), torch.zeros(0))] * 3,
        triples=Judged(
            torch.tensor([complete, whole, complete]),
            torch.zeros(3, 3),
            torch.tensor([0.5, 1.0, 0.5]),
            torch.tensor([[0.0, 0.6, 0.4, 0.0], [0.5, 0.0, 0.0, 0.5], [0.2, 0.0, 0.8, 0.0]]).log(),
        ),
    )
    first = Quad((0, 0), (1, 1), (2, 3), "neg", pytest.approx(0.6))
    second = Quad((0, 0), None, (3, 3), "other", pytest.approx(0.75))
    for threshold, expected in (0.5, [first, second]), (0.7, [second]), (0.8, []):
        nothing, found = decode_scores(scores, maps, Calibration(without_aspect=Scaling(1, np.log(3))), threshold)
        assert not nothing.quads and sorted(found.quads, key=lambda quad: quad.score) == expected


def test_calibration_keeps_the_order_and_stays_a_probability():
    scores = np.array([0, 0.2, 0.5, 0.9, 1, 1.0000001], dtype=np.float32)
    assert Scaling()(scores) == pytest.approx(scores, abs=1e-5)
    changed = Scaling(0.5, -1.0)(scores)
    assert (np.diff(changed) >= 0).all() and changed[0] > 0 and changed[-1] < 1
