"""How many unlikely mentions and options the linker considers."""

from typing import NamedTuple


class Beam(NamedTuple):
    floors: tuple[float, float, float]  # the lowest logit of a word that proposes a mention, for each role
    options: int  # the most mentions in one choice
    of_one_name: int  # the most mentions of one product name among those


# Training learns from near misses. In inference a third fewer options cost at most 0.3 of validation F1.
TRAINING = Beam(floors=(-4.0, -3.5, -3.0), options=24, of_one_name=4)
INFERENCE = Beam(floors=(-3.0, -2.5, -2.0), options=10, of_one_name=2)
