"""Word the answer for two runs in which no value and no branch was found to differ."""

import re
from collections.abc import Sequence

from repromatrix.results import Outcome
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.diverge import describing
from repromatrix.search.diverge.answer import Cause, Divergence
from repromatrix.search.diverge.comparison import Chance, Comparison
from repromatrix.search.diverge.locating import Locator
from repromatrix.search.diverge.partings import WAY, Parting, unshared
from repromatrix.search.diverge.sides import Side
from repromatrix.text import counted


def conclude(answer: Divergence, locator: Locator, sides: Sequence[Side], ending: str) -> str:
    """Fill in the answer, and return its sentences. `ending` is how the runs end differently."""
    overview, (good, bad) = locator.overview, sides
    answer.notes += describing.about_one_side(overview)
    if locator.unsettled:
        raise NoAnswer("No difference held in further runs. Seed the program, and run this again.")
    noise = [each for each in overview.excused if each.why is not Chance.VERSION]
    if random := next((each.parting for each in noise if each.why is Chance.RANDOM), None):
        first = answer.first = describing.difference_at(random, overview.good)
        answer.differs, answer.cause = True, Cause.UNSEEDED
        is_new = locator.noise.sides[random.stream] == {bad.label} and not random.could_be_chance
        return (
            f"The program is unseeded: {first.name} at {first.at} varies between runs of "
            f"{'the bad side, though not of the good' if is_new else 'one and the same side'}. "
            "What does not follow from that agrees. Seed it, and run this again."
        )
    if reshaped := first_reshaped(overview, good):
        answer.differs, answer.first = True, describing.difference_at(reshaped, overview.bad)
        return "Only one side has that value."
    if ending:
        answer.differs = True
        return f"No recorded value differs, and yet {ending}. {_where_it_stops(overview)}"
    assert good.plain
    result = good.plain.result
    fails = "" if result.outcome is Outcome.PASS else f" Both end in {result.reason.rstrip('.')}."
    if not (lines := _statements_compared(overview)):
        raise NoAnswer(f"No number or array was seen on both sides, so none was compared.{fails}")
    answer.differs, answer.cause = False, Cause.UNSEEDED if noise else None
    but = ", but for those that follow from a clock" if noise else ""
    return f"No value differs in the {counted(lines, 'statement')} compared{but}.{fails}"


def first_reshaped(overview: Comparison, good: Side) -> Parting | None:
    """Return the first value that only one side has, unless chance may have brought that about."""
    if any(each.parting.path == WAY for each in overview.excused):
        return None
    noisy = (*unshared(*good.records[:2]), *(each.parting for each in overview.excused))
    tracks = {each.track.name for each in noisy}
    found = filter(_is_reshaped, unshared(overview.good, overview.bad))
    steady = (x for x in found if x.track.name not in tracks and overview.is_aligned(x))
    return min(steady, key=lambda each: each.when, default=None)


def _is_reshaped(parting: Parting) -> bool:
    """Tell a list of another length, or a value that is gone, from a field that a release added."""
    shared = parting.own.leaves.keys() & parting.other.leaves.keys()
    is_item = bool(re.search(r"\[\d+\]$", parting.path))
    return (is_item or not shared) and not parting.path.startswith("(printed)")


def _where_it_stops(overview: Comparison) -> str:
    for name, record in (("bad", overview.bad), ("good", overview.good)):
        if record.tracks and not record.has("ended"):
            last = max(record.tracks.values(), key=lambda x: x.checkpoints[x.total].when)
            return f"The {name} side's record breaks off after {last.line}."
    return "The difference may be in text, in another thread or process, or in a library's objects."


def _statements_compared(overview: Comparison) -> int:
    return len(
        {
            track.key
            for name, track in overview.good.tracks.items()
            for count, own in track.checkpoints.items()
            if (other := overview.bad.checkpoint(name, count)) and own.leaves.keys() & other.leaves
        }
    )
