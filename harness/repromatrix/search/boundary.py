"""Find where a history turns from passing to one particular failure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum


class Mark(Enum):
    GOOD = "passes"
    BAD = "has the failure sought"
    OTHER = "fails in another way"
    SKIP = "cannot be run"


Oracle = Callable[[Sequence[int]], Sequence[Mark]]
"""Marks several positions at once, so that it can try them in parallel."""


@dataclass(frozen=True)
class Boundary:
    last_good: int
    first_bad: int
    """The next that runs and fails, in any way."""
    signature_from: int
    skipped: tuple[int, ...]
    """Those between that cannot be run, any of which may be the true boundary."""

    @property
    def exact(self) -> bool:
        return not self.skipped


def find_boundary(known: Mapping[int, Mark], oracle: Oracle, width: int = 1) -> Boundary:
    """`known` holds at least a GOOD before a BAD. Only those two marks steer the search."""
    marks = dict(known)
    low = min(at for at, mark in marks.items() if mark is Mark.GOOD)
    while True:
        high = min(at for at, mark in marks.items() if mark is Mark.BAD and at > low)
        low = max(at for at, mark in marks.items() if mark is Mark.GOOD and at < high)
        untried = [at for at in range(low + 1, high) if at not in marks]
        if not untried:
            break
        count = min(width, len(untried))
        chosen = [untried[len(untried) * (n + 1) // (count + 1)] for n in range(count)]
        marks.update(zip(chosen, oracle(chosen), strict=True))
    between = range(low + 1, high + 1)
    return Boundary(
        last_good=low,
        first_bad=next(at for at in between if marks[at] is not Mark.SKIP),
        signature_from=high,
        skipped=tuple(at for at in between if marks[at] is Mark.SKIP),
    )


def step_back(bad: int, known: Mapping[int, Mark], oracle: Oracle) -> dict[int, Mark]:
    """Try ever earlier positions, in doubling strides, until one passes or the first is reached."""
    marks = dict(known)
    earlier = [at for at in reversed(range(bad)) if marks.get(at) is not Mark.SKIP]
    reach = 1
    while earlier and not any(marks.get(at) is Mark.GOOD for at in earlier):
        at = earlier[:reach][-1]
        if at not in marks:
            marks[at] = oracle([at])[0]
        if reach >= len(earlier):
            break
        reach = 2 * reach + 1
    return marks
