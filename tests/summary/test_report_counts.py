"""The page's numbers: equal to those of the frames and the workbook, and each leading to that many opinions."""

from collections import Counter

import pandas as pd
import pytest
from pages import count, counts, csv_cells, download, said, show_all, texts
from threads import random_threads, says, thread

from dmca import summarize

SENTIMENTS = {"pos": "positive", "neg": "negative", "other": "other"}


def key(**selected):
    """A selection in a form that can be compared. In an address, the unnamed product is empty."""
    return tuple(sorted((name, "" if value == "(unnamed)" else str(value)) for name, value in selected.items()))


def page_numbers(page):
    show_all(page)
    numbers = {}
    for section in ("#products", "#themes", "#complaint", "#praise", "#duels", "#trend"):
        for selected, number in counts(page, section):
            selected.pop("to", None)
            if number and "aspect" not in selected:
                numbers[key(**selected)] = number
    return numbers


def table_numbers(tables):
    """What the page should show, from the frames or from the workbook's sheets."""
    numbers = Counter()
    for row in tables["products"].itertuples():
        numbers[key(product=row.product)] = row.people
    for name, columns in {
        "products": ["product"],
        "themes": ["product", "theme"],
        "timeline": [],
        "trends": ["product"],
    }.items():
        for row in tables[name].to_dict("records"):
            selected = {column: row[column] for column in columns}
            if "period" in row:
                selected["from"] = row["period"].date()
            for sentiment, column in SENTIMENTS.items():
                if sentiment != "other" or "period" not in row:
                    numbers[key(**selected, sentiment=sentiment)] = row[column]
    for name, kind in {"complaints": "complaint", "praise": "praise"}.items():
        for row in tables[name].itertuples():
            numbers[key(product=row.product, theme=row.theme, kind=kind)] = row.people
    for row in tables["comparisons"].itertuples():
        numbers[key(product=row.winner, rival=row.loser)] += row.people
        numbers[key(product=row.winner, rival=row.loser, theme=row.theme)] = row.people
    return dict(+numbers)


def sheets(path):
    tables = {}
    for name, sheet in pd.read_excel(path, sheet_name=None).items():
        tables[name.lower()] = sheet.rename(columns=lambda title: str(title).lower().replace(" ", "_"))
    return tables


@pytest.mark.parametrize(("seed", "names"), [(0, None), (1, {"Tessel": "", "Orla 5 Pro": "Orla 5"})])
def test_workbook_frames_and_page_give_the_same_counts(report, tmp_path, seed, names):
    dialogues = random_threads(seed)
    summary = summarize(dialogues, names)
    summary.save(tmp_path / "summary.xlsx")
    expected = table_numbers(summary.tables)
    assert len(expected) > 200 and len(summary.opinions) < len(summary.tally.opinions)
    assert table_numbers(sheets(tmp_path / "summary.xlsx")) == expected

    # Choosing every product puts them all in the table of themes at once.
    page = report(
        dialogues, "#" + "&".join(f"product={name}" for name in [*summary.names["product"].unique(), ""]), names=names
    )
    assert page_numbers(page) == expected
    assert page.inner_text("#summary").startswith(f"{len(summary.opinions)} opinions")
    shares = zip(texts(page, "#products .name"), texts(page, ".share b"), texts(page, ".share .note"), strict=True)
    shown = {name: [share, *ends.split("–")] for name, share, ends in shares}
    for row in summary.products.itertuples():
        percents = [int(text.rstrip("%")) for text in shown[row.product]]
        assert percents == pytest.approx(
            [100 * row.positive_share, 100 * row.share_low, 100 * row.share_high], abs=0.501
        )


@pytest.mark.parametrize("last", ["2024-12-29", "2024-12-30", "2025-05-30", "2025-05-31", "2029-12-02", "2029-12-03"])
def test_periods_are_those_of_the_timeline(report, last):
    records = [said("Orla", time=day) for day in ("2024-11-28", "20241201T2359", last)]
    timeline = summarize(records).timeline
    page = report(records)
    assert page.locator(".period").count() == len(timeline)
    shown = {selected["from"]: number for selected, number in counts(page, "#trend")}
    assert shown == {str(row.period.date()): row.positive for row in timeline.itertuples() if row.positive}


@pytest.mark.parametrize("filters", ["", "#product=Tessel&score=0.3&from=2025-03-10"])
def test_every_count_leads_to_that_many(report, filters):
    page = report(random_threads(2, count=12), filters)
    script = """nodes => nodes.filter(node => !node.textContent.includes('%')).map(node => {
        location.replace(node.href); dispatchEvent(new Event('popstate'));
        const text = (node.querySelector('b') ?? node).textContent;
        const [opinions, people] = document.getElementById('found').textContent.match(/\\d+/g);
        return [node.title, text.match(/\\d+/)[0], /pe(ople|rson)/.test(text) ? people : opinions] })"""
    found = page.eval_on_selector_all("main a.count", script)
    assert len(found) > 25
    assert [each for each in found if each[1] != each[2]] == []


def test_the_csv_is_that_of_the_command(report, tmp_path):
    awkward = thread(
        says(
            "=SUM(A1)",
            aspect="@lid",
            speaker="+ann",
            id="1" * 19,
            text='"quoted",\r\n😍' * 40,
            metadata={"score": "-5"},
        ),
        says(None, "pos", over=["Orla 5", "orla5"], metadata={"shop": "x" * 17_000}),
        name=None,
    )
    dialogues = [awkward, *random_threads(3, count=20)]
    summarize(dialogues).save(tmp_path / "expected.csv")
    expected = csv_cells(tmp_path / "expected.csv")
    page = report(dialogues)
    assert csv_cells(download(page, "Download CSV", tmp_path)) == expected

    product, sentiment = expected[0].index("product"), expected[0].index("sentiment")
    page.click("#products .name >> text=Tessel")
    tessel = [row for row in expected if row[product] == "Tessel"]
    assert csv_cells(download(page, "Download CSV", tmp_path))[1:] == tessel != []
    count(page, "#products", product="Tessel", sentiment="neg").click()
    negative = [row for row in tessel if row[sentiment] == "neg"]
    assert csv_cells(download(page, "Download CSV", tmp_path))[1:] == negative != tessel


def test_corrected_counts_are_those_that_the_downloads_give(report, tmp_path):
    dialogues = random_threads(4, count=40)
    page = report(dialogues, "#panel=corrections", names={"Nimbus K2": "Nimbus K2"})
    for product, name in [("Orla 5 Pro", "orla5"), ("Tessel", ""), ("Nimbus K2", "Nimbus")]:
        entry = page.locator("#names details", has=page.locator(f'summary b :text-is("{product}")'))
        entry.locator("summary").click()
        entry.get_by_label("Rename").fill(name)
        page.keyboard.press("Enter")
    names = download(page, "Download the names file", tmp_path)
    page.keyboard.press("Escape")
    summary = summarize(dialogues, names)
    assert {"Nimbus", "Orla 5"} <= set(summary.products["product"]) <= {"Nimbus", "Orla 5", "K2", "(unnamed)"}
    assert page_numbers(page) == table_numbers(summary.tables)
