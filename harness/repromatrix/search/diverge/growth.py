"""Follow the size of the difference along the run, and tell a jump from rounding that grows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import inf, sqrt

from repromatrix.results import Curve
from repromatrix.search.diverge.comparison import Comparison, variable_name
from repromatrix.search.diverge.partings import WAY, Parting, Stream
from repromatrix.search.diverge.recording import Track
from repromatrix.search.diverge.summaries import LEAST_GAP, GapSize, gap, tolerance

_LEAP, _LEAST_JUMP, _SPARSEST = 1000, 1e-3, 50
_FEWEST_VISITS, _MOST_POINTS = 4, 60


@dataclass(frozen=True)
class ValuePair:
    """One value at one visit, on both sides."""

    at: Parting
    gap: GapSize


@dataclass(frozen=True)
class GapJump:
    step: ValuePair
    has_equal_inputs: bool


def steps_of(comparison: Comparison) -> list[ValuePair]:
    return sorted(_steps(comparison), key=lambda each: each.at.when)


def find_jump(comparison: Comparison, dismissed: Collection[Stream] = ()) -> GapJump | None:
    """Return the first value that is far further off than its inputs, and than rounding explains.

    An array may only be suspected of that: one wrong element among many hardly moves its norm.
    """
    began = next((x.when for x in comparison.real if x.path != WAY), inf)
    # An earlier branch, such as one on the version, has left the numbers as they were.
    branch = next((x for x in comparison.real if x.path == WAY and x.when >= began), None)
    reached, latest = 0.0, dict[object, GapSize]()
    for step in steps_of(comparison):
        if branch and step.at.when > branch.when:
            break  # from there on, visits no longer correspond
        reached = max(reached, LEAST_GAP if step.at.when > began else 0)
        track, (absolute, relative) = step.at.track, step.gap
        inputs = [latest[word] for word in (*track.words, step.at.stream) if word in latest]
        given = GapSize(*map(max, zip(GapSize(0, 0), *inputs, strict=True)))
        assert step.at.summaries
        good, allowed = step.at.summaries[0], tolerance(*step.at.summaries)
        is_sudden = relative > _LEAP * reached > 0
        # The difference of two near numbers is relatively far off, and absolutely no further.
        is_new = relative > _LEAP * given.relative and absolute > _LEAP * given.absolute
        is_tipped = good.is_discrete and given.relative and (good.size <= 8 or relative < 0.3)
        is_own = is_new and not is_tipped
        is_leap = is_sudden and is_own and relative > max(_LEAST_JUMP, allowed)
        may_be_sparse = allowed and relative * min(sqrt(good.size), _SPARSEST) > allowed
        is_suspect = may_be_sparse and reached and not given.relative and relative > 10 * reached
        is_retyped = good.dtype != step.at.summaries[1].dtype
        if (is_leap or is_suspect or is_retyped) and step.at.stream not in dismissed:
            return GapJump(step, not given.relative)
        if is_own or not is_sudden:
            reached = max(reached, relative)
        root = re.split(r"\W", step.at.path)[0]
        for name in {variable_name(track, step.at.path), root, step.at.stream} - {"", "self"}:
            latest[name] = GapSize(*map(max, latest.get(name, step.gap), step.gap))
    return None


def curve_of(comparison: Comparison) -> Curve | None:
    """Follow the line that differs at most visits, or else all the lines in their order."""
    by_visit: dict[tuple[str, int], ValuePair] = {}
    for step in steps_of(comparison):
        key = step.at.track.name, step.at.count
        if key not in by_visit or step.gap.relative > by_visit[key].gap.relative:
            by_visit[key] = step
    by_track = defaultdict(list)
    for (name, _), step in by_visit.items():
        by_track[name].append(step)
    looped = max(by_track.values(), key=lambda x: sum(bool(y.gap.relative) for y in x), default=[])
    if sum(bool(each.gap.relative) for each in looped) >= _FEWEST_VISITS:
        title = f"At {looped[0].at.track.line}, by visit"
        return _curve(title, [(f"{x.at.count:,}", x) for x in looped])
    steps = list(by_visit.values())
    if (start := next((at for at, x in enumerate(steps) if x.gap.relative), None)) is None:
        return None
    shown = steps[max(start - 3, 0) :][:_MOST_POINTS]
    return _curve("By line, in the order run", [(_short(x.at.track), x) for x in shown])


def _curve(title: str, points: list[tuple[str, ValuePair]]) -> Curve:
    values = [float(f"{min(step.gap.relative, 2):.3g}") for _, step in points]
    return Curve(title=title, labels=[label for label, _ in points], values=values)


def _short(track: Track) -> str:
    line = track.line
    return f"{line.cell}:{line.number}" if line.cell else f"line {line.number}"


def _steps(comparison: Comparison) -> Iterator[ValuePair]:
    for name, track in comparison.good.tracks.items():
        previous = 0
        for count in sorted(track.checkpoints):
            if not (other := comparison.bad.checkpoint(name, count)):
                continue
            for path in track.checkpoints[count].leaves:
                at = Parting(track, path, previous, count, other)
                if at.summaries and not comparison.is_masked(at.stream, count):
                    found = gap(*at.summaries)
                    # A printed number has few digits, of which rounding may turn the last.
                    if not (path.startswith("(printed)") and 0 < found.relative < 0.1):
                        yield ValuePair(at, found)
            previous = count
