"""Tell whether two printed numbers differ by more than rounding."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

TOLERANCE = 1e-5
"""About a hundred of float32's steps, which a sum in another order may well take."""
HARMLESS_DRIFT = 1e-3
_FLOAT32_STEP = 2**-23
_SHORTEST_START, _LARGEST_JUMP = 3, 30
IN_WORDS = (
    "Whole numbers must be equal; others may differ by 1 part in 100,000, or by one in the last "
    "of four or more printed digits."
)


class Point(NamedTuple):
    """How two curves compare at one point."""

    apart: float
    agrees: bool


def distance(old: str, new: str) -> float:
    """Return how far apart two numbers are, as a part of the larger."""
    first, second = float(old), float(new)
    if first == second or (math.isnan(first) and math.isnan(second)):
        return 0
    if not (math.isfinite(first) and math.isfinite(second)):
        return math.inf
    return abs(first - second) / max(abs(first), abs(second))


def is_whole(number: str) -> bool:
    """Tell whether it is a count. Beyond 2**24 every float32 is whole, so it must be spelt so."""
    is_small = float(number).is_integer() and abs(float(number)) < 2**24
    return is_small or number.lstrip("+-").isdigit()


def digits(number: str) -> int:
    return len(Decimal(number).as_tuple().digits)


def agree(old: str, new: str, scale: float = 0) -> bool:
    """`scale` is the size of what they were computed among, which matters near zero."""
    if is_whole(old) and is_whole(new):
        return Decimal(old) == Decimal(new)
    if (apart := distance(old, new)) <= TOLERANCE or math.isinf(apart):
        return apart <= TOLERANCE
    first, second = Decimal(old), Decimal(new)
    # Zeros at the end are often left off, so the longer number shows how they were rounded.
    finer = min(first, second, key=lambda each: each.as_tuple().exponent).as_tuple()
    last_place = Decimal(1).scaleb(int(finer.exponent)) if len(finer.digits) >= 4 else 0
    return abs(first - second) <= max(last_place, 4 * _FLOAT32_STEP * scale)


def widest(curve: Sequence[Point]) -> float:
    return max((step.apart for step in curve if not step.agrees), default=0)


def is_drift(curve: Sequence[Point]) -> bool:
    """Tell whether a curve starts within rounding of another, and leaves it with no jump."""
    start = list(takewhile(lambda step: step.agrees, curve))
    if len(start) < _SHORTEST_START or not any(step.apart for step in start):
        return False
    reached = TOLERANCE
    for step in curve:
        # Once they are well apart, curves may do anything.
        if not step.agrees and step.apart > _LARGEST_JUMP * reached and reached <= HARMLESS_DRIFT:
            return False
        reached = max(reached, min(step.apart, HARMLESS_DRIFT) if step.agrees else step.apart)
    return math.isfinite(reached)
