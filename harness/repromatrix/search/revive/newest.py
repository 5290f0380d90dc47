"""From an environment that works, go on to the latest date that does, and name what blocks."""

from datetime import timedelta

from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Unresolved
from repromatrix.search.blame.environment_diff import EnvironmentDiff
from repromatrix.search.core.algorithms import Status, find_boundary
from repromatrix.search.revive.candidate import Action, Change, Scope
from repromatrix.search.revive.evidence import today
from repromatrix.search.revive.relaxing import relaxations
from repromatrix.search.revive.search import Search
from repromatrix.search.revive.tried import Tried
from repromatrix.text import listed, one_line

_STRIDE = timedelta(days=7)


def go_to_newest(search: Search, start: Tried) -> list[str]:
    """Make each later pass the search's own. Return what blocks the next, as sentences."""
    installer, first = search.installer, start.candidate
    lifted = first.changed(Change(Action.UNPIN, "", "", "--newest asks for it", Scope.ALWAYS, True))
    has_pins = lifted.declared != first.declared
    base = lifted if has_pins else first
    weeks = (today() - first.day) // _STRIDE
    days = [first.day, *(today() - _STRIDE * n for n in reversed(range(max(weeks, has_pins))))]
    results = {0: start.result}

    def status(at: int) -> Status:
        prepared = installer.prepare(base.on_day(days[at]))
        if prepared and isinstance(prepared.resolution, Unresolved):
            relaxed = next(relaxations(prepared, prepared.resolution.problem, installer), None)
            prepared = installer.prepare(relaxed) if relaxed else prepared
        if prepared is None:
            return Status.SKIP
        tried = search.run(prepared)
        results[at] = tried.result
        if tried.result.outcome is not Outcome.PASS:
            return Status.BAD
        search.passed = tried
        return Status.GOOD

    blockers = [
        f"{x.subject or 'Python '}{x.value} must stay: {x.because}"
        for x in base.on_day(today()).changes
        if x.action in (Action.BOUND, Action.PYTHON) and "<" in x.value
    ]
    last = len(days) - 1
    if not last or status(last) is Status.GOOD:
        return blockers
    boundary = find_boundary({0: Status.GOOD, last: Status.BAD}, lambda x: list(map(status, x)))
    if bad := results.get(boundary.first_bad):
        diff = EnvironmentDiff(start.job.environment, results[boundary.last_good], bad)
        changes = [
            f"{name} {old} → {new}" if old else f"{name} {new} (new)"
            for name, (old, new) in diff.changed.items()
            if new
        ]
        moved = listed(changes) or "the packages"
        blockers.append(f"as of {days[boundary.first_bad]}, {moved}: {one_line(bad.reason, 200)}")
    return blockers
