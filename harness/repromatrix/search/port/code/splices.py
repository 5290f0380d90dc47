"""Changes to a text that may lie within each other, and may carry parts of it along."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from repromatrix.search.port.code.syntax import Span

Parts = Sequence[str | Span]
Replacement = tuple[Span, str]


class Refusal(Exception):
    """An edit that cannot be made safely. Its message says why."""


class Nesting(IntEnum):
    """Of splices with the same span, the lowest holds the others."""

    AROUND = 0
    WATCH = 1
    CORE = 2
    NAME = 3


@dataclass(frozen=True, eq=False)
class Splice:
    span: Span
    parts: Parts
    """New text, and spans of the old, which come with the splices that are in them."""
    nesting: Nesting = Nesting.CORE


def flatten(text: str, splices: Sequence[Splice]) -> list[Replacement]:
    """Return replacements that are in order and do not overlap."""

    def order(splice: Splice) -> tuple[int, bool, int, int]:
        start, end = splice.span
        return start, end > start, -end, splice.nesting

    def outermost(ordered: list[Splice]) -> list[Replacement]:
        replacements = []
        index = 0
        while index < len(ordered):
            outer = ordered[index]
            first = index = index + 1
            while index < len(ordered) and ordered[index].span.start < outer.span.end:
                index += 1
            rendered = (render(part, ordered[first:index]) for part in outer.parts)
            replacements.append((outer.span, "".join(rendered)))
        return replacements

    def render(part: str | Span, inner: list[Splice]) -> str:
        if isinstance(part, str):
            return part
        held = [one for one in inner if part.start <= one.span.start and one.span.end <= part.end]
        return replace(text[: part.end], outermost(held), part.start)

    return outermost(sorted(splices, key=order))


def replace(text: str, replacements: Sequence[Replacement], start: int = 0) -> str:
    pieces = []
    for span, new in replacements:
        pieces += [text[start : span.start], new]
        start = span.end
    return "".join(pieces) + text[start:]


def remove_items(text: str, items: Sequence[Span], gone: set[int], end: int) -> list[Splice]:
    """Remove some items, but not all, of a list with commas that reaches to `end`."""
    gaps = [text[a.end : b.start] for a, b in zip(items, [*items[1:], Span(end, end)], strict=True)]
    last_kept = max(set(range(len(items))) - gone)
    spans = []
    for index in sorted(gone):
        start, stop = items[index]
        if any("#" in gap for gap in gaps):
            after = gaps[index].lstrip(" ").removeprefix(",").lstrip(" ")
            before = text[:start].rstrip(" \t")
            if before.endswith("\n") and after.startswith(("\r\n", "\n")):  # its whole line goes
                start, after = len(before), after.partition("\n")[2]
            spans.append(Span(start, stop + len(gaps[index]) - len(after)))
        elif index < last_kept:
            spans.append(Span(start, items[index + 1].start))
        else:
            spans.append(Span(items[index - 1].end, stop))
    return [Splice(span, [], Nesting.AROUND) for span in spans]
