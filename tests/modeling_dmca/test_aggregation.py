"""The model against a plain transcription of Eqs. 6 to 14, where a grid is a dict from word pairs to lists."""

from math import comb, exp, log
from random import Random

import pytest
import torch
from gold import random_parents
from samples import dialogue

from dmca import DMCAConfig, DMCAForQuadExtraction
from dmca.modeling_dmca.grids.aggregation import aggregate_thread
from dmca.processing_dmca.windows import sliding_windows


def add(grid, other, weight=1.0):
    """The paper's ⊕: `other` is padded with zeros."""
    return {
        cell: [a + weight * b for a, b in zip(logits, other.get(cell, [0] * 4), strict=True)]
        for cell, logits in grid.items()
    }


def loss_of(grid, gold, class_weight):
    """Eqs. 5 and 6."""
    total = 0.0
    for cell, logits in grid.items():
        y = gold.get(cell, 0)
        total -= (class_weight if y else 1) * log(exp(logits[y]) / sum(map(exp, logits)))
    return total


def refine(window, s, gold, class_weight, method, alpha, choices):
    """R of a window, from the logits `s` of all windows."""
    result = s[window]
    if len(window) == 1 or method == "concat":
        return result
    for inner in window[:-1], window[1:]:
        r = refine(inner, s, gold, class_weight, method, alpha, choices)
        if method == "sha":
            result = add(result, r)  # Eq. 10
        else:
            s_hat = {cell: s[window][cell] for cell in r}
            options = [r, s_hat, add(r, s_hat)]  # Eq. 9
            f = min(options, key=lambda x: loss_of(x, gold, class_weight))  # Eq. 8
            choices.add(options.index(f))
            result = add(result, f, alpha)  # Eq. 7
    return result


def transcription(threads, words, s, gold, class_weight, method, alpha, choices):
    """For one task: the dialogue's logits, and each stage's loss as a mean over its cells."""
    refined = [refine(thread, s, gold, class_weight, method, alpha, choices) for thread in threads]
    whole = {(i, j): [0.0] * 4 for i in words for j in words}
    for grid in refined:
        whole = add(whole, grid)  # Eq. 11
    stages = {"window": list(s.values()), "thread": refined, "dialogue": [whole]}
    return whole, {
        stage: sum(loss_of(grid, gold, class_weight) for grid in grids) / sum(map(len, grids))
        for stage, grids in stages.items()
    }


def paths(parents):
    def path(turn):
        return () if turn < 0 else (*path(parents[turn]), turn)

    return [path(turn) for turn in range(len(parents)) if turn not in parents]


CASES = {
    "dha": ({}, True, "dha"),
    "weights": ({"alpha": 0.4, "eta": 0.3, "zeta": 2.0, "class_weights": (2.0, 1.0, 7.0)}, True, "dha"),
    "dha outside training is sha": ({"alpha": 0.4}, False, "sha"),
    "sha": ({"aggregation": "sha", "alpha": 0.4}, True, "sha"),
    "concat": ({"aggregation": "concat"}, True, "concat"),
    "no window loss": ({"zeta": 0}, True, "dha"),
    "no thread loss": ({"eta": 0}, True, "dha"),
    "no dialogue loss": ({"dialogue_weight": 0}, True, "dha"),
}


@pytest.fixture(scope="module")
def untrained(make_model):
    return make_model()


@pytest.mark.parametrize("case", CASES)
def test_logits_and_losses_are_the_papers(untrained, monkeypatch, case):
    options, training, method = CASES[case]
    config, processor = DMCAConfig(encoder_config=untrained[0].config.encoder_config, **options), untrained[1]
    model, random, choices = DMCAForQuadExtraction(config).train(training), Random(case), set()
    torch.manual_seed(0)
    for parents in [-1, 0, 1, 2, 3], *(random_parents(random, count) for count in (1, 3, 5, 6)):
        texts = [random.choice(["a", "a b"]) for _ in parents]
        batch = processor(dialogue(texts, parents, []))
        [section], maps = batch["maps"].sections, batch["maps"]
        words = [(part.turn, at) for part in section.parts for at in range(len(part.words))]
        tags = torch.randint(4, (len(words), len(words), 3))
        logits = [torch.randn(size, size, 3, 4, dtype=torch.float64) for size in maps.window_slots]
        monkeypatch.setattr("dmca.modeling_dmca.grids.grid_head.tag_grids", lambda *_, tags=tags: tags)
        monkeypatch.setattr(model.head, "window_logits", lambda *_, logits=logits: logits)
        output = model(**batch)

        def cells(grid, names):
            return {
                (i, j): x for i, row in zip(names, grid.tolist(), strict=True) for j, x in zip(names, row, strict=True)
            }

        threads = paths(parents)
        given = {
            tuple(section.parts[part].turn for part in window): grid
            for (_, window), grid in zip(maps.windows, logits, strict=True)
        }
        windows = {thread[a:b] for thread in threads for b in range(len(thread) + 1) for a in range(b)}
        stages = dict.fromkeys(["window", "thread", "dialogue"], 0.0)
        for task, weight in enumerate(options.get("class_weights", (1, 5, 3))):
            s = {
                window: cells(
                    given[window][:, :, task], [(t, at) for t in window for at in range(len(texts[t].split()))]
                )
                for window in windows
            }
            gold = cells(tags[:, :, task], words)
            whole, losses = transcription(threads, words, s, gold, weight, method, options.get("alpha", 1), choices)
            expected = torch.tensor([[whole[i, j] for j in words] for i in words], dtype=torch.float64)
            torch.testing.assert_close(output.logits[0][:, :, task], expected)
            stages = {stage: stages[stage] + losses[stage] for stage in stages}  # Eq. 14

        assert {stage: loss.item() for stage, loss in output.stage_losses.items()} == pytest.approx(stages)
        weights = {"dialogue": "dialogue_weight", "thread": "eta", "window": "zeta"}
        total = sum(options.get(name, 1) * stages[stage] for stage, name in weights.items())  # Eq. 13
        assert output.loss.item() == pytest.approx(total)
    assert choices == ({0, 1, 2} if method == "dha" else set())


@pytest.mark.parametrize("length", range(1, 8))
def test_sha_weighs_each_window_binomially(length):
    torch.manual_seed(length)
    thread = tuple(range(length))
    logits = {w: torch.randn(2 * len(w), 2 * len(w), 3, 4, dtype=torch.float64) for w in sliding_windows(thread)}
    expected = torch.zeros_like(logits[thread])
    for window, grid in logits.items():
        place = slice(2 * window[0], 2 * window[-1] + 2)
        expected[place, place] += comb(length - len(window), window[0]) * grid
    torch.testing.assert_close(aggregate_thread(thread, logits, None, 1.0, torch.ones(3)), expected)


def test_dha_passes_gradients_through_what_it_chooses():
    torch.manual_seed(0)
    windows = sliding_windows((0, 1, 2))
    logits = [torch.randn(len(w), len(w), 3, 4, dtype=torch.float64, requires_grad=True) for w in windows]
    labels = {w: torch.randint(4, (len(w), len(w), 3)) for w in windows}

    def dha(*grids):
        return aggregate_thread((0, 1, 2), dict(zip(windows, grids, strict=True)), labels, 0.7, torch.ones(3))

    assert torch.autograd.gradcheck(dha, logits, fast_mode=True)
