"""How every search begins and ends, from the command line and from the Python API."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import typer

from repromatrix.commands.shared.console import (
    JsonFlag,
    MaxAttempts,
    TimeBudget,
    say,
    show_progress,
    wrapped,
)
from repromatrix.commands.shared.flags import STUDY_OR_COMMAND, Verbose, shared_flags
from repromatrix.commands.shared.setup import Execution, OpenStudy, cpu_only_notice, open_study
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.search.core.answer import Answer
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.progress import StageTimer
from repromatrix.search.core.space import CommitSource, SearchSpace
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import Selection
from repromatrix.study.model import Study


@dataclass(frozen=True)
class SearchRequest:
    """What every search is given, apart from its own flags."""

    selection: Selection
    execution: Execution
    listener: Listener
    budget: Budget


def search_command(
    search: Callable[..., Answer],
    *,
    without: Collection[str] = ("quick",),
    words: tuple[str, str] = STUDY_OR_COMMAND,
    max_attempts: int | None = None,
    budget: str | None = None,
) -> Any:
    """Return the command for a function that takes a SearchRequest, and then its own flags."""

    def command(
        selection: Selection,
        execution: Execution,
        max_attempts: MaxAttempts = max_attempts,
        budget: TimeBudget = budget,
        as_json: JsonFlag = False,
        verbose: Verbose = False,
        **own: Any,
    ) -> None:
        limits = Budget.of_flags(max_attempts, budget)
        with show_progress(verbose, wraps=True) as progress:
            answer = search(SearchRequest(selection, execution, progress, limits), **own)
        print(answer.as_json() if as_json else answer.as_text())
        if answer.exit_code:
            if as_json:
                say(wrapped(answer.summary))
            raise typer.Exit(answer.exit_code)

    command.__doc__ = search.__doc__
    _, *own_flags = inspect.signature(search).parameters.values()
    return shared_flags(without=without, words=words, further=own_flags)(command)


@contextmanager
def open_search(
    request: SearchRequest, *, out: Path | None = None, study: Study | None = None
) -> Iterator[tuple[OpenStudy, Experiment]]:
    """Open the selected study, or else the given one, with an experiment to run its trials."""
    selection, execution, listener = request.selection, request.execution, request.listener
    with (
        open_study(selection, execution, listener, out=out, is_search=True, study=study) as opened,
        experiment_in(opened, listener, request.budget) as experiment,
    ):
        yield opened, experiment


@contextmanager
def experiment_in(opened: OpenStudy, listener: Listener, budget: Budget) -> Iterator[Experiment]:
    """Yield the experiment of a command. All the command's work goes inside the block."""
    timer, evaluator = StageTimer(listener), opened.evaluator
    evaluator = replace(evaluator, attempts=replace(evaluator.attempts, listener=timer))
    experiment = Experiment(evaluator, timer, budget, opened.parallel, opened.stop)
    yield experiment
    if experiment.stopped_by:
        opened.stop.set()  # which marks the command as unfinished, so that a rerun resumes it


def space_of(opened: OpenStudy, listener: Listener) -> SearchSpace:
    names = dict.fromkeys(job.repro.name for job in opened.jobs)
    if len(names) > 1:
        raise InputError(f"a search takes one repro. Add --repro with one of: {', '.join(names)}.")
    if opened.executor.gpus and len({job.cell.wants_gpu for job in opened.jobs}) == 2:
        listener.say(cpu_only_notice(opened.executor.gpus))
    repro = opened.jobs[0].repro
    axes = (*opened.study.matrix.axes, *repro.matrix.axes)
    checkout = opened.checkouts.get(repro.spec.source or "")
    return SearchSpace(
        opened.jobs,
        next((axis for axis in axes if axis.name == PYTHON), None),
        opened.sources.serving(repro.environment.indexes, repro.environment.find_links),
        opened.evaluator.plan,
        can_install=opened.backend.capabilities.installs,
        chooser=opened.chooser,
        python_is_free=not opened.study.names_python(repro),
        say=listener.say,
        repository=CommitSource(checkout, opened.git, opened.snapshots) if checkout else None,
    )
