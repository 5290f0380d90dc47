"""Bisect a number: one that the program reports, its time or its memory."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from repromatrix.errors import did_you_mean
from repromatrix.quantities import format_move, format_number
from repromatrix.results import MEMORY, TIME, Outcome, Sample, unit_of
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.bisect.answer import Measurement, MetricChange
from repromatrix.search.core.algorithms import Status, strides
from repromatrix.search.core.answer import Disagreement, NoAnswer
from repromatrix.search.core.criteria import BySampling, Criterion
from repromatrix.search.core.history import History, Located
from repromatrix.search.core.shifts import (
    ExactScale,
    Jump,
    MeasuredDifference,
    NoisyScale,
    Scale,
    Shifts,
    Stretch,
    distance,
    find_shifts,
    is_same,
)
from repromatrix.search.core.trial import Trial
from repromatrix.text import listed

_ROUNDS_TO_BE_EXACT = 3
_NEAR = 0.02
"""The share of a jump within which another environment counts as having the good value."""


def value_of(samples: Sequence[Sample], name: str) -> float | None:
    """Return the number, from the attempts that ran to their end."""
    values = [x.numbers[name] for x in samples if _has_finished(x) and name in x.numbers]
    return median_low(values) if values else None


def contrast(name: str, ends: Sequence[Evaluation]) -> float:
    """Return how far apart the ends' values are, for their size."""
    first, last = (value_of(each.samples, name) for each in (ends[0], ends[-1]))
    if first is None or last is None:
        return -1
    gap = distance(first, last)
    return gap / (abs(first) + abs(last)) if 0 < gap < float("inf") else min(gap, 1)


def _has_finished(sample: Sample) -> bool:
    # A bound that was written for the old value is no reason to ignore the new one.
    is_out_of_bounds = sample.error and sample.error.type == "OutOfBounds"
    return sample.outcome is Outcome.PASS or bool(is_out_of_bounds)


@dataclass(frozen=True)
class _SameValue(Criterion):
    """The criterion of an exact number."""

    name: str
    jump: MeasuredDifference

    def judge(self, trial: Trial, done: Evaluation) -> Status:
        if (value := value_of(done.samples, self.name)) is None:
            return Status.SKIP
        to_good, to_bad = distance(value, self.jump.before), distance(value, self.jump.after)
        if to_good < _NEAR * distance(self.jump.before, self.jump.after):
            return Status.GOOD
        return Status.BAD if to_bad <= to_good else Status.OTHER

    def glance(self, trial: Trial, done: Evaluation) -> Status:
        status, value = self.judge(trial, done), value_of(done.samples, self.name)
        near = _NEAR * distance(self.jump.before, self.jump.after)
        has_moved = value is not None and distance(value, self.jump.after) >= near
        return Status.OTHER if status is Status.BAD and has_moved else status


class MetricSearch:
    def __init__(self, history: History, name: str, *, finds_fix: bool) -> None:
        self.measurement: Measurement | None = None
        """What was measured, which is worth showing even where there is no boundary."""
        self._history = history
        self._experiment = history.experiment
        self._finds_fix = finds_fix
        self._name = name
        self._unit = ""
        self._last = history.last
        self._is_noisy = False
        self._by_ratio = False
        self._values: dict[int, list[float]] = defaultdict(list)

    def locate(self, *, has_good_end: bool) -> Located:
        ends = [0, self._last] if has_good_end else [self._last]
        self._experiment.so_far = self._so_far
        self._check_ends(ends)
        if not self._unit:
            try:
                self._check_exact(ends, range(1, _ROUNDS_TO_BE_EXACT))
                return self._locate(ExactScale(self._read), has_good_end)
            except Disagreement:
                self._values.clear()
        self._experiment.say(f"{self._name} is noisy, so attempts run one at a time")
        self._is_noisy = True
        return self._locate(NoisyScale(self._measure, self._by_ratio), has_good_end)

    def _so_far(self) -> str:
        steps, seen = self._history.steps, sorted(self._values.items())
        values = [
            f"{format_number(median_low(x), self._unit)} at {steps[at].label}"
            for at, x in seen
            if x
        ]
        return f"So far, {self._name} is {listed(values, 12)}." if values else ""

    def _check_ends(self, ends: Sequence[int]) -> None:
        values = []
        for at in reversed(ends):
            # One at a time, since the program may be too large to run beside itself.
            (result,), samples = self._history.run([at]), self._history.done[at].samples
            label = self._history.steps[at].label
            if not any(map(_has_finished, samples)):
                how = "fails" if result.outcome.ran else "cannot be run"
                raise NoAnswer(f"{label} {how}: {result.reason.rstrip('.')}. Choose another end.")
            self._unit = unit_of(self._name, result.metrics)
            if texts := [x.unreadable[self._name] for x in samples if self._name in x.unreadable]:
                raise NoAnswer(
                    f"At {label}, the last value of {self._name} is not a number: {texts[0]!r}. "
                    "To find where that began, give --bound in place of --metric."
                )
            if not self._unit and self._name not in result.metrics:
                known = [*result.metrics, TIME, MEMORY]
                advice = did_you_mean(self._name, known) or f"It has: {listed(known, 20)}."
                raise NoAnswer(f"{label} never printed `metric: {self._name}=NUMBER`. {advice}")
            values.append(1 if self._unit else result.numbers[self._name])
        self._by_ratio = all(value > 0 for value in values)

    def _check_exact(self, positions: Sequence[int], rounds: Sequence[int]) -> None:
        """Raise unless further attempts give the very same values."""
        for round_ in rounds:
            for at, first in zip(positions, self._read(positions), strict=True):
                (done,) = self._experiment.run([self._history.steps[at].trial()], round_)
                again = (
                    value_of([x], self._name)
                    for x in (*self._history.done[at].samples, *done.samples)
                )
                if any(x is None or first is None or not is_same(first, x) for x in again):
                    raise Disagreement

    def _read(self, positions: Sequence[int]) -> list[float | None]:
        """Return an exact number, which the store may hold from any day."""
        self._history.run([at for at in positions if at not in self._history.unrunnable])
        done = self._history.done
        values = [value_of(done[at].samples if at in done else (), self._name) for at in positions]
        self._values |= {at: [x] for at, x in zip(positions, values, strict=True) if x is not None}
        return values

    def _measure(self, positions: Sequence[int]) -> list[float | None]:
        if any(at in self._history.unrunnable for at in positions):
            return [None] * len(positions)
        for at in positions:
            self._history.run([at])
        if not all(self._history.results[at].outcome.ran for at in positions):
            return [None] * len(positions)
        values = self._measure_trials([self._history.steps[at].trial() for at in positions])
        for at, value in zip(positions, values, strict=True):
            self._values[at] += [] if value is None else [value]
        return values

    def _measure_trials(self, trials: Sequence[Trial]) -> list[float | None]:
        # The first attempt in an environment also compiles bytecode and fills the disk's cache.
        records = (*self._experiment.probes, *self._experiment.checks)
        warm = {each.version for each in records if not each.cached}
        if cold := [each for each in trials if each.label not in warm]:
            self._experiment.measure(cold)
        return [value_of(each.samples, self._name) for each in self._experiment.measure(trials)]

    def _locate(self, scale: Scale[int], has_good_end: bool) -> Located:
        whole = self._find_difference(scale, has_good_end)
        shifts = find_shifts(scale, whole, self._history.resolution)
        if not self._is_noisy:
            sides = {
                at for x in shifts.jumps for at in (x.boundary.last_good, x.boundary.first_bad)
            }
            self._check_exact(sorted(sides), [_ROUNDS_TO_BE_EXACT])
        if not (jump := shifts.main):
            found = self._other_moves(shifts, None, "") or [
                f"{self._name} seemed to differ between the ends, but further attempts disagreed"
            ]
            self._keep(whole.difference, shifts)
            raise NoAnswer(f"{'. '.join(found)}. No one step is to blame.")
        self._keep(jump.difference, shifts)
        good, bad = self._history.trials([jump.boundary.last_good, jump.boundary.first_bad])
        self._experiment.say(f"boundary: {good.label} → {bad.label}")
        moved = format_move(jump.difference.before, jump.difference.after, self._unit)
        steps = f"It moves in {len(shifts.jumps)} steps. " if shifts.jumps[1:] else ""
        others = self._other_moves(shifts, jump, "also ")

        def describe(good: str, bad: str) -> str:
            return ". ".join(
                [f"{steps}{self._name} goes {moved} between {good} and {bad}", *others]
            )

        criterion: Criterion = _SameValue(self._name, jump.difference)
        if self._is_noisy:
            criterion = self._by_sampling(good, bad, jump.difference)
        return Located(jump.boundary, criterion, describe, confidence=jump.difference.confidence)

    def _by_sampling(self, good: Trial, bad: Trial, known: MeasuredDifference) -> Criterion:
        scale, experiment = NoisyScale(self._measure_trials, self._by_ratio), self._experiment

        def decide(trial: Trial) -> Status:
            return scale.side(trial, good, bad, known)

        def guess(trial: Trial, done: Evaluation) -> Status:
            (now,) = experiment.measure([trial]) if done.result.cached else [done]
            seen = (x for each, x in experiment.evaluated() if each.key == bad.key)
            bads = [x for each in seen if (x := value_of(each.samples, self._name)) is not None]
            first = value_of(now.samples, self._name)
            return scale.guess(trial, first, bad, known, bads) or decide(trial)

        return BySampling(decide, guess)

    def _find_difference(self, scale: Scale[int], has_good_end: bool) -> Stretch:
        """Compare the ends. With no good end, step back in doubling strides until one differs."""
        earlier = [at for at in reversed(range(self._last)) if at not in self._history.unrunnable]
        furthest = None
        for at in [0] if has_good_end else strides(earlier):
            if found := scale.compare(at, self._last):
                furthest = Stretch(at, self._last, found)
                if found.is_real:
                    return furthest
        if furthest is None:
            raise NoAnswer(f"Too few attempts reported {self._name} to compare two ends.")
        found, steps = furthest.difference, self._history.steps
        good, bad = (format_number(x, self._unit) for x in (found.before, found.after))
        how = f"it is {good} at both"
        if self._is_noisy:
            how = f"{found.attempts} attempts of each gave {good} and {bad}, within their noise"
        self._keep(found, Shifts([], [], []))
        raise NoAnswer(
            f"{self._name} does not differ between {steps[furthest.low].label} and "
            f"{steps[-1].label}: {how}."
        )

    def _other_moves(self, shifts: Shifts, told: Jump | None, also: str) -> list[str]:
        jumps = [_stretch_of(each) for each in shifts.jumps if each is not told]
        kinds = {
            "goes": jumps,
            "drifts slowly": shifts.drifts,
            "moves somewhere": shifts.unsearched,
        }
        return [
            f"{'It' if also else self._name} {also}{verb} "
            f"{format_move(move.good, move.bad, self._unit)} "
            f"between {move.last_good} and {move.first_bad}"
            for verb, stretches in kinds.items()
            for move in map(self._move, stretches)
        ]

    def _move(self, stretch: Stretch) -> MetricChange:
        found, steps = stretch.difference, self._history.steps
        return MetricChange(
            last_good=steps[stretch.low].label,
            first_bad=steps[stretch.high].label,
            good=found.before,
            bad=found.after,
            ratio=found.ratio,
        )

    def _keep(self, found: MeasuredDifference, shifts: Shifts) -> None:
        ordered = sorted(self._values.items(), reverse=self._finds_fix)
        self.measurement = Measurement(
            name=self._name,
            unit=self._unit,
            noisy=self._is_noisy,
            good=found.before,
            bad=found.after,
            ratio=found.ratio,
            jumps=[self._move(_stretch_of(each)) for each in shifts.jumps],
            drifts=list(map(self._move, shifts.drifts)),
            values={self._history.steps[at].label: values for at, values in ordered if values},
        )


def _stretch_of(jump: Jump) -> Stretch:
    return Stretch(jump.boundary.last_good, jump.boundary.first_bad, jump.difference)
