"""The ways in which people shorten a product's name. These rules know the shapes of names, and no name itself."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

import regex

from .spelling import folded

Words = tuple[str, ...]

MOST_WORDS = 16  # a longer target is a title or a sentence, which nobody shortens by rule
_WORD = regex.compile(
    r"""\d+(?:[.,/:]\d+)*                 # 15 and 1.5
    | \p{Han}
    | (?<![\p{Latin}\#])[a-z]\#(?!\w)     # C#, but no hashtag
    | [[\p{L}\p{M}]--\p{Han}]+
    | [\p{S}\p{No}&/]""",
    regex.VERBOSE | regex.V1,
)
_APOSTROPHE = regex.compile(r"(?<=\d)'s\b|'")  # the 5's battery is not that of the 5s
_HAN = regex.compile(r"\p{Han}")
# What kind of firm it is. Words for its goods are not among them: an app or a phone is not its maker.
_FIRM = regex.compile(
    r" (inc|ltd|llc|corp|corporation|company|airlines?|air lines|airways|motors|hotels?|restaurant|bank"
    r"|公 司|集 团|科 技|航 空|汽 车|酒 店|餐 厅|银 行)$"
)
# "Case for Pixel 9" and "Nokia and Pixel 9" end in a name, and are not that product.
_JOINING = frozenset(
    ["for", "of", "on", "in", "with", "and", "or", "vs", "&", "/", "plus", "的", "和", "与", "或", "版"]
)


class ShortForm(NamedTuple):
    """A shorter way to write a name.

    Attributes:
        key: its words, joined.
        clue: a text whose presence in a thread shows that this name is meant there.
        needs_clue: whether the form could well mean something that is no target at all, as "15" could.
    """

    key: str
    clue: str
    needs_clue: bool = False


def words_of(text: str) -> Words:
    """A name's words, numbers and Chinese characters, without punctuation.

    Example:
        >>> words_of("Galaxy S24+")
        ('galaxy', 's', '24', 'plus')
    """
    words = _WORD.findall(_APOSTROPHE.sub("", folded(text)))
    return tuple("plus" if word == "+" else word for word in words) or (text,)


class Shortener:
    """Shortens the names of one collection, having learned from them which words are brands."""

    def __init__(self, names: Collection[Words]) -> None:
        self._brands = {"".join(words) for words in names}
        self._lengths = Counter(map(len, names))
        for words in names:
            self._brands.add("".join(words[: _model_start(words)]))
        self._ranges = _ranges(names)

    def short_forms(self, words: Words) -> Iterator[ShortForm]:
        """Every form that may stand for a name."""
        if len(words) > MOST_WORDS:
            return
        whole = "".join(words)
        stem = _FIRM.sub("", " ".join(words)).replace(" ", "")
        if stem != whole:
            yield ShortForm(stem, whole)
        if stem != whole and whole.startswith(stem + "air"):
            yield ShortForm(stem + "air", whole)
        if _is_spelled(words):
            yield self._initials(words, stem, is_firm=stem != whole)
        if _has_number(words):
            yield from _clipped(words, whole, needs_clue=False)
            yield from self._with_another_start(words)
        for cut in _cuts(words):
            yield from self._without_brand(words[:cut], words[cut:])

    def _without_brand(self, brand: Words, model: Words) -> Iterator[ShortForm]:
        """M7 for 问界M7, and Civic for Honda Civic where Honda is known as a brand: Coke is not Diet Coke."""
        clue = "".join(brand)
        if _JOINING.intersection(model[:1]):
            return
        if _has_number(model):
            yield ShortForm("".join(model), clue, needs_clue=_is_number(model[0]))
            yield from _clipped(model, clue, needs_clue=_is_number(model[0]))
        elif clue in self._brands and len("".join(model)) > 1:
            yield ShortForm("".join(model), clue, needs_clue=True)

    def _with_another_start(self, words: Words) -> Iterator[ShortForm]:
        """Samsung Fold 7 for Samsung Galaxy Z Fold 7, and Samsung S24 for Galaxy S24. Pixel 2 is no Pixel Watch 2."""
        start = _model_start(words)
        if start >= 2 and _is_long_word(words[start]) and not _JOINING.intersection(words[:start]):
            for first, after in combinations(range(1, start + 1), 2):
                yield ShortForm("".join(words[:first] + words[after:]), "".join(words))
        for maker in self._ranges.get(words[0], ()):
            if not _is_number(words[1]):
                yield ShortForm(maker + "".join(words[1:]), words[0])
        if len(words) > 2 and words[0] in self._ranges.get(words[1], ()) and not _is_number(words[2]):
            yield ShortForm(words[0] + "".join(words[2:]), words[1])

    def _initials(self, words: Words, clue: str, is_firm: bool) -> ShortForm:
        """AA for American Airlines. Few letters among many names would often fit by chance."""
        initials = "".join(word[0] for word in words)
        chance = self._lengths[len(words)] / 15 ** len(words)  # about 15 letters begin most words
        is_rare = len(words) > 2 and chance < 0.05
        return ShortForm(initials, clue, needs_clue=not (is_firm or is_rare))


def singular(words: Words) -> str | None:
    """The key of a name without its plural or possessive s. That of 6s or XS is part of the name."""
    last = words[-1]
    if len(last) > 3 and last.endswith("s") and not last.endswith("ss"):
        return "".join(words)[:-1]
    return None


def _cuts(words: Words) -> Iterator[int]:
    """The places at which a brand could end: a few words in, before any number, and not within a code like AD350."""
    size = 0
    for cut in range(1, len(words)):
        last = words[cut - 1]
        size += 1 if _HAN.match(last) else 2
        if size > 6 or _is_number(last) or last in _JOINING:
            return
        is_code = _is_number(words[cut]) and not (_is_long_word(last) or _HAN.match(last))
        if not is_code:
            yield cut


def _clipped(words: Words, clue: str, needs_clue: bool) -> Iterator[ShortForm]:
    """S26U for S26 Ultra, and ZF7 for Z Fold 7. With one letter before the number, M3 need not be a Model 3."""
    number = _first_number(words)
    before, after = words[:number], words[number + 1 :]
    endings = ["".join(after)]
    if after and all(map(_is_long_word, after)):
        endings.append("".join(word[0] for word in after))
        yield ShortForm("".join(words[: number + 1]) + endings[-1], clue, needs_clue)
    if before and all(map(_is_latin, before)) and _is_long_word(before[-1]):
        initials = "".join(word[0] for word in before)
        for ending in endings:
            if len(initials) > 1 or ending:
                yield ShortForm(initials + words[number] + ending, "".join(before), needs_clue=len(initials) == 1)


def _ranges(names: Collection[Words]) -> dict[str, list[str]]:
    """For each word that names nearly all of a maker's models, as Galaxy does Samsung's, those makers."""
    second_words: defaultdict[str, Counter[str]] = defaultdict(Counter)
    inner = set()
    for words in names:
        if _has_number(words) and _first_number(words) > 1 and _is_long_word(words[0]):
            inner.update(words[1:])
            second_words[words[0]][words[1]] += 1
    ranges = defaultdict(list)
    for maker, seconds in second_words.items():
        word, count = min(seconds.items(), key=lambda item: (-item[1], item[0]))
        if maker not in inner and _is_long_word(word) and count > 1 and 2 * count >= seconds.total():
            ranges[word].append(maker)
    return ranges


def _model_start(words: Words) -> int:
    """Where the number of a name starts, with the Latin word before it. 0 for a name without a number."""
    if not _has_number(words):
        return 0
    number = _first_number(words)
    return number - 1 if number and _is_latin(words[number - 1]) else number


def _first_number(words: Words) -> int:
    return next(index for index, word in enumerate(words) if _is_number(word))


def _has_number(words: Words) -> bool:
    return any(map(_is_number, words))


def _is_number(word: str) -> bool:
    return word[0].isdecimal()


def _is_latin(word: str) -> bool:
    return word.isascii() and word.isalpha()


def _is_long_word(word: str) -> bool:
    return len(word) > 2 and _is_latin(word)


def _is_spelled(words: Words) -> bool:
    """Whether a name is several Latin words, and so has initials."""
    return len(words) > 1 and all(len(word) > 1 and _is_latin(word) for word in words)
