"""Line up what two runs gave, and learn from old runs which of it is noise."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from repromatrix.search.port.proof import rounding
from repromatrix.search.port.proof.printed import PrintedLine, Token
from repromatrix.search.port.proof.transcript import OutputPart

Pair = tuple[PrintedLine | None, PrintedLine | None]
Column = tuple[tuple[str, ...], int]
"""The lines of one shape, and a position in them."""


def aligned(old: OutputPart, new: OutputPart) -> list[Pair]:
    """Pair each line with its like in the other run, or with None."""

    def having(is_aside: bool) -> list[OutputPart]:
        return [
            OutputPart([x for x in p.lines if x.is_aside == is_aside], p.is_cut) for p in (old, new)
        ]

    pairs = [*_in_order(*having(is_aside=False)), *_by_shape(*having(is_aside=True))]
    return sorted(pairs, key=lambda pair: next(filter(None, pair)).place)


def _in_order(old: OutputPart, new: OutputPart) -> list[Pair]:
    # Lines that only one run starts with must not push the rest out of the common start.
    if old.is_cut or new.is_cut:
        if start := _own_start(old, new):
            rest = _in_order(OutputPart(old.lines[start:], old.is_cut), new)
            return [*((x, None) for x in old.lines[:start]), *rest]
        if start := _own_start(new, old):
            rest = _in_order(old, OutputPart(new.lines[start:], new.is_cut))
            return [*((None, x) for x in new.lines[:start]), *rest]
    first = old.lines[: len(new.lines)] if new.is_cut else old.lines
    second = new.lines[: len(old.lines)] if old.is_cut else new.lines
    shapes = [x.shape for x in first], [x.shape for x in second]
    if shapes[0] == shapes[1]:
        return list(zip(first, second, strict=True))
    pairs: list[Pair] = []
    for _, a, a_end, b, b_end in SequenceMatcher(None, *shapes).get_opcodes():
        pairs += zip_longest(first[a:a_end], second[b:b_end])
    return pairs


def _own_start(one: OutputPart, other: OutputPart) -> int:
    """Count the lines before the first whose shape the other run has too."""
    shapes = {line.shape for line in other.lines}
    return next((at for at, line in enumerate(one.lines) if line.shape in shapes), 0)


def _by_shape(old: OutputPart, new: OutputPart) -> list[Pair]:
    """Pair lines among which libraries have put their own, which may come and go."""
    pairs: list[Pair] = []
    lone: tuple[list[PrintedLine], list[PrintedLine]] = [], []
    for first, second in _grouped(old.lines, new.lines, lambda line: line.shape):
        if not (first and second):
            lone[bool(second)].extend(x for x in first or second if not x.is_warning)
        elif first[0].is_warning or len({x.text for x in (*first, *second)}) == 1:
            # A library may repeat its message more often than it did.
            pairs += zip(first, second, strict=False)
        else:
            pairs += _in_order(OutputPart(first, old.is_cut), OutputPart(second, new.is_cut))
    for first, second in _grouped(*lone, _outline):
        pairs += zip(first, second, strict=False)
    return pairs


def _grouped(
    old: Sequence[PrintedLine],
    new: Sequence[PrintedLine],
    key: Callable[[PrintedLine], tuple[str, ...]],
) -> list[tuple[list[PrintedLine], list[PrintedLine]]]:
    groups: dict[tuple[str, ...], tuple[list[PrintedLine], list[PrintedLine]]] = defaultdict(
        lambda: ([], [])
    )
    for side, lines in enumerate((old, new)):
        for line in lines:
            groups[key(line)][side].append(line)
    return list(groups.values())


def _outline(line: PrintedLine) -> tuple[str, ...]:
    """Return what stays of the program's own line if an array's length or its last word moves."""
    words = [word for word, _ in groupby(x for x in line.shape if x != ",")]
    return tuple(words[:-1] if words[2:] else words)


def with_old_ids(new: Mapping[str, str], old: Mapping[str, str]) -> dict[str, str]:
    """Give back its id to each test whose parameters are only spelt otherwise now."""
    lost: dict[str, list[str]] = defaultdict(list)
    gained: dict[str, list[str]] = defaultdict(list)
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


class PrintedNoise:
    """What differs between the first old run and the others, in one part."""

    def __init__(self, alignments: Sequence[Sequence[Pair]]) -> None:
        self.shapes: set[tuple[str, ...]] = set()
        """Those of the lines that come and go."""
        self.varying: dict[int, dict[int, float]] = defaultdict(dict)
        """By a line's place and a token's position, how far apart the old runs are."""
        places: dict[Column, dict[int, float]] = defaultdict(dict)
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

    def of(self, line: PrintedLine, at: int) -> float:
        start, apart = self._curves.get((line.shape, at), (0, 0))
        return max(self.varying.get(line.place, {}).get(at, 0), apart if line.place >= start else 0)


def _varying(was: PrintedLine, other: PrintedLine) -> dict[int, float]:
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
