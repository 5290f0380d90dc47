"""Compare a ported run with some old ones: its tests, its metrics and what it printed."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from difflib import SequenceMatcher
from itertools import zip_longest

from repromatrix.guest.output import LEFT_OUT, MOST_VALUES
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.port import rounding
from repromatrix.search.port.printed import Line, Token, read_lines
from repromatrix.study.job import STDERR, STDOUT
from repromatrix.text import counted, listed, one_line, sentence

_OUTPUT, _ERRORS = "the output", "standard error"
_PASSES = ("passed", "xpassed")
_RESIDUAL = re.compile(r"err|resid|diff", re.IGNORECASE)
# Old runs that are this close are steady but for the order of a sum, and so still say something.
_JITTER, _JITTER_MARGIN = 1e-4, 100
_MOST_TESTS_NAMED = 5

_Pair = tuple[Line | None, Line | None]
_Column = tuple[tuple[str, ...], int]
"""The lines of one shape, and a position in them."""


@dataclass(frozen=True)
class Comparison:
    same: bool | None
    """Whether the results match, given the switches. None if there was nothing to go by."""
    compared: str
    differences: list[str] = field(default_factory=list)
    switches: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Part:
    """A stream's lines, or a metric's values."""

    lines: Sequence[Line] = ()
    is_cut: bool = False


class Record:
    """All of one run that is compared. Its job must have `STDOUT` and `STDERR` among its outputs."""

    def __init__(self, done: Evaluation) -> None:
        self.result = result = done.result
        self.was_stopped = any(seen.how == "survived" for seen in done.observed)
        self.seconds = result.seconds or 0
        # As in the result, it is the first attempt that failed, or else the first of all.
        sample = min(done.samples, key=lambda each: each.outcome is Outcome.PASS)
        self.metrics = {
            name: _Part(
                [Line(n, f"{name}={x}") for n, x in enumerate(values, start=1)],
                self.was_stopped or len(values) >= MOST_VALUES,
            )
            for name, values in sample.series.items()
        }
        versions = {**result.packages, "python": result.python or ""}
        year = (result.finished or datetime.now(UTC)).year
        self.streams = {}
        self.is_too_long = False
        for name, output in ((_OUTPUT, STDOUT), (_ERRORS, STDERR)):
            text = done.files[output].read_bytes().decode() if output in done.files else ""
            text, *rest = LEFT_OUT.split(text, maxsplit=1)
            self.is_too_long |= bool(rest)
            if is_cut := self.was_stopped or bool(rest):
                text = (text[:-1] if rest else text).rpartition("\n")[0]
            lines = read_lines(text, versions, year, of_tests=bool(result.tests))
            self.streams[name] = _Part(lines, is_cut)


class Findings:
    """What one run does differently from the first of some old runs, and not from their noise."""

    def __init__(self, olds: Sequence[Record], new: Record) -> None:
        self.moved: list[str] = []
        self.drifted: list[str] = []
        """The differences that look like rounding which grows."""
        self._olds, self._new = olds, new
        self._counts: list[str] = []
        self._tests = 0
        self._steady: set[float] = set()
        self._noisy: set[str] = set()
        self._timings: list[str] = []
        self._largest_drift = 0.0
        self._compare_tests()
        old = olds[0]
        if old.result.outcome is Outcome.PASS and new.result.outcome is not Outcome.PASS:
            self.moved.append(sentence(f"It no longer passes: {one_line(new.result.reason)}"))
            return
        before = len(self.differences)
        for name in {**old.metrics, **new.metrics}:
            parts = [x.metrics.get(name, _Part((), x.was_stopped)) for x in (*olds, new)]
            self._compare_part(f"the metric {name}", "value", parts)
        is_told = len(self.differences) > before
        for name in old.streams:
            parts = [x.streams[name] for x in (*olds, new)]
            if is_told:
                parts = [
                    _Part([x for x in part.lines if "metric: " not in x.text], part.is_cut)
                    for part in parts
                ]
            self._compare_part(name, "line", parts)

    @property
    def differences(self) -> list[str]:
        return [*self.drifted, *self.moved]

    @property
    def badness(self) -> tuple[bool, int, int]:
        return not self._counts, len(self.moved), len(self.drifted)

    @property
    def has_noise(self) -> bool:
        return bool(self._noisy)

    @property
    def same(self) -> bool | None:
        if self.differences:
            return False
        # A steady step number beside a loss that is all noise proves nothing.
        is_mostly_noise = len(self._noisy) > len(self._steady)
        is_whole = not self._new.is_too_long or self._tests
        return True if self._tests or (self._counts and is_whole and not is_mostly_noise) else None

    @property
    def compared(self) -> str:
        if not self._counts:
            return "Nothing could be compared: it has no tests, metrics or output that can be."
        said = [f"Compared {listed(self._counts)}."]
        if self._steady:
            said.append(rounding.IN_WORDS)
        if self._largest_drift:
            said.append(f"Rounding grows along a curve, to {_part(self._largest_drift)}.")
        if self._olds[0].was_stopped or self._new.was_stopped:
            said.append("It was stopped by --pass-after, so only the common start counts.")
        if self._new.is_too_long:
            said.append("The output is too long to keep, so only its start counts.")
        if self._noisy:
            noise = (
                f"What differs between old runs is left out: {counted(len(self._noisy), 'value')}."
            )
            said.append(noise if self.same is not None else f"{noise} Seed it to compare more.")
        if self._timings:
            said.append(f"What looks like a timing is left out, such as {self._timings[0]}.")
        return " ".join(said)

    def _compare_tests(self) -> None:
        old, *others = (each.result.tests for each in self._olds)
        new = _with_old_ids(self._new.result.tests, old)
        found = []
        for test in {**old, **new}:
            was, now = old.get(test), new.get(test)
            is_unreached = (now is None and self._new.was_stopped) or (
                was is None and self._olds[0].was_stopped
            )
            if is_unreached or (was in (None, "skipped", "failed") and now != "failed"):
                continue
            if any(other.get(test, was) != was for other in others):
                self._noisy.add(test)
                continue
            self._tests += was != "failed"
            if now != was and now not in _PASSES:
                before = f"was {was}" if was == "skipped" else was or "did not exist"
                after = {None: "no longer runs", "skipped": "is now skipped"}.get(now, f"now {now}")
                found.append(f"The test {one_line(test)} {before}, and {after}.")
        self.moved += found[:_MOST_TESTS_NAMED]
        if more := len(found[_MOST_TESTS_NAMED:]):
            self.moved.append(f"The outcome changed for {counted(more, 'more test')}.")
        if self._tests:
            self._counts.append(f"the outcome of {counted(self._tests, 'test')}")

    def _compare_part(self, name: str, noun: str, parts: Sequence[_Part]) -> None:
        old, *others, new = parts
        align = _by_shape if name == _ERRORS else _in_order
        noise = _Noise([align(old, other) for other in others])
        columns: dict[_Column, list[tuple[float, str | None]]] = defaultdict(list)
        found: list[tuple[_Column | None, str]] = []
        count = 0
        for was, now in align(old, new):
            if not (was and now):
                line = was or now
                assert line
                if line.shape in noise.shapes:
                    self._noisy.add(line.text)
                else:
                    which = "is no longer there" if was else "is new"
                    place = f"{noun.capitalize()} {line.place} of {name}"
                    found.append((None, f"{place} {which}: {_quoted(line, 0)}."))
                continue
            count += 1
            for at, first, second in self._compare_line(was, now, noise):
                text = None
                if first is None or second is None or first.text != second.text:
                    if not (first and second and _agree(was, first, second, noise.of(was, at))):
                        values = f"{_quoted(was, at)}, and is now {_quoted(now, at)}"
                        text = f"{noun.capitalize()} {was.place} of {name} was {values}."
                        found.append(((was.shape, at), text))
                if first and second and first.number and second.number:
                    is_count = rounding.is_whole(first.number) and rounding.is_whole(second.number)
                    apart = rounding.distance(first.number, second.number)
                    columns[was.shape, at].append((math.inf if is_count and text else apart, text))
                elif text:
                    columns[was.shape, at].append((math.inf, text))
        if count:
            self._counts.append(f"{counted(count, noun)} of {name}")
        self._report(found, columns)

    def _report(
        self,
        found: Sequence[tuple[_Column | None, str]],
        columns: Mapping[_Column, Sequence[tuple[float, str | None]]],
    ) -> None:
        """Report a part's first difference that is more than harmless rounding."""
        harmless = set()
        for column, text in found:
            if column in harmless:
                continue
            distances = [apart for apart, _ in columns[column]] if column else []
            if not rounding.is_drift(distances):
                more = f" In all, {counted(len(found), 'difference')}." if found[1:] else ""
                self.moved.append(text + more)
                return
            if (largest := max(distances)) > rounding.HARMLESS_DRIFT:
                self.drifted.append(
                    f"{text} It looks like rounding that grows: the curves start alike, and part "
                    f"gradually, by up to {_part(largest)}."
                )
                return
            harmless.add(column)
            self._largest_drift = max(self._largest_drift, largest)

    def _compare_line(
        self, was: Line, now: Line, noise: "_Noise"
    ) -> Iterator[tuple[int, Token | None, Token | None]]:
        """Yield the tokens of two lines that are to be compared, and keep count of the others."""
        old, new = was.tokens, now.tokens
        varying = noise.varying.get(was.place, {})
        pairs = list(enumerate(zip_longest(old, new)))
        if varying and len(old) != len(new):
            # Noise of any length: only what comes before and after it can be lined up.
            self._noisy.add(was.text)
            after = range(max(varying) + 1, len(old))
            ends = zip(reversed(after), reversed(new), strict=False)
            pairs = [*pairs[: min(varying)], *((at, (old[at], token)) for at, token in ends)]
        for at, (first, second) in pairs:
            if not (first and second):
                yield at, first, second
                return
            spread = noise.of(was, at)
            is_broken = first.number and second.number and _is_broken(first.number, second.number)
            if second.number and self._is_timing(first, spread) and not is_broken:
                if first.text != second.text:
                    self._timings.append(_quoted(was, at))
            elif spread > _JITTER and (not is_broken or math.isinf(spread)):
                self._noisy.add(first.text)
            else:
                if first.number and not rounding.is_whole(first.number):
                    self._steady.add(float(first.number))
                yield at, first, second

    def _is_timing(self, token: Token, spread: float) -> bool:
        if token.is_measured or not token.number or token.seconds is None:
            return token.is_measured
        # No clock gives many digits twice, or a longer time than the run took.
        could_repeat = rounding.digits(token.number) <= 3
        return spread > 0 or (could_repeat and token.seconds <= self._olds[0].seconds)


class _Noise:
    """What differs between the first old run and the others, in one part."""

    def __init__(self, alignments: Sequence[Sequence[_Pair]]) -> None:
        self.shapes: set[tuple[str, ...]] = set()
        """Those of the lines that come and go."""
        self.varying: dict[int, dict[int, float]] = defaultdict(dict)
        """By a line's place and a token's position, how far apart the old runs are."""
        places: dict[_Column, dict[int, float]] = defaultdict(dict)
        for was, other in (pair for pairs in alignments for pair in pairs):
            if not (was and other):
                self.shapes |= {line.shape for line in (was, other) if line}
                continue
            for at, apart in _varying(was, other).items():
                apart = max(apart, self.varying[was.place].get(at, 0))
                self.varying[was.place][at] = places[was.shape, at][was.place] = apart
        # Once a labelled curve has parted, a value that is equal twice is so by chance.
        self._curves = {
            column: (min(found), max(x for x in found.values() if x < math.inf))
            for column, found in places.items()
            if sum(x < math.inf for x in found.values()) > 1 and any(map(str.isalpha, column[0]))
        }

    def of(self, line: Line, at: int) -> float:
        start, apart = self._curves.get((line.shape, at), (0, 0))
        return max(self.varying.get(line.place, {}).get(at, 0), apart if line.place >= start else 0)


def _varying(was: Line, other: Line) -> dict[int, float]:
    old, new = was.tokens, other.tokens
    if len(old) != len(new):
        start, end = _common(old, new), _common(old[::-1], new[::-1])
        return dict.fromkeys(range(start, max(len(old) - end, start + 1)), math.inf)
    return {
        at: rounding.distance(a.number, b.number) if a.number and b.number else math.inf
        for at, (a, b) in enumerate(zip(old, new, strict=True))
        if a.text != b.text
    }


def _common(old: Sequence[Token], new: Sequence[Token]) -> int:
    unequal = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a.text != b.text)
    return next(unequal, min(len(old), len(new)))


def _is_broken(old: str, new: str) -> bool:
    return math.isfinite(float(old)) and not math.isfinite(float(new))


def _agree(line: Line, old: Token, new: Token, jitter: float) -> bool:
    if not (old.number and new.number):
        return False
    if old.text.removeprefix(old.number).strip() != new.text.removeprefix(new.number).strip():
        return False
    if rounding.agree(old.number, new.number):
        return True
    if jitter and rounding.distance(old.number, new.number) <= _JITTER_MARGIN * jitter:
        return True
    small, large = sorted(abs(float(x)) for x in (old.number, new.number))
    # An error that is itself a rounding error has only an order of magnitude.
    if _RESIDUAL.search(line.text) and large < 1e-6 and large <= max(10 * small, 1e-14):
        return True
    is_array = "[" in line.shape and large < 1e-6
    sizes = (abs(float(x.number)) for x in line.tokens if x.number and "." in x.number)
    return is_array and rounding.agree(old.number, new.number, min(max(sizes, default=0), 1))


def _in_order(old: _Part, new: _Part) -> list[_Pair]:
    """Pair each line with its like in the other run, or with None."""
    first = old.lines[: len(new.lines)] if new.is_cut else old.lines
    second = new.lines[: len(old.lines)] if old.is_cut else new.lines
    shapes = [x.shape for x in first], [x.shape for x in second]
    if len(first) == len(second) and set(shapes[0]) != set(shapes[1]) or shapes[0] == shapes[1]:
        return list(zip(first, second, strict=True))
    pairs: list[_Pair] = []
    for _, a, a_end, b, b_end in SequenceMatcher(None, *shapes).get_opcodes():
        pairs += zip_longest(first[a:a_end], second[b:b_end])
    return pairs


def _by_shape(old: _Part, new: _Part) -> list[_Pair]:
    """Pair the lines of standard error. One that is like none in the other run is a library's."""
    groups: dict[tuple[str, ...], tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for side, part in enumerate((old, new)):
        for line in part.lines:
            groups[line.shape][side].append(line)
    pairs: list[_Pair] = []
    lone: dict[tuple[str, ...], tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for shape, (first, second) in groups.items():
        if not (first and second):
            # The program's own line may differ in its last word, as in `result: cat`.
            if shape[-2:-1] in ((":",), ("=",)):
                lone[shape[:-1]][bool(second)].extend(first or second)
        elif "#" in shape:
            pairs += _in_order(_Part(first, old.is_cut), _Part(second, new.is_cut))
    for first, second in lone.values():
        pairs += zip(first, second, strict=False)
    return sorted(pairs, key=lambda pair: pair[0].place if pair[0] else math.inf)


def _with_old_ids(new: Mapping[str, str], old: Mapping[str, str]) -> dict[str, str]:
    """Give back its id to each test whose parameters are only spelt otherwise now."""
    lost, gained = defaultdict(list), defaultdict(list)
    for tests, others, found in ((old, new, lost), (new, old, gained)):
        for test in (x for x in tests if x not in others):
            found[test.partition("[")[0]].append(test)
    renamed = {
        now: was
        for name, tests in gained.items()
        if len(tests) == len(lost[name])
        for now, was in zip(tests, lost[name], strict=True)
    }
    return {renamed.get(test, test): outcome for test, outcome in new.items()}


def _quoted(line: Line, at: int) -> str:
    """Quote a line or, of a long one, the tokens around a position."""
    if len(line.text) <= 100:
        return f"`{one_line(line.text)}`"
    near = " ".join(each.text for each in line.tokens[max(at - 4, 0) : at + 5])
    return f"`… {one_line(near, 200)} …`"


def _part(distance: float) -> str:
    return f"{distance * 100:.2g}%" if distance < 0.995 else "100% or more"
