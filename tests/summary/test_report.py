"""The report and the notebook view: the files as written, and the pages in headless Chromium."""

import random
import re
import shutil
import weakref

import pytest

from dmca.dialogues.dialogue import InputError
from dmca.summary.report import render, write_report

MARKUP = [
    "</script><script>window.ran = 1</script>",
    "<!--<script>",
    '"></iframe></title><img src=x onerror="window.ran = 1">',
    "&lt;b&gt; $title ${style} \\u003c",
    "__proto__",
    "constructor",
]


def span(turns, turn, text):
    start = turns[turn]["text"].index(text)
    return {"text": text, "turn": turn, "start": start, "end": start + len(text)}


def quad(target, aspect, opinion, sentiment="pos", score=0.9):
    return {"target": target, "aspect": aspect, "opinion": opinion, "sentiment": sentiment, "score": score}


def said(product, aspect="battery", sentiment="pos", score=0.9, name=None):
    """A conversation that names a product, and a reply with one opinion about it."""
    turns = [{"text": f"Got the {product}", "speaker": "ann"}, {"text": f"{aspect or 'it'}: wow", "speaker": "bo"}]
    spans = span(turns, 0, product), aspect and span(turns, 1, aspect), span(turns, 1, "wow")
    return {"id": name, "turns": turns, "quads": [quad(*spans, sentiment, score)]}


def tree(parents, opinions):
    """A conversation about the product in turn 0, with an opinion in each turn of `opinions`."""
    turns = [{"text": f"Pixel is fine {index}", "reply_to": parent} for index, parent in enumerate(parents)]
    return {"turns": turns, "quads": [quad(span(turns, 0, "Pixel"), None, span(turns, i, "fine")) for i in opinions]}


PHONES = [
    said("Pixel 9", name="a"),
    said("Pixel 9", sentiment="neg", score=0.7, name="b"),
    said("pixel9", "Battery", "neg", 0.4, name="c"),
    said("ＰＩＸＥＬ－９", None, name="d"),
    said("Pixel 9 Pro", "screen", "other", name="e"),
    said("小米14", "续航", "neg", name="f"),
    {"id": "g", "turns": [{"text": "a private aside"}], "quads": []},
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails if the page logs an error or asks for anything else."""
    problems, opened = [], []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: request.url in opened or problems.append(request.url),
    }

    def go(path):
        opened.append(path.as_uri())
        tab.goto(opened[-1])
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield go
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


@pytest.fixture
def report(visit, tmp_path):
    def show(records, title=None):
        write_report(records, tmp_path / "report.html", title)
        return visit(tmp_path / "report.html")

    return show


@pytest.fixture
def notebook(visit, tmp_path):
    """Shows views on one page, and returns their frames."""

    def show(*views):
        cells = "".join(view._repr_html_() for view in views)
        (tmp_path / "cells.html").write_text(f"<meta charset=utf-8>{cells}", encoding="utf-8")
        return [frame.content_frame() for frame in visit(tmp_path / "cells.html").query_selector_all("iframe")]

    return show


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def counts(page):
    """The chart's counts, by the path that their labels give."""
    labels = page.eval_on_selector_all("#chart td button", "nodes => nodes.map(node => node.ariaLabel)")
    return {path: int(re.sub(r"\D", "", count)) for path, count in (label.rsplit(": ", 1) for label in labels)}


def count(page, path):
    return page.locator(f'#chart button[aria-label^="{path}: "]')


def shown(page):
    return page.eval_on_selector_all(".turn", "nodes => nodes.map(node => Number(node.dataset.turn))")


def test_records_are_not_held(tmp_path):
    class Record(dict):
        pass

    def records():
        seen = []
        for _ in range(10):
            assert sum(ref() is not None for ref in seen) <= 2
            seen.append(weakref.ref(record := Record(said("Pixel"))))
            yield record
        assert sum(file.stat().st_size for file in tmp_path.rglob("*.html")) > 0

    write_report(records(), tmp_path / "report.html")


def test_conversations_without_opinions_stay_out_of_the_file(tmp_path):
    write_report(PHONES, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Got the 小米14" in page and "a private aside" not in page


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"turns": [{"text": "Had the Nokia"}, {"text": "battery: wow"}]}, "the target of quad 0 says 'Pixel'"),
        ({"quads": None}, 'no "quads"'),
        ({"quads": said("Pixel", score=float("nan"))["quads"]}, "from 0 to 1, not nan"),
    ],
)
def test_a_bad_record_is_named_and_the_old_report_survives(tmp_path, change, cause):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(InputError, match=f"dialogue 'x': .*{cause}"):
        write_report([said("Pixel"), said("Pixel", name="x") | change], path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_replaced_report_keeps_its_permissions(tmp_path):
    path = tmp_path / "report.html"
    path.touch(0o600)
    mode = path.stat().st_mode
    write_report(PHONES, path)
    assert path.stat().st_mode == mode and path.stat().st_size > 0


@pytest.mark.parametrize(("name", "cause"), [("missing/report.html", "folder does not exist"), (".", "not a file")])
def test_unusable_paths_are_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_report(PHONES, tmp_path / name)


def test_render_refuses_the_quads_of_another_dialogue():
    with pytest.raises(InputError, match="missing turn 1"):
        render("Got the Pixel", said("Pixel")["quads"])


def test_the_chart_counts_and_groups_spellings(report):
    page = report(PHONES)
    assert page.inner_text("#summary") == "6 opinions about 3 products, from 7 conversations"
    assert texts(page, "#chart .name") == ["Pixel 9", "Pixel 9 Pro", "小米14"]
    assert {path: n for path, n in counts(page).items() if path.startswith("Pixel 9 ›")} == {
        "Pixel 9 › positive": 2,
        "Pixel 9 › negative": 2,
        "Pixel 9 › battery": 3,
        "Pixel 9 › battery › positive": 1,
        "Pixel 9 › battery › negative": 2,
        "Pixel 9 › overall": 1,
        "Pixel 9 › overall › positive": 1,
    }


def test_names_that_differ_in_a_symbol_stay_apart(report):
    page = report(map(said, ["S24", "S24+", "s 24™", "Sal's", "sal’s", "Sal's", "v1.5", "v15"]))
    assert texts(page, "#chart .name") == ["Sal's", "S24", "S24+", "v1.5", "v15"]


def test_every_count_leads_to_that_many_opinions(report):
    page = report([said("A", f"part {i}", ("pos", "neg", "other")[i % 3]) for i in range(9)] + [said("B", None)])
    found = page.eval_on_selector_all(
        "#chart td button",
        "nodes => nodes.map(node => (node.click(), parseInt(document.getElementById('found').textContent)))",
    )
    assert found == list(counts(page).values())
    assert counts(page)["A › all other aspects"] == 3


def test_a_count_shows_its_threads_with_spans_linked(report):
    page = report(PHONES)
    count(page, "Pixel 9 › battery › negative").click()
    assert texts(page, ".thread h3") == ["b", "c"]
    assert texts(page, ".text .target") == ["Pixel 9", "pixel9"]
    assert texts(page, ".text .aspect") == ["battery", "Battery"]
    assert texts(page, ".text .opinion.neg") == ["wow", "wow"]
    card = page.locator(".thread").first
    link, target, opinion = (card.locator(part).bounding_box() for part in (".link", ".target", ".opinion"))
    assert link["y"] == pytest.approx(target["y"] + target["height"], abs=8)
    assert link["y"] + link["height"] == pytest.approx(opinion["y"] + opinion["height"], abs=8)


def test_filters(report):
    page = report(PHONES)
    page.fill("#product", "PIXEL-9")
    assert counts(page)["All products"] == 5
    page.uncheck("#pos")
    assert counts(page)["All products"] == 3
    page.fill("#score", "0.7")
    assert texts(page, ".thread h3") == ["b", "e"]
    page.fill("#aspect", "nothing")
    assert page.inner_text("#chart") == "No opinion matches these filters."
    page.click("#clear")
    page.select_option("#order", "neg")
    assert texts(page, "#chart .name") == ["Pixel 9", "小米14", "Pixel 9 Pro"]
    page.locator("#chart .name").first.click()
    assert texts(page, "#chart tbody th") == ["All aspects", "battery", "overall"]
    assert counts(page)["Pixel 9"] == 4


def test_the_keyboard_goes_from_a_count_to_its_threads_and_back(report):
    page = report(PHONES)
    page.focus("#clear")
    for key in ("Tab", "Tab", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert page.inner_text("#selection") == "All products › positive"
    assert page.locator(".chip:focus").count() == 1
    page.keyboard.press("Escape")
    assert page.get_attribute(":focus", "aria-label") == "All products › positive: 2 opinions"


def test_an_empty_report_says_so(report):
    assert report([]).inner_text("#chart") == "No opinions were found."


@pytest.mark.parametrize("markup", MARKUP)
def test_markup_stays_text(report, notebook, markup):
    record = said(markup, markup, name=markup)
    record["turns"][0] |= {"speaker": markup, "id": markup}

    def check(page):
        assert page.evaluate("window.ran") is None and page.locator("img").count() == 0
        for selector in (".thread h3", ".speaker", ".text .target", ".text .aspect"):
            assert texts(page, selector)[0] == markup
        assert f"id {markup}" in texts(page, ".byline")[0]

    page = report([record, said("Pixel")], title=markup)
    check(page)
    assert page.title() == page.text_content("h1") == texts(page, "#chart .name")[0] == markup
    assert counts(page)[f"{markup} › {markup}"] == 1
    (frame,) = notebook(render(record, record["quads"]))
    check(frame)


def test_the_policy_stops_other_scripts_and_files(tab, tmp_path):
    path = tmp_path / "report.html"
    write_report(PHONES, path)
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="5" height="5"/>')
    with path.open("a") as file:
        file.write('<script>window.ran = 1</script><img src="dot.svg">')
    tab.goto(path.as_uri())
    assert tab.evaluate("[window.ran, document.images[0].naturalWidth]") == [None, 0]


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
    page = report([{"turns": turns, "quads": [quad(*three) for three in spans]}])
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
    page = report([{"turns": turns, "quads": [quad(span(turns, 0, "Pixel"), None, span(turns, 0, "awful"))]}])
    assert len(page.text_content(".text")) < 400 and texts(page, ".text mark") == ["Pixel", "awful"]
    page.click(".text .fold")
    assert page.text_content(".text") == turns[0]["text"]


def test_replies_are_drawn_under_their_parents_in_any_input_order(report):
    page = report([tree([2, 0, None, 2, None, 4], opinions=[1, 3, 5])])
    assert shown(page) == [2, 0, 1, 3, 4, 5]
    left = [page.locator(f'[data-turn="{index}"]').bounding_box()["x"] for index in range(6)]
    assert left[2] == left[4] < left[0] == left[3] == left[5] < left[1]


def test_a_deep_tree_shows_near_ancestors_and_forks(report):
    parents = [None, *range(2999)]
    parents[2000] = 1000
    page = report([tree(parents, opinions=[1999, 2999])])
    assert shown(page) == [0, 1000, 1996, 1997, 1998, 1999, 2996, 2997, 2998, 2999]
    page.get_by_text("Show 30 of 999 more comments").click()
    assert shown(page)[:32] == [*range(31), 1000]


@pytest.mark.parametrize("parents", [[None, *range(2999)], [None] + [0] * 2999], ids=["chain", "star"])
def test_3000_opinions_in_one_conversation_are_paged(report, parents):
    page = report([tree(parents, opinions=range(3000))])
    assert shown(page) == list(range(20))
    page.click(".thread .pager >> text=Next")
    assert page.inner_text(".thread .pager span") == "Opinions 21–40 of 3,000"
    assert shown(page)[0] == 0 and shown(page)[-20:] == list(range(20, 40)) and len(shown(page)) <= 24
    assert page.locator(".turn").last.bounding_box()["width"] > 300


def test_10000_quads_about_thousands_of_products(report):
    page = report(said(f"Phone {i % 4000}", f"part {i % 3001}", name=f"t{i}") for i in range(10_000))
    assert page.inner_text("#summary") == "10,000 opinions about 4,000 products, from 10,000 conversations"
    assert page.locator("body *:not(script)").count() < 2000
    page.click("#chart >> text=Next")
    assert texts(page, "#chart .name")[0] == "Phone 10"
    page.click("#threads >> text=Next")
    assert texts(page, ".thread h3")[0] == "t5"
    page.fill("#product", "phone3999")
    assert texts(page, ".thread h3") == ["t3999", "t7999"]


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
