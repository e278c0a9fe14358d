"""Using the report: findings, filters, the address, the keyboard, narrow screens, paper and Chinese."""

import re

import pytest
from pages import PHONES, count, counts, quad, said, span, texts
from threads import random_threads, says, thread


def products(page):
    return texts(page, "#products .name")


def matching(page):
    return int(page.inner_text("#in-force .count").split()[0])


def findings(page):
    parts = (texts(page, f".finding {part}") for part in ("h3", "strong", "p"))
    return {label: (headline, detail) for label, headline, detail in zip(*parts, strict=True)}


def many(number, *args, **notes):
    return [thread(says(*args, **notes)) for _ in range(number)]


def test_the_report_opens_on_findings_in_words(report):
    page = report(
        many(20, "Orla", "pos", "screen", time="2025-01-10")
        + many(22, "Orla", "neg", "battery", time="2025-08-10")
        + many(18, "Tessel", "pos", "price")
        + many(3, "Tessel", "pos", "price", over=["Orla"])
        + many(1, "Orla", "pos", "battery")
    )
    assert findings(page) == {
        "Most discussed": ("Orla", "46 people gave 46 opinions on it."),
        "Best liked": ("Tessel", "100% of its opinions are positive, against 46% for Orla."),
        "Biggest change": ("Orla is liked less", "100% positive before Aug 2025, and 0% from then on."),
        "Top reason for complaint": ("Orla: battery", "22 people complained of it; 1 person praised it."),
        "Top reason for praise": ("Orla: screen", "20 people praised it."),
        "Head to head": ("Tessel has no clear lead over Orla", "It won 3 times, most on price, and lost 0 times."),
    }
    assert texts(page, "#complaint h3") == ["Orlabattery"]  # losing on price is no complaint


def test_a_gap_that_chance_could_give_is_not_claimed(report):
    early, late = {"time": "2025-01-10"}, {"time": "2025-08-10"}
    orla = many(7, "Orla", "pos", **early) + many(4, "Orla", "neg", **early)
    orla += many(5, "Orla", "pos", **late) + many(7, "Orla", "neg", **late)
    found = findings(report(orla + many(8, "Tessel", "pos") + many(4, "Tessel", "neg") + many(9, "Nimbus", "pos")))
    assert found["Best liked"][0] == "Too close to call" and "Biggest change" not in found


@pytest.mark.parametrize(("wins", "verdict"), [(5, "has no clear lead over"), (12, "leads")])
def test_a_lead_is_claimed_only_beyond_chance(report, wins, verdict):
    page = report(many(wins, "Tessel", "pos", over=["Orla"]) + many(2, "Orla", "pos", over=["Tessel"]))
    assert findings(page)["Head to head"][0] == f"Tessel {verdict} Orla"


def test_a_small_product_at_the_bottom_hides_no_clear_gap(report):
    dialogues = many(30, "Orla", "pos") + many(15, "Orla", "neg") + many(25, "Tessel", "pos")
    dialogues += many(50, "Tessel", "neg") + many(3, "Nimbus", "pos") + many(7, "Nimbus", "neg")
    expected = ("Orla", "67% of its opinions are positive, against 33% for Tessel.")
    assert findings(report(dialogues))["Best liked"] == expected


def test_a_quote_is_cut_between_words(report):
    turns = [{"text": "unquestionably " * 20 + "Orla is loud" + " unquestionably" * 20}]
    page = report([{"turns": turns, "quads": [quad(span(turns, 0, "Orla"), None, span(turns, 0, "loud"), "neg")]}])
    assert re.fullmatch("…(unquestionably )+Orla is loud( unquestionably)+…", page.inner_text("#complaint .quote"))


def test_a_rarely_named_product_is_not_singled_out(report):
    dialogues = many(10, "Lucky", "pos") + many(10, "Unlucky", "neg")
    for number in range(8):
        dialogues += many(6, f"Orla {number}", "pos") + many(6, f"Orla {number}", "neg")
    assert findings(report(dialogues))["Best liked"][0] == "Too close to call"


def test_the_first_page_groups_spellings_and_ranks_by_likes(report):
    page = report(PHONES)
    assert page.inner_text("#summary") == "6 opinions about 3 products, from 13 comments in 7 conversations"
    assert products(page) == ["Pixel 9", "Pixel 9 Pro", "小米14"]
    assert texts(page, "#liked .quote .note") == ["40 likes · Sep 30, 2025", "2 likes · Mar 1, 2025"]
    page.click("#liked .quote")
    assert texts(page, ".thread h3") == ["c"]


def test_an_empty_report_says_so(report):
    assert report([]).inner_text("main") == "No opinions were found."


@pytest.mark.parametrize(
    ("control", "value", "left"),
    [
        ("Product", "PIXEL", 5),
        ("Product", "pixel-9", 4),
        ("Aspect", "BATT", 3),
        ("Comment contains", "续航", 1),
        ("From", "2025-03-01", 2),
        ("To", "2025-03-01", 2),
        ("Score at least", "0.8", 5),  # with 0.7995, which is shown as 0.80
        ("Score at least", "0.81", 4),
        ("Theme", "screen", 1),
        ("Sentiment", "neg", 3),
        ("shop", "south", 1),
    ],
)
def test_a_filter_survives_a_reload_and_back_undoes_it(report, control, value, left):
    page = report(PHONES)
    page.click("text=More filters")
    box = page.locator("#filters label", has=page.locator("span", has_text=re.compile(f"^{control}")))
    if box.locator("select").count():
        box.locator("select").select_option(value)
    else:
        box.locator("input").fill(value)
        page.keyboard.press("Enter")
    assert matching(page) == left
    page.reload()
    assert matching(page) == left
    page.go_back()
    assert page.locator("#in-force").count() == 0 and len(products(page)) == 3


def test_a_shared_link_has_the_filters_the_sort_and_the_selection(report):
    page = report(PHONES, "#score=0.5")
    page.select_option("#sort", "complaint")
    count(page, "#products", product="Pixel 9", sentiment="neg").click()
    page = report(PHONES, "#" + page.url.split("#")[1])
    assert products(page) == ["Pixel 9", "小米14", "Pixel 9 Pro"] and page.input_value("#score") == "0.5"
    assert page.inner_text("#selection") == "Pixel 9 › negative" and texts(page, ".thread h3") == ["b"]
    assert texts(page, ".chip .score") == ["0.80"] and "chance" in page.get_attribute(".chip .score", "title")


@pytest.mark.parametrize(
    "fragment",
    ["product=Gone", "from=soon&sort=x&lang=x&constructor=1", "score=high", "panel=comments&of.thread=length&of.to=x"],
)
def test_an_address_that_fits_nothing_can_be_cleared(report, fragment):
    page = report(PHONES, f"#{fragment}")
    page.click("#panel[open] >> text=Close" if "panel" in fragment else "text=Clear filters")
    assert len(products(page)) == 3


def test_there_is_a_way_back_from_a_product(report):
    page = report(PHONES)
    page.click("#products .name")
    assert page.inner_text("#chosen h2") == "Pixel 9" and texts(page, "#themes tbody .name") == ["battery", "overall"]
    page.click("text=← All products")
    assert len(products(page)) == 3


def test_products_are_suggested_and_put_side_by_side(report):
    page = report(PHONES, names={"小米14": "Xiaomi 14"})
    page.get_by_label("Tick Pixel 9 to").check()
    page.get_by_label("Tick Pixel 9 Pro").check()
    page.click("text=Compare the ticked")
    assert texts(page, "#themes thead .name") == ["Pixel 9", "Pixel 9 Pro"]
    page.fill("#product", "小米")
    assert page.eval_on_selector_all("#product-suggestions option", "all => all.map(one => one.value)") == ["Xiaomi 14"]
    page.fill("#product", "Xiaomi 14")
    page.keyboard.press("Enter")
    assert texts(page, "#themes thead .name") == ["Pixel 9", "Pixel 9 Pro", "Xiaomi 14"]


def test_the_keyboard_soon_reaches_a_product_and_returns_from_its_threads(report):
    page = report(PHONES)
    for _ in range(8):
        page.keyboard.press("Tab")
    assert page.inner_text(".name:focus") == "Pixel 9"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("#selection:focus") == "Pixel 9"
    page.keyboard.press("Escape")
    assert page.inner_text(":focus") == "4 people" and not page.is_visible("#panel")


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_clipped_or_too_small_to_press(report, tab, width):
    tab.set_viewport_size({"width": width, "height": 844})
    dialogues = random_threads(5, count=30) + many(
        3, "W" * 70, aspect="long" * 20, theme=None, over=["Tessel"], likes=9
    )
    script = """() => [...document.querySelectorAll('a, button, select, summary, input:not([type=checkbox]), label')]
        .filter(node => node.checkVisibility())
        .map(node => [node.outerHTML.slice(0, 150), node.getBoundingClientRect(), node.closest('.periods')])
        .filter(([, box, scrolls]) => Math.min(box.width, box.height) < 24 || (!scrolls && box.right > innerWidth))
        .map(([html]) => html)"""
    for fragment in ("", "#product=Tessel", "#panel=corrections", "#panel=comments"):
        page = report(dialogues, fragment)
        page.evaluate("document.getElementById('more-filters').hidden = false")
        if fragment.endswith("comments"):
            page.click(".thread >> text=Correct")
            page.click(".chip")
        assert page.evaluate(script) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    # Each count stands under its product's name, or beside it.
    assert page.locator("#themes .cell-name").first.is_visible() == (width == 390)
    assert page.locator("#themes thead").is_visible() == (width == 1280)


def test_paper_holds_the_whole_view_in_colour(report):
    def sheets():
        return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))

    page = report(random_threads(6))
    page.emulate_media(media="print")
    try:
        assert page.eval_on_selector(".bar", "node => getComputedStyle(node).printColorAdjust") == "exact"
        assert page.locator("main > *:visible").count() == page.locator("main > *").count()
        assert page.locator("button:visible").count() == 0
        assert 2 <= sheets() <= 5
        count(page, "#products", product="Tessel").click()
        assert not page.is_visible("main") and sheets() >= 2
    finally:
        page.emulate_media(media="null")


def test_a_chinese_report_has_chinese_labels(report):
    turns = [{"text": "小米续航太差"}, {"text": "我那个太贵了"}]
    battery = quad(span(turns, 0, "小米"), span(turns, 0, "续航"), span(turns, 0, "太差"), "neg", theme="battery")
    dialogues = [{"turns": turns, "quads": [battery, quad(None, None, span(turns, 1, "太贵"), "neg", theme="price")]}]
    page = report(dialogues)
    assert page.get_attribute("html", "lang") == "zh" and set(texts(page, "#themes tbody .name")) == {"续航", "价格"}
    page.click("text=更多筛选")
    shown = page.inner_text("body")
    page.click("#complaint .quote")
    page.click(".thread >> text=修正")
    page.click(".chip")
    shown += page.inner_text("#panel")
    shown += report(dialogues, "#panel=corrections").inner_text("#panel")
    assert set(re.findall("[A-Za-z]{2,}", shown)) == {"CSV", "English"}
    page.keyboard.press("Escape")
    page.click("#lang")
    assert page.inner_text("#complaint h2") == "Top complaints"
    assert report(PHONES, language="zh").inner_text("#complaint h2") == "主要抱怨"


def test_thousands_of_products_make_a_small_page(report):
    page = report(said(f"Phone {i % 2000}", f"part {i % 1501}", name=f"t{i}") for i in range(5000))
    assert page.inner_text("#summary").startswith("5,000 opinions about 2,000 products")
    assert page.locator("body *:not(script)").count() < 2000
    page.click("#products >> text=Show more")
    assert len(products(page)) == 24
    page.fill("#product", "phone1999")
    page.keyboard.press("Enter")
    assert counts(page, "#products")[0] == ({"product": "Phone 1999"}, 2)
