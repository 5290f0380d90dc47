"""Find where a history turns from passing to one particular failure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise


class Mark(Enum):
    GOOD = "passes"
    BAD = "has the failure sought"
    OTHER = "fails in another way"
    SKIP = "cannot be run"


Oracle = Callable[[Sequence[int]], Sequence[Mark]]
"""Marks several positions at once, so that it can try them in parallel."""


FINE, COARSE = 64, 12
"""Resolutions: a stretch that steers nothing is tried whole up to this length, and then sampled."""


@dataclass(frozen=True)
class Boundary:
    last_good: int
    first_bad: int
    """The next that runs and fails, in any way."""
    signature_from: int
    skipped: tuple[int, ...]
    """Those between that cannot be run, any of which may be the true boundary."""
    untried: int
    """How many between were passed over, amid others that steer nothing."""

    @property
    def exact(self) -> bool:
        return not self.skipped


def find_boundary(
    known: Mapping[int, Mark], oracle: Oracle, width: int = 1, resolution: int = FINE
) -> Boundary:
    """`known` holds at least a GOOD before a BAD. Only those two marks steer the search."""
    marks = dict(known)
    low = min(at for at, mark in marks.items() if mark is Mark.GOOD)
    while True:
        high = min(at for at, mark in marks.items() if mark is Mark.BAD and at > low)
        low = max(at for at, mark in marks.items() if mark is Mark.GOOD and at < high)
        gaps = _gaps_to_try(marks, low, high, resolution)[:width]
        if not gaps:
            break
        chosen = [at for gap in gaps for at in _spread(gap, width // len(gaps))]
        marks.update(zip(chosen, oracle(chosen), strict=True))
    between = [at for at in range(low + 1, high + 1) if at in marks]
    return Boundary(
        last_good=low,
        first_bad=next(at for at in between if marks[at] is not Mark.SKIP),
        signature_from=high,
        skipped=tuple(at for at in between if marks[at] is Mark.SKIP),
        untried=high - low - len(between),
    )


def step_back(bad: int, known: Mapping[int, Mark], oracle: Oracle) -> dict[int, Mark]:
    """Look for a pass in doubling strides, and failing that, in what they jumped over."""
    marks = {bad: Mark.BAD, **known}
    earlier = [at for at in reversed(range(bad)) if marks.get(at) is not Mark.SKIP]
    strides = {earlier[: 2**n - 1][-1] for n in range(1, len(earlier).bit_length() + 1)}
    while not any(marks.get(at) is Mark.GOOD for at in earlier):
        if untried := strides - marks.keys():
            at = max(untried)
        elif gaps := _gaps_to_try(marks, 0, bad, COARSE):
            (at,) = _spread(gaps[0], 1)
        else:
            break
        (marks[at],) = oracle([at])
    return marks


def _gaps_to_try(marks: Mapping[int, Mark], low: int, high: int, resolution: int) -> list[range]:
    """First those in which the mark changes, the latest first; then the widest of the others."""
    changing, uniform = [], []
    for before, after in pairwise(sorted(at for at in marks if low <= at <= high)):
        gap = range(before + 1, after)
        if not gap:
            continue
        if marks[before] is not marks[after]:
            changing.append(gap)
        elif marks[before] is not Mark.BAD and len(gap) * resolution >= high - low - 1:
            uniform.append(gap)
    return [*reversed(changing), *sorted(uniform, key=len, reverse=True)]


def _spread(gap: range, count: int) -> list[int]:
    count = min(count, len(gap))
    return [gap[len(gap) * (n + 1) // (count + 1)] for n in range(count)]
