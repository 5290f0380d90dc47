"""Sort the differences between two records into those of the sides, and those of chance."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from math import inf

from repromatrix.search.diverge.partings import WAY, Parting, Stream, partings
from repromatrix.search.diverge.recording import Recording, Track
from repromatrix.search.diverge.summaries import gap, within_rounding
from repromatrix.search.names.dotted import starts_with

_CLOCK = re.compile(
    r"\b(?:time|perf_counter|monotonic|process_time|thread_time|clock_gettime|default_timer|timeit"
    r"|now|utcnow|today|strftime|asctime|ctime|getpid|getrusage|memory_info)(?:_ns)?\("
)
_TIMER_WORDS = {"time", "perf_counter", "monotonic", "clock", "timer", "elapsed", "duration"}
_VERSION_WORDS = {"__version__", "__version_info__", "version_info", "version", "python_version"}
_PARSERS = re.compile(
    r"int|float|str|bool|tuple|list|map|print|format|join|r?split|r?partition|\w*strip|replace"
    r"|startswith|isdigit|findall|match|search|groups?|getattr|hasattr|parse|.*version.*",
    re.I,
)
_PLAIN_CALLS = re.compile(r"print|int|float|round|sum|zip|min|max|abs|len|range")
_COMPUTES = re.compile(r" if .* else |[\w)\]] ?[*/] ?[\w(]| [-+*/]= | [-+] \d")
_DRAWS = re.compile(r"rand|rng|secrets|uuid|shuffle|choice|sample", re.I)
_PICKS = {"choice", "choices", "randint", "randrange", "integers", "shuffle", "permutation"}
_FAR_BEYOND_NOISE, _LEAST_BEYOND_NOISE = 10_000, 1e-3


class Chance(Enum):
    """Why a value differs, if that is not for us to find."""

    CLOCK = "clock"
    RANDOM = "random"
    VERSION = "version"
    """It is a version number, or a part or a test of one."""


@dataclass(frozen=True)
class Excused:
    parting: Parting
    why: Chance
    is_source: bool
    """False where it only follows from another."""


class Noise:
    """What differs between runs of one side, from which visit on."""

    def __init__(self) -> None:
        self.by_stream: dict[Stream, Parting] = {}
        self.sides: dict[Stream, set[str]] = defaultdict(set)

    def learn(self, side: str, records: Sequence[Recording]) -> None:
        """Compare a side's last record with its others."""
        for earlier in records[:-1]:
            for parting in partings(earlier, records[-1]):
                self.sides[parting.stream].add(side)
                known = self.by_stream.get(parting.stream)
                if known is None or parting.count < known.count:
                    self.by_stream[parting.stream] = parting


class Comparison:
    def __init__(
        self,
        good: Recording,
        bad: Recording,
        noise: Noise,
        recalled: Collection[str],
        ignored: Collection[Stream] = (),
    ) -> None:
        """`recalled` are the tracks of calls that a library makes more often on one side."""
        self.good, self.bad = good, bad
        self.real: list[Parting] = []
        self.excused: list[Excused] = []
        self.unaligned: list[Parting] = []
        """Those that come after visits have stopped corresponding."""
        self._recalled = recalled
        self._tainted: dict[tuple[str, str, str], Excused] = {}
        self._out_of_step: dict[str, float] = {}
        """By the key of a branch or the name of a track of calls, the time from which it is."""
        for name in recalled:
            if name in good.tracks and not any(
                x.leaves for x in good.tracks[name].checkpoints.values()
            ):
                self._out_of_step[name] = -inf
        across = {x.stream: x for x in partings(good, bad) if x.stream not in ignored}
        noisy = {
            stream: placed
            for stream, parting in noise.by_stream.items()
            if stream not in across or _may_explain(parting, across[stream])
            if (placed := _placed_in(good, parting))
        }
        for parting in sorted((across | noisy).values(), key=lambda each: each.when):
            self._judge(parting, is_noisy=parting.stream in noisy)
        self._masked = {x.parting.stream: x.parting.agreed for x in self.excused}
        self._masked |= {x.stream: x.agreed for x in self.unaligned}

    def first(self, *, of_ways: bool) -> Parting | None:
        """Of the values of one visit, return one that rounding cannot explain, if there is one."""
        found = [each for each in self.real if (each.path == WAY) == of_ways]
        together = [each for each in found if each.own is found[0].own]
        gross = (x for x in together if x.summaries and not within_rounding(*x.summaries))
        return next(gross, found[0] if found else None)

    def is_masked(self, stream: Stream, count: int) -> bool:
        return count > self._masked.get(stream, inf)

    def may_be_chance(self, parting: Parting) -> bool:
        """Tell whether there is a sign that more runs of each side would show it to be noise."""
        is_near_noise = any(each.parting.since <= parting.when for each in self.excused)
        words = parting.track.words
        draws = any(map(_DRAWS.search, words))
        return bool(words & _PICKS) or (parting.could_be_chance and (is_near_noise or draws))

    def is_aligned(self, parting: Parting) -> bool:
        """Tell whether the visits of its statement still correspond."""
        outer: Track | None = parting.track
        while outer:
            keys = (outer.name, *outer.guards)
            if any(self._out_of_step.get(key, inf) <= parting.when for key in keys):
                return False
            outer = self.good.tracks.get(outer.parent or "")
        return True

    def _judge(self, parting: Parting, *, is_noisy: bool) -> None:
        track = parting.track
        if parting.path != WAY and track.name in self._recalled:
            self._out_of_step.setdefault(track.name, parting.when)
        if not self.is_aligned(parting):
            self.unaligned.append(parting)
            return
        code = track.line.text.partition("  #")[0]
        own = Chance.CLOCK if _CLOCK.search(code) else None
        own = own or (Chance.VERSION if track.words & _VERSION_WORDS else None)
        inherited = self._inherited(track, parting.path)
        if not inherited and all(map(_PLAIN_CALLS.fullmatch, re.findall(r"(\w+)\(", code))):
            # It only computes with its function's arguments, which may be noise by other names.
            function = track.scope.rpartition(".")[2]
            callers = (x for x in self.good.tracks.values() if function in x.words)
            inherited = next(filter(None, map(self._inherited, callers)), None)
        why = own or inherited
        if why is Chance.VERSION and (parting.path == WAY or not _only_parses(code)):
            why = None  # what the program makes depend on the version is just what is sought
        if is_noisy:
            draws = any(map(_DRAWS.search, track.words))
            is_timed = why is Chance.CLOCK or (not why and track.words & _TIMER_WORDS)
            is_timing = is_timed and not draws and _could_be_timings(parting)
            why = Chance.CLOCK if is_timing else Chance.RANDOM
        elif not (why and (parting.could_be_chance or not parting.summaries)):
            self.real.append(parting)
            return
        self.excused.append(Excused(parting, why, why is own or why is not inherited))
        if parting.path == WAY:
            self._out_of_step.setdefault(track.key, parting.since)
        else:
            self._tainted.setdefault(_variable(track, parting.path), self.excused[-1])

    def _inherited(self, track: Track, path: str = "") -> Chance | None:
        # An object holds what its own methods put into it, under the same name.
        words = track.words | {variable_name(track, path)} if "." in path else track.words
        found = {
            source.why
            for (file, scope, name), source in self._tainted.items()
            if name in words and file in ("", track.line.file)
            if not scope or starts_with(track.scope, scope)
            if not (scope and self._is_set_anew(name, source.parting, track))
        }
        return next((x for x in (Chance.RANDOM, Chance.CLOCK, Chance.VERSION) if x in found), None)

    def _is_set_anew(self, name: str, source: Parting, reader: Track) -> bool:
        """Tell whether a name that held noise has another value where it is read, as `t` may."""
        start = source.track.line.number if source.track.scope == reader.scope else 0
        setters = [
            each
            for each in self.good.tracks.values()
            if (each.line[:2], each.scope) == (reader.line[:2], reader.scope) and not each.callee
            if start < each.line.number < reader.line.number and name not in each.words
            if name in each.checkpoints[each.total].leaves and {*each.guards} <= {*reader.guards}
        ]
        noisy = {each.parting.stream for each in self.excused}
        return bool(setters) and not any((each.name, name) in noisy for each in setters)


def recalled_tracks(good: Recording, bad: Recording) -> set[str]:
    """Return the tracks of calls that differ in number, though their statement went alike."""

    def ending(record: Recording, name: str) -> tuple[int, int] | None:
        track = record.tracks.get(name)
        return (track.total, track.checkpoints[track.total].ways) if track else None

    found = set()
    for name, track in good.tracks.items():
        if track.callee and name in bad.tracks and track.total != bad.tracks[name].total:
            within = next(iter(track.checkpoints.values())).within
            if within and ending(good, within.track) == ending(bad, within.track):
                found.add(name)
    return found


def variable_name(track: Track, path: str) -> str:
    """Return the name by which other statements would read a value."""
    if path.startswith("(") and "." not in path:
        return track.scope.rpartition(".")[2] if "printed" not in path else ""
    return re.sub(r"\[.*?\]", "", path).rpartition(".")[2]


def _variable(track: Track, path: str) -> tuple[str, str, str]:
    """Return a name with the file and the scope in which it has that meaning, if only there."""
    is_local = not track.callee and re.fullmatch(r"\w+(\[.*\])?", path)
    file, scope = (track.line.file, track.scope) if is_local else ("", "")
    return file, scope, variable_name(track, path)


def _only_parses(code: str) -> bool:
    code = re.sub(r"(?<!f)(['\"]).*?\1", "", code)
    calls = re.findall(r"(\w+)\(", code)
    return not _COMPUTES.search(code) and all(map(_PARSERS.fullmatch, calls))


def _may_explain(noisy: Parting, across: Parting) -> bool:
    """Noise in the last digits, as a GPU's sums have, explains no gross difference."""
    within, between = noisy.summaries, across.summaries
    if across.count != noisy.count or not (within and between):
        return across.count >= noisy.count
    if between[0].dtype != between[1].dtype and within[0].dtype == within[1].dtype:
        return False
    least = max(gap(*within).relative * _FAR_BEYOND_NOISE, _LEAST_BEYOND_NOISE)
    is_slight = gap(*within).relative and not _CLOCK.search(across.track.line.text)
    return not (is_slight and within_rounding(*within) and gap(*between).relative > least)


def _could_be_timings(parting: Parting) -> bool:
    pair = parting.summaries
    return not pair or not pair[0].shape or (len(pair[0].shape), pair[0].dtype) == (1, "float64")


def _placed_in(record: Recording, noisy: Parting) -> Parting | None:
    """Return noise that was seen in other runs at its place in this one, for the order of time."""
    track = record.tracks.get(noisy.track.name)
    counts = sorted(track.checkpoints) if track else []
    count = next((each for each in counts if each >= noisy.count), None)
    if not (track and count):
        return None
    agreed = max((each for each in counts if each <= noisy.agreed), default=0)
    # Of the two runs that disagree, the one that is unlike this one.
    own = track.checkpoints[count]
    is_like = noisy.other.leaves.get(noisy.path) == own.leaves.get(noisy.path)
    is_like = noisy.other.ways == own.ways if noisy.path == WAY else is_like
    return Parting(track, noisy.path, agreed, count, noisy.own if is_like else noisy.other)
