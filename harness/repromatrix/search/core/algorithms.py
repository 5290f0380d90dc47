"""The searches as pure functions of an oracle: bisection, and shrinking a set of changes."""

from collections.abc import Callable, Collection, Mapping, Sequence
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
Needs = Mapping[str, Collection[str]]
"""For a change, all the others without which it cannot be installed."""


@dataclass(frozen=True)
class Minimal:
    culprits: Changes
    prerequisites: Changes
    """Changes without which the culprits do not install or run, so that they prove nothing."""


def minimize(
    changes: Sequence[str], oracle: ChangesOracle, width: int = 1, needs: Needs | None = None
) -> Minimal:
    """Shrink changes that fail together, and pass when none is made, until none can be spared.

    Every set that is tried holds what its members need. Changes that need each other move as one,
    and go by the first of them.
    """
    closure = {each: {each, *(needs or {}).get(each, ())} for each in changes}
    statuses = {frozenset[str](): Status.GOOD, frozenset(changes): Status.BAD}

    def judge(sets: Sequence[frozenset[str]]) -> list[Status]:
        untried = [each for each in dict.fromkeys(sets) if each not in statuses]
        ordered = [tuple(x for x in changes if x in each) for each in untried]
        statuses.update(zip(untried, oracle(ordered) if untried else (), strict=True))
        return [statuses[each] for each in sets]

    def without(applied: frozenset[str], change: str) -> frozenset[str]:
        return frozenset(each for each in applied if change not in closure[each])

    # In this order, each change comes after all that it needs.
    units = {frozenset(closure[each]): each for each in reversed(changes)}
    order = sorted(units.values(), key=lambda each: (len(closure[each]), changes.index(each)))
    failing, rest = frozenset[str](), order
    while rest and judge([failing]) != [Status.BAD]:
        sets = [failing.union(*map(closure.__getitem__, rest[:n])) for n in range(len(rest) + 1)]
        last = _first_to_fail(sets, judge, width) - 1
        failing |= closure[rest[last]]
        rest = [each for each in rest[:last] if each not in failing]
    while smaller := [
        each
        for each in (without(failing, x) for x in order if x in failing)
        if judge([each]) == [Status.BAD]
    ]:
        failing = smaller[0]
    kept = [each for each in changes if each in failing and each in order]
    free = [x for x in kept if not any(x in closure[other] for other in kept if other != x)]
    # Where none passes alone, they can only be blamed together.
    culprits = [x for x in free if statuses[without(failing, x)] is Status.GOOD] or free
    return Minimal(tuple(culprits), tuple(x for x in changes if x in failing and x not in culprits))


def _first_to_fail(
    sets: Sequence[frozenset[str]],
    judge: Callable[[Sequence[frozenset[str]]], list[Status]],
    width: int,
) -> int:
    """Bisect growing sets, of which the last fails and the first does not."""

    def oracle(positions: Sequence[int]) -> list[Status]:
        found = judge([sets[at] for at in positions])
        return [each if each is Status.BAD else Status.GOOD for each in found]

    return find_boundary({0: Status.GOOD, len(sets) - 1: Status.BAD}, oracle, width).first_bad
