"""Run the stages of the search in order, and say what came of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from repromatrix.diagnosis.catalogue import UNKNOWN
from repromatrix.report.remarks import skips_in_words
from repromatrix.resolve.environment import name_of, parse
from repromatrix.results import Outcome
from repromatrix.search.revive.additions import tests_run
from repromatrix.search.revive.answer import Departure, Revival
from repromatrix.search.revive.candidate import Action, Candidate, Change
from repromatrix.search.revive.dating import dating_of
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.goal import Goal
from repromatrix.search.revive.newest import Advance
from repromatrix.search.revive.remedies import starts
from repromatrix.search.revive.search import Search
from repromatrix.search.revive.tried import Tried
from repromatrix.system.days import today
from repromatrix.text import one_line, sentence

_NO_PYTHON = "No Python that suits it can be had; `repromatrix doctor` says why."
_NOTHING_LEFT = "Nothing is left to try. `repromatrix explain` may say more."


def run_search(search: Search, evidence: RepositoryEvidence, *, newest: bool) -> Revival:
    experiment, installer = search.experiment, search.installer
    experiment.expects_noise = True  # a flaky program is a dead end, with advice of its own
    advance = None
    with experiment.running():
        search.find(starts(evidence), may_go_blind=True)
        experiment.so_far = lambda: "Some of these changes may be needless."
        search.supply_skipped()
        search.prune()
        if newest and search.passed:
            experiment.so_far = lambda: "Newer versions may work too."
            advance = Advance(installer, search.passed, search.run, _as_good_as(search.passed))
            try:
                advance.go(Goal())
            finally:
                search.passed = advance.reached
            search.prune()
    if not (best := search.passed or search.furthest):
        return Revival(
            summary="Not revived: no environment was tried.",
            left_to_do=experiment.why_ended or _NO_PYTHON,
            stopped_by=experiment.stopped_by,
            used=evidence.used,
        )
    result, candidate = best.result, best.candidate
    packages = "".join(f", {name} {x}" for name, x in best.job.cell.packages.items())
    where = f"Python {candidate.python}{packages}, with the releases of {candidate.day}"
    if search.passed:
        summary = f"It runs on {where}{f': it {result.reason}' if result.reason else ''}"
        left, notes = None, [experiment.why_ended] if experiment.why_ended else []
        if skips := skips_in_words(result):
            notes += [sentence(skips), *search.unsupplied]
        notes += result.departures
    else:
        summary = f"Not revived. It got furthest on {where}: {one_line(result.reason)}"
        left = search.left_to_do or experiment.why_ended or _NOTHING_LEFT
        remedies = [x.remedy for x in result.diagnosis if not x.harmless and x != UNKNOWN]
        notes = [] if search.left_to_do else remedies[:1]
    return Revival(
        revived=bool(search.passed),
        summary=sentence(summary),
        python=candidate.python,
        as_of=candidate.day,
        packages=result.packages,
        changes=_departures(search, best, is_newest=newest and bool(search.passed)),
        guesses=[x.guess for x in candidate.changes if x.guess],
        env=candidate.variables,
        error=result.error,
        left_to_do=left,
        blockers=[str(x) for x in advance.blockers] if advance else [],
        notes=notes,
        stopped_by=experiment.stopped_by,
        attempts=len(experiment.probes),
        tried=experiment.probes,
        used=evidence.used,
    )


def _as_good_as(start: Tried) -> Callable[[Tried], bool]:
    """A pass that skips what the start ran shows nothing."""
    count = tests_run(start.result)
    return lambda x: x.result.outcome is Outcome.PASS and tests_run(x.result) >= count


def _departures(search: Search, best: Tried, *, is_newest: bool) -> list[Departure]:
    """Return each way in which an environment differs from what is declared."""
    evidence, candidate, result = best.candidate.evidence, best.candidate, best.result
    changes = [Departure(change=str(x), because=x.because) for x in _net_changes(candidate)]
    for name, why in evidence.left_out.items():
        instead = f"take the {name} that was given" if name in result.packages else f"drop {name}"
        changes.append(Departure(change=instead, because=why))
    named = evidence.python
    is_asked = evidence.pythons or candidate.of(Action.PYTHON)
    is_declared = candidate.target.meets(evidence.requires_python)
    if not is_asked and (not is_declared or named not in (None, candidate.target.minor)):
        wish = named or evidence.requires_python
        because = f"Python {wish} is declared, and these packages cannot be had or run on it"
        if is_newest:
            because = f"Python {wish} is declared, and newer releases are asked for"
        changes.append(Departure(change=f"use Python {candidate.python}", because=because))
    if not is_newest and candidate.day not in (evidence.day, today(), evidence.given_day):
        moved = f"take the releases of {candidate.day}"
        changes.append(Departure(change=moved, because=_why_its_day([*search.behind, best])))
    if candidate.of(Action.UNPIN):
        return changes
    # A companion follows its framework, whatever is declared of it.
    said = {x.subject for x in candidate.changes} | evidence.held
    for text in replace(candidate, changes=()).declared.requires:
        name, has = name_of(text), result.packages.get(name_of(text))
        if has and name not in said and not parse(text).specifier.contains(has, prereleases=True):
            because = f"{text} is declared, and does not go with this framework's release"
            changes.append(Departure(change=f"use {name}=={has}", because=because))
    return changes


def _net_changes(candidate: Candidate) -> Iterator[Change]:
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


def _why_its_day(path: Sequence[Tried]) -> str:
    """Say what moved the date last, on the way to the last of these attempts."""
    for before, after in reversed(list(pairwise(path))):
        if before.candidate.day != after.candidate.day:
            return before.because
    evidence, day = path[0].candidate.evidence, path[0].candidate.day
    mended = dating_of(evidence).mended(evidence.day, day)
    return str(mended[0]) if mended else "it suits the requirements better"
