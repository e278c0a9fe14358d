"""The Gradio demo, run as its own program on a tiny model and used in a browser."""

import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pages import chromium, texts
from samples import LABELLED

APP = Path(__file__).parents[2] / "examples" / "app.py"
MARKUP = '<img src=x onerror="top.ran = 1"> {{value}} ${top.ran = 1}'
# Runs the app. Any look-up of a host but this one is refused, and printed.
GUARDED = """
import runpy, sys
def guard(event, args):
    host = args[0] if event == "socket.getaddrinfo" else args[1][0] if event == "socket.connect" else None
    if host not in (None, "127.0.0.1", "localhost", "::1"):
        print("OUTSIDE", host, flush=True)
        raise OSError("refused by the test")
sys.addaudithook(guard)
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.fixture(scope="module")
def address(model_folder, tmp_path_factory):
    pytest.importorskip("gradio", reason="needs the demo extra")
    folder = tmp_path_factory.mktemp("app")
    inherited = {key: value for key, value in os.environ.items() if not re.search("(?i)^gradio|_proxy$", key)}
    own = {"DMCA_MODEL": str(model_folder), "GRADIO_TEMP_DIR": str(folder), "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-c", GUARDED, str(APP)]
    with subprocess.Popen(command, cwd=folder, env=inherited | own, stdout=subprocess.PIPE, text=True) as server:
        try:
            line = server.stdout.readline()
            assert (found := re.search(r"http://127\.0\.0\.1:\d+", line)), line
            yield found.group()
        finally:
            server.send_signal(signal.SIGINT)
            try:
                printed, _ = server.communicate(timeout=60)
            finally:
                server.kill()
    assert "OUTSIDE" not in printed
    assert [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size] == []


@pytest.fixture
def page(address):
    """The app's page. The test fails if it asks for anything from another server."""
    outside = []
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(90_000)
        page.route(
            lambda url: not url.startswith(address), lambda route: outside.append(route.request.url) or route.abort()
        )
        page.goto(address)
        yield page
        assert page.evaluate("window.ran") is None
    assert outside == []


def test_a_pasted_thread_is_drawn_with_its_quads(page):
    first, question, answer, other = (turn["text"] for turn in LABELLED[0]["turns"])
    page.get_by_label("Thread").fill(f"{first}\n> {question}\n\n> > {answer}\n>{other}")
    page.get_by_role("button", name="Find the opinions").click()
    view = page.frame_locator("iframe")
    view.locator(".chip").first.wait_for()
    assert texts(view, ".text .opinion") == ["superb", "really bad", "love"]
    assert texts(view, ".byline") == ["#0", "#1, reply to #0", "#2, reply to #1", "#3, reply to #0"]
    page.get_by_text("battery life").last.wait_for()


def test_an_upload_gives_the_report_or_says_what_is_wrong(page, tmp_path):
    def send(rows):
        with (tmp_path / "comments.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        page.reload()
        page.get_by_role("tab", name="Upload a file").click()
        page.locator("input[type=file]:not([accept])").set_input_files(tmp_path / "comments.csv")
        page.locator('a[download="comments.csv"]').wait_for()
        page.get_by_role("button", name="Write the report").click()

    send([["<b>n</b>", "m"], [1, 2]])
    assert re.search("comments.csv: .*<b>n</b>", page.locator(".toast-body").first.inner_text())

    send([["author", "text"], [MARKUP, LABELLED[2]["turns"][0]["text"]]])
    report = page.frame_locator("iframe")
    report.locator("#complaint .quote").click()
    assert texts(report, "#products .name") == ["Pixel"] and texts(report, ".speaker") == [MARKUP]
    with page.expect_download() as event:
        page.locator('a[download="report.html"]').click()
    assert "Pixel screen is dim" in event.value.path().read_text(encoding="utf-8")
