import json
import random
from collections import Counter
from statistics import mean

import pytest
from threads import says, thread

from dmca.summary.counting import count_opinions
from dmca.summary.products import group_targets, product_name


def groups(*threads):
    return sorted(sorted(group) for group in group_targets(threads))


def alone(*names):
    """Each name in a thread of its own, which gives no clue."""
    return [thread(says(name)) for name in names]


@pytest.mark.parametrize(
    "names",
    [
        ["Pixel 9", "pixel9", "ＰＩＸＥＬ－９", "Pixel™ 9", "#Pixel9"],
        ["Sal's", "sal’s", "Sals"],
        ["S26U", "Galaxy S26 Ultra", "S26 Ultra", "Samsung Galaxy S26 Ultra"],
        ["M7", "问界M7"],
        ["AA", "American Airlines", "American"],
        ["S24+", "S24 Plus"],
        ["Fold 7", "Z Fold 7", "Samsung Fold 7", "Samsung Z Fold 7", "Samsung Galaxy Z Fold 7", "ZF7"],
        ["RDR2", "Red Dead Redemption 2"],
        ["春秋", "春秋航空"],
        ["Kettlo", "Kettlo", "Kettlo", "Kettlos"],
    ],
    ids=lambda names: names[0],
)
def test_spellings_of_one_product_are_grouped(names):
    assert groups(*alone(*names)) == [sorted(set(names))]


@pytest.mark.parametrize(
    "names",
    [
        ["S24", "S24+", "S24 Ultra", "S25", "S2"],
        ["iPhone", "iPhone 6", "iPhone 6s", "iPhone X", "iPhone XS"],
        ["iPhone 5's", "iPhone 5s"],
        ["v1.5", "v15"],
        ["C", "C++", "C#"],
        ["Coke", "Diet Coke", "Diet Pepsi"],
        ["Apple", "Apple Watch", "Apple Music"],
        ["微信", "微信输入法"],
        ["Pixel 2", "Pixel Watch 2"],
        ["Galaxy S9", "Galaxy Tab S9"],
        ["Pixel 9", "case for Pixel 9", "Nokia/Pixel 9"],
        ["M3", "Model 3"],
        ["HP", "Harry Potter"],
        ["Alien", "Aliens"],
        ["350", "AD350"],
        ["15", "iPhone 15"],
        ["M9", "问界M9", "银河M9"],
        ["iPhone 15P", "iPhone 15 Pro", "iPhone 15 Plus"],
        ["AA", "American Airlines", "Alaska Airlines"],
        ["🍎", "🍐", "?", "!", " "],
    ],
    ids=lambda names: names[0],
)
def test_names_that_may_be_different_products_stay_apart(names):
    assert groups(*alone(*names)) == sorted([name] for name in names)


def test_the_threads_decide_what_a_short_name_means():
    full = alone("问界M9", "银河M9")
    assert ["M9", "银河M9"] in groups(*full, thread(says("M9", text="银河的新车")))
    assert ["M9"] in groups(*full, thread(says("M9", text="银河的新车")), thread(says("M9", text="问界的新车")))
    assert groups(*alone("iPhone 15"), thread(says("15", text="my first iPhone"))) == [["15", "iPhone 15"]]
    assert ["Civic", "Honda Civic"] in groups(thread(says("Honda"), says("Honda Civic"), says("Civic")))


def test_a_long_thread_gives_clues_only_from_above():
    aside = [says(None, text="my iPhone")] * 20
    assert len(groups(*alone("iPhone 15"), thread(says(None), *aside, says("15")))) == 2
    assert len(groups(*alone("iPhone 15"), thread(*aside, says("15")))) == 1


def test_a_maker_may_stand_for_its_range():
    found = groups(*alone("Samsung S24", "Galaxy S24", "S24", "Samsung Galaxy A5", "Samsung Galaxy S9"))
    assert ["Galaxy S24", "S24", "Samsung S24"] in found


def test_names_that_someone_compared_stay_apart():
    assert groups(thread(says("New 3DS", "pos", over=["3DS"]))) == [["3DS"], ["New 3DS"]]


def test_a_product_has_its_fullest_usual_name():
    assert product_name({"M7": 6, "问界M7": 2, "问界 m7": 1, "我的问界M7": 1}) == "问界M7"


@pytest.mark.parametrize("seed", range(20))
def test_other_numbers_never_merge_and_order_does_not_matter(seed):
    rng = random.Random(seed)
    numbers = {}
    for _ in range(80):
        number = rng.randrange(1, 4)
        start = rng.choice(["", "Nimbus ", "Nimbus Arc ", "Arc ", "N", "NA", "星河", "Orla K", "K"])
        numbers[f"{start}{number}{rng.choice(['', ' Pro', 'P', '+', ' Plus', 's'])}"] = number
    threads = alone(*numbers)
    found = groups(*threads)
    rng.shuffle(threads)
    assert groups(*threads) == found
    assert sorted(sum(found, [])) == sorted(numbers)
    assert all(len({numbers[name] for name in group}) == 1 for group in found)


def b_cubed(pairs):
    """Precision and F1, from a (gold product, found product) pair for each quad."""
    gold, found = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    both = Counter(pairs)
    precision = mean(both[pair] / found[pair[1]] for pair in pairs)
    recall = mean(both[pair] / gold[pair[0]] for pair in pairs)
    return 100 * precision, 200 * precision * recall / (precision + recall)


def test_b_cubed_on_real_threads(shared):
    folder = shared / "comments"
    records = {}
    for path in [*folder.glob("*_train.jsonl"), *folder.glob("*_valid.jsonl")]:
        with path.open(encoding="utf-8") as lines:
            records.update((record["id"], record) for record in map(json.loads, lines))
    scores = []
    for labelled in json.loads((folder / "product-groups.json").read_text(encoding="utf-8")):
        gold = {text: product for product, texts in labelled["products"].items() for text in texts}
        opinions = count_opinions(records[name] for name in labelled["threads"]).opinions
        pairs = [(gold[each.dialogue.text(each.quad.target)], each.product) for each in opinions if each.quad.target]
        scores.append(b_cubed(pairs))
        print(f"{labelled['name']}: precision {scores[-1][0]:.1f}, F1 {scores[-1][1]:.1f}")
    precision, f1 = map(mean, zip(*scores, strict=True))
    print(f"mean: precision {precision:.1f}, F1 {f1:.1f}")
    assert precision >= 97 and f1 >= 92
