"""Carry out `run --baseline FILE --blame`: start a search for each cell that has regressed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.report.compare import compare
from repromatrix.report.coordinates import cell_key
from repromatrix.results import Blamed, Run
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.answer import StoppedBy
from repromatrix.search.core.budget import Budget


@dataclass(frozen=True)
class BlameRequest:
    baseline: Run
    budget: Budget


def blame_request(
    baseline: Run | None, blame: bool, max_attempts: int | None, time: str | float | None
) -> BlameRequest | None:
    if blame and not baseline:
        raise InputError("--blame needs results to compare with. Add --baseline old/results.json.")
    budget = Budget.of_flags(max_attempts, time, only_with=None if blame else "--blame")
    return BlameRequest(baseline, budget) if baseline and blame else None


def blame_run(
    opened: OpenStudy,
    request: BlameRequest,
    published: Run,
    evaluations: Sequence[Evaluation],
    listener: Listener,
) -> tuple[list[Blamed], bool]:
    """Return the causes of the regressions, and whether Ctrl-C cut their search short."""
    # Every run imports this module, and few of them search.
    from repromatrix.commands.shared.searching import experiment_in, space_of
    from repromatrix.search.blame.regressions import Regression, blame_regressions

    # The baseline is redacted, so it is compared with the results as they will be published.
    unredacted = dict(zip(map(cell_key, published.results), evaluations, strict=True))
    olds = {cell_key(x.subject): x.old for x in compare(request.baseline, published).regressions}
    regressions = []
    for key, old in olds.items():
        assert old
        job, new = unredacted[key].plan.job, unredacted[key].result
        old = old.model_copy(update={"cell": old.cell | job.cell.settings})
        regressions.append(Regression(old, new, space_of(replace(opened, jobs=[job]), listener)))
    with experiment_in(opened, listener, request.budget) as experiment:
        causes = blame_regressions(regressions, experiment)
    return causes, experiment.stopped_by is StoppedBy.INTERRUPT
