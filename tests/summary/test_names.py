import pytest
from threads import random_threads, says, thread

from dmca.dialogues.dialogue import InputError
from dmca.summary.names import load_names
from dmca.summary.tables import summarize

TEXTS = ["Nimbus K2", "nimbus k2", "K2", "Orla", "the big one"]
GUESS = ["Nimbus K2", "Nimbus K2", "Nimbus K2", "Orla", "the big one"]


@pytest.mark.parametrize(
    ("names", "products"),
    [
        ({"never seen": "x"}, GUESS),
        ({"THE BIG ONE": "orla"}, [*GUESS[:3], "orla", "orla"]),
        ({"the big one": "K2"}, ["K2", "K2", "K2", "Orla", "K2"]),
        ({"Nimbus K2": "Flagship"}, ["Flagship"] * 3 + GUESS[3:]),
        ({"K2": "K2"}, [*GUESS[:2], "K2", *GUESS[3:]]),
        ({"K2": "Kettle"}, [*GUESS[:2], "Kettle", *GUESS[3:]]),
        ({"Nimbus K2": "A", "nimbus k2": "B"}, ["A", "B", "A", *GUESS[3:]]),
        ({"Nimbus K2": "", "Orla": None}, ["K2", "the big one"]),
        ({"Orla": "the big one", "the big one": "Orla"}, [*GUESS[:3], "the big one", "Orla"]),
    ],
    ids=["unused", "merge", "merge into a group", "rename", "split", "split off", "by case", "drop", "swap"],
)
def test_names_win_over_the_guess(names, products):
    assert list(summarize([thread(says(text)) for text in TEXTS], names).opinions["product"]) == products


@pytest.mark.parametrize(
    "content",
    [
        "name,product\n小K,K2\n'+1,\n",
        "\ufeffName;Product\r\n\r\n小K;K2\r\n+1;\r\n;\r\n",
        'Our "list\n\nproduct\tnote\tname\nK2\tok\t小K\n\t\t+1',
        'name, product\n 小K , "K2"\n+1, \nname, product\n小K,K2',
        "名称,产品\n小K,K2\n+1,",
    ],
)
def test_a_file_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / "n.csv").write_text(content, encoding="utf-8", newline="")
    assert load_names(tmp_path / "n.csv") == {"小K": "K2", "+1": ""}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("n.csv", "K2,Nimbus", "header row"),
        ("n.csv", "name,product\nK2", "row 2: the header has 2 cells and this row has 1"),
        ("n.csv", "name,product\nK2, big,Nimbus", "row 2: .* has 3"),
        ("n.csv", "name,product\n,Nimbus", "row 2: it has no name"),
        ("n.csv", "name,product\nK2,A\nK2,B", "row 3: 'K2' is listed as both 'A' and 'B'"),
        ("n.csv", 'name,product\nK2,"A\nK3,B', "quote"),
        ("n.xlsx", "name,product", "not an xlsx"),
        ("n.csv", None, "No such file"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load_names(tmp_path / name)


def test_a_summary_is_its_own_names_file(tmp_path):
    threads = [*random_threads(1), thread(says("007"), says("=x\ny"), says("a_x0041_"))]
    first = summarize(threads, {"Tessel": "", "K2": "Kettle", "007": "@home", "=x y": "1", "a_x0041_": "2"})
    first.save(tmp_path / "s.xlsx")
    first.names.to_csv(tmp_path / "n.csv", index=False)
    for name in ("s.xlsx", "n.csv"):
        assert summarize(threads, tmp_path / name).products.equals(first.products)
