"""`repromatrix bisect`: find the release, date or commit at which a program broke."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.bug_report import check_bug_report, write_bug_report
from repromatrix.commands.shared.flags import OptionalOut
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.reducing import reduce_between
from repromatrix.commands.shared.searching import (
    SearchRequest,
    open_search,
    search_command,
    space_of,
)
from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.report.folder import ReportFolder
from repromatrix.search.bisect.answer import Bisection, HistoryKind
from repromatrix.search.bisect.commit.repository import Repositories
from repromatrix.search.bisect.search import bisect as search
from repromatrix.search.bisect.subject import Question
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.history import Endpoints
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.reduce.answer import Reduction, script_name
from repromatrix.secrets.door import note_addresses
from repromatrix.store import keys
from repromatrix.store.entries import StoredSearch

_END = "RELEASE|DATE|COMMIT"


def run_bisect(
    request: SearchRequest,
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
    out: OptionalOut = Path("reports"),
) -> Bisection:
    """Find the release, date or commit at which a program broke, changed or was fixed."""
    question = Question(package, Endpoints(good, bad), try_all, every_release, flaky, metric)
    if reduce and (metric or flaky):
        raise InputError("--reduce needs a steady failure. Drop it, or --metric and --flaky.")
    note_addresses(commit or "")
    started, listener = time.monotonic(), request.listener
    with open_search(request, out=out) as (opened, experiment):
        space = space_of(opened, listener)
        check_bug_report("bisect", space.repro.name, out, plots=bool(metric))
        if reduce and out:
            ReportFolder(out).check([script_name(space.repro.name)])
        # "" stands for the repository that the culprit's metadata names.
        upstream = None if commit is None else Repositories(commit, opened.git, opened.snapshots)
        answer = search(space, experiment, question, upstream)
        if answer.answered and not answer.stopped_by:
            # So that the study's reports show it with its repro.
            key = keys.search_key(
                answer.repro, answer.package, answer.cell, answer.finds_fix, metric
            )
            digest = keys.repro_digest(space.repro, opened.snapshots)
            opened.store.put(key, StoredSearch(repro_key=digest, summary=answer.summarized()))
        if reduce and answer.answered:
            left = request.budget.left_after(experiment.attempts, time.monotonic() - started)
            answer = _with_reduction(answer, experiment, opened, space, listener, left, out)
        answer = redactor_for(opened.jobs).answer(answer)
    if out:
        write_bug_report("bisect", answer, out)
    return answer


bisect = search_command(run_bisect)


def _with_reduction(
    answer: Bisection,
    experiment: Experiment,
    opened: OpenStudy,
    space: SearchSpace,
    listener: Listener,
    budget: Budget | None,
    out: Path | None,
) -> Bisection:
    is_unsuited = answer.kind == HistoryKind.COMMITS or answer.rates
    if is_unsuited or answer.stopped_by or not budget:
        why = "the search was stopped first" if answer.stopped_by else "the budget is spent"
        if is_unsuited:
            why = "that needs a steady failure between releases or dates"
        nothing = Reduction(repro=answer.repro, summary=f"Nothing was reduced, since {why}.")
        return answer.model_copy(update={"reduction": nothing})
    trials = {trial.label: trial for trial, _ in reversed(experiment.evaluated())}
    good, bad = (trials[label or ""] for label in (answer.last_good, answer.first_bad))
    if answer.kind == HistoryKind.RELEASES:
        good, bad = (replace(each, label=str(each.plan.job.cell)) for each in (good, bad))
    found = reduce_between(good, bad, opened, space, listener, budget, out)
    return answer.model_copy(update={"reduction": found, "stopped_by": found.stopped_by})
