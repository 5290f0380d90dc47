"""Compare a ported run with some old ones: its tests, its metrics and what it printed."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from repromatrix.results import Outcome
from repromatrix.search.port.proof import rounding
from repromatrix.search.port.proof.alignment import Column, PrintedNoise, aligned, with_old_ids
from repromatrix.search.port.proof.printed import PLACEHOLDER, PrintedLine, Token
from repromatrix.search.port.proof.transcript import OutputPart, Transcript
from repromatrix.text import counted, listed, one_line, sentence

_PASSES = ("passed", "xpassed")
_RESIDUAL = re.compile(
    r"(?<![a-z])(?:max|abs|rel)?(?:err(?:ors?)?|resid\w*|diff(?:erence)?s?)(?![a-z])", re.I
)
_WORD = re.compile(r"[^\s,]+")
# Old runs that are this close are steady but for the order of a sum, and so still say something.
_JITTER, _JITTER_MARGIN = 1e-4, 100
_NOISE_MARGIN = 10
_MOST_TESTS_NAMED = 5


@dataclass(frozen=True)
class ProofResult:
    same: bool | None
    """Whether the results match, given the switches. None if there was nothing to go by."""
    compared: str
    differences: list[str] = field(default_factory=list)
    switches: list[str] = field(default_factory=list)


class Findings:
    """What one run does differently from the first of some old runs, and not from their noise."""

    def __init__(self, olds: Sequence[Transcript], new: Transcript) -> None:
        self.moved: list[str] = []
        self.drifted: list[str] = []
        """The differences that look like rounding which grows."""
        self.strays: list[str] = []
        """Where a value varies between old runs, and now lies far from them all."""
        self._lost: list[str] = []
        self._has_numbers = False
        # An old run that broke off would make noise of all that it did not reach.
        self._olds = olds = [x for x in olds if x.result.outcome is olds[0].result.outcome]
        self._new = new
        self._counts: list[str] = []
        self._tests = 0
        self._steady: set[float] = set()
        self._steady_shapes: set[tuple[str, ...]] = set()
        """Those of the steady lines whose numbers are all whole."""
        self._noisy: set[str] = set()
        self._metrics_are_noise = self._is_broken = False
        self._timings: list[str] = []
        self._largest_drift = 0.0
        old = olds[0]
        if not old.result.outcome.ran:
            return
        self._compare_tests()
        if old.result.outcome is Outcome.PASS and new.result.outcome is not Outcome.PASS:
            self._is_broken = True
            self.moved.append(sentence(f"It no longer passes: {one_line(new.result.reason)}"))
            return
        before = len(self.differences)
        for name in {**old.metrics, **new.metrics}:
            parts = [x.metrics.get(name, OutputPart((), x.was_stopped)) for x in (*olds, new)]
            self._compare_part(f"the metric {name}", "value", parts)
        self._metrics_are_noise = self._is_mostly_noise
        is_told = len(self.differences) > before
        for name in old.streams:
            parts = [x.streams[name] for x in (*olds, new)]
            if is_told:
                parts = [
                    OutputPart([x for x in part.lines if "metric: " not in x.text], part.is_cut)
                    for part in parts
                ]
            self._compare_part(name, "line", parts)

    @property
    def differences(self) -> list[str]:
        return [*self.drifted, *self.moved]

    @property
    def badness(self) -> tuple[bool, int, int]:
        return self._is_broken, len(self.moved), len(self.drifted)

    @property
    def has_noise(self) -> bool:
        return bool(self._noisy)

    @property
    def same(self) -> bool | None:
        if self.differences:
            return False
        if self.strays or self._lost:
            return None
        is_in_doubt = self._new.is_too_long or self._metrics_are_noise or self._is_mostly_noise
        return True if self._tests or (self._counts and not is_in_doubt) else None

    @property
    def _is_mostly_noise(self) -> bool:
        # A steady step number beside a loss that is all noise proves nothing.
        return len(self._noisy) > len(self._steady) + len(self._steady_shapes)

    @property
    def compared(self) -> str:
        doubts = [*self.strays[:1], *self._lost[:1]]
        if not self._counts:
            nothing = "Nothing could be compared: it has no tests, metrics or output that can be."
            return " ".join([nothing, *doubts])
        said = [f"Compared {listed(self._counts)}.", *doubts]
        if not (self._tests or self._has_numbers):
            said.append("That is words alone, and files that it writes are not compared.")
        if self._steady:
            said.append(rounding.IN_WORDS)
        if self._largest_drift:
            said.append(f"Rounding grows along a curve, to {_percent(self._largest_drift)}.")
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
        new = with_old_ids(self._new.result.tests, old)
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

    def _compare_part(self, name: str, noun: str, parts: Sequence[OutputPart]) -> None:
        old, *others, new = parts
        noise = PrintedNoise([aligned(old, other) for other in others])
        lined_up = aligned(old, new)
        if not new.is_cut:
            paired = {was for was, _ in lined_up}
            lost = (x for x in old.lines if x not in paired and _may_be_a_result(x))
            self._lost += [_in_words(noun, name, x, None, 0) for x in islice(lost, 1)]
        curves: dict[Column, list[rounding.Point]] = defaultdict(list)
        found: list[tuple[Column | None, PrintedLine | None, PrintedLine | None]] = []
        count = 0
        for was, now in lined_up:
            if not (was and now):
                lone = {line.shape: line.text for line in (was, now) if line}
                if lone.keys() <= noise.shapes:
                    self._noisy.update(lone.values())
                else:
                    found.append((None, was, now))
                continue
            pairs = list(self._compare_line(was, now, noise))
            if (at := self._stray(was, now, noise)) is not None:
                said = _in_words(noun, name, was, now, at)
                self.strays.append(f"{said} It varies between old runs, but by far less.")
            for at, first, second in pairs:
                self._has_numbers |= bool(first and first.number)
                step = _step(was, first, second, noise.of(was, at))
                if step.apart or (first and first.number):
                    curves[was.shape, at].append(step)
                if not step.agrees:
                    found.append(((was.shape, at), was, now))
            is_steady = len(pairs) == len(was.tokens) and not was.is_aside
            if is_steady and "#" in was.shape and not was.largest:
                self._steady_shapes.add(was.shape)
            count += _is_evidence(was, [x for _, x, _ in pairs if x])
        if count:
            self._counts.append(f"{counted(count, noun)} of {name}")
        harmless = {column for column, curve in curves.items() if self._is_harmless(curve)}
        if found := [each for each in found if each[0] not in harmless]:
            column, was, now = found[0]
            said = _in_words(noun, name, was, now, column[1] if column else 0)
            if column and rounding.is_drift(curves[column]):
                self.drifted.append(
                    f"{said} It looks like rounding that grows: the curves start alike, and part "
                    f"gradually, by up to {_percent(rounding.widest(curves[column]))}."
                )
            elif later := len({each[1:] for each in found}) - 1:
                self.moved.append(f"{said} {counted(later, f'later {noun}')} moved too.")
            else:
                self.moved.append(said)

    def _stray(self, was: PrintedLine, now: PrintedLine, noise: PrintedNoise) -> int | None:
        """Return the position of a decimal that has moved by much more than its noise."""
        for at, (old, new) in enumerate(zip(was.tokens, now.tokens, strict=False)):
            if not (old.is_decimal and old.number and new.number and was.shape == now.shape):
                continue
            spread = noise.of(was, at)
            if _JITTER < spread < 1 and not self._is_timing(old, spread):
                width = abs(float(old.number)) * spread / (1 - spread)
                if abs(float(new.number) - float(old.number)) > _NOISE_MARGIN * width:
                    return at
        return None

    def _is_harmless(self, curve: Sequence[rounding.Point]) -> bool:
        """Tell whether a curve drifts only a little, or no further than one that it may follow."""
        widest = rounding.widest(curve)
        if widest <= rounding.HARMLESS_DRIFT and rounding.is_drift(curve):
            self._largest_drift = max(self._largest_drift, widest)
        return widest <= self._largest_drift

    def _compare_line(
        self, was: PrintedLine, now: PrintedLine, noise: PrintedNoise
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
                # An id falls into many tokens, and is one value.
                self._noisy.add(first.text if first.is_decimal else was.text)
            else:
                if first.number and not rounding.is_whole(first.number):
                    self._steady.add(float(first.number))
                yield at, first, second

    def _is_timing(self, token: Token, spread: float) -> bool:
        if not token.number:
            return False
        # No clock gives many digits twice, or a longer time than the run took.
        could_repeat = rounding.digits(token.number) <= 3
        if token.is_measured:
            return spread > 0 or could_repeat or rounding.is_whole(token.number)
        if token.seconds is None:
            return False
        return spread > 0 or (could_repeat and token.seconds <= self._olds[0].seconds)


def _is_broken(old: str, new: str) -> bool:
    return math.isfinite(float(old)) and not math.isfinite(float(new))


def _may_be_a_result(line: PrintedLine) -> bool:
    decimals = (x for x in line.tokens if x.is_decimal and x.seconds is None and not x.is_measured)
    return line.is_aside and not line.is_warning and any(decimals)


def _is_evidence(line: PrintedLine, compared: Sequence[Token]) -> bool:
    """Tell whether a line that is alike in two runs says anything of their results."""
    if line.is_aside:  # a library may have said the same on both sides
        return not line.is_warning and any(each.is_decimal for each in compared)
    is_whole = len(compared) == len(line.tokens) and not PLACEHOLDER.search(line.text)
    return is_whole or any(each.number for each in compared)


def _step(line: PrintedLine, old: Token | None, new: Token | None, jitter: float) -> rounding.Point:
    if old and new and old.text == new.text:
        return rounding.Point(0, agrees=True)
    if not (old and new and old.number and new.number and old.unit == new.unit):
        return rounding.Point(math.inf, agrees=False)
    agrees = _agree(line, old.start, old.number, new.number, jitter)
    if rounding.is_whole(old.number) and rounding.is_whole(new.number) and not agrees:
        return rounding.Point(math.inf, agrees=False)
    return rounding.Point(rounding.distance(old.number, new.number), agrees)


def _agree(line: PrintedLine, start: int, old: str, new: str, jitter: float) -> bool:
    if rounding.agree(old, new):
        return True
    if 0 < jitter <= _JITTER and rounding.distance(old, new) <= _JITTER_MARGIN * jitter:
        return True
    small, large = sorted(abs(float(x)) for x in (old, new))
    if not (small < 1e-6 and large < 1e-6):
        return False
    # An error that is itself a rounding error has only an order of magnitude.
    if _RESIDUAL.search(line.text) and large <= max(10 * small, 1e-14):
        return True
    is_in_array = line.text.rfind("[", 0, start) > line.text.rfind("]", 0, start)
    return is_in_array and rounding.agree(old, new, min(line.largest, 1))


def _in_words(
    noun: str, name: str, was: PrintedLine | None, now: PrintedLine | None, at: int
) -> str:
    def place(line: PrintedLine) -> str:
        return f"{noun.capitalize()} {line.place} of {name}"

    if was and now:
        return f"{place(was)} was {_quoted(was, at)}, and is now {_quoted(now, at)}."
    if was:
        return f"{place(was)} was {_quoted(was, at)}, and is no longer there."
    assert now
    return f"{place(now)} is new: {_quoted(now, at)}."


def _quoted(line: PrintedLine, at: int) -> str:
    """Quote a line or, of a long one, the words around a position."""
    if len(line.text) <= 100:
        return f"`{one_line(line.text)}`"
    # A private value is recognised in an answer only if it is whole, and spelt as it was.
    words = [x.span() for x in _WORD.finditer(line.text)] or [(0, 100)]
    start = line.tokens[min(at, len(line.tokens) - 1)].start
    middle = max(sum(x <= start for x, _ in words) - 1, 0)
    near = words[max(middle - 4, 0) : middle + 5]
    return f"`… {one_line(line.text[near[0][0] : near[-1][1]], 300)} …`"


def _percent(distance: float) -> str:
    return f"{distance * 100:.2g}%" if distance < 0.995 else "100% or more"
