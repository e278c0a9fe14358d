"""The example notebook."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
NOTEBOOK = EXAMPLES / "quickstart.ipynb"


def test_it_stores_no_outputs():
    code = [cell for cell in json.loads(NOTEBOOK.read_bytes())["cells"] if cell["cell_type"] == "code"]
    assert code and not any(cell["outputs"] or cell["execution_count"] for cell in code)


@pytest.mark.download
def test_it_runs_to_a_report(tmp_path):
    nbclient = pytest.importorskip("nbclient", reason="needs the test extra")
    import nbformat

    for path in EXAMPLES.glob("earbuds*.csv"):
        shutil.copy(path, tmp_path)
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    # The package under test is installed already.
    nbclient.NotebookClient(notebook, timeout=1800, skip_cells_with_tag="install").execute(cwd=tmp_path)

    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<iframe" in data.get("text/html", "") for data in shown)
    products = pd.read_excel(tmp_path / "summary.xlsx", sheet_name="Products")
    assert {"Kestrel Air", "Orvik One"} <= set(products["Product"])
    assert "Kestrel Air" in (tmp_path / "report.html").read_text(encoding="utf-8")
