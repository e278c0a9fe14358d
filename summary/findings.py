"""The tables of a summary, from which its digest and its workbook are drawn."""

from dataclasses import dataclass

import pandas as pd

from .counting import Tally


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What people say, as pandas frames. docs/summary.md lists the columns.

    Attributes:
        products: a row for each product, those of most people first.
        themes: a row for each product and theme.
        complaints: the products and themes that most people complain of, with aspects and quotes.
        praise: the same for praise.
        most_liked: the complaints and the praise with most likes.
        comparisons: who beats whom on what.
        timeline: all products together, in each period.
        trends: each product in each period.
        opinions: a row for each counted opinion.
        names: each target as typed, with its product. Saved as CSV, it is a names file.
        period: "day", "week", "month" or "year", or None where no comment has a time.
        tally: the records that the frames are summed from.
    """

    products: pd.DataFrame
    themes: pd.DataFrame
    complaints: pd.DataFrame
    praise: pd.DataFrame
    most_liked: pd.DataFrame
    comparisons: pd.DataFrame
    timeline: pd.DataFrame
    trends: pd.DataFrame
    opinions: pd.DataFrame
    names: pd.DataFrame
    period: str | None
    tally: Tally

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every frame, by its name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, pd.DataFrame)}
