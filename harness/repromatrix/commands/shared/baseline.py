"""Carry out `run --baseline FILE --blame`: start a search for each cell that has regressed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.commands.shared import console
from repromatrix.commands.shared.ignored_tests import ignoring
from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.report.compare import compare
from repromatrix.report.coordinates import cell_key
from repromatrix.report.document import load_run
from repromatrix.report.merge import cause_key, merge_causes
from repromatrix.results import Blamed, Run
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.answer import StoppedBy
from repromatrix.search.core.budget import Budget

_NOT_REACHED = "The search was stopped before it came to this regression."


@dataclass(frozen=True)
class ToBlame:
    baseline: Run
    budget: Budget


def load_baseline(
    baseline: Run | Path | str | None,
    ignored_tests: Sequence[str],
    say: Callable[[str], None] = console.say,
) -> Run | None:
    if ignored_tests and not baseline:
        raise InputError("--ignore-test: no tests are compared. Add --baseline old/results.json.")
    run = load_run(baseline) if isinstance(baseline, Path | str) else baseline
    return ignoring(run, ignored_tests, say) if run else None


def to_blame(
    baseline: Run | None, blame: bool, max_attempts: int | None, time: str | float | None
) -> ToBlame | None:
    if blame and not baseline:
        raise InputError("--blame needs results to compare with. Add --baseline old/results.json.")
    budget = Budget.of_flags(max_attempts, time, only_with=None if blame else "--blame")
    return ToBlame(baseline, budget) if baseline and blame else None


def blame_regressions(
    opened: OpenStudy,
    asked: ToBlame,
    published: Run,
    evaluations: Sequence[Evaluation],
    listener: Listener,
    causes: list[Blamed],
) -> None:
    """Add the causes of each regression as they are found, so that Ctrl-C loses none."""
    # Every run imports this module, and few of them search.
    from repromatrix.commands.shared.searching import experiment_in, space_of
    from repromatrix.search.blame.answer import Cause
    from repromatrix.search.blame.forward import WayForward
    from repromatrix.search.blame.regressions import blame_regression, with_way_forward
    from repromatrix.search.core.space import SearchSpace

    # The baseline is redacted, so it is compared with the results as they will be published.
    unredacted = dict(zip(map(cell_key, published.results), evaluations, strict=True))
    changes = {cell_key(x.subject): x.old for x in compare(asked.baseline, published).regressions}
    unfinished = [unredacted[key].result for key in changes]
    first_seen: dict[object, tuple[int, Cause, SearchSpace]] = {}
    ways: dict[int, WayForward] = {}
    with experiment_in(opened, listener, asked.budget) as experiment:
        with experiment.running():
            for key, old in changes.items():
                assert old
                job, new = unredacted[key].plan.job, unredacted[key].result
                listener.say(f"looking for what broke {job.label}")
                old = old.model_copy(update={"cell": old.cell | job.cell.settings})
                space = space_of(replace(opened, jobs=[job]), listener)
                experiment.so_far = str
                known = merge_causes(causes)
                for blamed, cause in blame_regression(old, new, known, space, experiment):
                    if cause.culprits:
                        first_seen.setdefault(cause_key(blamed), (len(causes), cause, space))
                    causes.append(blamed)
                del unfinished[0]
            # Last, so that the budget goes first to naming every culprit.
            for at, cause, space in first_seen.values():
                ways[at] = WayForward()
                ways[at].find(cause, space, experiment)
        for at, way in ways.items():
            why_ended = experiment.why_ended if at == max(ways) else ""
            causes[at] = with_way_forward(causes[at], way, why_ended)
        for number, left in enumerate(unfinished):
            summary = _NOT_REACHED if number else experiment.why_ended
            causes.append(Blamed(repro=left.repro, cell=left.cell, summary=summary))
    if experiment.stopped_by is StoppedBy.INTERRUPT:
        raise KeyboardInterrupt
