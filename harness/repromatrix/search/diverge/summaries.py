"""Estimate how far apart two values are from their summaries, and say what rounding explains."""

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

_BITS = {"float64": 52, "float32": 23, "float16": 10, "bfloat16": 7}
_BITS |= {"complex128": 52, "complex64": 23, "float128": 52}
_FINER = 30
LEAST_GAP = 1e-17
"""Stands for a difference in the last bits, which the sums of a sketch may swallow."""
_SHARE_OF_BITS = 0.6
"""Rounding may spoil the rest: for float32, that allows 7 parts in 100,000."""


class ValueSummary(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    digest: int
    sketch: list[float]
    """A single number itself. For an array, its norm and some sums with fixed random weights."""
    odd: tuple[int, ...]
    """How many NaNs, positive infinities and negative ones it has. Empty if it has none."""

    @classmethod
    def read(cls, fields: list[Any]) -> "ValueSummary":
        dtype, shape, digest, sketch, odd = fields
        return cls(dtype, tuple(shape), digest, sketch, tuple(odd))

    @property
    def number(self) -> float | None:
        if self.shape or len(self.sketch) != 1:
            return None
        return bool(self.sketch[0]) if self.dtype == "bool" else self.sketch[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_discrete(self) -> bool:
        return "float" not in self.dtype and "complex" not in self.dtype

    @property
    def type_name(self) -> str:
        return self.dtype + (f"[{','.join(map(str, self.shape))}]" if self.shape else "")

    @property
    def could_recur_by_chance(self) -> bool:
        """Tell whether it has so few digits that a clock or a draw might well give it twice."""
        if self.is_discrete:
            return self.size <= 8
        return self.number is not None and float(f"{self.number:.6g}") == self.number


Agree = Callable[[ValueSummary, ValueSummary], bool]


class GapSize(NamedTuple):
    absolute: float
    relative: float


def gap(good: ValueSummary, bad: ValueSummary) -> GapSize:
    """Return the norm of the difference. For arrays it is an estimate, good to a small factor."""
    if good.digest == bad.digest:
        return GapSize(0, 0)
    if (good.shape, good.odd, len(good.sketch)) != (bad.shape, bad.odd, len(bad.sketch)):
        return GapSize(math.inf, 1)
    if good.number is not None and good.odd:
        return GapSize(0, 0)
    first = 0 if good.number is not None else 1
    changes = [x - y for x, y in zip(good.sketch[first:], bad.sketch[first:], strict=True)]
    absolute = math.hypot(*changes) / math.sqrt(len(changes))
    absolute = max(absolute, abs(abs(good.sketch[0]) - abs(bad.sketch[0])))
    scale = max(abs(good.sketch[0]), abs(bad.sketch[0]))
    absolute = max(absolute, scale * LEAST_GAP if good.dtype == bad.dtype else 0)
    relative = absolute / scale if scale else 0
    return GapSize(absolute, relative) if math.isfinite(relative) else GapSize(math.inf, 1)


def tolerance(good: ValueSummary, bad: ValueSummary) -> float:
    """Return the relative difference that rounding may make. Whole numbers have none."""
    if good.is_discrete or bad.is_discrete:
        return 0
    bits = min(_BITS.get(each.dtype, 3) for each in (good, bad))
    # `float(loss)` is a float64 with only float32's precision.
    numbers = [each.number for each in (good, bad)]
    if bits > _BITS["float32"] and all(x is not None and _fits_float32(x) for x in numbers):
        bits = _BITS["float32"]
    return float(2 ** (-bits * _SHARE_OF_BITS))


def within_rounding(good: ValueSummary, bad: ValueSummary) -> bool:
    if good.digest == bad.digest:
        return True
    allowed = tolerance(good, bad)
    return good.dtype == bad.dtype and bool(allowed) and gap(good, bad).relative <= allowed


def agreement_finer_than(observed: tuple[ValueSummary, ValueSummary] | None) -> Agree:
    """Return a test of agreement that allows for rounding, and that these two would fail."""
    limit = gap(*observed).relative / _FINER if observed else math.inf

    def agree(good: ValueSummary, bad: ValueSummary) -> bool:
        return are_equal(good, bad) or (
            within_rounding(good, bad) and gap(good, bad).relative < limit
        )

    return agree


def are_equal(good: ValueSummary, bad: ValueSummary) -> bool:
    return good.digest == bad.digest


def _fits_float32(number: float) -> bool:
    is_fraction = abs(number) < 2**24 and not float(number).is_integer()
    return is_fraction and struct.unpack("f", struct.pack("f", number))[0] == number
