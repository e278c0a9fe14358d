"""Shows that the report stays usable as it grows. Needs playwright, and chromium on PATH."""

import shutil
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import header, row, seconds
from playwright.sync_api import Browser, sync_playwright

from dmca import write_report
from summary import invented_threads

# Each is run in the page, which draws its answer before the script ends.
ACTIONS = {
    "Sort": "sort.value = 'complaint'; sort.onchange()",
    "One product": "document.querySelector('#products .name').click()",
    "Back to all": "document.querySelector('.back').click()",
    "Open a count": "document.querySelector('#products .count').click()",
    "Correct": "document.querySelector('.thread header button').click(); document.querySelector('.check').click()",
}


def stages(browser: Browser, opinions: int, turns: int, path: Path) -> list[float]:
    """The seconds to write a report, its MB, and the seconds to open it and for each of `ACTIONS`."""
    results = [seconds(partial(write_report, invented_threads(opinions, turns), path)), path.stat().st_size / 1e6]
    with browser.new_page() as page:
        results.append(seconds(partial(page.goto, path.as_uri(), timeout=0)))
        for script in ACTIONS.values():
            results.append(seconds(partial(page.evaluate, f"{script}; document.body.offsetHeight")))
    return results


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--opinions", type=int, default=100_000)
    opinions = parser.parse_args().opinions
    header("Opinions", "In each thread", "Write, s", "Size, MB", "Open, s", *(f"{name}, s" for name in ACTIONS))
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        results = []
        for count, turns in (opinions // 10, 5), (opinions, 5), (opinions, opinions):
            results.append(stages(browser, count, turns, Path(folder, "report.html")))
            row(f"{count:,}", f"{turns:,}", *results[-1])
    row("Ten times as many", "5", *(f"× {large / small:.1f}" for small, large in zip(*results[:2], strict=True)))
