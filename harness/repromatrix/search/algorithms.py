"""The searches as pure functions of an oracle: bisection, and delta debugging."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise


class Status(Enum):
    """What one step of a history tells a search."""

    GOOD = "passes"
    BAD = "has the failure sought"
    OTHER = "fails in another way"
    SKIP = "cannot be run"


Oracle = Callable[[Sequence[int]], Sequence[Status]]
"""Judges several positions at once, so that it can try them in parallel."""


FINE, COARSE = 64, 12
"""How long a stretch of OTHER or SKIP may be and still be tried whole. Longer ones are sampled."""


@dataclass(frozen=True)
class Boundary:
    last_good: int
    first_bad: int
    """The next position that runs and fails, in any way."""
    signature_from: int
    skipped: tuple[int, ...]
    """The positions between that cannot be run, any of which may be the true boundary."""
    untried: int
    """How many positions between were passed over in a long stretch of OTHER or SKIP."""

    @property
    def exact(self) -> bool:
        return not self.skipped


def find_boundary(
    known: Mapping[int, Status], oracle: Oracle, width: int = 1, resolution: int = FINE
) -> Boundary:
    """Narrow `known`, which has a GOOD before a BAD. Only those two steer the search."""
    statuses = dict(known)
    low = min(at for at, status in statuses.items() if status is Status.GOOD)
    while True:
        high = min(at for at, status in statuses.items() if status is Status.BAD and at > low)
        low = max(at for at, status in statuses.items() if status is Status.GOOD and at < high)
        gaps = _gaps_to_try(statuses, low, high, resolution)[:width]
        if not gaps:
            break
        chosen = [at for gap in gaps for at in _spread(gap, width // len(gaps))]
        statuses.update(zip(chosen, oracle(chosen), strict=True))
    between = [at for at in range(low + 1, high + 1) if at in statuses]
    return Boundary(
        last_good=low,
        first_bad=next(at for at in between if statuses[at] is not Status.SKIP),
        signature_from=high,
        skipped=tuple(at for at in between if statuses[at] is Status.SKIP),
        untried=high - low - len(between),
    )


def step_back(bad: int, known: Mapping[int, Status], oracle: Oracle) -> dict[int, Status]:
    """Look for a pass in doubling strides, and failing that, in what they jumped over."""
    statuses = {bad: Status.BAD, **known}
    earlier = [at for at in reversed(range(bad)) if statuses.get(at) is not Status.SKIP]
    strides = {earlier[: 2**n - 1][-1] for n in range(1, len(earlier).bit_length() + 1)}
    while not any(statuses.get(at) is Status.GOOD for at in earlier):
        if untried := strides - statuses.keys():
            at = max(untried)
        elif gaps := _gaps_to_try(statuses, 0, bad, COARSE):
            (at,) = _spread(gaps[0], 1)
        else:
            break
        (statuses[at],) = oracle([at])
    return statuses


def _gaps_to_try(
    statuses: Mapping[int, Status], low: int, high: int, resolution: int
) -> list[range]:
    """Return the untried gaps: those where the status changes, latest first, then the widest."""
    changing, uniform = [], []
    for before, after in pairwise(sorted(at for at in statuses if low <= at <= high)):
        gap = range(before + 1, after)
        if not gap:
            continue
        if statuses[before] is not statuses[after]:
            changing.append(gap)
        elif statuses[before] is not Status.BAD and len(gap) * resolution >= high - low - 1:
            uniform.append(gap)
    return [*reversed(changing), *sorted(uniform, key=len, reverse=True)]


def _spread(gap: range, count: int) -> list[int]:
    count = min(count, len(gap))
    return [gap[len(gap) * (n + 1) // (count + 1)] for n in range(count)]


Changes = tuple[str, ...]
ChangesOracle = Callable[[Sequence[Changes]], Sequence[Status]]


@dataclass(frozen=True)
class Minimal:
    culprits: Changes
    prerequisites: Changes
    """Changes without which the culprits do not install or run, so that they prove nothing."""


def minimize(changes: Sequence[str], oracle: ChangesOracle, width: int = 1) -> Minimal:
    """Shrink changes that fail together, and pass when none is made, until none can be spared."""
    statuses: dict[Changes, Status] = {(): Status.GOOD}

    def first_that_fails(candidates: list[Changes]) -> Changes | None:
        for start in range(0, len(candidates), width):
            batch = candidates[start : start + width]
            if untried := [each for each in batch if each not in statuses]:
                statuses.update(zip(untried, oracle(untried), strict=True))
            if failing := [each for each in batch if statuses[each] is Status.BAD]:
                return failing[0]
        return None

    current, parts = tuple(changes), 2
    while len(current) > 1:
        pieces = list(_split(current, parts))
        if smaller := first_that_fails(pieces if parts <= 4 else []):
            current, parts = smaller, 2
        elif smaller := first_that_fails([_without(current, piece) for piece in pieces]):
            current, parts = smaller, max(parts - 1, 2)
        elif parts >= len(current):
            break
        else:
            parts = min(2 * parts, len(current))
    proven = tuple(each for each in current if statuses[_without(current, (each,))] is Status.GOOD)
    # Where none passes alone, they can only be blamed together.
    return Minimal(proven or current, _without(current, proven) if proven else ())


def _split(changes: Changes, parts: int) -> Iterator[Changes]:
    parts = min(parts, len(changes))
    for number in range(parts):
        yield changes[len(changes) * number // parts : len(changes) * (number + 1) // parts]


def _without(changes: Changes, piece: Changes) -> Changes:
    return tuple(each for each in changes if each not in piece)
