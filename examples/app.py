"""A demo: paste a thread or upload an export, and see the quads and the report.

    pip install ".[demo]" && python examples/app.py

It listens on 127.0.0.1, unless GRADIO_SERVER_NAME names another address, and sends nothing anywhere. DMCA_MODEL names
a model other than the default. For a Hub Space, copy this file beside a requirements.txt that installs dmca.
"""

import html
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr
from transformers import pipeline

import dmca

MOST_COMMENTS = 20_000  # a longer job is one for `dmca extract`, which can resume
COLUMNS = ["target", "aspect", "opinion", "sentiment", "theme", "score"]
THREAD = """A month with the Kestrel Air now. The battery is superb.
> Are they comfortable?
>> Not really, they hurt after an hour.
> The Orvik One sounds better than the Kestrel Air."""

pipe = pipeline("dialogue-quad-extraction", model=dmca.resolve_model(os.environ.get("DMCA_MODEL")))


def parse_thread(text: str) -> dict[str, Any]:
    """A dialogue with a comment on each line. One with more ">" marks than a line above it replies to that line."""
    turns, above = [], []  # `above` holds the marks and index of each comment on the path to this one
    for line in text.splitlines():
        comment = line.lstrip("> \t")
        if not comment.strip():
            continue
        marks = line.removesuffix(comment).count(">")
        while above and above[-1][0] >= marks:
            above.pop()
        turns.append({"text": comment, "reply_to": above[-1][1] if above else None})
        above.append((marks, len(turns) - 1))
    return {"turns": turns}


def table(quads: Iterable[dict[str, Any]]) -> list[list[Any]]:
    rows = []
    for quad in quads:
        texts = [quad[role]["text"] if quad[role] else "" for role in ("target", "aspect", "opinion")]
        rows.append([*texts, quad["sentiment"], quad["theme"] or "", round(quad["score"], 2)])
    return rows


def failure(message: str) -> gr.Error:
    """Gradio shows an error as HTML, and a message may quote the user's file."""
    return gr.Error(html.escape(message), duration=None, print_exception=False)


def read_thread(text: str) -> tuple[str, list[list[Any]]]:
    """The reply tree and the quads of a pasted thread."""
    dialogue = parse_thread(text)
    if not 0 < len(dialogue["turns"]) <= MOST_COMMENTS:
        raise failure(f"Paste between 1 and {MOST_COMMENTS:,} comments, one on each line.")
    try:
        quads = pipe(dialogue)
    except dmca.InputError as error:
        raise failure(str(error)) from None
    return dmca.render(dialogue, quads)._repr_html_(), table(quads)


def read_file(path: str | None, topic: str) -> Iterator[tuple[str, str, list[list[Any]]]]:
    """The report in a frame, its file and the quads of an export. It yields, so that Gradio copies the file in time."""
    if path is None:
        raise failure("Upload a file first.")
    name, dialogues, comments = Path(path).name, [], 0
    try:
        for dialogue in dmca.read_dialogues(path, topic=topic.strip() or None):
            dialogues.append(dialogue)
            comments += len(dialogue.turns)
            if comments > MOST_COMMENTS:
                raise failure(f"This demo reads up to {MOST_COMMENTS:,} comments. For more, use `dmca extract`.")
    except dmca.InputError as error:
        raise failure(str(error).replace(path, name)) from None
    found = pipe(dialogues)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        dmca.write_report(zip(dialogues, found, strict=True), report, title=topic.strip() or name)
        page = html.escape(report.read_text(encoding="utf-8"))
        frame = f'<iframe title="Report" style="width:100%;height:85vh;border:0" srcdoc="{page}"></iframe>'
        yield frame, str(report), table(quad for quads in found for quad in quads)


# Uploads and reports are deleted after about an hour, and when Ctrl-C stops the server.
with gr.Blocks(title="dmca", analytics_enabled=False, delete_cache=(600, 3600), fill_width=True) as demo:
    gr.Markdown("# Who thinks what about which product\nIn Chinese or English comments and reviews.")
    with gr.Tab("Paste a thread"):
        thread = gr.Textbox(THREAD, lines=6, label="Thread", info="One comment on each line. Start a reply with >.")
        find = gr.Button("Find the opinions", variant="primary")
        find.click(read_thread, thread, [gr.HTML(), gr.Dataframe(headers=COLUMNS, label="Quads")])
    with gr.Tab("Upload a file"):
        upload = gr.File(label="Comments: CSV, xlsx, JSON or Parquet", height=160)
        topic = gr.Textbox(label="Topic", info="The product, if the comments do not name it.")
        write = gr.Button("Write the report", variant="primary")
        results = [gr.HTML(), gr.File(label="Report", height=80), gr.Dataframe(headers=COLUMNS, label="Quads")]
        write.click(read_file, [upload, topic], results)

if __name__ == "__main__":
    demo.launch(share=False, max_file_size="50mb", ssr_mode=False, footer_links=[])
