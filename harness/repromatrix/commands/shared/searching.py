"""How `bisect` and `blame` begin and end."""

from pathlib import Path

import typer

from repromatrix.commands.shared.console import say
from repromatrix.commands.shared.setup import OpenStudy, cpu_only_notice
from repromatrix.errors import ExitCode
from repromatrix.listener import Listener
from repromatrix.report.folder import ReportFolder
from repromatrix.report.formats.chart import render_charts
from repromatrix.runner.default_python import names_python
from repromatrix.search.core.answer import Answer
from repromatrix.search.core.experiment import TrialRunner
from repromatrix.search.core.presentation import as_chart, as_markdown, as_text
from repromatrix.search.core.space import SearchSpace, python_axis, sole_repro


def start_search(opened: OpenStudy, listener: Listener) -> tuple[SearchSpace, TrialRunner]:
    repro, evaluator = sole_repro(opened.jobs), opened.evaluator
    if opened.executor.gpus and len({job.cell.wants_gpu for job in opened.jobs}) == 2:
        listener.say(cpu_only_notice(opened.executor.gpus))
    space = SearchSpace(
        opened.jobs,
        python_axis(opened.study, repro),
        opened.sources.serving(repro.environment.indexes, repro.environment.find_links),
        evaluator.plan,
        can_install=opened.backend.capabilities.installs,
        chooser=opened.chooser,
        python_is_free=not names_python(opened.study, repro),
        say=listener.say,
    )
    return space, TrialRunner(evaluator, listener, opened.parallel, opened.stop)


def answer_file(command: str, repro: str, suffix: str = ".md") -> str:
    return f"{command}-{repro}{suffix}"


def check_answer_file(
    command: str, opened: OpenStudy, out: Path | None, *, plots: bool = False
) -> None:
    """Refuse before the search if its answer would replace a file of the user's."""
    if out:
        name, suffixes = sole_repro(opened.jobs).name, [".md", *[".svg"] * plots]
        ReportFolder(out).check(answer_file(command, name, suffix) for suffix in suffixes)


def deliver(answer: Answer, markdown: Path, as_json: bool) -> None:
    print(answer.model_dump_json(indent=2) if as_json else as_text(answer))
    if not answer.answered:
        if as_json:
            say(answer.summary)
        raise typer.Exit(ExitCode.HOST_ERROR if answer.has_host_error else ExitCode.GATE)
    folder = ReportFolder(markdown.parent)
    chart, plot = as_chart(answer), markdown.with_suffix(".svg").name
    if chart:
        folder.write(plot, render_charts([chart]))
    else:
        folder.remove([plot])
    folder.write(markdown.name, as_markdown(answer, plot if chart else None))
    folder.tidy()
    say(f"Markdown for a bug report: {markdown}")
