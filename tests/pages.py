"""Headless Chromium, and invented records, for the tests of the pages."""

import csv
import io
import shutil
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

import pytest


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def span(turns, turn, text):
    start = turns[turn]["text"].index(text)
    return {"text": text, "turn": turn, "start": start, "end": start + len(text)}


def quad(target, aspect, opinion, sentiment="pos", score=0.9, theme=None):
    spans = {"target": target, "aspect": aspect, "opinion": opinion}
    return {**spans, "sentiment": sentiment, "score": score, "theme": theme}


def said(product, aspect="battery", sentiment="pos", score=0.9, name=None, theme=None, **notes):
    """A conversation that names a product, and a reply with one opinion about it. `notes` are the reply's."""
    reply = {"text": f"{aspect or 'it'}: wow", "speaker": "bo", **notes}
    turns = [{"text": f"Got the {product or 'thing'}", "speaker": "ann"}, reply]
    spans = product and span(turns, 0, product), aspect and span(turns, 1, aspect), span(turns, 1, "wow")
    return {"id": name, "turns": turns, "quads": [quad(*spans, sentiment, score, theme)]}


def tree(parents, opinions):
    """A conversation about the product in turn 0, with an opinion in each turn of `opinions`."""
    turns = [{"text": f"Pixel is fine {index}", "reply_to": parent} for index, parent in enumerate(parents)]
    return {"turns": turns, "quads": [quad(span(turns, 0, "Pixel"), None, span(turns, i, "fine")) for i in opinions]}


PHONES = [
    said("Pixel 9", name="a", time="2025-01-05", likes=3, metadata={"shop": "north"}),
    said("Pixel 9", sentiment="neg", score=0.7995, name="b", time="2025-03-01", likes=2, metadata={"shop": "south"}),
    said("pixel9", "Battery", "neg", 0.4, name="c", time="2025-09-30T23:30:00-08:00", likes=40),
    said("ＰＩＸＥＬ－９", None, name="d"),
    said("Pixel 9 Pro", "screen", "other", name="e"),
    said("小米14", "续航", "neg", name="f"),
    {"id": "g", "turns": [{"text": "a private aside"}], "quads": []},
]


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def selection(href):
    """What a link selects, such as {"product": "Pixel 9", "sentiment": "neg"}."""
    pairs = parse_qsl(href[1:], keep_blank_values=True)
    return {key.removeprefix("of."): value for key, value in pairs if key.startswith("of.")}


def counts(page, section):
    """Each number of a section that is a link, with what it selects. Shares are left out."""
    script = "nodes => nodes.map(n => [n.getAttribute('href'), (n.querySelector('b') ?? n).textContent])"
    found = []
    for href, text in page.eval_on_selector_all(f"{section} a.count", script):
        if "%" not in text:
            found.append((selection(href), int("".join(filter(str.isdigit, text)))))
    return found


def count(page, section, **selected):
    """The link of a section that selects just this."""
    query = urlencode({"panel": "comments"} | {f"of.{key}": value for key, value in selected.items()})
    return page.locator(f'{section} a.count[href$="{query}"]').first


def show_all(page, section="main"):
    """Presses every "Show more" until there is none."""
    script = """section => { for (let b; (b = document.querySelector(
        `${section} .pager:not([hidden]) > button:nth-child(2):last-child`)); ) b.click(); }"""
    page.evaluate(script, section)


def download(page, label, folder):
    """Presses a button, and returns the path of the file that it gives."""
    with page.expect_download() as event:
        page.get_by_role("button", name=label).last.click()
    path = folder / event.value.suggested_filename
    event.value.save_as(path)
    return path


def csv_cells(path):
    """The rows of a file, with quoted cells as text and the others as numbers."""
    header, _, rest = path.read_bytes().decode("utf-8-sig").partition("\r\n")
    return [*csv.reader([header]), *csv.reader(io.StringIO(rest, newline=""), quoting=csv.QUOTE_NONNUMERIC)]
