"""From an environment that works, go on to the latest date that does, and name what blocks."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from repromatrix.listener import Listener
from repromatrix.results import Outcome, Result
from repromatrix.runner.evaluation import Unresolved
from repromatrix.search.core.algorithms import Status, find_boundary
from repromatrix.search.revive.attempts import CandidateRuns
from repromatrix.search.revive.candidate import Action, Change, Scope, declared_lists
from repromatrix.search.revive.evidence import Evidence, today
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.search import Passed
from repromatrix.text import listed, one_line

_STRIDE = timedelta(days=7)


def go_to_newest(
    start: Passed,
    evidence: Evidence,
    installer: Installer,
    attempts: CandidateRuns,
    listener: Listener,
    keep: Callable[[Passed], None],
) -> list[str]:
    """Hand each later pass to `keep`. Return what blocks the next, as sentences."""
    first = start.prepared.candidate
    lifted = first.changed(Change(Action.UNPIN, "", "", "--newest asks for it", Scope.ALWAYS, True))
    has_pins = declared_lists(evidence, lifted) != declared_lists(evidence, first)
    base = lifted if has_pins else first
    weeks = (today() - first.day) // _STRIDE
    days = [first.day, *(today() - _STRIDE * n for n in reversed(range(max(weeks, has_pins))))]
    results = {0: start.evaluation.result}

    def status(at: int) -> Status:
        prepared = installer.prepare(base.on_day(days[at]))
        if prepared and isinstance(prepared.resolution, Unresolved):
            relaxed = next(installer.relaxed(prepared, prepared.resolution.problem), None)
            prepared = installer.prepare(relaxed) if relaxed else prepared
        if prepared is None:
            return Status.SKIP
        done = attempts.run(prepared)
        results[at] = result = done.result
        why = "" if result.outcome is Outcome.PASS else f", {one_line(result.reason, 120)}"
        listener.say(f"{prepared.candidate}: {result.outcome}{why}")
        if result.outcome is not Outcome.PASS:
            return Status.BAD
        keep(Passed(prepared, done))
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
