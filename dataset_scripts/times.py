"""Dates and times as exports write them, in ISO 8601. A date that can be read in two ways is not guessed."""

import re
import unicodedata
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

DATE_ORDERS = ("dmy", "mdy", "ymd")
_UNSURE = "?"  # before a stored date that waits for its column's order

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_NUMERIC = re.compile(r"(\d{1,4})([-/.年]) ?(\d{1,2})[-/.月] ?(\d{1,4})(?!\d)[日号]?(.*)")
_CLOCK = re.compile(r"\d:\d\d")
_LEAD = re.compile(r"(?i)^(reviewed|posted|published|edited)\b.*?\bon |^(发布于|发表于|编辑于) ?")
_PLACE = re.compile(r"(?<=[\d日])[ ·]+(来自|IP属地|(?!.[午上晨晚])[\u4e00-\u9fff]{2,}$).*")  # where it was written
_CHINESE_HALF_DAY = re.compile(r"(上午|下午) ?(\d[\d:]*)")
_YEARS = range(1971, 2100)  # programs write 0001-01-01, 1970-01-01 or 9999-12-31 for an unknown time
_EXCEL_DAYS = range(36_526, 55_000)  # 2000 to 2050, counted as spreadsheets do
_UNIX_SECONDS = range(600_000_000, 4_000_000_000)  # 1989 to 2096


def readings(text: str) -> dict[str, str]:
    """The times that a text may mean: by date order, or under "" where the order plays no part.

    Example:
        >>> readings("2025年1月3日 10:05")
        {'': '2025-01-03T10:05:00'}
        >>> readings("1/3/2025")
        {'dmy': '2025-03-01', 'mdy': '2025-01-03'}
    """
    found = _possible_times(text) if len(text) <= 100 else {}
    return {order: time for order, time in found.items() if int(time[:4]) in _YEARS}


def _possible_times(text: str) -> dict[str, str]:
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return {"": _iso(datetime.fromisoformat(text), len(text) > 10)}
    text = _PLACE.sub("", _LEAD.sub("", unicodedata.normalize("NFKC", text).strip()))
    if found := _NUMERIC.fullmatch(text):
        return _numeric_date(*found.groups())
    time = _number(text) if re.fullmatch(r"\d+(\.\d+)?", text) else _in_words(text)
    return {"": time} if time else {}


class TimeColumn:
    """The times of one table. Whether 1/3/2025 is in January is known only once a 1/13/2025 has been seen.

    Attributes:
        ambiguous: how many dates `settle` had to leave out.
        example: the first of them.
    """

    def __init__(self, order: str | None) -> None:
        self._given = order
        self._orders = set(DATE_ORDERS)
        self.ambiguous, self.example = 0, ""

    def read(self, text: str) -> str | None:
        """What to store for a cell until `settle`; None if it is no date."""
        found = readings(text)
        if not found or "" in found:
            return found.get("")
        self._orders &= found.keys()
        return _UNSURE + text

    def settle(self, stored: str | None) -> str | None:
        """Once the table is read: a stored time in ISO 8601, or None if it is still ambiguous."""
        if not stored or not stored.startswith(_UNSURE):
            return stored
        found = readings(stored[1:])
        orders = self._orders or found.keys()
        if self._given and self._given in orders:
            return found[self._given]
        times = {found[order] for order in orders}
        if len(times) == 1:
            return times.pop()
        self.ambiguous += 1
        self.example = self.example or stored[1:]
        return None


def _iso(time: datetime, has_clock: bool) -> str:
    return time.isoformat(timespec="seconds") if has_clock else time.date().isoformat()


def _numeric_date(first: str, mark: str, second: str, third: str, clock: str) -> dict[str, str]:
    if len(first) == 4 or mark == "年":
        orders = {"": (first, second, third)}
    elif mark == "." and len(third) == 4:  # nobody writes the month first with dots
        orders = {"": (third, second, first)}
    else:
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if len(third) <= 2 and (mark != "/" or len(first + second + third) == 6):
            orders["ymd"] = (first, second, third)
    clock = _CHINESE_HALF_DAY.sub(lambda half: half[2] + (" AM" if half[1] == "上午" else " PM"), clock)
    clock = re.sub("(?:星期|周).|秒", "", clock).replace("时", ":").replace("分", ":").strip(" ,T:")
    found = {}
    for order, (year, month, day) in orders.items():
        if len(year) not in (2, 4) or len(day) > 2:
            continue
        with suppress(ValueError):
            date = datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if len(year) == 4 else "%y %m %d")
            if time := _with_clock(date, clock):
                found[order] = time
    return found


def _with_clock(date: datetime, clock: str) -> str | None:
    if not clock:
        return _iso(date, False)
    with suppress(ValueError):
        return _iso(datetime.fromisoformat(f"{date:%Y-%m-%d}T{clock}"), True)
    return _in_words(f"{date:%Y-%m-%d} {clock}")


def _number(text: str) -> str | None:
    """20250103, a spreadsheet's count of days, or Unix time in seconds or their thousandths and beyond."""
    if len(text) in (8, 14) and text.isdecimal() and text.startswith(("19", "20")):
        with suppress(ValueError):
            return _iso(datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S"), len(text) == 14)
    number = float(text)
    if int(number) in _EXCEL_DAYS:
        return _iso(datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400)), number % 1 > 0)
    for scale in 1, 10**3, 10**6, 10**9:
        if int(number / scale) in _UNIX_SECONDS:
            return _iso(datetime.fromtimestamp(int(number / scale), UTC), True)
    return None


def _in_words(text: str) -> str | None:
    """ "Jan 3, 2025" and the like. "Jan 3" and "2 days ago" name no day, and give None."""
    # dateutil follows POSIX, where GMT+8 lies west of Greenwich.
    text = re.sub(r"(GMT|UTC)(?=[-+]\d)", " ", text)
    try:
        with warnings.catch_warnings(action="ignore"):  # about zones such as CST, which name no one offset
            # A part that the text lacks comes from the default, and so differs between the two.
            one, other = (parser.parse(text, default=datetime(year, year % 10, year % 10)) for year in (2001, 2003))
        if one.date() != other.date():
            return None
        return _iso(one, bool(_CLOCK.search(text)))
    except (ValueError, ArithmeticError):
        return None
