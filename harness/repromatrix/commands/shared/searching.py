"""How every search begins and ends."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from repromatrix.commands.shared.console import say, wrapped
from repromatrix.commands.shared.setup import OpenStudy, cpu_only_notice
from repromatrix.listener import Listener
from repromatrix.search.core.answer import Answer
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace, python_axis, sole_repro


@contextmanager
def experiment_in(opened: OpenStudy, listener: Listener, budget: Budget) -> Iterator[Experiment]:
    """Yield the experiment of a command. All the command's work goes inside the block."""
    experiment = Experiment(opened.evaluator, listener, budget, opened.parallel, opened.stop)
    yield experiment
    if experiment.stopped_by:
        opened.stop.set()  # which marks the command as unfinished, so that a rerun resumes it


def space_of(opened: OpenStudy, listener: Listener) -> SearchSpace:
    repro = sole_repro(opened.jobs)
    if opened.executor.gpus and len({job.cell.wants_gpu for job in opened.jobs}) == 2:
        listener.say(cpu_only_notice(opened.executor.gpus))
    return SearchSpace(
        opened.jobs,
        python_axis(opened.study, repro),
        opened.sources.serving(repro.environment.indexes, repro.environment.find_links),
        opened.evaluator.plan,
        can_install=opened.backend.capabilities.installs,
        chooser=opened.chooser,
        python_is_free=not opened.study.names_python(repro),
        say=listener.say,
    )


def deliver(answer: Answer, as_json: bool) -> None:
    """Print an answer, and exit with its code unless that is 0."""
    print(answer.as_json() if as_json else answer.as_text())
    if answer.exit_code:
        if as_json:
            say(wrapped(answer.summary))
        raise typer.Exit(answer.exit_code)
