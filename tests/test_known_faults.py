"""Kinds of fault that users of similar tools have reported, on invented inputs."""

import gc
import sys
import tracemalloc

import pytest
from gold import through_grids, through_scorer
from samples import LABELLED, dialogue, said

from dmca import DialogueQuadExtractionPipeline, DMCAConfig, DMCATrainingArguments, InputError
from dmca.dialogues.dialogue_json import parse_dialogue
from dmca.extraction import annotate
from dmca.processing_dmca.words import split_words
from dmca.training import examples

LONG = "well " * 700 + "Pixel battery is awful"


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def scorer(request, make_model):
    return make_model(request.param, quad_scorer=True)


@pytest.fixture(scope="module")
def pipe(trained):
    return DialogueQuadExtractionPipeline(model=trained[0], processor=trained[1], device="cpu")


def one_turn(text, target, aspect, opinion, name=None):
    return dialogue([text], None, [((0, target), aspect and (0, aspect), (0, opinion), "pos")], name)


def assert_found(scorer, record):
    for quads in through_grids(scorer[1], record), through_scorer(*scorer, record):
        assert [{key: quad[key] for key in record["quads"][0]} for quad in quads] == record["quads"]


def training_report(monkeypatch, processor, record):
    lines = []
    monkeypatch.setattr(examples.logger, "warning", lines.append)
    examples.TrainingExamples([record], processor, DMCAConfig(), DMCATrainingArguments(use_cpu=True)).report(16)
    return "\n".join(lines)


@pytest.mark.parametrize(
    "case",
    [
        ("Pixel \u200b battery \ufe0f rocks", "Pixel", "battery", "rocks"),
        ("Pixel \ufffd battery \ufffd rocks", "Pixel", "battery", "rocks"),
        ("👨‍👩‍👧 ⭢ Pixel camera is superb", "Pixel", "camera", "superb"),
        ("😍😍 Pixel screen rocks", "Pixel", "screen", "rocks"),
        ("小米14Pro续航很顶，Café模式一般", "小米14Pro", "续航", "很顶"),
        ("小米14Pro续航很顶，Café模式一般", "小米14Pro", "Café模式", "一般"),
        ("“𠮷利”ＰＲＯ屏幕很硌手🫠", "“𠮷利”ＰＲＯ", "屏幕", "很硌手🫠"),
        ("iPhone15Pro lags", "iPhone15", None, "lags"),
        (LONG, "Pixel", "battery", "awful"),
    ],
    ids=["invisible", "dropped", "bytes", "astral", "unspaced", "mixed", "unknown", "inside a name", "long"],
)
def test_spans_are_found_in_the_users_own_characters(scorer, case):
    assert_found(scorer, one_turn(*case))


def test_no_span_can_end_inside_an_emoji_or_an_accented_word():
    assert split_words("👨‍👩‍👧 ⭢Café模") == [(0, 5), (6, 7), (7, 11), (11, 12)]


def test_utf16_offsets_are_refused_by_name():
    record = one_turn("😍😍 Pixel screen rocks", "Pixel", "screen", "rocks", "r7")
    record["quads"][0]["target"] |= {"start": 5, "end": 10}
    with pytest.raises(InputError, match="'r7'.*says 'Pixel'.*'xel s'"):
        parse_dialogue(record)


def test_attached_punctuation_gives_the_tokens_of_split_text(scorer):
    typed, split = map(scorer[1], ["Pixel's cost-effective, really.", "Pixel 's cost - effective , really ."])
    assert typed["input_ids"].tolist() == split["input_ids"].tolist()


def test_a_span_that_ends_inside_a_word_is_reported_with_its_record(trained, monkeypatch):
    report = training_report(monkeypatch, trained[1], one_turn("iPhone15Pro lags", "iPhone1", None, "lags", "r7"))
    assert "'r7': 'iPhone1' to 'iPhone15'" in report


@pytest.mark.parametrize("quad_scorer", [False, True])
def test_a_long_turn_trains_and_labels_out_of_reach_are_counted(make_model, monkeypatch, quad_scorer):
    model, processor = make_model(quad_scorer=quad_scorer)
    processor.max_tokens = 64
    text = "well " * 40 + "Fairphone " + "well " * 100 + "Pixel battery is awful"
    record = dialogue(
        [text], None, [((0, name), (0, "battery"), (0, "awful"), "neg") for name in ("Pixel", "Fairphone")]
    )
    assert model.train()(**processor(record)).loss.isfinite()
    assert "1 of 2 quads cannot be learned" in training_report(monkeypatch, processor, record)


def test_a_wide_and_deep_conversation_runs_in_bounded_batches(trained, monkeypatch):
    model, processor = trained
    parents = [-1] + [0] * 2000 + list(range(2000, 3500))
    sizes, predict = [], model.predict

    def measured(input_ids, **batch):
        sizes.append(len(input_ids))
        return predict(input_ids, **batch)

    monkeypatch.setattr(model, "predict", measured)
    finished, record = [], dialogue(["Pixel is bad"] * len(parents), parents)
    list(annotate(model, processor, [parse_dialogue(record)], "threads", batch_tokens=2048, progress=finished.append))
    assert sum(finished) == 3 * len(parents)
    assert max(sizes) <= 2 * 2048


def test_every_cache_is_bounded():
    modules = [module for name, module in sys.modules.items() if name.startswith("dmca.")]
    caches = {value for module in modules for value in vars(module).values() if hasattr(value, "cache_parameters")}
    takes_input = [cache for cache in caches if cache.__wrapped__.__code__.co_argcount]
    assert takes_input and all(cache.cache_parameters()["maxsize"] is not None for cache in takes_input)


def test_unseen_texts_leave_nothing_behind(pipe):
    def objects_after(numbers):
        for number in numbers:
            pipe(f"Phone{number} screen is dim")
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(range(5))
    assert objects_after(range(5, 55)) - before < 50


def test_an_endless_word_is_not_kept(trained):
    trained[1]("warm")
    tracemalloc.start()
    for number in range(5):
        trained[1](f"https://example.com/{number}" + "a" * 200_000 + " !" + "\u0301" * (100_000 + number))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 200_000


def test_neighbours_in_a_batch_change_nothing(pipe):
    short, long = LABELLED[2], dialogue(["Got the Pixel 9, the camera is superb"] * 10)
    alone = pipe(short)
    assert alone
    for quads in pipe([short, long])[0], pipe([long, short])[1]:
        assert quads == [quad | {"score": pytest.approx(quad["score"], abs=1.1e-4)} for quad in alone]


@pytest.mark.parametrize(
    "texts", [["小米14续航很顶", "屏幕一般"], ["Pixel", "screen"], ["Pixel screen is dim", "so it is"]]
)
def test_what_a_list_means_does_not_depend_on_its_text(pipe, texts, monkeypatch):
    """Unspaced text is no list of words, and several strings are never the turns of one conversation."""
    read, sections = [], pipe.processor.sections

    def observed(dialogue, *args, **options):
        read.append([turn.text for turn in dialogue.turns])
        return sections(dialogue, *args, **options)

    monkeypatch.setattr(type(pipe.processor), "sections", staticmethod(observed))
    texts = [*texts, "Pixel screen is dim"]
    found = list(map(said, pipe(texts)))
    assert read == [[text] for text in texts]
    assert found == [said(pipe(text)) for text in texts] and found[-1] == said(LABELLED[2]["quads"])
    with pytest.raises(InputError, match="not list"):
        pipe([[text] for text in texts])


def test_empty_turns_keep_turn_numbers_and_reply_links(scorer):
    texts = ["Got the Pixel", "", "  \n", "battery is bad"]
    assert_found(scorer, dialogue(texts, None, [((0, "Pixel"), (3, "battery"), (3, "bad"), "neg")]))


def test_empty_input_does_not_stop_a_run(pipe):
    assert pipe([]) == pipe("") == pipe({"turns": []}) == []
    *empty, last = pipe(["", {"turns": []}, " \u200b", LABELLED[2]])
    assert empty == [[], [], []] and said(last) == said(LABELLED[2]["quads"])


@pytest.mark.parametrize("parents", [[-1], [-1, 0, 1], [-1, 0, 0, 1, 2], [-1, 0, 1, 1, 0]])
def test_every_shape_of_reply_tree_works(scorer, parents):
    quads = [((0, "Pixel"), (max(parent, 0), "screen"), (turn, "dim"), "neg") for turn, parent in enumerate(parents)]
    assert_found(scorer, dialogue(["Pixel screen is dim"] * len(parents), parents, quads))


@pytest.mark.parametrize(
    ("text", "reported"),
    [
        ("> Pixel is great\n\nPixel is dim", ["dim"]),
        ("Pixel is dim\n &gt;&gt;Pixel is great", ["dim"]),
        ("Pixel is dim//@someone:Pixel is great", ["dim"]),
        (">_< Pixel is great &amp; dim", ["great", "dim"]),
        (">50% of us say Pixel is great, not dim", ["great", "dim"]),
        ("iPhone > Pixel: great, not dim", ["great", "dim"]),
    ],
)
def test_a_quoted_opinion_is_not_the_speakers(make_model, text, reported):
    quads = [((0, "Pixel"), None, (0, opinion), "pos") for opinion in ("great", "dim")]
    found = through_grids(make_model()[1], dialogue([text], None, quads))
    assert [quad["opinion"]["text"] for quad in found] == reported
