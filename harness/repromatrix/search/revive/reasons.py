"""Say what was changed, once for each package, and by the failure that led to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from repromatrix.search.revive.candidate import Action, Candidate, Change
from repromatrix.search.revive.dating import dating_of
from repromatrix.search.revive.tried import Tried


def net_changes(candidate: Candidate) -> Iterator[Change]:
    """Yield the changes, less those that a later one has overtaken."""
    for change in candidate.changes:
        added, repinned, dropped = (
            candidate.of(action, change.subject)
            for action in (Action.ADD, Action.REPIN, Action.DROP)
        )
        if change.action is Action.ADD and repinned and not dropped:
            pin = repinned[-1]
            yield replace(change, value=pin.value, because=f"{change.because}; {pin.because}")
        elif not (
            (change.action in (Action.ADD, Action.REPIN, Action.DROP) and added and dropped)
            or (change.action is Action.REPIN and added)
            or (change.action is Action.BOUND and repinned)
        ):
            yield change


def why_its_day(path: Sequence[Tried]) -> str:
    """Say what moved the date last, on the way to the last of these attempts."""
    for before, after in reversed(list(pairwise(path))):
        if before.candidate.day != after.candidate.day:
            return before.because
    evidence, day = path[0].candidate.evidence, path[0].candidate.day
    mended = dating_of(evidence).mended(evidence.day, day)
    return str(mended[0]) if mended else "it suits the requirements better"
