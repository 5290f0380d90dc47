"""`repromatrix bisect`: find the release, date or commit at which a program broke."""

import time
from dataclasses import astuple, replace
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.bug_report import check_bug_report, write_bug_report
from repromatrix.commands.shared.console import JsonFlag, MaxAttempts, TimeBudget, show_progress
from repromatrix.commands.shared.flags import Out, Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.reducing import reduce_between
from repromatrix.commands.shared.searching import deliver, experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.report.folder import ReportFolder
from repromatrix.results import SearchProbe, SearchSummary
from repromatrix.search.bisect.answer import Bisection
from repromatrix.search.bisect.commit.repository import Repositories
from repromatrix.search.bisect.search import bisect as search
from repromatrix.search.bisect.subject import COMMITS, RELEASES, CommitSource, Question
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.history import Ends
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.reduce.answer import script_name
from repromatrix.secrets.door import note_addresses
from repromatrix.store import keys
from repromatrix.store.database import Store
from repromatrix.store.entries import StoredSearch
from repromatrix.study.cells import Cell
from repromatrix.study.flags import Selection

_END = "RELEASE|DATE|COMMIT"


@shared_flags(without=("quick",))
def bisect(
    selection: Selection,
    execution: Execution,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search its releases; or python.")
    ] = None,
    good: Annotated[
        str | None, typer.Option(metavar=_END, help="Passes. Default: step back to one.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar=_END, help="Fails. Default: the newest.")
    ] = None,
    try_all: Annotated[
        bool, typer.Option("--all", help="Try every one, and list each change.")
    ] = False,
    every_release: Annotated[
        bool, typer.Option("--pre", "--yanked", help="Include pre-releases and yanked releases.")
    ] = False,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Find where this number changed; or time, or memory."),
    ] = None,
    flaky: Annotated[
        bool, typer.Option("--flaky", help="Find where the failure became more frequent.")
    ] = False,
    commit: Annotated[
        str | None,
        typer.Option(
            metavar="[REPO]", help="Go on to the commit, in this clone or git URL if any."
        ),
    ] = None,
    reduce: Annotated[
        bool, typer.Option("--reduce", help="Go on to a minimal reproducer, and an issue's text.")
    ] = False,
    max_attempts: MaxAttempts = None,
    budget: TimeBudget = None,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find the release, date or commit at which a program broke, changed or was fixed."""
    check_out_folder(out)
    limits = Budget.of_flags(max_attempts, budget)
    question = Question(package, Ends(good, bad), try_all, every_release, flaky, metric)
    with show_progress(verbose, wraps=True) as progress:
        answer = run_bisect(
            selection, execution, progress, question, limits, out, commit, reduce=reduce
        )
    write_bug_report("bisect", answer, out)
    deliver(answer, as_json)


def run_bisect(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    question: Question,
    budget: Budget,
    out: Path | None = None,
    commit: str | None = None,
    *,
    reduce: bool = False,
) -> Bisection:
    """`commit` is the repository in which to go on, or "" for the one that the culprit names."""
    note_addresses(commit or "")
    if reduce and (question.metric or question.flaky):
        raise InputError("--reduce needs a steady failure. Drop it, or --metric and --flaky.")
    started = time.monotonic()
    with (
        open_study(selection, execution, listener, out=out, is_search=True) as opened,
        experiment_in(opened, listener, budget) as experiment,
    ):
        space = space_of(opened, listener)
        check_bug_report("bisect", space.repro.name, out, plots=bool(question.metric))
        if reduce and out:
            ReportFolder(out).check([script_name(space.repro.name)])
        checkout = opened.checkouts.get(space.repro.spec.source or "")
        repository = CommitSource(checkout, opened.git, opened.snapshots) if checkout else None
        upstream = None if commit is None else Repositories(commit, opened.git, opened.snapshots)
        answer = search(space, experiment, repository, question, upstream)
        if answer.answered and not answer.stopped_by:
            _remember(answer, keys.repro_digest(space.repro, opened.snapshots), opened.store)
        if reduce and answer.answered and not answer.stopped_by:
            left = _less(budget, experiment.attempts, time.monotonic() - started)
            answer = _with_reduction(answer, experiment, opened, space, listener, left, out)
        return redactor_for(opened.jobs).answer(answer)


def _less(budget: Budget, attempts: int, seconds: float) -> Budget | None:
    """Return what is left of a budget, or None if that is nothing."""
    left = Budget(
        budget.attempts and budget.attempts - attempts, budget.seconds and budget.seconds - seconds
    )
    return None if any(x is not None and x <= 0 for x in astuple(left)) else left


def _with_reduction(
    answer: Bisection,
    experiment: Experiment,
    opened: OpenStudy,
    space: SearchSpace,
    listener: Listener,
    budget: Budget | None,
    out: Path | None,
) -> Bisection:
    if answer.kind == COMMITS or answer.rates or not budget:
        why = "it needs a steady failure between releases or dates"
        note = f"nothing was reduced, since {why if budget else 'the budget is spent'}"
        return answer.model_copy(update={"notes": [*answer.notes, note]})
    trials = {trial.label: trial for trial, _ in reversed(experiment.evaluated())}
    good, bad = (trials[label or ""] for label in (answer.last_good, answer.first_bad))
    if answer.kind == RELEASES:
        good, bad = (replace(each, label=str(each.plan.job.cell)) for each in (good, bad))
    found = reduce_between(good, bad, opened, space, listener, budget, out)
    return answer.model_copy(update={"reduction": found, "stopped_by": found.stopped_by})


def _remember(answer: Bisection, repro_digest: str, store: Store) -> None:
    """Store an answer, so that the study's reports show it with its repro."""
    metric = answer.metric.name if answer.metric else None
    summary = SearchSummary(
        repro=answer.repro,
        package=answer.package,
        summary=f"{answer.summary} Held at {Cell(answer.cell)}.",
        metric=metric,
        last_good=answer.last_good,
        first_bad=answer.first_bad,
        exact=answer.exact,
        probes=[SearchProbe.model_validate(probe.model_dump()) for probe in answer.probes],
        kind=answer.kind,
        cell=answer.cell,
        signature_from=answer.signature_from,
        error=answer.error,
        confidence=answer.confidence,
        yanked=answer.yanked,
        raised_in=answer.raised_in,
        forward=answer.forward,
        port=answer.port,
    )
    store.put(
        keys.search_key(answer.repro, answer.package, answer.cell, answer.finds_fix, metric),
        StoredSearch(repro_key=repro_digest, summary=summary),
    )
