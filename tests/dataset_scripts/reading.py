"""Invented comments, ways to save them, and a fixture that reads them back."""

import csv
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from dmca.dataset_scripts.reader import read_dialogues

HEADER = ["conversation_id", "id", "parent_id", "author", "text"]
ROWS = [
    ["a", "1", "", "ann", 'Got the Pixel, it\'s "great"; really'],
    ["b", "1", "", "李雷", "续航差\n\n屏幕好 😍"],
    ["a", "007", "1", "bo", " NA "],
    ["b", "2", "1", "", "=) nice"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LABELLED = {
    "id": "d",
    "turns": [{"text": "the Pixel"}, {"text": "is great"}],
    "quads": [
        {"target": {"turn": 0, "start": 4, "end": 9}, "opinion": {"turn": 1, "start": 3, "end": 8}, "sentiment": "pos"}
    ],
}


def as_csv(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_xlsx(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def as_parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), out := io.BytesIO())
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def save_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dialogues(tmp_path / name, **options)

    return save_and_read


def turns(dialogues):
    return {dialogue.id: dialogue.turns for dialogue in dialogues}


def trees(dialogues):
    return {d.id: [(turn.text, turn.reply_to) for turn in d.turns] for d in dialogues}


def notes(reader):
    """The notes of a reader's latest pass, as one text."""
    return "\n".join(line for line in reader.summary.lines() if line.startswith("note: "))
