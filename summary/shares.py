"""How far a share can be trusted."""

from math import sqrt

Z = 1.96  # for 95%


def wilson_interval(share: float, people: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a share seen among some people, who must be at least one.

    Example:
        >>> [round(end, 2) for end in wilson_interval(0.8, 10)]
        [0.49, 0.94]
    """
    pull = Z**2 / people
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - reach), min(1.0, centre + reach)
