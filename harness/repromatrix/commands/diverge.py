"""`repromatrix diverge`: find the line at which two runs' numbers part, or a NaN is made."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.bug_report import check_bug_report, write_bug_report
from repromatrix.commands.shared.console import JsonFlag, MaxAttempts, TimeBudget, show_progress
from repromatrix.commands.shared.flags import Out, Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.searching import deliver, experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.search.bisect.subject import CommitSource
from repromatrix.search.core.budget import Budget
from repromatrix.search.diverge.answer import Divergence
from repromatrix.search.diverge.ends import read_sides
from repromatrix.search.diverge.nans import find_nan
from repromatrix.search.diverge.search import diverge as search
from repromatrix.store import keys
from repromatrix.store.entries import StoredDivergence
from repromatrix.study.flags import Selection

_SIDE = "FILE|ENV|CELL|COMMIT"


@shared_flags(without=("quick",))
def diverge(
    selection: Selection,
    execution: Execution,
    good: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="As jax=0.4.30, a package list, or .venv.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="The side whose numbers are others.")
    ] = None,
    nan: Annotated[
        bool, typer.Option("--nan", help="On one side, find what makes a NaN or an infinity.")
    ] = False,
    max_attempts: MaxAttempts = None,
    budget: TimeBudget = None,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find the line at which the numbers of two runs part, or at which a NaN is made."""
    check_out_folder(out)
    limits = Budget.of_flags(max_attempts, budget)
    with show_progress(verbose, wraps=True) as progress:
        answer = run_diverge(selection, execution, progress, good, bad, limits, out, nan=nan)
    write_bug_report("diverge", answer, out)
    deliver(answer, as_json)


def run_diverge(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    good: str | None,
    bad: str | None,
    budget: Budget,
    out: Path | None = None,
    *,
    nan: bool,
) -> Divergence:
    if nan and good:
        raise InputError("--nan looks at one side. Drop --good, and name that side with --bad.")
    if not nan and not (good and bad):
        raise InputError(
            "diverge compares two sides. Give both, as --good jax=0.4.30 --bad jax=0.5.0; "
            "or give --nan to find what makes a NaN."
        )
    given = {"--bad": bad} if nan else {"--good": good, "--bad": bad}
    with (
        open_study(selection, execution, listener, out=out, is_search=True) as opened,
        experiment_in(opened, listener, budget) as experiment,
    ):
        space = space_of(opened, listener)
        check_bug_report("diverge", space.repro.name, out, plots=not nan)
        checkout = opened.checkouts.get(space.repro.spec.source or "")
        repository = CommitSource(checkout, opened.git, opened.snapshots) if checkout else None
        sides, notes = read_sides(given, space, repository)
        if nan:
            answer = find_nan(sides[0], experiment, notes)
        else:
            answer = search(sides[0], sides[1], experiment, notes)
        if answer.answered and not answer.stopped_by:
            # So that the study's reports show it with its repro.
            digest = keys.repro_digest(space.repro, opened.snapshots)
            entry = StoredDivergence(repro_key=digest, summary=answer.summarized())
            opened.store.put(keys.divergence_key(answer.repro, answer.sides), entry)
        return redactor_for(opened.jobs).answer(answer)
