"""The tree layout: each comment is encoded once, and depends on its own path alone."""

import copy
import threading
from random import Random

import pytest
import torch
from samples import THEMED, dialogue

from dmca import DMCAProcessor, InputError
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.extraction import annotate
from dmca.modeling_dmca.encoder.attention import BlockAttention, tree_blocks
from dmca.processing_dmca.tree_layout import HIDDEN

PHRASES = [turn["text"] for record in THEMED for turn in record["turns"]] + ["", "hm."]


def random_tree(random, size):
    """Texts and parents, with deep paths, several roots, empty turns and long ones."""
    texts = [". ".join(random.choices(PHRASES, k=random.choice([1, 1, 2, 9]))) for _ in range(size)]
    parents = [-1] + [random.choice([0, at, at, at, random.randint(-1, at)]) for at in range(size - 1)]
    return texts, parents


def path_to(turn, parents):
    return [] if turn < 0 else [*path_to(parents[turn], parents), turn]


def scores_by_turn(model, processor, records, names, **options):
    """For the last record: {(opinion's turn, the quad): score}, with turns called by their `names`."""
    *_, (_, found) = annotate(model, processor, map(parse_dialogue, records), "tree", 0.0, **options)
    scores = {}
    for quad in found.quads:
        spans = tuple(span and (names[span.turn], span.start, span.end) for span in quad.spans)
        scores[names[quad.opinion.turn], spans, quad.sentiment, quad.theme] = quad.score
    return scores


@pytest.fixture(scope="module", params=["linker", "trained"])
def reader(request):
    """A model with each head that reads trees, and a processor whose limits small trees reach."""
    model, processor = request.getfixturevalue(request.param)
    return model, DMCAProcessor(processor.tokenizer, max_turns=4, max_tokens=32)


@pytest.mark.parametrize("seed", range(3))
def test_a_comments_scores_depend_on_its_path_alone(reader, seed):
    random = Random(seed)
    texts, parents = random_tree(random, 14)
    whole = scores_by_turn(*reader, [dialogue(texts, parents)], range(14))
    assert len({key[0] for key in whole}) > 5

    for turn in random.sample(range(14), 5):
        path = path_to(turn, parents)
        record = dialogue([texts[each] for each in path])
        for own, original in zip(record["turns"], path, strict=True):
            own["speaker"] = "ABC"[original % 3]
        alone = scores_by_turn(*reader, [record], path)
        expected = {key: score for key, score in whole.items() if key[0] == turn and score > 0.01}
        assert {key: alone.get(key) for key in expected} == pytest.approx(expected, abs=1e-4)

    order = random.sample(range(14), 14)
    turns = dialogue(texts, parents)["turns"]
    for turn in turns:
        turn["reply_to"] = None if turn["reply_to"] is None else order.index(turn["reply_to"])
    others = [dialogue(*random_tree(random, 5)) for _ in range(2)]
    shuffled = scores_by_turn(*reader, [*others, {"turns": [turns[at] for at in order]}], order, batch_tokens=40)
    likely = {key: score for key, score in whole.items() if score > 0.01}
    assert {key: shuffled.get(key) for key in likely} == pytest.approx(likely, abs=1e-4)


def test_the_shared_encoding_is_the_stock_encoders_over_a_masked_path(linker):
    model, processor = linker
    texts, parents = random_tree(Random(5), 6)
    texts = [text[:40] or "dim" for text in texts]
    with torch.no_grad():
        batch = processor([dialogue(texts, parents)], windows="tree")
        [section] = batch["maps"].sections
        plain = copy.deepcopy(model)
        plain.ancestor_bias.forward = lambda: torch.zeros(2, 2, HIDDEN)
        shared = plain.slot_states(**batch)
        for at, part in enumerate(section.parts):
            alone = processor([dialogue([texts[each] for each in path_to(part.turn, parents)])], windows="tree")
            layout, maps = alone["maps"].layout, alone["maps"]
            turn = torch.tensor([index for index, chunk in enumerate(layout.chunks) for _ in chunk.tokens])
            mask = torch.zeros(len(turn), len(turn)).masked_fill(turn[:, None] < turn, -1e9)[None, None]
            positions = torch.as_tensor(layout.positions)[None]
            states = plain.encoder(alone["input_ids"][None], mask, position_ids=positions).last_hidden_state[0]
            words = torch.nn.functional.embedding_bag(
                torch.tensor(maps.slot_tokens), states, torch.tensor(maps.slot_offsets)
            )
            torch.testing.assert_close(shared[section.part_words[at]], words[-len(part.words) :], atol=1e-4, rtol=0)


@pytest.mark.parametrize("shape", ["chain", "star", "comb"])
def test_each_token_is_encoded_once_and_little_is_kept(linker, shape):
    _, processor = linker
    parent = {"chain": lambda at: at - 1, "star": lambda at: 0, "comb": lambda at: at - 1 if at < 150 else at - 150}
    record = dialogue(["the camera is superb. " * 150] + ["really bad"] * 299, [-1, *map(parent[shape], range(1, 300))])
    memory, encoded, most_kept = {}, 0, 0
    for section in processor.sections(parse_dialogue(record), "tree", size=30):
        encoded += len(processor.pack([section], "tree", memory)["input_ids"])
        most_kept = max(most_kept, len(memory))
    assert encoded == 1 + (750 + 2) + 299 * 3  # the start token, and a separator after each part
    assert most_kept <= 7
    assert not memory


def test_a_reply_sees_all_of_a_long_post_and_a_comment_that_fits_is_whole(linker):
    _, processor = linker
    record = dialogue(["the camera is superb. " * 500, "really bad " * 250])
    [section] = processor.sections(parse_dialogue(record), "tree")
    *post, reply = section.parts
    assert len(post) == 5
    assert len(reply.words) == 500
    assert section.parts_above(5) == post


def test_padded_buckets_attend_as_single_blocks_do(linker):
    torch.manual_seed(0)
    batch = linker[1]([dialogue(*random_tree(Random(seed), 30)) for seed in range(3)], windows="tree")
    layout, states = batch["maps"].layout, torch.randn(3, len(batch["input_ids"]), 2, 8)
    blocks, bias = tree_blocks(layout.chunks, layout.encoded), torch.randn(1, 2, HIDDEN)
    single, padded = (BlockAttention(blocks, bias, padded) for padded in (False, True))
    assert len(padded.calls) < len(single.calls) / 2
    torch.testing.assert_close(padded(0, *states, 0.0), single(0, *states, 0.0))


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_batches_on_threads_give_what_one_batch_gives(linker, two_threads):
    records = [dialogue(*random_tree(Random(seed), 25)) for seed in range(2)]
    one, many = (scores_by_turn(*linker, records, range(25), batch_tokens=size) for size in (100_000, 60))
    assert many == pytest.approx(one, abs=1e-4)
    seen = []
    later = threading.Thread(target=lambda: seen.append(torch.get_num_threads()))
    later.start()
    later.join()
    assert seen == [torch.get_num_threads()] == [2]


def test_a_failing_batch_does_not_hang_those_that_wait_for_it(linker, two_threads):
    model, processor = copy.deepcopy(linker[0]), linker[1]
    model.encoder.encoder.layer[0].output.register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(annotate(model, processor, [parse_dialogue(dialogue(["really bad"] * 60))], batch_tokens=20))


def test_an_error_of_the_input_comes_after_the_results_before_it(linker, two_threads):
    def records():
        yield from [parse_dialogue(THEMED[1])] * 30
        raise OSError("the file is gone")

    results = []
    with pytest.raises(OSError, match="gone"):
        results.extend(annotate(*linker, records(), batch_tokens=20))
    assert [len(found.quads) for _, found in results] == [1] * 30


def test_gradient_checkpointing_gives_the_same_gradients(linker):
    model, processor = copy.deepcopy(linker[0]).train(), linker[1]
    batch, weights = processor(THEMED, windows="tree"), [model.ancestor_bias.weight, *model.encoder.parameters()]
    plain, calls = torch.autograd.grad(model(**batch).loss, weights), []
    model.gradient_checkpointing_enable()
    model.encoder.encoder.layer[0].intermediate.register_forward_hook(lambda *_: calls.append(1))
    torch.testing.assert_close(torch.autograd.grad(model(**batch).loss, weights), plain)
    assert len(calls) == 2


def test_the_grids_refuse_a_tree(make_model):
    model, processor = make_model()
    with pytest.raises(InputError, match="a tree lacks"):
        model.predict(**processor("dim", windows="tree"))
