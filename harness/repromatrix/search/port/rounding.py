"""Tell whether two printed numbers differ by more than rounding."""

import math
from collections.abc import Sequence
from decimal import Decimal

TOLERANCE = 1e-5
"""About a hundred of float32's steps, which a sum in another order may well take."""
HARMLESS_DRIFT = 1e-3
_FLOAT32_STEP = 2**-23
_SHORTEST_DRIFT, _LARGEST_JUMP = 3, 30
IN_WORDS = (
    "Whole numbers must be equal; others may differ by 1 part in 100,000, or by one in the last "
    "of four or more printed digits."
)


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


def is_drift(distances: Sequence[float]) -> bool:
    """Tell whether a curve starts within rounding of another, and leaves it with no jump."""
    start = distances[:_SHORTEST_DRIFT]
    if len(distances) <= _SHORTEST_DRIFT or max(start) > TOLERANCE:
        return False
    reached = 0.0
    for each in distances:
        # Far from its start a curve may do anything, but a change that starts late is no rounding.
        if reached <= HARMLESS_DRIFT and each > _LARGEST_JUMP * max(reached, TOLERANCE):
            return False
        reached = max(reached, each)
    return math.isfinite(reached)
