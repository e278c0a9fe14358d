"""Conversations as the report and the notebook view draw them."""

import random

import pytest
from pages import PHONES, count, quad, said, span, texts, tree
from threads import says, thread

from dmca.dialogues.dialogue import InputError
from dmca.summary.report import render

ALL = "#panel=comments"
MARKUP = [
    "</script><script>window.ran = 1</script>",
    "<!--<script>",
    '"></iframe></title><img src=x onerror="window.ran = 1">',
    "&lt;b&gt; $title ${style} \\u003c",
    "__proto__",
    "constructor",
]


def shown(page):
    return page.eval_on_selector_all(".turn", "nodes => nodes.map(node => Number(node.dataset.turn))")


def test_render_refuses_the_quads_of_another_dialogue():
    with pytest.raises(InputError, match="missing turn 1"):
        render("Got the Pixel", said("Pixel")["quads"])


def test_a_count_shows_its_threads_with_spans_linked(report):
    page = report(PHONES)
    count(page, "#themes", product="Pixel 9", theme="battery", sentiment="neg").click()
    assert texts(page, ".thread h3") == ["c", "b"]  # the more liked first
    assert texts(page, ".text .target") == ["pixel9", "Pixel 9"]
    assert texts(page, ".text .aspect") == ["Battery", "battery"]
    assert texts(page, ".text .opinion.neg") == ["wow", "wow"]
    card = page.locator(".thread").first
    link, target, opinion = (card.locator(part).bounding_box() for part in (".link", ".target", ".opinion"))
    assert link["y"] == pytest.approx(target["y"] + target["height"], abs=8)
    assert link["y"] + link["height"] == pytest.approx(opinion["y"] + opinion["height"], abs=8)


@pytest.mark.parametrize("markup", MARKUP)
def test_markup_stays_text(report, notebook, markup):
    record = said(markup, markup, "neg", name=markup, theme=markup, likes=1, metadata={markup: markup})
    record["turns"][0] |= {"speaker": markup, "id": markup}

    def check(page):
        assert page.evaluate("window.ran") is None and page.locator("img").count() == 0
        for selector in (".thread h3", ".speaker", ".text .target", ".text .aspect", ".chip .tag"):
            assert texts(page, selector)[0] == markup
        assert f"id {markup}" in texts(page, ".byline")[0] and f"{markup}: {markup}" in texts(page, ".byline")[1]

    page = report([record, said("Pixel")], title=markup)
    assert page.title() == page.text_content("h1") == texts(page, "#complaint .name")[0] == markup
    page.click("#complaint .name")
    page.click("#complaint .count.tag")
    check(page)
    (frame,) = notebook(render(record, record["quads"]))
    check(frame)


def test_overlapping_spans_are_marked_by_code_point(report):
    rng = random.Random(0)
    turns = [{"text": "".join(rng.choices("ab 续😍𠮷\u200d\n<\0\ud83d", k=30))} for _ in range(20)]
    spans = [
        [
            {"turn": turn, "start": (start := rng.randrange(29)), "end": rng.randrange(start + 1, 31)}
            for _ in ("target", "aspect", "opinion")
        ]
        for turn in range(len(turns))
    ]
    page = report([{"turns": turns, "quads": [quad(*three) for three in spans]}], ALL)
    drawn = page.eval_on_selector_all(
        ".text",
        """nodes => nodes.map(node => [[node], ...['.target', '.aspect', '.opinion'].map(s => node.querySelectorAll(s))]
            .map(parts => [...parts].flatMap(part => Array.from(part.textContent, c => c.codePointAt(0)))))""",
    )
    points = [list(map(ord, turn["text"])) for turn in turns]
    assert drawn == [
        [text, *(text[one["start"] : one["end"]] for one in three)] for text, three in zip(points, spans, strict=True)
    ]


def test_a_long_comment_is_folded_between_its_spans(report):
    turns = [{"text": "Pixel " + "well " * 1500 + "awful"}]
    page = report([{"turns": turns, "quads": [quad(span(turns, 0, "Pixel"), None, span(turns, 0, "awful"))]}], ALL)
    assert len(page.text_content(".text")) < 400 and texts(page, ".text mark") == ["Pixel", "awful"]
    page.click(".text .fold")
    assert page.text_content(".text") == turns[0]["text"]


def test_replies_are_drawn_under_their_parents_in_any_input_order(report):
    page = report([tree([2, 0, None, 2, None, 4], opinions=[1, 3, 5])], ALL)
    assert shown(page) == [2, 0, 1, 3, 4, 5]
    left = [page.locator(f'[data-turn="{index}"]').bounding_box()["x"] for index in range(6)]
    assert left[2] == left[4] < left[0] == left[3] == left[5] < left[1]


def test_a_deep_tree_shows_near_ancestors_and_forks(report):
    parents = [None, *range(2999)]
    parents[2000] = 1000
    page = report([tree(parents, opinions=[1999, 2999])], ALL)
    assert shown(page) == [0, 1000, 1996, 1997, 1998, 1999, 2996, 2997, 2998, 2999]
    page.get_by_text("Show 30 of 999 comments").click()
    assert shown(page)[:32] == [*range(31), 1000]


@pytest.mark.parametrize("parents", [[None, *range(2999)], [None] + [0] * 2999], ids=["chain", "star"])
def test_3000_opinions_in_one_conversation_are_paged(report, parents):
    page = report([tree(parents, opinions=range(3000))], ALL)
    assert shown(page) == list(range(20))
    page.click(".thread .pager >> text=Next")
    assert page.inner_text(".thread .pager span") == "21–40 of 3,000"
    assert shown(page)[0] == 0 and shown(page)[-20:] == list(range(20, 40)) and len(shown(page)) <= 24
    assert page.locator(".turn").last.bounding_box()["width"] > 300


def test_notebook_views_do_not_interfere(notebook):
    record = tree([None, 0, 0, 1], opinions=[1, 2])
    view = render(record, record["quads"])
    diaasq = {"doc_id": "7", "sentences": ["Got it", "nice"], "replies": [-1, 0]}
    first, second, third, fourth = notebook(view, view, render(diaasq, []), render("just text", []))
    assert shown(first) == [0, 1, 3, 2]
    first.locator(".chip").last.focus()
    active = [frame.get_attribute(".turn:has(.chip.active)", "data-turn") for frame in (first, second)]
    assert active == ["2", "1"]
    assert texts(third, ".text") == ["Got it", "nice"] and texts(fourth, ".text") == ["just text"]
    first.page.screenshot()  # waits for a painted frame
    assert first.evaluate("innerHeight") == pytest.approx(first.locator("#view").bounding_box()["height"], abs=1)


def test_the_notebook_view_shows_unnamed_products_themes_and_comparisons(notebook):
    dialogue = thread(says(None, "neg", "price", score=0.5), says("Orla", "pos", "screen", over=["Tessel"]))
    expected = [
        "− negative(unnamed)›wowprice0.50",
        "+ positiveOrla›wowbeats Tesselscreen",  # a label has no score to show
        "− negativeTessel›wowloses to Orlascreen",
    ]
    for frame in notebook(render(dialogue), render(dialogue, dialogue.labels.quads)):
        assert texts(frame, ".chip") == expected
