"""Pages opened in headless Chromium."""

import pytest
from pages import chromium

from dmca.summary.report import write_report


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_context(offline=True).new_page()
    page.set_default_timeout(20_000)
    return page


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails if the page logs an error or asks for anything else."""
    problems, opened = [], []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: request.url.split("#")[0] in opened or problems.append(request.url),
    }

    def go(path, fragment=""):
        opened.append(path.as_uri())
        tab.goto(opened[-1] + fragment)
        return tab

    tab.set_viewport_size({"width": 1280, "height": 900})
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield go
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.evaluate("() => { try { localStorage.clear() } catch {} }")
    assert problems == []


@pytest.fixture
def report(visit, tmp_path):
    """Writes a report and opens it. Options are those of `write_report`."""

    def show(records, fragment="", **options):
        path = tmp_path / f"report-{len(list(tmp_path.glob('*.html')))}.html"
        write_report(records, path, **options)
        return visit(path, fragment)

    return show


@pytest.fixture
def notebook(visit, tmp_path):
    """Shows views on one page, and returns their frames."""

    def show(*views):
        cells = "".join(view._repr_html_() for view in views)
        (tmp_path / "cells.html").write_text(f"<meta charset=utf-8>{cells}", encoding="utf-8")
        return [frame.content_frame() for frame in visit(tmp_path / "cells.html").query_selector_all("iframe")]

    return show
