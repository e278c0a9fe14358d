"""Shows how long a summary takes, and that its time grows in step with the opinions."""

import json
import random
from argparse import ArgumentParser
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import DMCA, header, process, row, seconds

from dmca.dialogues.dialogue import Annotation, Dialogue, Quad, Span, Turn
from dmca.dialogues.dialogue_json import dialogue_json
from dmca.summary.tables import summarize
from dmca.summary.wording import CHINESE_THEMES

BRANDS = ("Nimbus ", "Orla ", "Tessel ", "星河", "", "")
ENDINGS = ("", "", " Pro", "P", "+", " Ultra")
ASPECTS = ("lid", "cable", "handle", "display", "manual", "base")


def invented_threads(opinions: int, turns: int) -> list[Dialogue]:
    """Threads with an opinion in each turn. A few products have most of them, and rare names grow with the total."""
    rng = random.Random(0)
    themes = list(CHINESE_THEMES)
    threads = []
    for number in range(opinions // turns):
        comments, quads = [], []
        for index in range(turns):
            model = int((opinions / 200) ** rng.random())
            name = f"{rng.choice(BRANDS)}K{model}{rng.choice(ENDINGS)}"
            aspect = rng.choice(ASPECTS)
            text = f"{name} {aspect} surprised me after {rng.randrange(10_000)} hours of use at home and at work"
            day = date(2025, 1, 1) + timedelta(days=rng.randrange(365))
            speaker, parent = f"user{rng.randrange(turns)}", index - 1 if index else None
            comments.append(Turn(text, speaker, parent, time=day.isoformat(), likes=rng.randrange(50)))
            spans = [
                Span(index, text.index(part), text.index(part) + len(part)) for part in (name, aspect, "surprised")
            ]
            quads.append(Quad(*spans, rng.choice(["pos", "neg", "other"]), rng.random(), rng.choice(themes)))
        threads.append(Dialogue(comments, str(number), Annotation.of(quads)))
    return threads


def stages(threads: list[Dialogue], folder: Path) -> list[float]:
    """The seconds for the frames, the workbook and the CSV file, then the seconds and GB of the whole command."""
    summaries = []
    times = [seconds(lambda: summaries.append(summarize(threads)))]
    for name in ("summary.xlsx", "opinions.csv"):
        times.append(seconds(partial(summaries[0].save, folder / name)))
    source = folder / "dialogues.jsonl"
    source.write_text("".join(json.dumps(dialogue_json(thread)) + "\n" for thread in threads))
    return [*times, *process(*DMCA, "summarize", source, "-o", folder / "summary.xlsx", "--overwrite")]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--opinions", type=int, default=100_000)
    opinions = parser.parse_args().opinions
    header("Opinions", "In each thread", "Frames, s", "Workbook, s", "CSV, s", "Command, s", "Peak memory, GB")
    with TemporaryDirectory() as folder:
        results = []
        for count, turns in (opinions // 10, 5), (opinions, 5), (opinions, opinions):
            results.append(stages(invented_threads(count, turns), Path(folder)))
            row(f"{count:,}", f"{turns:,}", *results[-1])
    row("Ten times as many", "5", *(f"× {large / small:.1f}" for small, large in zip(*results[:2], strict=True)))
