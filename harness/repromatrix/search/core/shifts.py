"""Find where a number changed, as pure functions of a way to measure it.

A noisy number is only ever compared within blocks of attempts that were made one after another, so
that a machine which grows busy slows every side alike.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Generic, Protocol, TypeVar

from repromatrix.search.core.algorithms import FINE, Boundary, Status, find_boundary

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)
Measure = Callable[[Sequence[T]], Sequence[float | None]]
"""Measures each once. None stands for one that failed, or did not report the number."""

_LOOKS = (6, 8, 12, 16, 24, 32)
"""After how many blocks a difference is tested."""
_ALPHA = 0.01
_LEAST_STEP = 0.28
"""The share of a stretch's change that one boundary must have to be a step, and not a drift."""
_LEAST_EXACT_STEP = 0.1
"""The same for an exact number that stands still beside the boundary."""
_CLEAR_GAP = 0.25
"""The share of a difference that no attempt may fall in, for it to be clear."""
_MOST_VOTES = 21
_MOST_LOST_BLOCKS = 3


@dataclass(frozen=True)
class MeasuredDifference:
    """Two values, which for a noisy number are medians of attempts that were made in turn."""

    before: float
    after: float
    confidence: float
    """One less the chance that noise alone would set them this far apart."""
    attempts: int = 1
    is_clear: bool = False
    """Whether a wide gap parts every attempt of one from every attempt of the other."""

    @property
    def is_real(self) -> bool:
        return self.confidence >= 1 - _ALPHA

    @property
    def ratio(self) -> float | None:
        is_defined = self.before and math.isfinite(self.before) and math.isfinite(self.after)
        return self.after / self.before if is_defined else None


class Scale(Protocol[T_contra]):
    """Compares what can be measured."""

    @property
    def least_share(self) -> float:
        """The smallest share of a change that is worth looking for."""

    @property
    def most_narrowings(self) -> int:
        """How many boundaries are worth what it costs to find them."""

    def compare(self, a: T_contra, b: T_contra, least: float = 0) -> MeasuredDifference | None:
        """Measure two until they differ, or are seen to be nearer than `least`."""

    def side(self, x: T_contra, good: T_contra, bad: T_contra, known: MeasuredDifference) -> Status:
        """Say which of two that are known to differ another is nearer to."""

    def size(self, difference: MeasuredDifference) -> float: ...


def is_same(a: float, b: float) -> bool:
    return a == b or (math.isnan(a) and math.isnan(b))


def distance(a: float, b: float) -> float:
    if is_same(a, b):
        return 0
    return abs(a - b) if math.isfinite(a) and math.isfinite(b) else math.inf


@dataclass(frozen=True)
class ExactScale(Generic[T]):
    """The scale of a number that every attempt gives alike."""

    measure: Measure[T]
    least_share: float = 0.01
    most_narrowings: int = 10

    def compare(self, a: T, b: T, least: float = 0) -> MeasuredDifference | None:
        before, after = self.measure([a, b])
        if before is None or after is None:
            return None
        return MeasuredDifference(before, after, float(not is_same(before, after)))

    def side(self, x: T, good: T, bad: T, known: MeasuredDifference) -> Status:
        (value,) = self.measure([x])
        if value is None:
            return Status.SKIP
        is_good = distance(value, known.before) < distance(value, known.after)
        return Status.GOOD if is_good else Status.BAD

    def size(self, difference: MeasuredDifference) -> float:
        return distance(difference.before, difference.after)


@dataclass(frozen=True)
class NoisyScale(Generic[T]):
    measure: Measure[T]
    by_ratio: bool
    """Whether the number is always positive, as a time is, so that its noise grows with it."""
    least_share: float = 0.2
    most_narrowings: int = 5

    def compare(self, a: T, b: T, least: float = 0) -> MeasuredDifference | None:
        from repromatrix.search.core.rank_tests import p_value  # most searches never need numpy

        firsts: list[float] = []
        seconds: list[float] = []
        found = None
        for first, second in self._blocks([a, b], _LOOKS[-1]):
            firsts.append(first)
            seconds.append(second)
            if len(firsts) in _LOOKS:
                scaled = [list(map(self._scaled, each)) for each in (firsts, seconds)]
                # Each look at the data is another chance to be fooled.
                chance = min(1, p_value(*scaled) * len(_LOOKS) / 2)
                found = MeasuredDifference(
                    median_low(firsts), median_low(seconds), 1 - chance, len(firsts)
                )
                gap = max(map(min, scaled)) - min(map(max, scaled))
                found = replace(found, is_clear=gap > _CLEAR_GAP * self.size(found))
                if found.is_real or self.size(found) < least:
                    break
        return found

    def side(self, x: T, good: T, bad: T, known: MeasuredDifference) -> Status:
        direction = 1 if known.after > known.before else -1
        # Ends that were slow to differ are noisy, and so is each vote.
        needed = 2 if known.is_clear else 3 if known.attempts <= _LOOKS[1] else 5
        lead = votes = 0
        for block in self._blocks([good, x, bad], _MOST_VOTES):
            low, value, high = map(self._scaled, block)
            lead += 1 if (value - (low + high) / 2) * direction > 0 else -1
            votes += 1
            if abs(lead) == needed:
                break
        return Status.SKIP if not votes else Status.BAD if lead > 0 else Status.GOOD

    def guess(
        self, x: T, first: float | None, bad: T, known: MeasuredDifference, bads: Sequence[float]
    ) -> Status | None:
        """Place `x` by its `first` value and at most two more attempts, if the noise allows that.

        A busy machine may spoil any one attempt. So `x` is good if the better of two lies well
        beyond all the values that the bad side has had, which are `bads`.
        """

        def share(value: float | None) -> float:
            start, end = self._scaled(known.before), self._scaled(known.after)
            return math.inf if value is None else (self._scaled(value) - start) / (end - start)

        limit = min(0.5, (1 - _CLEAR_GAP) * min(map(share, bads)))
        if first is None or limit <= 0:
            return Status.SKIP if first is None else None
        best = share(first)
        if best >= limit:
            best = min(best, share(self.measure([x])[0]))
        if best < 1.5:
            return Status.GOOD if best < limit else Status.BAD
        # Either it is worse than the bad side, or by now the machine slows that one too.
        gain = share(self.measure([bad])[0]) - best
        return Status.GOOD if gain > 0.5 else Status.OTHER if gain < -0.5 else Status.BAD

    def size(self, difference: MeasuredDifference) -> float:
        return abs(self._scaled(difference.after) - self._scaled(difference.before))

    def _scaled(self, value: float) -> float:
        value = max(-1e300, min(value, 1e300))
        return math.log(max(value, 1e-300)) if self.by_ratio else value

    def _blocks(self, items: Sequence[T], count: int) -> Iterator[list[float]]:
        """Yield a value of each item, time after time, measured in an order that turns."""
        made = lost = 0
        while made < count and lost - made < _MOST_LOST_BLOCKS:
            turn = (made + lost) % len(items)
            values = list(self.measure([*items[turn:], *items[:turn]]))
            block = [x for x in (*values[-turn:], *values[:-turn]) if x is not None]
            if len(block) < len(items):
                lost += 1
            else:
                made += 1
                yield [math.inf if math.isnan(x) else x for x in block]


@dataclass(frozen=True)
class Jump:
    boundary: Boundary
    difference: MeasuredDifference


@dataclass(frozen=True)
class Stretch:
    low: int
    high: int
    difference: MeasuredDifference
    part_of: "Stretch | None" = None
    """The stretch that was cut in two here, since it had no jump in its middle."""


@dataclass(frozen=True)
class Shifts:
    """What makes up a change. Each list is in the order of the history."""

    jumps: list[Jump]
    drifts: list[Stretch]
    """The number moves over these with no one boundary to blame."""
    unsearched: list[Stretch]
    """It moves within these too, and the search ended before it found where."""
    main: Jump | None = None
    """The jump to blame for the difference between the ends."""


def find_shifts(scale: Scale[int], whole: Stretch, resolution: int = FINE) -> Shifts:
    """Narrow the stretch with the largest change, and then what is left on either side."""
    least = scale.least_share * scale.size(whole.difference)

    def changing(low: int, high: int) -> list[Stretch]:
        found = scale.compare(low, high, least) if low != high else None
        is_large = found and found.is_real and scale.size(found) >= least
        return [Stretch(low, high, found)] if found and is_large else []

    pending, jumps, drifts = [whole], list[Jump](), list[Stretch]()
    narrowings = 0
    while pending and narrowings < scale.most_narrowings:
        stretch = max(pending, key=lambda each: scale.size(each.difference))
        pending.remove(stretch)
        narrowings += 1
        boundary, outer = _narrow(scale, stretch, resolution), stretch.part_of
        before, after = boundary.last_good, boundary.first_bad
        enough = _LEAST_STEP * scale.size((outer or stretch).difference)
        # New attempts, since those that steered the search were chosen for how they came out.
        # Two ends with nothing between them were not chosen.
        is_given = stretch is whole and whole.high - whole.low == 1 and whole.difference.is_clear
        jump = whole.difference if is_given else scale.compare(before, after, enough / 2)
        is_jump = jump and jump.is_real and scale.size(jump) >= enough
        if jump and not is_jump and isinstance(scale, ExactScale):
            is_jump = _stands_out(scale, Jump(boundary, jump), outer or stretch)
        if outer and not is_jump:
            others = [each for each in pending if each.part_of is outer]
            has_jump = any(outer.low <= x.boundary.last_good < outer.high for x in jumps)
            drifts.append(stretch if has_jump else outer)
            pending = [each for each in pending if has_jump or each not in others]
            continue
        rests = changing(stretch.low, before) + changing(after, stretch.high)
        if jump and is_jump:
            jumps.append(Jump(boundary, jump))
            if _away(scale, whole, jump.after) < least and whole.high > after:
                narrowings = 0  # it is back where it began, so all that counts is still to come
        elif len(rests) == 2:  # a drift, or the level between two jumps
            rests = [replace(each, part_of=stretch) for each in rests]
        elif not rests:  # noise misled the search, or made up the change
            rests = changing(stretch.low, stretch.high)
        pending += rests
    jumps.sort(key=lambda jump: jump.boundary.last_good)
    for stretches in (drifts, pending):
        stretches.sort(key=lambda stretch: stretch.low)
    return Shifts(jumps, drifts, pending, _main_jump(scale, whole, jumps, [*drifts, *pending]))


def _stands_out(scale: Scale[int], jump: Jump, stretch: Stretch) -> bool:
    """Tell one of several like steps from a drift, which moves on both sides of a boundary too."""
    size = scale.size(jump.difference)
    if size < _LEAST_EXACT_STEP * scale.size(stretch.difference):
        return False
    starts = (jump.boundary.last_good - 1, jump.boundary.first_bad)
    beside = (scale.compare(at, at + 1) for at in starts if stretch.low <= at < stretch.high)
    return any(each and scale.size(each) < _LEAST_EXACT_STEP * size for each in beside)


def _away(scale: Scale[int], whole: Stretch, value: float) -> float:
    """Return how far a value is from the good end's."""
    return scale.size(replace(whole.difference, after=value))


def _main_jump(
    scale: Scale[int], whole: Stretch, jumps: Sequence[Jump], others: Sequence[Stretch]
) -> Jump | None:
    """Return the jump that does most of the change, counting only what no later one undoes."""
    ceiling, lasting = _away(scale, whole, whole.difference.after), []
    for jump in reversed(jumps):
        later = (x.difference.after for x in others if x.low >= jump.boundary.first_bad)
        ceiling = min([ceiling, *(_away(scale, whole, value) for value in later)])
        before, after = (
            _away(scale, whole, x) for x in (jump.difference.before, jump.difference.after)
        )
        if min(after, ceiling) > before:
            lasting.append((min(after, ceiling) - before, jump))
        ceiling = min(ceiling, before)
    largest = max((size for size, _ in lasting), default=0)
    # Of jumps that are about as large, the first is the one to stay behind.
    return next((jump for size, jump in reversed(lasting) if size >= 0.75 * largest), None)


def _narrow(scale: Scale[int], stretch: Stretch, resolution: int) -> Boundary:
    low, high = stretch.low, stretch.high

    def oracle(positions: Sequence[int]) -> list[Status]:
        return [scale.side(at, low, high, stretch.difference) for at in positions]

    return find_boundary({low: Status.GOOD, high: Status.BAD}, oracle, resolution=resolution)
