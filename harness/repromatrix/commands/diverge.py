"""`repromatrix diverge`: find the line at which two runs' numbers part, or a NaN is made."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.bug_report import check_bug_report, write_bug_report
from repromatrix.commands.shared.flags import OptionalOut
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.searching import (
    SearchRequest,
    open_search,
    search_command,
    space_of,
)
from repromatrix.errors import InputError
from repromatrix.search.diverge.answer import Divergence
from repromatrix.search.diverge.ends import read_sides
from repromatrix.search.diverge.nans import find_nan
from repromatrix.search.diverge.search import diverge as search
from repromatrix.store import keys
from repromatrix.store.entries import StoredDivergence

_SIDE = "FILE|ENV|CELL|COMMIT"


def run_diverge(
    request: SearchRequest,
    good: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="As jax=0.4.30, a package list, or .venv.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="The side whose numbers are others.")
    ] = None,
    nan: Annotated[
        bool, typer.Option("--nan", help="On one side, find what makes a NaN or an infinity.")
    ] = False,
    out: OptionalOut = Path("reports"),
) -> Divergence:
    """Find the line at which the numbers of two runs part, or at which a NaN is made."""
    if nan and good:
        raise InputError("--nan looks at one side. Drop --good, and name that side with --bad.")
    if not nan and not (good and bad):
        raise InputError(
            "diverge compares two sides. Give both, as --good jax=0.4.30 --bad jax=0.5.0; "
            "or give --nan to find what makes a NaN."
        )
    given = {"--bad": bad} if nan else {"--good": good, "--bad": bad}
    with open_search(request, out=out) as (opened, experiment):
        space = space_of(opened, request.listener)
        check_bug_report("diverge", space.repro.name, out, plots=not nan)
        sides, notes = read_sides(given, space)
        if nan:
            answer = find_nan(sides[0], experiment, notes)
        else:
            answer = search(sides[0], sides[1], experiment, notes)
        if answer.answered and not answer.stopped_by:
            # So that the study's reports show it with its repro.
            digest = keys.repro_digest(space.repro, opened.snapshots)
            entry = StoredDivergence(repro_key=digest, summary=answer.summarized())
            opened.store.put(keys.divergence_key(answer.repro, answer.sides), entry)
        answer = redactor_for(opened.jobs).answer(answer)
    if out:
        write_bug_report("diverge", answer, out)
    return answer


diverge = search_command(run_diverge)
