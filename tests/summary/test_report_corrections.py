"""Correcting names and opinions in the page, and what the downloads then hold."""

import json

import pytest
from pages import PHONES, csv_cells, download, quad, said, span, texts
from threads import says, thread

from dmca import read_dialogues
from dmca.training.recipe import read_options, run_recipe

TURNS = [
    {"text": "😍 Got the Orla 5 today", "speaker": "ann", "reply_to": None, "id": "c1", "time": "2025-02-01"},
    {"text": "𠮷 The lid is loud, the fan is loud. Pretty though", "speaker": "bo", "reply_to": 0, "likes": 4},
]
ORLA = span(TURNS, 0, "Orla 5")
LID = quad(ORLA, span(TURNS, 1, "lid"), span(TURNS, 1, "loud"), "pos", theme="sound")
GOT = quad(ORLA, None, span(TURNS, 0, "Got"), theme="overall")
RECORDS = [{"id": "one", "turns": TURNS, "quads": [GOT, LID]}, said("Tessel", name="two", theme="battery")]


def edit(page, name):
    card = page.locator(".thread", has=page.locator(f'h3 :text-is("{name}")'))
    card.get_by_role("button", name="Correct").click()
    return card


def save(card, **values):
    for name, value in values.items():
        control = card.locator(f"[name={name}]")
        control.select_option(value) if name in ("sentiment", "theme") else control.fill(value)
    card.get_by_role("button", name="Save").click()


def labels(page, folder):
    if page.is_visible("#panel"):
        page.click("#panel >> text=Close")
    page.click("nav >> text=Corrections")
    return download(page, "Download labels", folder)


def without_score(record):
    return {key: value for key, value in record.items() if key != "score"}


def test_opinions_are_fixed_dropped_and_added_and_train_a_model(report, tmp_path, recipe):
    page = report(RECORDS, "#panel=comments")
    card = edit(page, "one")
    card.locator(".chip", has_text="Got").click()
    card.get_by_role("button", name="Drop").click()
    card.locator(".chip", has_text="lid").click()
    save(card, sentiment="neg", theme="noise")

    card.locator('[data-turn="1"] .add').click()
    page.evaluate(  # the second "loud", and the space before it
        """() => { const text = document.querySelector('[data-turn="1"] .text').lastChild;
        const at = text.data.indexOf(' loud'); getSelection().setBaseAndExtent(text, at, text, at + 5) }"""
    )
    card.get_by_role("button", name="Use selection").first.click()
    save(card, target="orla 5", aspect="fan", sentiment="neg", theme="noise")
    card.locator('[data-turn="1"] .add').click()
    save(card, opinion="pretty", sentiment="pos", theme="looks")
    card.get_by_label("Checked").check()

    other = edit(page, "two")  # changed, but not checked
    other.locator(".chip", has_text="wow").click()
    save(other, sentiment="neg")

    page.reload()
    assert page.inner_text("#found") == "3 opinions from 2 people in 2 conversations"  # bo's second "loud" is a repeat
    path = labels(page, tmp_path)
    second = {"text": "loud", "turn": 1, "start": 30, "end": 34}
    expected = [
        LID | {"sentiment": "neg", "theme": "noise"},
        quad(ORLA, span(TURNS, 1, "fan"), second, "neg", theme="noise"),
        quad(None, None, span(TURNS, 1, "Pretty"), theme="looks"),
    ]
    assert json.loads(path.read_bytes()) == {"id": "one", "turns": TURNS, "quads": list(map(without_score, expected))}
    run_recipe(read_options(str(recipe(train=str(path), valid=str(path), num_train_epochs=1)), []))
    assert (tmp_path / "run" / "model" / "config.json").is_file()


def test_a_checked_conversation_keeps_its_repeats_and_dropped_names(report, tmp_path):
    dialogue = thread(says("Orla", speaker="a"), says("Orla", speaker="a"), says("it", score=0.2))
    page = report([dialogue], "#score=0.5&panel=comments", names={"it": ""})
    assert page.locator(".chip").count() == 1
    card = edit(page, "t")
    assert card.locator(".chip:not(.add)").count() == 3
    card.get_by_label("Checked").check()
    (read,) = read_dialogues(labels(page, tmp_path), labels=True)
    assert [each.spans for each in read.labels.quads] == [each.spans for each in dialogue.labels.quads]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"opinion": "today"}, "must be words of this comment"),
        ({"opinion": "loud", "target": "Orla (6"}, "“Orla (6” is not in this comment"),
        ({"opinion": "loud", "target": "Orla 5", "aspect": "lid"}, "already has that opinion"),
    ],
)
def test_an_opinion_that_cannot_be_a_label_is_refused(report, values, cause):
    page = report(RECORDS, "#panel=comments")
    card = edit(page, "one")
    card.locator('[data-turn="1"] .add').click()
    save(card, **values, sentiment="neg", theme="noise")
    assert cause in card.locator(".error").inner_text() and card.locator(".status").count() == 0
    card.locator("[name=opinion]").press("Escape")
    assert card.locator("form").count() == 0 and page.is_visible("#panel")


def test_a_conversation_without_opinions_left_can_be_checked_and_undone(report, tmp_path):
    page = report(RECORDS, "#panel=comments")
    card = edit(page, "two")
    card.locator(".chip", has_text="wow").click()
    card.get_by_role("button", name="Drop").click()
    card.get_by_label("Checked").check()
    assert json.loads(labels(page, tmp_path).read_bytes())["quads"] == []
    page.click("#labels >> text=two")
    edit(page, "two").get_by_role("button", name="Undo").click()
    page.keyboard.press("Escape")
    assert texts(page, "#products .name") == ["Orla 5", "Tessel"]


def test_names_are_split_and_merged_and_outlive_a_new_report(report, tmp_path):
    records = [*PHONES, said("=P9")]
    page = report(records, "#panel=corrections", names={"=P9": "Pixel 9"})
    page.click('#names summary:has(b :text-is("Pixel 9"))')
    page.get_by_role("button", name="Split off").click()
    page.click('#names summary:has-text("小米14")')
    page.locator('#names details:has-text("小米14")').get_by_label("Rename").fill("pixel 9 pro")
    page.keyboard.press("Enter")
    names = download(page, "Download the names file", tmp_path)
    assert dict(csv_cells(names)) == {
        "name": "product",
        **dict.fromkeys(["Pixel 9", "pixel9", "ＰＩＸＥＬ－９"], "Pixel 9"),
        **dict.fromkeys(["Pixel 9 Pro", "小米14"], "Pixel 9 Pro"),
        "'=P9": "'=P9",
    }
    expected = ["Pixel 9", "Pixel 9 Pro", "=P9"]
    assert texts(report(records, title="Again"), "#products .name") == expected
    assert "小米14" in texts(report(records[1:]), "#products .name")  # other comments have their own corrections
    page.evaluate("localStorage.clear()")
    assert texts(report(records, names=names), "#products .name") == expected


def test_a_downloaded_report_carries_its_corrections(report, visit, tmp_path):
    page = report([said("Orla"), said("Tessel")], "#panel=corrections")
    page.click("#names summary")
    page.get_by_label("Rename").fill("</script> 😍")
    page.keyboard.press("Enter")
    copy = download(page, "Download the corrected report", tmp_path)
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("text=Discard all corrections")
    page.reload()
    assert texts(page, "#products .name") == ["Orla", "Tessel"]
    assert texts(visit(copy), "#products .name") == ["</script> 😍", "Tessel"]


def test_a_browser_that_cannot_keep_corrections_says_so(report):
    page = report(RECORDS, "#panel=comments")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    edit(page, "one").get_by_label("Checked").check()
    assert "cannot keep corrections" in page.inner_text("#panel .error")
