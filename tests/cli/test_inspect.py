import subprocess
import sys

import pytest
from dmca_launcher import main

TABLE = (
    'post_id,id,up,user,text,likes,city\np,k1,,ann,New fan,1k,Oslo\np,k2,k1,bo,"Loud\n\x1b[2J",,Rome\nq,k3,,ann,,,\n'
)


@pytest.fixture
def inspect(tmp_path, monkeypatch, capsys):
    """Runs `dmca inspect` on a table; returns its status, and its lines of output and of errors."""
    monkeypatch.chdir(tmp_path)

    def run(table, *options):
        (tmp_path / "t.csv").write_text(table, encoding="utf-8")
        status = main(["inspect", "t.csv", *options])
        out, err = capsys.readouterr()
        return status, out.splitlines(), err.splitlines()

    return run


def test_shows_the_columns_the_counts_and_the_first_threads(inspect):
    assert inspect(TABLE, "--threads", "1", "--topic", "Fans")[:2] == (
        0,
        [
            "t.csv: utf-8; text=text, conversation_id=post_id, id=id, parent_id=up, author=user, likes=likes",
            "  not used: ['city']",
            "3 comments read: 2 conversations, 1 reply, 2 authors.",
            "",
            "Conversation p",
            "  - Fans  [topic]",
            "    - ann: New fan  [likes: 1,000]",
            "      - bo: Loud  [2J",
        ],
    )


def test_repeated_errors_are_summed(inspect):
    table = "id,text\n1,good\n" + "".join(f"{n},one, two\n1,other {n}\n" for n in range(500))
    status, out, err = inspect(table)
    assert (status, len(err), err.count("dmca: skipped 497 more like that")) == (3, 8, 2)
    assert "line 3: the header has 2 cells" in err[0] and "1,000 bad records skipped" in out[1]


def test_input_without_a_good_record_is_one_error(inspect):
    status, out, (message,) = inspect("id,text\n" + "1,one, two\n" * 50)
    assert (status, out) == (1, []) and "line 2: the header has 2 cells" in message and "49 other" in message


@pytest.mark.parametrize(("name", "status"), [("t.csv", 0), ("absent.csv", 1)])
def test_it_imports_nothing_heavy(tmp_path, name, status):
    (tmp_path / "t.csv").write_text(TABLE, encoding="utf-8")
    command = [sys.executable, "-X", "importtime", "-m", "dmca_launcher", "inspect", name]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == status and "Traceback" not in result.stderr
    assert "sqlite3" in imported and not imported & {"torch", "transformers", "numpy", "pandas", "pyarrow"}
