"""The rows of a summary's tables. Each is a sum over counted opinions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date, timedelta
from typing import Any, TypeVar

from .counting import Opinion, Tally
from .quotes import QUOTES, prominence, quote, quotes
from .rows import SEPARATOR, quad_row
from .shares import wilson_interval
from .spelling import one_line
from .wording import UNNAMED

Row = dict[str, Any]
K = TypeVar("K", bound=Hashable)

MOST_LISTED = 5  # aspects or spellings in one cell
MOST_LIKED = 100  # rows of complaints, and as many of praise
PERIODS = {"day": 31, "week": 183, "month": 5 * 366}  # the longest span, in days, that each is used for

SUMS = ("people", "opinions", "positive", "negative", "other", "praise", "complaints", "wins", "losses")
SHARES = ("positive_share", "share_low", "share_high")
VERDICTS = ("product", "theme", "people", "likes", "aspects", *(f"quote_{n + 1}" for n in range(QUOTES)))
COLUMNS = {
    "products": ("product", *SUMS, *SHARES, "spellings"),
    "themes": ("product", "theme", *SUMS, *SHARES, "aspects"),
    "complaints": VERDICTS,
    "praise": VERDICTS,
    "most_liked": ("kind", "likes", "product", "theme", "quote", "time"),
    "comparisons": ("winner", "loser", "theme", "people", "people_against", "quote"),
    "timeline": ("period", *SUMS),
    "trends": ("product", "period", *SUMS, *SHARES),
    "names": ("name", "product", "quads"),
}


def product_rows(tally: Tally) -> list[Row]:
    rows = []
    for product, own in _ranked(tally.counted, lambda opinion: opinion.product):
        spellings = None if product is None else _listed(tally.spellings[product])
        rows.append({"product": _shown(product), **_sums(own), "spellings": spellings})
    return rows


def theme_rows(tally: Tally) -> list[Row]:
    rows = []
    for product, of_product in _ranked(tally.counted, lambda opinion: opinion.product):
        for theme, own in _ranked(of_product, lambda opinion: opinion.theme):
            rows.append({"product": _shown(product), "theme": theme, **_sums(own), "aspects": _aspects(own)})
    return rows


def verdict_rows(tally: Tally, kind: str) -> list[Row]:
    """The complaints or the praise by product and theme, those of most people first."""
    rows = []
    chosen = [opinion for opinion in tally.counted if opinion.kind == kind]
    for (product, theme), own in _ranked(chosen, lambda opinion: (opinion.product, opinion.theme)):
        likes = [opinion.turn.likes for opinion in own if opinion.turn.likes is not None]
        row = {"product": _shown(product), "theme": theme, "people": len(own), "aspects": _aspects(own)}
        row["likes"] = sum(likes) if likes else None
        for number, text in enumerate(quotes(own), 1):
            row[f"quote_{number}"] = text
        rows.append(row)
    return rows


def most_liked_rows(tally: Tally) -> list[Row]:
    rows = []
    liked = sorted((opinion for opinion in tally.counted if opinion.turn.likes), key=prominence)
    for kind in ("complaint", "praise"):
        for opinion in [opinion for opinion in liked if opinion.kind == kind][:MOST_LIKED]:
            row = {"kind": kind, "likes": opinion.turn.likes, "time": opinion.turn.time, "quote": quote(opinion)}
            rows.append({**row, "product": _shown(opinion.product), "theme": opinion.theme})
    return rows


def comparison_rows(tally: Tally) -> list[Row]:
    wins: defaultdict[tuple[str | None, str | None, str], list[Opinion]] = defaultdict(list)
    for opinion in tally.opinions:
        for loser in opinion.beats:
            wins[opinion.product, loser, opinion.theme].append(opinion)
    rows = []
    for (winner, loser, theme), own in wins.items():
        row = {"winner": _shown(winner), "loser": _shown(loser), "theme": theme, "quote": quotes(own)[0]}
        rows.append({**row, "people": len(own), "people_against": len(wins.get((loser, winner, theme), []))})
    return sorted(rows, key=lambda row: (-row["people"], row["winner"], row["loser"], row["theme"]))


def timeline_rows(tally: Tally, period: str | None) -> list[Row]:
    """All products together. A period without opinions has its row too."""
    periods = _by_period(tally.counted, period)
    if not periods:
        return []
    first, last = min(periods), max(periods)
    days = range(first.toordinal(), last.toordinal() + 1)
    starts = dict.fromkeys(_period_start(date.fromordinal(day), period) for day in days)
    return [{"period": start, **_sums(periods.get(start, []))} for start in starts]


def trend_rows(tally: Tally, period: str | None) -> list[Row]:
    rows = []
    for product, own in _ranked(tally.counted, lambda opinion: opinion.product):
        periods = _by_period(own, period)
        for start in sorted(periods):
            rows.append({"product": _shown(product), "period": start, **_sums(periods[start])})
    return rows


def opinion_rows(tally: Tally, kept: dict[str, str]) -> Iterable[Row]:
    """The row that `extract` writes for each counted opinion, and its product."""
    for opinion in tally.counted:
        row = quad_row(opinion.dialogue, opinion.quad, opinion.versus, kept)
        row["product"] = _shown(opinion.product)
        yield row


def full_opinion_rows(tally: Tally, kept: dict[str, str]) -> Iterable[Row]:
    """`opinion_rows`, with all else that the sums rest on."""
    for opinion, row in zip(tally.counted, opinion_rows(tally, kept), strict=True):
        rivals = SEPARATOR.join(map(_shown, opinion.rivals)) or None
        row.update(theme=opinion.theme, kind=opinion.kind, rivals=rivals, person=opinion.person)
        yield row


def name_rows(tally: Tally) -> list[Row]:
    """A names file that gives this grouping again."""
    rows = []
    groups = sorted(tally.spellings.items(), key=lambda item: (-item[1].total(), item[0]))
    for product, spellings in [*groups, ("", tally.dropped)]:
        for name, count in spellings.most_common():
            if name.strip():
                rows.append({"name": one_line(name), "product": product, "quads": count})
    return rows


def choose_period(tally: Tally) -> str | None:
    """The unit of time that suits the span of the opinions: day, week, month or year. None if none has a time."""
    days = {opinion.day for opinion in tally.counted}
    ordinals = [day.toordinal() for day in days if day]
    if not ordinals:
        return None
    for period, longest in PERIODS.items():
        if max(ordinals) - min(ordinals) <= longest:
            return period
    return "year"


def _period_start(day: date, period: str | None) -> date:
    if period == "week":
        return day - timedelta(days=day.weekday())
    if period == "month":
        return day.replace(day=1)
    if period == "year":
        return day.replace(month=1, day=1)
    return day


def _by_period(opinions: Iterable[Opinion], period: str | None) -> dict[date, list[Opinion]]:
    periods = defaultdict(list)
    for opinion in opinions:
        day = opinion.day
        if day is not None:
            periods[_period_start(day, period)].append(opinion)
    return periods


def _ranked(opinions: Iterable[Opinion], key: Callable[[Opinion], K]) -> list[tuple[K, list[Opinion]]]:
    """Opinions grouped by a key, the groups of most people first."""
    groups = defaultdict(list)
    for opinion in opinions:
        groups[key(opinion)].append(opinion)
    return sorted(groups.items(), key=lambda item: (-_people(item[1]), -len(item[1]), str(item[0])))


def _people(opinions: Iterable[Opinion]) -> int:
    return len({opinion.person for opinion in opinions})


def _sums(opinions: Sequence[Opinion]) -> Row:
    """The cells of `SUMS` and `SHARES`."""
    kinds = Counter(opinion.kind for opinion in opinions)
    positive, negative = kinds["praise"] + kinds["win"], kinds["complaint"] + kinds["loss"]
    row: Row = {
        "people": _people(opinions),
        "opinions": len(opinions),
        "positive": positive,
        "negative": negative,
        "other": kinds["other"],
        "praise": kinds["praise"],
        "complaints": kinds["complaint"],
        "wins": kinds["win"],
        "losses": kinds["loss"],
    }
    if positive or negative:
        # One person's opinions are not independent, so the sample is as large as its people are many.
        people = _people(opinion for opinion in opinions if opinion.kind != "other")
        row["positive_share"] = positive / (positive + negative)
        row["share_low"], row["share_high"] = wilson_interval(row["positive_share"], people)
    return row


def _shown(product: str | None) -> str:
    return UNNAMED["en"] if product is None else product


def _listed(uses: Counter[str]) -> str | None:
    listed = [f"{one_line(text)} ({count})" for text, count in uses.most_common(MOST_LISTED)]
    return ", ".join(listed) + ", …" * (len(uses) > MOST_LISTED) or None


def _aspects(opinions: Iterable[Opinion]) -> str | None:
    return _listed(Counter(opinion.aspect for opinion in opinions if opinion.aspect))
