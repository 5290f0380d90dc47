"""Run both sides again until a difference is pinned to one visit, and seen to be no chance."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from repromatrix.search.core.experiment import Experiment
from repromatrix.search.diverge.comparison import Comparison, Noise, recalled_tracks
from repromatrix.search.diverge.growth import GapJump, find_jump, steps_of
from repromatrix.search.diverge.partings import WAY, Parting, Stream, unseen_ends, unshared
from repromatrix.search.diverge.recording import Recording
from repromatrix.search.diverge.sides import Fetch, Order, Side, record_of, reseeding

_THOROUGH = 10
_MOST_PASSES = 16
_REPEATS = 5
"""A coin that is tossed on each side comes out so in one search of 500."""
_LEAVES_IN_A_WINDOW = 20_000


@dataclass(frozen=True)
class Pinpointed:
    parting: Parting
    comparison: Comparison
    """Of the two runs in which it was fetched."""
    order: Order


class Locator:
    def __init__(self, good: Side, bad: Side, experiment: Experiment) -> None:
        self._sides, self._experiment = (good, bad), experiment
        self.noise = Noise()
        self.noise.learn(good.label, good.records)
        self._whole = good.records[0], bad.records[0]
        self._recalled = recalled_tracks(*self._whole)
        self._ignored: set[Stream] = set()
        self._windows: dict[str, tuple[int, int, int]] = {}
        self._passes = 0
        self.unsettled: list[Parting] = []
        """Differences that further runs neither confirmed nor showed to be noise."""

    @property
    def overview(self) -> Comparison:
        """The comparison of two runs from start to end, given all the noise seen so far."""
        return self._compare(*self._whole)

    def fill_gaps(self, *, of_sampling: bool) -> None:
        """Run both to the end again, if the first runs left visits that were never compared."""
        ends = unseen_ends(*self._whole)
        is_sampled = any(each.sampled_tracks for each in self._whole)
        if (ends or (of_sampling and is_sampled)) and self._whole[0] is self._sides[0].records[0]:
            self._windows |= {name: (end, end + 1, 1) for name, end in ends.items()}
            share = _THOROUGH if of_sampling else Order.share
            self._whole = self._run(Order(share=share), "to the end")[1]

    def locate(self, *, of_ways: bool) -> Pinpointed | None:
        comparison, order = self.overview, Order()
        for _ in range(_MOST_PASSES):
            parting = comparison.first(of_ways=of_ways)
            if parting is None and order.fetch:
                # What was fetched was noise, or nothing. The runs to the end may have more.
                stream = order.fetch.track, order.fetch.path or WAY
                explained = (*comparison.unaligned, *(x.parting for x in comparison.excused))
                if all(each.stream != stream for each in explained):
                    self.unsettled += [x for x in self.overview.real if x.stream == stream]
                self._ignored.add(stream)
                comparison, order = self.overview, Order()
                continue
            if parting is None:
                return None
            earlier = [
                each
                for each in (*comparison.real, *comparison.unaligned)
                if each.since <= parting.when and not each.is_exact
                if (each.path == WAY) == of_ways or each.track.callee
            ]
            fetch = Fetch(parting.track.name, parting.count, parting.path or None)
            is_coin = parting.could_be_chance and all(
                x.is_discrete for x in parting.summaries or ()
            )
            is_doubtful = is_coin or reseeding(self._sides, 0)
            repeats = _REPEATS if is_doubtful or comparison.may_be_chance(parting) else 2
            is_settled = not earlier and self._times_seen(parting) >= repeats
            if is_settled and (order.fetch == fetch or of_ways):
                return Pinpointed(parting, comparison, order)
            self._widen(earlier)
            order, pair = self._run(Order(share=_THOROUGH, fetch=fetch), _up_to(parting))
            comparison = self._compare(*pair)
        self.unsettled += filter(None, [self.overview.first(of_ways=of_ways)])
        return None

    def locate_jump(self, dismissed: Collection[Stream]) -> tuple[GapJump, Pinpointed] | None:
        comparison, order = self.overview, Order()
        for _ in range(_MOST_PASSES):
            if not (jump := find_jump(comparison, dismissed)):
                return None
            parting = jump.step.at
            fetch = Fetch(parting.track.name, parting.count, parting.path)
            if parting.is_exact and order.fetch == fetch:
                return jump, Pinpointed(parting, comparison, order)
            steps = (each.at for each in steps_of(comparison) if not each.at.is_exact)
            self._widen(x for x in steps if x.since <= parting.when and x.when > parting.since)
            order, pair = self._run(Order(fetch=fetch), _up_to(parting))
            comparison = self._compare(*pair)
        return None

    def first_reshaped(self) -> Parting | None:
        """Return the first value that only one side has, unless chance may be the reason."""
        overview = self.overview
        noisy = (*unshared(*self._sides[0].records[:2]), *(x.parting for x in overview.excused))
        if any(each.path == WAY for each in noisy):
            return None
        tracks = {each.track.name for each in noisy}
        found = (x for x in unshared(*self._whole) if x.is_reshaped and overview.is_aligned(x))
        steady = (each for each in found if each.track.name not in tracks)
        return min(steady, key=lambda each: each.when, default=None)

    def with_part(self, located: Pinpointed, part: int) -> Pinpointed:
        """Fetch another part of an array that is too large to come whole."""
        assert located.order.fetch
        order = replace(located.order, fetch=replace(located.order.fetch, part=part))
        order, pair = self._run(order, _up_to(located.parting))
        return Pinpointed(located.parting, self._compare(*pair), order)

    def _compare(self, good: Recording, bad: Recording) -> Comparison:
        return Comparison(good, bad, self.noise, self._recalled, self._ignored)

    def _widen(self, partings: Iterable[Parting]) -> None:
        """Have the next runs write more of the visits between agreement and difference."""
        spans: dict[str, tuple[Parting, int, int]] = {}
        for each in partings:
            _, start, stop = spans.get(each.track.name, (each, each.agreed, each.count))
            spans[each.track.name] = each, min(start, each.agreed), max(stop, each.count)
        leaves = sum(len(each.own.leaves) + 1 for each, _, _ in spans.values())
        points = min(max(_LEAVES_IN_A_WINDOW // (leaves or 1), 16), 2048)
        for name, (_, start, stop) in spans.items():
            stride = -(-(stop - start) // points)
            self._windows[name] = (start, stop + stride, stride)

    def _times_seen(self, parting: Parting) -> int:
        name, count = parting.track.name, parting.count
        return min(
            sum(bool(x.checkpoint(name, count)) for x in side.records) for side in self._sides
        )

    def _run(self, order: Order, purpose: str) -> tuple[Order, tuple[Recording, Recording]]:
        self._passes += 1
        order = replace(order, run=self._passes + 1, windows=dict(self._windows))
        axes = reseeding(self._sides, order.run)
        done = self._experiment.run([x.trial_for(order, purpose, **axes) for x in self._sides])
        good, bad = map(record_of, done)
        for side, record in zip(self._sides, (good, bad), strict=True):
            side.records.append(record)
            self.noise.learn(side.label, side.records)
        return order, (good, bad)


def _up_to(parting: Parting) -> str:
    return f"up to {parting.track.line}"
