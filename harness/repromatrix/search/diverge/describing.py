"""Turn a parting into the answer's terms, and word the answer."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from repromatrix.search.diverge.answer import BRANCH, Cause, Difference, Divergence
from repromatrix.search.diverge.causes import Inside
from repromatrix.search.diverge.comparison import Chance, Excused
from repromatrix.search.diverge.elements import Elements
from repromatrix.search.diverge.locating import sampled_tracks
from repromatrix.search.diverge.partings import WAY, Parting
from repromatrix.search.diverge.record import NOT_TAKEN, RAISED, TAKEN, Line, Record
from repromatrix.search.diverge.summaries import gap
from repromatrix.text import listed


def difference_at(parting: Parting, bad: Record, elements: Elements | None = None) -> Difference:
    """Name the line as the bad side has it, which matters between two commits."""
    track = bad.tracks.get(parting.track.name, parting.track)
    within, pair = parting.other.within, parting.summaries
    name = value_name(parting.path)
    found = Difference(
        **line_fields(track.line),
        visit=within.visit if within else parting.count,
        name=f"{name}, given to {track.callee}" if track.callee else name,
    )
    if parting.path == WAY:
        raised = RAISED in (parting.own.way, parting.other.way)
        is_loop = track.line.text.startswith(("for ", "while ", "async for "))
        taken, passed = ("goes on", "ends") if is_loop else ("is true", "is false")
        words = {TAKEN: taken, NOT_TAKEN: "runs" if raised else passed, RAISED: "raises"}
        found.name = BRANCH
        found.good, found.bad = words[parting.own.way], words[parting.other.way]
    elif pair:
        found.types, found.relative = [x.type_name for x in pair], gap(*pair).relative
        found.good, found.bad = (x.type_name if x.number is None else x.number for x in pair)
    if elements and pair:
        found.index, found.good, found.bad = elements.index, elements.good, elements.bad
        part = "the first unequal part's " if elements.compared < pair[0].size else ""
        found.extent = f"{elements.differing:,} of {part}{elements.compared:,} elements differ"
    return found


def line_fields(line: Line) -> dict[str, Any]:
    return {"file": line.file, "cell": line.cell, "line": line.number, "text": line.text}


def value_name(path: str) -> str:
    if not (printed := re.match(r"\(printed\) (\d+) of (\d+)", path)):
        return path
    return "(printed)" if printed[2] == "1" else f"(printed number {printed[1]})"


def where_they_part(answer: Divergence) -> str:
    first, branch = answer.first, answer.branch
    assert first
    if first is branch:
        return f"No value differs, but the runs go different ways at {first.at}."
    what = {"(returned)": "what it returns", "(printed)": "what it prints"}.get(first.name)
    said = f"The numbers part at {first.at}, in {what or first.name}."
    if answer.rounding:
        said += f" Before that they differ only by rounding, from {answer.rounding.at} on."
    return said


def about_chance(excused: Sequence[Excused]) -> list[str]:
    notes = []
    for why, one, many in (
        (Chance.RANDOM, "is unseeded", "are unseeded"),
        (Chance.CLOCK, "reads a clock", "read a clock"),
    ):
        lines = _lines(x.parting.track.line for x in excused if x.why is why and x.is_source)
        if lines:
            verb = one if len(lines) == 1 else many
            notes.append(f"{listed(lines, 4)} {verb}, so what follows from that is not compared")
    return notes


def about_gaps(records: Sequence[Record]) -> list[str]:
    """Say what two runs left uncompared."""
    tracks = [track for record in records for track in record.tracks.values()]
    sampled = {name for record in records for name in sampled_tracks(record)}
    partial = (x for x in tracks if any(each.is_partial for each in x.checkpoints.values()))
    troubles = [each for record in records for each in record.troubles]
    gaps = {
        "to save time, arrays were compared only at some visits of {}": _lines(
            x.line for x in tracks if x.name in sampled
        ),
        "only the first 1,024 numbers and arrays of a tree were compared at {}": _lines(
            x.line for x in partial
        ),
        "some values could not be read at {}": _lines(line for line, _ in troubles if line),
        "a part of the run could not be recorded ({})": sorted(
            {x for line, x in troubles if not line}
        ),
    }
    return [words.format(listed(found, 4)) for words, found in gaps.items() if found]


def _lines(lines: Iterable[Line]) -> list[str]:
    return list(dict.fromkeys(map(str, lines)))


def about_cause(answer: Divergence, inside: Inside) -> str:
    call = ""
    if inside.call:
        node = inside.call[1]
        call = f"{node.function} in {node.line.file}"
    same = "the same inputs" + (" but for rounding" if inside.has_rounded_inputs else "")
    gives = f": from {same}, {call} gives another result" if call else ""
    match answer.cause:
        case Cause.RANDOM_STREAM:
            return f"The same seed gives other random numbers{gives}."
        case Cause.DTYPE:
            return f"A dtype has changed{gives}."
        case Cause.COMPILER if inside.is_gone_uncompiled:
            return "That is the compiler's doing: with compilation off, the two agree."
        case Cause.COMPILER:
            return f"That is the compiler's doing{gives or ': both compile the same program'}."
        case Cause.LIBRARY:
            return f"A library has changed{gives or ', in code that cannot be followed'}."
        case Cause.ROUNDING:
            largest = max(answer.curve.values) if answer.curve else 0
            grown = f": the relative difference reaches {largest:.1g}" if largest else ""
            return f"That is rounding{grown}."
    if answer.rounding:
        return "Its inputs differ already, so it may only magnify the rounding."
    return "No library's call was seen to differ there."
