"""The resumable file, on made-up pieces."""

from random import Random

import pytest

from dmca import InputError
from dmca.cli.outputs import OutputFile

PIECES = [b"head\r\n", b"", '"续航\n差",1\r\n'.encode(), b"", b"", b"a,2\r\nb,3\r\n", b""]
WHOLE = b"".join(PIECES)


def job(path, resume=True):
    """Runs to the end, and returns how many pieces were kept from before."""
    with OutputFile(path, resume=resume, overwrite=False) as output:
        output.declare(input="x")
        kept = output.dialogues
        for piece in PIECES[kept:]:
            output.write(piece, piece.count(b","))
        output.check_end()
        assert list(output.pieces()) == PIECES
        assert output.quads == 3
    return kept


def test_resumes_from_every_length_of_file_and_journal(tmp_path):
    path, journal_path = tmp_path / "q.csv", tmp_path / ".q.csv.job"
    job(path, resume=False)
    journal = journal_path.read_bytes()
    random = Random(0)
    cuts = [(size, len(journal)) for size in range(len(WHOLE) + 1)]
    cuts += [(random.randint(0, len(WHOLE)), journal_size) for journal_size in range(len(journal))]
    for size, journal_size in cuts:
        path.write_bytes(WHOLE[:size])
        journal_path.write_bytes(journal[:journal_size])
        kept = job(path)
        recorded = max(0, journal[:journal_size].count(b"\n") - 1)
        assert kept == max(n for n in range(recorded + 1) if len(b"".join(PIECES[:n])) <= size)
        assert (path.read_bytes(), journal_path.read_bytes()) == (WHOLE, journal)


@pytest.mark.parametrize(
    "edited", [WHOLE.replace(b"1", b"7"), WHOLE.replace(b"a,2\r\n", b""), WHOLE + b"note", WHOLE[6:]]
)
def test_an_edited_file_is_refused_and_kept(tmp_path, edited):
    job(path := tmp_path / "q.csv")
    path.write_bytes(edited)
    with pytest.raises(InputError, match="edited"):
        job(path)
    assert path.read_bytes() == edited


def test_an_unrelated_file_is_refused_and_nothing_is_left_beside_it(tmp_path):
    (path := tmp_path / "q.csv").write_bytes(b"mine")
    with pytest.raises(InputError, match="another job's"):
        job(path)
    assert path.read_bytes() == b"mine"
    assert list(tmp_path.iterdir()) == [path]


def test_two_jobs_cannot_write_one_file(tmp_path):
    with (
        OutputFile(tmp_path / "q.csv", resume=False, overwrite=False),
        pytest.raises(InputError, match="being written"),
    ):
        job(tmp_path / "q.csv")


def test_a_file_that_appears_while_the_model_loads_is_kept(tmp_path):
    with OutputFile(path := tmp_path / "q.csv", resume=False, overwrite=False) as output:
        path.write_bytes(b"mine")
        with pytest.raises(FileExistsError):
            output.write(b"x", 0)
    assert path.read_bytes() == b"mine"
