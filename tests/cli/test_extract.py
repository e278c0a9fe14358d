import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from random import Random

import pytest
from dmca_launcher import main
from samples import LABELLED, dialogue, said, write_jsonl

from dmca.cli import extract, outputs, sharding
from dmca.dialogues.dialogue_json import parse_dialogue


@pytest.fixture
def command(model_folder, tmp_path, monkeypatch, capsys):
    """Runs `dmca extract` in a folder that holds in.jsonl; returns its status, output and lines of errors."""
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "in.jsonl", LABELLED)

    def run(line, model=model_folder):
        status = main(["extract", "--model", str(model), "--dtype", "float32", *line.split()])
        out, err = capsys.readouterr()
        return status, out, err.splitlines()

    return run


def many(count, padding=0):
    """Dialogues of which every third has no words, and so no quads."""
    texts = [[turn["text"] + " " * padding for turn in record["turns"]] for record in LABELLED]
    return [dialogue([""] if i % 3 == 2 else Random(i).choice(texts), name=f"d{i}") for i in range(count)]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_prints_a_line_for_each_dialogue_and_a_summary_apart(command):
    status, out, err = command("in.jsonl")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [(line["id"], said(line["quads"])) for line in lines] == [(r["id"], said(r["quads"])) for r in LABELLED]
    assert all(list(line) == ["id", "quads"] for line in lines)
    assert "小米14" in out
    assert "Quads: 6. Conversations: 3." in err


def test_the_sample_is_read(command):
    status, out, _ = command("--sample")
    assert (status, [json.loads(line)["id"] for line in out.splitlines()]) == (0, ["sample-en", "sample-zh"])


def test_lines_with_the_dialogue_are_labelled_dialogues(command):
    for line, record in zip(command("in.jsonl --include-dialogue")[1].splitlines(), LABELLED, strict=True):
        found, gold = parse_dialogue(json.loads(line)), parse_dialogue(record)
        certain = {replace(quad, score=1.0) for quad in found.labels.quads}
        assert (found.turns, certain) == (gold.turns, set(gold.labels.quads))


def test_a_table_of_comments_gives_rows_with_its_own_ids(command, tmp_path):
    table = "conversation_id,id,parent_id,author,said\nw1,9007199254740993,,=me,小米14续航很顶\nw1,c2,9007199254740993,B,屏幕一般\n"  # noqa: E501
    (tmp_path / "in.csv").write_text(table, encoding="utf-8")
    assert command("in.csv --column text=said -o out.CSV")[:2] == (0, "")
    with (tmp_path / "out.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = [(r["conversation_id"], r["comment_id"], r["speaker"], r["aspect"]) for r in csv.DictReader(file)]
    assert rows == [("w1", "9007199254740993", "'=me", "续航"), ("w1", "c2", "B", "屏幕")]


def test_files_are_joined_and_their_columns_reach_the_outputs(command, tmp_path):
    (tmp_path / "posts.csv").write_text("post_id,content,shop\nw1,小米14续航很顶,=A\n", encoding="gb18030")
    table = "post_id,id,text,date,likes,email\nw1,c2,屏幕一般,1/2/2025,1.2万,a@example.com\n"
    (tmp_path / "in.csv").write_text(table, encoding="gb18030")
    line = "in.csv posts.csv --keep shop --encoding gb18030 --date-order dmy -o out.csv --summary s.csv"
    status, _, err = command(line)
    assert status == 0 and "2 comments read: 1 conversation, 1 reply, 0 authors." in err
    for name in "out.csv", "s.csv":
        text = (tmp_path / name).read_text(encoding="utf-8-sig")
        (row,) = (row for row in csv.DictReader(text.splitlines()) if row["aspect"] == "屏幕")
        assert (row["target"], row["time"], row["likes"], row["shop"]) == ("小米14", "2025-02-01", "12000", "'=A")
        assert "example.com" not in text


def test_a_summary_follows_the_names_file_and_survives_resuming(command, tmp_path):
    (tmp_path / "names.csv").write_text("name,product\n小米14,Mi 14\n", encoding="utf-8")
    line = "in.jsonl -o out.jsonl --summary s.xlsx --names names.csv --resume"
    status, _, err = command(line)
    assert status == 0 and any("Mi 14" in each for each in err) and err[-1] == "Wrote out.jsonl and s.xlsx."
    whole = files(tmp_path)
    assert (command(line)[0], files(tmp_path)) == (0, whole)
    (tmp_path / "s.xlsx").write_bytes(b"edited")
    assert (command(line)[0], (tmp_path / "s.xlsx").read_bytes()) == (1, b"edited")


def test_the_report_is_the_same_whatever_the_output(command, tmp_path):
    for name, option in ("a", ""), ("b", "-o b.csv"), ("c", "-o c.jsonl"):
        assert command(f"in.jsonl --report {name}.html {option}")[0] == 0
    (report,) = {path.read_text(encoding="utf-8") for path in tmp_path.glob("*.html")}
    command("in.jsonl --include-dialogue -o d.jsonl")
    (tmp_path / "d.jsonl").replace(tmp_path / "in.jsonl")  # the name is the report's title
    assert main(["summarize", "in.jsonl", "--report", "summarized.html"]) == 0
    assert (tmp_path / "summarized.html").read_text(encoding="utf-8") == report and "小米14" in report


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "bad", "turns": [', "line 2"),
        ('{"id": "bad", "turns": [{"text": "a", "reply_to": 5}]}', "missing turn"),
        ('{"id": "bad", "turns": [{"text": "a", "reply_to": 1}, {"text": "b"}]}', "cycle"),
        ('{"doc_id": "bad", "sentences": ["a"], "replies": [-1, 0]}', "unequal length"),
    ],
)
def test_a_bad_record_is_named_once_and_costs_nothing_else(command, tmp_path, bad, cause):
    lines = (tmp_path / "in.jsonl").read_text(encoding="utf-8").splitlines()
    (tmp_path / "bad.jsonl").write_text("\n".join([lines[0], bad, *lines[1:]]), encoding="utf-8")
    status, out, err = command("bad.jsonl --report r.html")
    assert (status, out) == (3, command("in.jsonl")[1])
    assert [line for line in err if cause in line and "bad.jsonl" in line] == err[:1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.json -o old.csv --overwrite", "absent.json"),
        ("broken.json -o old.csv --report old.html --overwrite", "broken.json"),
        ("cycle.json -o old.csv --overwrite", "cycle"),
        ("in.jsonl -o old.csv", "old.csv exists"),
        ("in.jsonl --report old.html", "old.html exists"),
        ("in.jsonl -o new.csv --report old.html --resume", "old.html exists"),
        ("in.jsonl -o in.jsonl --overwrite", "both the input and the output"),
        ("in.jsonl -o link.jsonl --overwrite", "both the input and the output"),
        ("in.jsonl --report in.jsonl --overwrite", "both the input and the report"),
        ("in.jsonl -o new.csv --report ./new.csv", "both the output and the report"),
        ("in.jsonl --summary in.jsonl --overwrite", "both the input and the summary"),
        ("in.jsonl -o new.csv --summary new.csv", "both the output and the summary"),
        ("in.jsonl --summary old.csv --names old.csv --overwrite", "both the names file and the summary"),
        ("in.jsonl --summary old.csv", "old.csv exists"),
        ("in.jsonl --summary new.txt", ".xlsx"),
        ("in.jsonl --names old.csv", "add --summary or --report"),
        ("in.jsonl --summary new.xlsx --names absent.csv", "absent.csv"),
        ("in.jsonl --keep brand", "no column 'brand' to keep"),
        (". -o new.csv", "would be read as input"),
        ("in.jsonl -o new.xlsx", ".jsonl or .csv"),
        ("in.jsonl -o new.csv --include-dialogue", "needs a .jsonl"),
        ("in.jsonl --report absent/r.html", "does not exist"),
        ("in.jsonl --report . --overwrite", "not a regular file"),
        ("in.jsonl --resume", "needs the -o"),
        ("in.jsonl -o old.csv --report old.html --overwrite", "cannot load the model"),
    ],
)
def test_a_job_that_cannot_start_says_why_and_touches_nothing(command, tmp_path, line, cause):
    """The model is absent, so any other cause was found before loading it."""
    for name in "old.csv", "old.html", "broken.json":
        (tmp_path / name).write_text('[{"turns": ')
    (tmp_path / "cycle.json").write_text(json.dumps(dialogue(["a", "b"], [1, 0])))
    os.link(tmp_path / "in.jsonl", tmp_path / "link.jsonl")
    before = files(tmp_path)
    status, out, (message,) = command(line, model=tmp_path / "absent")
    assert (status, out, files(tmp_path)) == (1, "", before)
    assert cause in message


def test_overwrite_replaces_output_and_report(command, tmp_path):
    command("--sample -o out.jsonl --report r.html")
    assert command("in.jsonl -o out.jsonl --report r.html --overwrite")[0] == 0
    assert (tmp_path / "out.jsonl").read_text(encoding="utf-8") == command("in.jsonl")[1]
    assert b"Fairphone" in (tmp_path / "r.html").read_bytes()


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_job_cut_anywhere_resumes_to_the_same_bytes(command, tmp_path, monkeypatch, name):
    """In bfloat16, where a different batch gives different scores."""
    monkeypatch.setattr(sharding, "SHARD_CHARACTERS", 300)
    write_jsonl(tmp_path / "in.jsonl", many(12))
    line = f"in.jsonl -o {name} --report r.html --dtype bfloat16 --resume"
    assert command(line)[0] == 0
    whole = files(tmp_path)
    for size in 0, 2, *Random(0).sample(range(len(whole[name])), 3), len(whole[name]) - 1:
        (tmp_path / name).write_bytes(whole[name][:size])
        (tmp_path / "r.html").unlink()
        assert (command(line)[0], files(tmp_path)) == (0, whole)

    monkeypatch.setattr(extract, "annotate", None)  # a finished job has nothing left to run
    assert (command(line)[0], files(tmp_path)) == (0, whole)


def test_ctrl_c_keeps_what_was_written(command, tmp_path, monkeypatch):
    write = outputs.OutputFile.write

    def write_twice(self, *args):
        write(self, *args)
        if self.dialogues == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(outputs.OutputFile, "write", write_twice)
    status, out, err = command("in.jsonl -o out.jsonl")
    assert (status, out, err[-1]) == (130, "", "dmca: interrupted; continue with --resume")
    assert "Quads: 6. Conversations: 3 (2 kept from before)." in command("in.jsonl -o out.jsonl --resume")[2]
    assert (tmp_path / "out.jsonl").read_text(encoding="utf-8") == command("in.jsonl")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("other.jsonl", "another input"),
        ("in.jsonl --topic Pixel", "another input"),
        ("in.jsonl --threshold 0.9", "threshold 0.3"),
        ("in.jsonl --windows all", "windows threads"),
        ("in.jsonl --dtype bfloat16", "dtype float32"),
        ("in.jsonl --include-dialogue", "include-dialogue"),
        ("in.jsonl --no-unnamed", "unnamed True"),
        ("in.jsonl --report other.jsonl", "not this job's"),
    ],
)
def test_resuming_another_job_is_refused(command, tmp_path, line, cause):
    write_jsonl(tmp_path / "other.jsonl", LABELLED[:2])
    command("in.jsonl -o out.jsonl")
    before = files(tmp_path)
    status, _, (*_, message) = command(f"{line} -o out.jsonl --resume")
    assert (status, files(tmp_path)) == (1, before)
    assert cause in message


def test_a_model_may_move_but_not_change(command, model_folder, make_model, tmp_path):
    command("in.jsonl -o out.jsonl")
    moved = shutil.copytree(model_folder, tmp_path / "moved")
    assert command("in.jsonl -o out.jsonl --resume", model=moved)[0] == 0
    make_model(quad_scorer=True, threshold=0.3, windows="threads")[0].save_pretrained(moved)
    assert "another model" in command("in.jsonl -o out.jsonl --resume", model=moved)[2][-1]


def test_a_killed_job_resumed_on_two_ranks_gives_the_file_of_one_process(command, model_folder, tmp_path):
    write_jsonl(tmp_path / "in.jsonl", many(150, padding=2000))
    command("in.jsonl -o one.csv --report one.html")
    job = ["-m", "dmca_launcher", "extract", "in.jsonl", "--model", str(model_folder), "--dtype", "float32"]
    job += ["-o", "two.csv", "--report", "two.html", "--resume"]

    output, whole = tmp_path / "two.csv", (tmp_path / "one.csv").read_bytes()
    with subprocess.Popen([sys.executable, *job]) as process:
        while process.poll() is None and not (output.exists() and output.stat().st_size):
            time.sleep(0.005)
        process.kill()
    output.write_bytes(output.read_bytes()[: len(whole) // 5])  # however far it got, shards are left for both ranks

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    result = subprocess.run([*launch, *job], env=loopback, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("kept from before). Processes: 2.") == 1
    assert output.read_bytes() == whole
    assert (tmp_path / "two.html").read_bytes() == (tmp_path / "one.html").read_bytes()
