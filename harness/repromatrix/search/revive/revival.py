"""Put the parts of the search together, and say what came of it."""

from typing import Any

from repromatrix.diagnosis.catalogue import UNKNOWN
from repromatrix.listener import Listener
from repromatrix.report.skips import skips_in_words
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.sources import Sources
from repromatrix.results import Result
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.search.core.answer import CutShort as BudgetSpent
from repromatrix.search.core.budget import Budget
from repromatrix.search.names.search import NameProbes
from repromatrix.search.revive.answer import Departure, Revival
from repromatrix.search.revive.attempts import CandidateRuns
from repromatrix.search.revive.candidate import Action, Candidate, declared_lists
from repromatrix.search.revive.evidence import Evidence, today
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.newest import go_to_newest
from repromatrix.search.revive.remedies import Failed, Remedies
from repromatrix.search.revive.search import Passed, Search
from repromatrix.system.process import Stop
from repromatrix.text import one_line, sentence


def revive(
    evidence: Evidence,
    sources: Sources,
    evaluator: Evaluator,
    listener: Listener,
    stop: Stop,
    budget: Budget,
    *,
    newest: bool,
) -> tuple[Revival, Passed | None]:
    can_use_conda = evaluator.attempts.backend.capabilities.conda_packages
    chooser = PythonChooser(sources, can_use_conda=can_use_conda)
    installer = Installer(evidence, sources, evaluator, chooser, listener)
    empty = sources.settings.cache / "empty"
    empty.mkdir(exist_ok=True)
    attempts = CandidateRuns(evaluator, listener, stop, budget.attempts)
    probes = NameProbes(evaluator, sources, listener, empty)
    remedies = Remedies(evidence, sources, installer, probes.has_name)
    search = Search(evidence, installer, remedies, attempts, listener)
    blockers: list[str] = []
    spent, unfinished = None, "so some of these changes may be needless"
    try:
        with attempts.within(budget.seconds):
            search.find()
            search.supply_skipped()
            search.prune()
            if newest and search.passed:
                unfinished = "so newer versions may work too"
                parts = (evidence, installer, attempts, listener)
                blockers = go_to_newest(search.passed, *parts, search.keep)
                search.prune()
    except BudgetSpent as error:
        spent = str(error)
    common: dict[str, Any] = {
        "attempts": len(attempts.records),
        "tried": attempts.records,
        "used": list(evidence.used),
    }
    if passed := search.passed:
        result, candidate = passed.evaluation.result, passed.prepared.candidate
        notes = [spent.replace(" is spent", f" is spent, {unfinished}")] if spent else []
        how = f": it {result.reason}" if result.reason else ""
        if skips := skips_in_words(result):
            notes += [sentence(skips), *search.unsupplied]
        return Revival(
            revived=True,
            summary=sentence(f"It runs on {_in_words(passed.prepared.job.cell, candidate)}{how}"),
            blockers=blockers,
            notes=[*notes, *result.departures],
            **_environment(evidence, candidate, result, search.behind, is_newest=newest),
            **common,
        ), passed
    left = (
        search.left_to_do or spent or "Nothing is left to try. `repromatrix explain` may say more."
    )
    if not (furthest := search.furthest):
        summary = "Not revived: no environment was tried."
        no_python = "No Python that suits it can be had; `repromatrix doctor` says why."
        return Revival(summary=summary, left_to_do=spent or no_python, **common), None
    result, where = furthest.result, _in_words(furthest.prepared.job.cell, furthest.candidate)
    remedies_known = [x.remedy for x in result.diagnosis if not x.harmless and x != UNKNOWN]
    return Revival(
        summary=sentence(f"Not revived. It got furthest on {where}: {one_line(result.reason)}"),
        error=result.error,
        left_to_do=left,
        notes=[] if search.left_to_do else remedies_known[:1],
        **_environment(evidence, furthest.candidate, result, search.behind[:-1], is_newest=False),
        **common,
    ), None


def _in_words(cell: Any, candidate: Candidate) -> str:
    packages = "".join(f", {name} {version}" for name, version in cell.packages.items())
    return f"Python {candidate.python}{packages}, with the releases of {candidate.day}"


def _environment(
    evidence: Evidence,
    candidate: Candidate,
    result: Result,
    behind: tuple[Failed, ...],
    *,
    is_newest: bool,
) -> dict[str, Any]:
    """Return an answer's fields that describe an environment, with each of its departures."""
    changes = [
        Departure(change=str(x), because=x.because)
        for x in candidate.changes
        if not (x.action is Action.BOUND and candidate.of(Action.REPIN, x.subject))
    ]
    for name, why in evidence.left_out.items():
        instead = f"take the {name} that was given" if name in result.packages else f"drop {name}"
        changes.append(Departure(change=instead, because=why))
    last_failure = behind[-1].because if behind else "it suits the requirements better"
    named = evidence.python
    is_asked = evidence.request.pythons or candidate.of(Action.PYTHON)
    is_declared = candidate.target.meets(evidence.repository.required.requires_python)
    if not is_asked and (not is_declared or named not in (None, candidate.target.minor)):
        wish = named or evidence.repository.required.requires_python
        because = f"Python {wish} is declared, and these packages cannot be had or run on it"
        changes.append(Departure(change=f"use Python {candidate.python}", because=because))
    if not is_newest and candidate.day not in (evidence.day, today(), evidence.request.day):
        moved = f"take the releases of {candidate.day}"
        changes.append(Departure(change=moved, because=last_failure))
    # A companion follows its framework, whatever is declared of it.
    said = {x.subject for x in candidate.changes} | evidence.request.held
    declared = declared_lists(evidence, Candidate(candidate.day, candidate.python))
    for text in () if candidate.of(Action.UNPIN) else declared.requires:
        name, has = name_of(text), result.packages.get(name_of(text))
        if has and name not in said and not parse(text).specifier.contains(has, prereleases=True):
            because = f"{text} is declared, and does not go with this framework's release"
            changes.append(Departure(change=f"use {name}=={has}", because=because))
    return {
        "python": candidate.python,
        "as_of": candidate.day,
        "packages": result.packages,
        "changes": changes,
        "guesses": [x.guess for x in candidate.changes if x.guess],
        "env": {x.subject: x.value for x in candidate.of(Action.VARIABLE)},
    }
