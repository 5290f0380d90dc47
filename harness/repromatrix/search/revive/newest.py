"""From an environment that works, go on to the latest date that does, and name what blocks."""

from collections.abc import Sequence
from datetime import timedelta

from repromatrix.results import Outcome, Result
from repromatrix.runner.evaluation import Unresolved
from repromatrix.search.core.algorithms import Status, find_boundary
from repromatrix.search.revive.candidate import Action, Change, Scope, declared
from repromatrix.search.revive.evidence import today
from repromatrix.search.revive.search import Search
from repromatrix.search.revive.tried import Tried
from repromatrix.text import listed, one_line

_STRIDE = timedelta(days=7)


def go_to_newest(search: Search, start: Tried) -> list[str]:
    """Make each later pass the search's own. Return what blocks the next, as sentences."""
    evidence, installer, first = search.evidence, search.installer, start.candidate
    lifted = first.changed(Change(Action.UNPIN, "", "", "--newest asks for it", Scope.ALWAYS, True))
    has_pins = declared(evidence, lifted) != declared(evidence, first)
    base = lifted if has_pins else first
    weeks = (today() - first.day) // _STRIDE
    days = [first.day, *(today() - _STRIDE * n for n in reversed(range(max(weeks, has_pins))))]
    results = {0: start.result}

    def status(at: int) -> Status:
        prepared = installer.prepare(base.on_day(days[at]))
        if prepared and isinstance(prepared.resolution, Unresolved):
            relaxed = next(
                search.remedies.relaxations.of(prepared, prepared.resolution.problem), None
            )
            prepared = installer.prepare(relaxed) if relaxed else prepared
        if prepared is None:
            return Status.SKIP
        tried = search.run(prepared)
        results[at] = tried.result
        if tried.result.outcome is not Outcome.PASS:
            return Status.BAD
        search.passed = tried
        return Status.GOOD

    def statuses(chosen: Sequence[int]) -> list[Status]:
        return list(map(status, chosen))

    blockers = [
        f"{x.subject or 'Python '}{x.value} must stay: {x.because}"
        for x in base.on_day(today()).changes
        if x.action in (Action.BOUND, Action.PYTHON) and "<" in x.value
    ]
    last = len(days) - 1
    if not last or status(last) is Status.GOOD:
        return blockers
    boundary = find_boundary({0: Status.GOOD, last: Status.BAD}, statuses)
    if bad := results.get(boundary.first_bad):
        moved = listed(_differences(results[boundary.last_good], bad)) or "the packages"
        blockers.append(f"as of {days[boundary.first_bad]}, {moved}: {one_line(bad.reason, 200)}")
    return blockers


def _differences(good: Result, bad: Result) -> list[str]:
    before = {"Python": good.cell["python"], **good.packages}
    after = {"Python": bad.cell["python"], **bad.packages}
    return [
        f"{name} {before[name]} → {version}" if name in before else f"{name} {version} (new)"
        for name, version in after.items()
        if before.get(name) != version
    ]
