"""The report as a file."""

import multiprocessing
import os
import signal
import tempfile

import pytest
from pages import PHONES, said
from samples import write_jsonl

from dmca import InputError, read_dialogues, write_report


def test_conversations_without_opinions_stay_out_of_the_file(tmp_path):
    write_report(PHONES, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Got the 小米14" in page and "a private aside" not in page


def test_typed_dialogues_and_records_give_the_same_file(tmp_path):
    records = [said("Pixel", name="a"), said(None, name="b", theme="battery")]
    labels = write_jsonl(tmp_path / "labels.jsonl", records)
    write_report(records, tmp_path / "records.html")
    pairs = zip(read_dialogues(labels), [record["quads"] for record in records], strict=True)
    for dialogues in (read_dialogues(labels), list(read_dialogues(labels, labels=True)), pairs):
        write_report(dialogues, tmp_path / "typed.html")
        assert (tmp_path / "typed.html").read_bytes() == (tmp_path / "records.html").read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"turns": [{"text": "Had the Nokia"}, {"text": "battery: wow"}]}, "the target of quad 0 says 'Pixel'"),
        ({"quads": None}, 'no "quads"'),
    ],
)
def test_a_bad_record_is_named_and_the_old_report_survives(tmp_path, change, cause):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(InputError, match=f"dialogue 'x': .*{cause}"):
        write_report([said("Pixel"), said("Pixel", name="x") | change], path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_replaced_report_keeps_its_permissions(tmp_path):
    path = tmp_path / "report.html"
    path.touch(0o600)
    mode = path.stat().st_mode
    write_report(PHONES, path)
    assert path.stat().st_mode == mode and path.stat().st_size > 0


@pytest.mark.parametrize(("name", "cause"), [("missing/report.html", "folder does not exist"), (".", "not a file")])
def test_unusable_paths_are_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_report(PHONES, tmp_path / name)


def test_an_unknown_language_is_refused(tmp_path):
    with pytest.raises(InputError, match="not 'fr'"):
        write_report(PHONES, tmp_path / "report.html", language="fr")


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs files without a name")
def test_a_kill_in_the_middle_of_writing_leaves_nothing_behind(tmp_path, monkeypatch):
    import resource

    def write_until_killed():
        # The system kills a process whose file outgrows its limit, and no clean-up code runs.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        write_report(PHONES, tmp_path / "report.html")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "report.html").write_text("old")
    writer = multiprocessing.get_context("fork").Process(target=write_until_killed)
    writer.start()
    writer.join()
    assert writer.exitcode == -signal.SIGXFSZ
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    assert (tmp_path / "report.html").read_text() == "old"


def test_the_policy_stops_other_scripts_and_files(tab, tmp_path):
    path = tmp_path / "report.html"
    write_report(PHONES, path)
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="5" height="5"/>')
    with path.open("a") as file:
        file.write('<script>window.ran = 1</script><img src="dot.svg">')
    tab.goto(path.as_uri())
    assert tab.evaluate("[window.ran, document.images[0].naturalWidth]") == [None, 0]
