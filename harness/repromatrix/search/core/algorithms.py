"""The searches as pure functions of an oracle: bisection, and shrinking a set of changes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import pairwise
from typing import TypeVar

_T = TypeVar("_T")


class Status(Enum):
    """What one step of a history tells a search."""

    GOOD = "passes"
    BAD = "has the failure sought"
    OTHER = "fails in another way"
    SKIP = "cannot be run"


Oracle = Callable[[Sequence[int]], Sequence[Status]]
"""Judges several positions at once, so that it can try them in parallel."""


FINE, COARSE = 64, 12
"""How long a stretch of SKIP may be and still be tried whole. Longer ones are sampled."""


@dataclass(frozen=True)
class Boundary:
    last_good: int
    first_bad: int
    """The next position that runs and fails, in any way."""
    signature_from: int
    skipped: tuple[int, ...]
    """The positions between that cannot be run, any of which may be the true boundary."""
    untried: int
    """How many positions up to `signature_from` were not tried."""
    is_tight: bool = True
    """Whether nothing is left to try between `last_good` and `first_bad`."""

    @property
    def exact(self) -> bool:
        return self.is_tight and not self.skipped


def boundary_in(statuses: Mapping[int, Status], resolution: int = FINE) -> Boundary:
    """Return the boundary as far as it is known. `statuses` has a GOOD before a BAD."""
    low = min(at for at, status in statuses.items() if status is Status.GOOD)
    high = min(at for at, status in statuses.items() if status is Status.BAD and at > low)
    low = max(at for at, status in statuses.items() if status is Status.GOOD and at < high)
    between = sorted(at for at in statuses if low < at <= high)
    first_bad = next(at for at in between if statuses[at] is not Status.SKIP)
    return Boundary(
        last_good=low,
        first_bad=first_bad,
        signature_from=high,
        skipped=tuple(at for at in between if statuses[at] is Status.SKIP),
        untried=high - low - len(between),
        is_tight=not _gaps_to_try(statuses, low, first_bad, resolution),
    )


def find_boundary(
    known: Mapping[int, Status],
    oracle: Oracle,
    width: int = 1,
    resolution: int = FINE,
    error_at: Callable[[int], object] = lambda _: None,
) -> Boundary:
    """Narrow `known`, which has a GOOD before a BAD. Only those two steer the search.

    Between two positions that fail alike, by `error_at`, all are taken to fail so. Between two
    that do not, one error may have been mended before the other began.
    """
    statuses = dict(known)
    while True:
        found = boundary_in(statuses, resolution)
        later = sorted(at for at in statuses if found.first_bad <= at <= found.signature_from)
        gaps = _gaps_to_try(statuses, found.last_good, found.first_bad, resolution) or [
            range(before + 1, after)
            for before, after in pairwise(later)
            if after - before > 1
            and (statuses[before] is not statuses[after] or error_at(before) != error_at(after))
        ]
        if not (gaps := gaps[:width]):
            return found
        chosen = [at for gap in gaps for at in spread(gap, width // len(gaps))]
        statuses.update(zip(chosen, oracle(chosen), strict=True))


def strides(items: Sequence[_T]) -> list[_T]:
    """Return the 1st, 3rd, 7th and so on of some items, and the last."""
    return [items[: 2**n - 1][-1] for n in range(1, len(items).bit_length() + 1)]


def step_back(bad: int, known: Mapping[int, Status], oracle: Oracle) -> dict[int, Status]:
    """Look for a pass in doubling strides, and failing that, in what they jumped over."""
    statuses = {bad: Status.BAD, **known}
    earlier = [at for at in reversed(range(bad)) if statuses.get(at) is not Status.SKIP]
    while not any(statuses.get(at) is Status.GOOD for at in earlier):
        if untried := set(strides(earlier)) - statuses.keys():
            at = max(untried)
        elif gaps := _gaps_to_try(statuses, 0, bad, COARSE):
            (at,) = spread(gaps[0], 1)
        else:
            break
        (statuses[at],) = oracle([at])
    return statuses


def first_good(
    starts: Sequence[int], before: Hashable, how: Callable[[int], Hashable]
) -> int | None:
    """Return the first position from 0 that is GOOD, where what precedes 0 failed as `before`.

    `how` gives GOOD, or else any value that stands for a way of failing. The starts are tried
    until one is GOOD. Then the gaps are halved whose two sides differ, since one fault may have
    been mended there before the next began. Between two that fail alike, all are taken to fail so.
    """
    seen = {-1: before}
    for at in dict.fromkeys(starts):
        seen[at] = how(at)
        if seen[at] is Status.GOOD:
            break
    guesses = COARSE
    while True:
        first = min((at for at in seen if seen[at] is Status.GOOD), default=None)
        tried = sorted(at for at in seen if first is None or at <= first)
        gaps = [range(a + 1, b) for a, b in pairwise(tried) if b - a > 1 and seen[a] != seen[b]]
        if gaps and gaps[-1].stop == first:
            (at,) = spread(gaps[-1], 1)
        elif gaps and guesses:
            (at,) = spread(gaps[0], 1)
            guesses -= 1
        else:
            return first
        seen[at] = how(at)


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


def spread(gap: Sequence[int], count: int) -> list[int]:
    """Return up to `count` positions that cut a gap into equal parts."""
    count = min(count, len(gap))
    return [gap[len(gap) * (n + 1) // (count + 1)] for n in range(count)]


Changes = tuple[str, ...]
ChangesOracle = Callable[[Sequence[Changes]], Sequence[Status]]
Complete = Callable[[frozenset[str]], frozenset[str]]
"""Adds to some changes the others without which they cannot be installed."""


@dataclass(frozen=True)
class Minimal:
    culprits: Changes
    prerequisites: Changes
    """Changes without which the culprits do not install or run, so that they prove nothing."""


def minimize(
    changes: Sequence[str], oracle: ChangesOracle, width: int = 1, complete: Complete = frozenset
) -> Minimal:
    """Shrink changes that fail together, and pass when none is made, until none can be spared.

    Every set that is tried holds what its members need. Changes that need each other move as one,
    and are blamed together.
    """
    statuses = {frozenset[str](): Status.GOOD, frozenset(changes): Status.BAD}
    complete = cache(complete)

    def judge(sets: Sequence[frozenset[str]]) -> list[Status]:
        untried = [each for each in dict.fromkeys(sets) if each not in statuses]
        ordered = [tuple(x for x in changes if x in each) for each in untried]
        statuses.update(zip(untried, oracle(ordered) if untried else (), strict=True))
        return [statuses[each] for each in sets]

    def with_first(counts: Sequence[int]) -> list[Status]:
        found = judge([complete(failing.union(rest[:n])) for n in counts])
        return [each if each is Status.BAD else Status.GOOD for each in found]

    failing, rest = frozenset[str](), list(changes)
    while rest and judge([failing]) != [Status.BAD]:
        ends = {0: Status.GOOD, len(rest): Status.BAD}
        last = find_boundary(ends, with_first, width).last_good
        enough = complete(failing.union(rest[: last + 1]))
        failing = complete(failing | {rest[last]})
        rest = [each for each in rest if each in enough and each not in failing]
    # Only now is it asked what single changes need, since there may be hundreds of the others.
    needs = {each: complete(frozenset([each])) for each in changes if each in failing}

    def without(change: str) -> frozenset[str]:
        return frozenset(each for each in failing if change not in needs[each])

    while smaller := next(
        (without(x) for x in needs if x in failing and judge([without(x)]) == [Status.BAD]), None
    ):
        failing = smaller
    kept = [each for each in needs if each in failing]
    free = [x for x in kept if all(other in needs[x] for other in kept if x in needs[other])]
    # Where none passes alone, they can only be blamed together.
    culprits = [x for x in free if statuses[without(x)] is Status.GOOD] or free
    return Minimal(tuple(culprits), tuple(x for x in kept if x not in culprits))
