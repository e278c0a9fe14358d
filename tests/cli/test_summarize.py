import csv
import json

import openpyxl
import pytest

import dmca
from dmca.cli.formats import Csv, JsonLines
from dmca.cli.launcher import main
from dmca.cli.summarize import SummaryJob
from dmca.dialogues.dialogue import Annotation, Dialogue, InputError, Quad, Span, Turn

OPINION = Quad(Span(0, 0, 2), None, Span(0, 6, 10), "neg", 0.75, "noise")
DIALOGUES = [
    Dialogue([Turn("K2 is loud", "a", likes=4, metadata={"shop": "north"})], "1", Annotation.of([OPINION] * 2)),
    Dialogue([Turn("X9 is loud")], "2", Annotation.of([OPINION])),
]


def lines(with_turns=True):
    return b"".join(JsonLines(with_turns).encode(dialogue, dialogue.labels.quads) for dialogue in DIALOGUES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.jsonl").write_bytes(lines())
    (tmp_path / "names.csv").write_text("name,product\nk2,Kettle\nX9,\n")
    return tmp_path


def test_opinions_have_the_columns_of_extract_and_their_product(folder):
    assert main(["summarize", "in.jsonl", "-o", "out.csv", "--names", "names.csv"]) == 0
    form = Csv(["shop"])
    extracted = (form.header + form.encode(DIALOGUES[0], [OPINION])).decode().splitlines()
    written = (folder / "out.csv").read_text(encoding="utf-8").splitlines()
    assert list(csv.DictReader(written)) == [row | {"product": "Kettle"} for row in csv.DictReader(extracted)]


def test_the_workbook_the_report_and_the_digest(folder, capsys):
    assert main(["summarize", "in.jsonl", "-o", "s.xlsx", "--report", "r.html"]) == 0
    assert [row[:3] for row in openpyxl.load_workbook("s.xlsx")["Products"].values][1:] == [("K2", 1, 1), ("X9", 1, 1)]
    assert "K2 is loud" in (folder / "r.html").read_text(encoding="utf-8")
    assert "K2, noise: 1 person. “K2 is loud”" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines(with_turns=False), "in.jsonl: dialogue '1'"),
        (lines(with_turns=False), "--include-dialogue"),
        (json.dumps({"id": "1", "turns": []}).encode(), "--include-dialogue"),
        (lines() + b'{"id": "3", "tur', "line 3: broken JSON"),
        (b"", "no conversation"),
    ],
    ids=range(5),
)
def test_bad_input_is_named_and_nothing_is_written(folder, capsys, content, cause):
    (folder / "in.jsonl").write_bytes(content)
    assert main(["summarize", "in.jsonl", "-o", "s.xlsx"]) != 0
    assert cause in capsys.readouterr().err and not (folder / "s.xlsx").exists()


@pytest.mark.parametrize("name", ["comments.csv", "comments.xlsm", "comments.pq"])
def test_a_table_is_sent_to_extract(folder, capsys, name):
    (folder / name).write_bytes(b"PK\xff")
    assert main(["summarize", name]) == 1
    assert "use `dmca extract --summary`" in capsys.readouterr().err


def test_python_reads_the_same_file_with_its_scores():
    opinions = dmca.summarize(dmca.read_dialogues("in.jsonl")).opinions
    assert opinions[["product", "score"]].to_numpy().tolist() == [["K2", 0.75], ["X9", 0.75]]


def test_no_file_is_lost(folder):
    (folder / "s.xlsx").write_text("mine")
    assert main(["summarize", "in.jsonl", "-o", "s.xlsx"]) != 0
    assert main(["summarize", "in.jsonl", "-o", "names.csv", "--names", "names.csv", "--overwrite"]) != 0
    assert (folder / "s.xlsx").read_text() == "mine" and (folder / "names.csv").read_text().startswith("name,")
    assert main(["summarize", "in.jsonl", "-o", "s.xlsx", "--overwrite"]) == 0
    assert (folder / "s.xlsx").read_bytes().startswith(b"PK")


def test_a_resumed_job_replaces_only_its_own_summary(folder):
    job = SummaryJob(folder / "s.xlsx", None, None)
    job.finish(DIALOGUES, "title", replace=False)
    job.finish(DIALOGUES, "title", replace=False)
    with pytest.raises(InputError, match="not this job's"):
        job.finish(DIALOGUES[:1], "title", replace=False)
