"""What the spellings of one word share, and which of them to show."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping

import regex

_MARKS = regex.compile(r"[™®\p{Default_Ignorable_Code_Point}]")
_GAPS = regex.compile(r"[\s\p{Dash}]+")


def folded(text: str) -> str:
    """A text apart from case, width, invisible marks and the style of its apostrophes."""
    return unicodedata.normalize("NFKC", _MARKS.sub("", text)).casefold().replace("’", "'").replace("‘", "'")


def one_line(text: str) -> str:
    """A text with single spaces between its words, and none around them."""
    return " ".join(text.split())


def spelling_key(text: str) -> str:
    """Equal for two texts that differ only in what `folded` removes, in spacing and in hyphens.

    Example:
        >>> spelling_key("ＰＩＸＥＬ－９") == spelling_key("Pixel 9")
        True
    """
    return _GAPS.sub("", folded(text)) or text


def by_spelling(uses: Mapping[str, int]) -> dict[str, Counter[str]]:
    """Texts with their numbers of uses, gathered under their `spelling_key`."""
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, count in uses.items():
        groups[spelling_key(text)][text] = count
    return dict(groups)


def commonest(uses: Mapping[str, int]) -> str:
    """The text used most, on one line. Among equals capitals win, so the order of the input does not matter."""
    text = min(uses, key=lambda text: (-uses[text], text))
    return one_line(text) or text


def usual_spellings(uses: Mapping[str, int]) -> dict[str, str]:
    """For each text, the commonest of those with its `spelling_key`."""
    usual = {}
    for spellings in by_spelling(uses).values():
        usual.update(dict.fromkeys(spellings, commonest(spellings)))
    return usual
