"""Turn a parting into the answer's terms, and word the answer."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from repromatrix.results import Outcome
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.diverge.answer import BRANCH, Cause, Difference, Divergence
from repromatrix.search.diverge.causes import Inside
from repromatrix.search.diverge.comparison import Chance, Comparison, Excused
from repromatrix.search.diverge.elements import Elements
from repromatrix.search.diverge.growth import steps_of
from repromatrix.search.diverge.locating import Locator
from repromatrix.search.diverge.partings import WAY, Parting, unshared
from repromatrix.search.diverge.recording import NOT_TAKEN, RAISED, TAKEN, Line, Recording
from repromatrix.search.diverge.sides import Side
from repromatrix.search.diverge.summaries import gap
from repromatrix.text import counted, listed, sentence


def finished(answer: Divergence, sentences: Sequence[str], experiment: Experiment) -> Divergence:
    """Add the summary, what was run, and why the search ended early if it did."""
    answer.summary = " ".join(filter(None, [*sentences, experiment.why_ended]))
    answer.stopped_by, answer.probes = experiment.stopped_by, experiment.probes
    answer.notes = experiment.with_departures(answer.notes)
    return answer


def difference_at(parting: Parting, bad: Recording, elements: Elements | None = None) -> Difference:
    """Name the line as the bad side has it, which matters between two commits."""
    track = bad.tracks.get(parting.track.name, parting.track)
    within, pair = parting.other.within, parting.summaries
    name = value_name(parting.path)
    found = Difference(
        **line_fields(track.line),
        visit=within.visit if within else parting.count,
        name=f"{track.callee}'s argument {name}" if track.callee else name,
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
        found.good, found.bad = (each.number for each in pair)
    else:
        leaves = (x.leaves.get(parting.path) for x in (parting.own, parting.other))
        found.types = [x.summary.type_name if x and x.summary else "absent" for x in leaves]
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


def where_they_part(answer: Divergence, earlier_branch: Difference | None) -> str:
    first, branch = answer.first, answer.branch
    assert first
    if first is branch:
        return f"The runs go different ways at {first.at}, and no value was seen to differ."
    what = {"(returned)": "what it returns", "(printed)": "what it prints"}.get(first.name)
    said = f"The numbers part at {first.at}, in {what or first.name}."
    if earlier_branch:
        said = f"The runs go different ways at {earlier_branch.at}. Later, t{said[1:]}"
    if answer.rounding:
        said += f" Before that they differ only by rounding, from {answer.rounding.at} on."
    return said


def conclude(answer: Divergence, locator: Locator, sides: Sequence[Side], ending: str) -> str:
    """Fill in the answer, and return its sentences. `ending` is how the runs end differently."""
    overview, (good, bad) = locator.overview, sides
    if locator.unsettled:
        raise NoAnswer("No difference held in further runs. Seed the program, and run this again.")
    noise = [each for each in overview.excused if each.why is not Chance.VERSION]
    if random := next((each.parting for each in noise if each.why is Chance.RANDOM), None):
        first = answer.first = difference_at(random, overview.good)
        answer.differs, answer.cause = True, Cause.UNSEEDED
        is_new = locator.noise.sides[random.stream] == {bad.label} and not random.could_be_chance
        return (
            f"The program is unseeded: {first.name} at {first.at} varies between runs of "
            f"{'the bad side, though not of the good' if is_new else 'one and the same side'}. "
            "What does not follow from that agrees. Seed it, and run this again."
        )
    if reshaped := locator.first_reshaped():
        answer.differs, answer.first = True, difference_at(reshaped, overview.bad)
        return "Only one side has that value."
    if ending:
        answer.differs = True
        return f"No recorded value differs, and yet {ending}. {_where_it_stops(overview)}"
    assert good.plain
    result = good.plain.result
    fails = "" if result.outcome is Outcome.PASS else f"Both sides fail: {sentence(result.reason)} "
    lines = len({each.at.track.key for each in steps_of(overview)})
    if not (lines or noise):
        raise NoAnswer(f"{fails}No number or array was seen on both sides, so none was compared.")
    answer.differs, answer.cause = False, Cause.UNSEEDED if noise else None
    but = ", but for those that follow from a clock" if noise else ""
    return f"{fails}No value differs in the {counted(lines, 'statement')} compared{but}."


def _where_it_stops(overview: Comparison) -> str:
    for name, record in (("bad", overview.bad), ("good", overview.good)):
        if record.tracks and not record.has("ended"):
            last = max(record.tracks.values(), key=lambda x: x.checkpoints[x.total].when)
            return f"The {name} side's record breaks off after {last.line}."
    return "The difference may be in text, in another thread or process, or in a library's objects."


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
    if lines := _lines(x.parting.track.line for x in excused if x.why is Chance.VERSION):
        notes.append(f"what differs at {listed(lines, 4)} is taken for a version number")
    return notes


def about_gaps(records: Sequence[Recording], comparison: Comparison | None = None) -> list[str]:
    """Say what two runs left uncompared; given their comparison, also what only one side has."""
    tracks = [track for record in records for track in record.tracks.values()]
    partial = (x for x in tracks if any(each.is_partial for each in x.checkpoints.values()))
    troubles = [each for record in records for each in record.troubles]
    gaps = {
        "to save time, arrays were compared only at some visits of {}": _lines(
            x.line for record in records for x in record.sampled_tracks
        ),
        "only the first 1,024 numbers and arrays of a tree were compared at {}": _lines(
            x.line for x in partial
        ),
        "some values could not be read at {}": _lines(line for line, _ in troubles if line),
        "a part of the run could not be recorded ({})": sorted(
            {x for line, x in troubles if not line}
        ),
    }
    if comparison:
        keys = Counter(key for x in records for key in {each.key for each in x.tracks.values()})
        alone = (x.line for x in tracks if keys[x.key] == 1 and not (x.callee or x.guards))
        paths = [f"{value_name(x.path)} at {x.track.line}" for x in unshared(*records)]
        gaps["only one side has {}"], gaps["only one side ran {}"] = paths, _lines(alone)
        gaps["{} ran more often on one side, so its values were not compared"] = _lines(
            x.track.line for x in comparison.unaligned if not x.track.callee
        )
    return [words.format(listed(found, 4)) for words, found in gaps.items() if found]


def _lines(lines: Iterable[Line]) -> list[str]:
    named = (f"{x.file} (cell {x.cell}, line {x.number})" if x.cell else str(x) for x in lines)
    return list(dict.fromkeys(named))


def about_cause(answer: Divergence, inside: Inside) -> str:
    call = inside.call and f"{inside.call[1].function} in {inside.call[1].line.file}"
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
            unseen = "No Python call differs there, so a library's compiled code probably does."
            return f"A library has changed{gives}." if gives else unseen
        case Cause.ROUNDING:
            largest = max(answer.curve.values) if answer.curve else 0
            grown = f": the relative difference reaches {largest:.1g}" if largest > 1e-16 else ""
            return f"That is rounding{grown}."
    if answer.rounding:
        return "Its inputs differ already, so it may only magnify the rounding."
    return "No call was seen to differ there. Look at the code and the constants that it reads."
