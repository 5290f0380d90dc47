"""`bisect` and `blame`, from their arguments to an answer that is fit to publish."""

from pathlib import Path

from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.outputs import redactor_for
from repromatrix.commands.workbench import Workbench, open_workbench
from repromatrix.hunt.presentation import redacted
from repromatrix.listener import Listener
from repromatrix.report.redact import Redactor
from repromatrix.runner.job import Job
from repromatrix.search.answers import Bisection, Blame
from repromatrix.search.bisect import bisect
from repromatrix.search.blame import blame
from repromatrix.search.histories import Ends


def run_bisect(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    package: str | None,
    ends: Ends,
    *,
    try_all: bool,
    every_release: bool,
    out: Path | None = None,
) -> Bisection:
    with open_workbench(selection, execution, listener, out=out) as bench:
        answer = bisect(bench, package, ends, try_all=try_all, every_release=every_release)
        return redacted(answer, _redactor(bench))


def run_blame(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    good: str | None,
    bad: str,
    out: Path | None = None,
) -> Blame:
    with open_workbench(selection, execution, listener, out=out) as bench:
        return redacted(blame(bench, good, bad), _redactor(bench))


def _redactor(bench: Workbench) -> Redactor:
    return redactor_for([Job(pairing.repro, pairing.cell) for pairing in bench.pairings[:1]])
