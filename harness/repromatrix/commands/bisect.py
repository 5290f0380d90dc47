"""`repromatrix bisect`: find the release, date or commit at which a program broke."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, show_progress
from repromatrix.commands.shared.flags import Out, Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.searching import (
    answer_file,
    check_answer_file,
    deliver,
    start_search,
)
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.results import SearchProbe, SearchSummary
from repromatrix.search.bisect.search import Question
from repromatrix.search.bisect.search import bisect as search
from repromatrix.search.core.answer import Bisection
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.history import Ends
from repromatrix.search.core.space import CommitSource
from repromatrix.store import keys
from repromatrix.store.database import Store
from repromatrix.store.entries import StoredSearch
from repromatrix.study.cells import Cell
from repromatrix.study.flags import Selection

MAX_SAMPLES, SAMPLING_TIME = 1000, "1h"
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
    max_attempts: Annotated[
        int, typer.Option(metavar="N", help="The most attempts for a rate or a noisy number.")
    ] = MAX_SAMPLES,
    budget: Annotated[
        str, typer.Option(metavar="TIME", help="The time for a rate or a noisy number.")
    ] = SAMPLING_TIME,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find the release, date or commit at which a program broke, changed or was fixed."""
    check_out_folder(out)
    limits = Budget.of_flags(max_attempts, budget)
    question = Question(package, Ends(good, bad), limits, try_all, every_release, flaky, metric)
    with show_progress(verbose) as progress:
        answer = run_bisect(selection, execution, progress, question, out)
    deliver(answer, out / answer_file("bisect", answer.repro), as_json)


def run_bisect(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    question: Question,
    out: Path | None = None,
) -> Bisection:
    with open_study(selection, execution, listener, out=out, is_search=True) as opened:
        check_answer_file("bisect", opened, out, plots=bool(question.metric))
        space, trials = start_search(opened, listener)
        checkout = opened.checkouts.get(space.repro.spec.source or "")
        repository = CommitSource(checkout, opened.git, opened.snapshots) if checkout else None
        answer = search(space, trials, repository, question)
        if answer.answered:
            _remember(answer, keys.repro_digest(space.repro, opened.snapshots), opened.store)
        return redactor_for(opened.jobs).answer(answer)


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
    )
    store.put(
        keys.search_key(answer.repro, answer.package, answer.cell, answer.finds_fix, metric),
        StoredSearch(repro_key=repro_digest, summary=summary),
    )
