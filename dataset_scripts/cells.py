"""The values of single cells: text, ids and counts as exports write them."""

import hashlib
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from ..dialogues.dialogue import InputError

# Ways to write "no parent". A comment that really has such an id, as 0 often is, still gets its replies.
NO_PARENT = frozenset({"", "0", "-1", "-", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "root"})
NO_VALUE = NO_PARENT - {"0", "-1", "root"}

_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_WHOLE = re.compile(r"(-?\d{1,20})\.0")  # pandas writes a column of integers with gaps this way
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?%?")
_CHINESE = re.compile(r"[\u3400-\u9fff]")
_UNITS = {"": 1, "k": 10**3, "千": 10**3, "w": 10**4, "万": 10**4, "萬": 10**4, "m": 10**6, "亿": 10**8, "億": 10**8}
_COUNT = re.compile(
    rf"(?:赞 ?)?\(?\+?(-?\d[\d,. ']{{0,20}}?) ?([{''.join(_UNITS)}]?)\+?\)? ?(?:likes?|points?|(?:up)?votes?|个?赞|讚)?"
)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,. ']\d{2,3})*[,. ']\d{3}([.,]0{1,2})?")


def digest(value: Any) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).hexdigest()


def whole_characters(text: str) -> str:
    """Replace the half of an emoji that JSON can hold and UTF-8 cannot. Offsets stay as they are."""
    return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)


def as_text(value: Any, role: str = "value") -> str:
    """A cell as text, which is empty for a missing value. `role` names it in the error for a list."""
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, list | dict | bytes):
        raise InputError(f"its {role} must be a string, not {type(value).__name__}")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value)


def as_id(value: Any, role: str = "id") -> str:
    name = as_text(value, role).strip()
    if name.endswith(".0") and _WHOLE.fullmatch(name) and int(name[:-2]) < 2**53:
        return name[:-2]
    return name


def as_sample(value: Any) -> str:
    """A cell as text by which to judge its column. One that holds no single value counts as empty."""
    return "" if isinstance(value, list | dict | bytes) else as_id(value)


def is_rounded(name: str) -> bool:
    """Whether an id from `as_id` has lost digits, as long numbers do in a spreadsheet, and may stand for several."""
    if name.isalnum():
        return False
    return bool(_SCIENTIFIC.fullmatch(name) or _WHOLE.fullmatch(name))


def is_filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def is_prose(text: str) -> bool:
    """Whether a value reads like something said, and not like a name, a link or a code."""
    start = text[:200].strip()
    if start.startswith(("{", "[{", "['", '["', "http")):
        return False
    words = [word for word in start.split() if word[0].isalpha()]
    return len(words) >= 4 or len(_CHINESE.findall(start)) >= 5


def as_count(text: str) -> int | None:
    """A number of likes, or None for text that is none.

    Example:
        >>> [as_count(text) for text in ("12", "1,234", "1.2k", "1.2万", "10w+", "many")]
        [12, 1234, 1200, 12000, 100000, None]
    """
    if text.isdecimal() and len(text) < 19:
        return int(text)
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-")
    if text in ("赞", "点赞", "讚"):  # the button's label, which a count replaces
        return 0
    if re.fullmatch(r"\d(\.\d{1,15})?e\+0\d", text):
        text = f"{Decimal(text).normalize():f}"
    found = _COUNT.fullmatch(text)
    if not found:
        return None
    digits, unit = found.groups()
    # Likes are whole, so 1.234 is over a thousand wherever it was written.
    if not unit and (grouped := _GROUPED.fullmatch(digits)):
        digits = re.sub(r"[,. ']", "", digits.removesuffix(grouped[2] or ""))
    if not re.fullmatch(r"-?\d{1,10}([.,]\d+)?", digits):
        return None
    count = Decimal(digits.replace(",", ".")) * _UNITS[unit]
    return int(count) if count == int(count) else None
