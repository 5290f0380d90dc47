"""`repromatrix run`: evaluate every job of a study, and publish the results."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.diff import IgnoreTest
from repromatrix.commands.shared.baseline import ToBlame, blame_regressions, load_baseline, to_blame
from repromatrix.commands.shared.console import (
    JsonFlag,
    MaxAttempts,
    TimeBudget,
    console,
    say,
    show_progress,
)
from repromatrix.commands.shared.dockerfiles import DockerfileWriter, build_folder
from repromatrix.commands.shared.evaluating import evaluate_all
from repromatrix.commands.shared.flags import Out, Verbose, shared_flags
from repromatrix.commands.shared.ignored_tests import ignoring
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.readme import InjectFlag, check_readme, refresh_readme
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study, way_out
from repromatrix.commands.shared.venvs import VenvFlag, check_venv_path, leave_venv, venv_job
from repromatrix.errors import ExitCode, InputError, suggest
from repromatrix.inputs.checkouts import describe_checkouts
from repromatrix.inputs.git import Git
from repromatrix.listener import Listener
from repromatrix.problems import Obstacle
from repromatrix.report.compare import compare, compare_candidates
from repromatrix.report.document import dump_run
from repromatrix.report.folder import ReportFolder
from repromatrix.report.formats import regressions
from repromatrix.report.formats.comparison import describe
from repromatrix.report.formats.heatmap import prepare_to_draw
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.marks import STACK_BROKEN, mark_of
from repromatrix.report.merge import merge_causes
from repromatrix.report.publish import publish, report_names
from repromatrix.report.recommend import recommended_files
from repromatrix.report.redact import names_in
from repromatrix.report_files import LOGS, ReportFile
from repromatrix.results import Blamed, Outcome, ReproInfo, Result, Run
from repromatrix.runner.evaluation import Evaluation, not_attempted
from repromatrix.runner.plan import Blocked, Described, Plan, Runnable
from repromatrix.runner.preflight import Preflights
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.store import keys
from repromatrix.store.entries import StoredDivergence, StoredSearch
from repromatrix.study.cells import slug
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.study.rerun import rerun_command
from repromatrix.system.process import Stop

_WORSE = "worse"


@shared_flags()
def run(
    selection: Selection,
    execution: Execution,
    out: Out = Path("reports"),
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Run one part of N.")] = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OUTCOME[,OUTCOME]",
            help="Exit 1 on this outcome, or on a `worse` candidate. Repeatable.",
            autocompletion=lambda: [*Outcome, STACK_BROKEN.key, _WORSE],
        ),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Exit 1 on a regression from these results.")
    ] = None,
    ignore_test: IgnoreTest = None,
    blame: Annotated[
        bool, typer.Option("--blame", help="With --baseline, name the culprit of each regression.")
    ] = False,
    max_attempts: MaxAttempts = None,
    budget: TimeBudget = None,
    inject: InjectFlag = None,
    preflight: Annotated[
        bool,
        typer.Option("--preflight", help="Check the stacks of CUDA cells that cannot run here."),
    ] = False,
    venv: VenvFlag = None,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Run the repros in every cell, and write the reports."""
    gates = {_outcome(word.strip()) for listed in fail_on or () for word in listed.split(",")}
    if STACK_BROKEN.key in gates and not preflight:
        raise InputError(f"--fail-on {STACK_BROKEN.key}: no stack is checked. Add --preflight.")
    if _WORSE in gates and (baseline or shard):
        raise InputError(
            f"--fail-on {_WORSE} compares the cells of one whole run. With --baseline or --shard, "
            "run `repromatrix diff results.json` afterwards."
        )
    old = None if _WORSE in gates else load_baseline(baseline, ignore_test or ())
    blame_since = to_blame(old, blame, max_attempts, budget)
    if inject:
        check_readme(inject, out)
    with show_progress(verbose, wraps=blame) as progress:
        done, other_shards = run_study(
            selection, execution, progress, out, shard, preflight, venv, blame_since
        )
    if as_json:
        print(dump_run(done))
    else:
        print_grid(done, console())
    say(f"reports: {out / ReportFile.PAGE}, with results.json, compatibility.md and heatmap.png")
    if done.interrupted:
        say("interrupted; the same command resumes")
        raise typer.Exit(ExitCode.INTERRUPTED)
    if inject:
        refresh_readme(done, inject, out)
    outcomes = {word for x in done.results for word in (x.outcome.value, mark_of(x).key)}
    if tripped := gates & outcomes:
        say(f"--fail-on: some results are {', '.join(sorted(tripped))}")
    comparison = compare(old, done, other_shards) if old else None
    if _WORSE in gates:
        comparison = compare_candidates(ignoring(done, ignore_test or (), say))
    if comparison:
        say(describe(comparison, has_baseline=bool(old)))
    if done.blamed:
        say(f"\n{regressions.as_text(done.blamed)}\n")
        say(f"Markdown for an issue: {out / ReportFile.REGRESSIONS}")
    if Outcome.ERROR in outcomes - gates:
        raise typer.Exit(ExitCode.HOST_ERROR)
    if tripped or (comparison and comparison.exit_code is ExitCode.GATE):
        raise typer.Exit(ExitCode.GATE)


def run_study(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    out: Path | None,
    shard: str | None,
    preflight: bool,
    venv: Path | None,
    blame_since: ToBlame | None,
) -> tuple[Run, Run | None]:
    """Return the run and, with a shard, a `not-run` result for each job of the other shards.

    After Ctrl-C, the run holds what finished and is marked `interrupted`.
    """
    if blame_since and selection.in_env:
        raise InputError(
            "--blame installs other packages, and --in-env installs nothing. Drop one."
        )
    part, parts = _parse_shard(shard) if shard else (1, 1)
    check_out_folder(out)
    if venv:
        check_venv_path(venv)
    folder = ReportFolder(out) if out else None
    if folder:
        folder.check(report_names(with_regressions=bool(blame_since)))
    with open_study(selection, execution, listener, out=out) as opened:
        jobs = opened.jobs[part - 1 :: parts]
        kept = venv_job(opened) if venv else None
        redactor = redactor_for(jobs)
        for repro in {job.repro.name: job.repro for job in jobs}.values():
            for note in repro.notes:
                listener.say(f"{repro.name}: {note}")
        plans = list(map(opened.evaluator.plan, jobs))
        writer = None
        if folder:
            _check_files(folder, jobs, in_images=opened.backend.capabilities.containers)
            writer = DockerfileWriter(opened, folder, redactor)
        done: dict[str, Evaluation] = {}
        interrupted = False
        try:
            preflights = _preflights(opened) if preflight else None
            write = partial(_write_files, writer=writer, listener=listener)
            evaluate_all(opened, plans, preflights, write, listener, done)
        except KeyboardInterrupt:
            interrupted = True
        evaluations = [done.get(plan.job.label) or _unfinished(plan) for plan in plans]
        document = document_of(opened, selection, evaluations)
        causes: list[Blamed] = []
        try:
            if blame_since and not interrupted:
                published = redactor.run(document)
                blame_regressions(opened, blame_since, published, evaluations, listener, causes)
        except KeyboardInterrupt:
            interrupted = True
        more = {"interrupted": interrupted, "shard": shard, "blamed": merge_causes(causes)}
        document = redactor.run(document.model_copy(update=more))
        if folder:
            folder.tidy()
            publish(document, folder.path)
        if not interrupted:
            final = [_last_plan(each, opened.chooser) for each in evaluations]
            if advice := way_out(final, opened.evaluator):
                listener.say(advice)
            # After the reports, so that a failure here loses no result.
            if venv and kept:
                leave_venv(opened, kept, venv, listener, done.get(kept.label))
    others = [
        Result(
            repro=x.repro.name,
            cell=dict(x.cell),
            latest=sorted(x.latest),
            lowest=sorted(x.lowest),
            outcome=Outcome.NOT_RUN,
        )
        for number, x in enumerate(opened.jobs)
        if number % parts != part - 1
    ]
    return document, Run(results=others) if shard else None


def _last_plan(evaluation: Evaluation, chooser: PythonChooser) -> Plan:
    """Return a job's plan, as blocked if some pin turned out to have no build for its Python."""
    job, result = evaluation.plan.job, evaluation.result
    is_for_python = (
        result.outcome is Outcome.INSTALL_FAILED
        and chooser.fit(job.cell.python, job.environment, job.cell.packages).obstacles
    )
    problem = result.problem if is_for_python else None
    return Blocked(job, result.outcome, problem) if problem else evaluation.plan


def _check_files(folder: ReportFolder, jobs: Sequence[Job], *, in_images: bool) -> None:
    """Refuse before anything runs if a job's files would replace some of the user's."""
    folder.check(
        name for repro in {job.repro.name for job in jobs} for name in recommended_files(repro)
    )
    for job in jobs:
        folder.check([_log_file(job)])
        if in_images or job.cell.wants_gpu:
            folder.check_build_folder(build_folder(job))


def _log_file(job: Job) -> str:
    return f"{LOGS}/{job.repro.name}/{slug(job.cell)}.log"


def _outcome(word: str) -> str:
    known = [*Outcome, STACK_BROKEN.key, _WORSE]
    if word not in known:
        raise InputError(f"--fail-on: '{word}' is no outcome. {suggest(word, known)}")
    return word


def _preflights(opened: OpenStudy) -> Preflights:
    evaluator = opened.evaluator_on(replace(opened.site, gpus=(), skip_gpu_check=True))
    return Preflights(evaluator, Path(tempfile.mkdtemp(dir=opened.backend.context.scratch)))


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {text}: write it as I/N, with I from 1 to N, as in 2/3.")
    return int(match[1]), int(match[2])


def _write_files(
    evaluation: Evaluation, writer: DockerfileWriter | None, listener: Listener
) -> Evaluation:
    """Write a job's log, and its Dockerfile if it ran in an image or is a CUDA cell."""
    plan, job, result = evaluation.plan, evaluation.plan.job, evaluation.result
    if writer is None:
        return evaluation
    if result.seconds and not result.cached:
        prepare_to_draw()
    ran_in_image = result.base_digest is not None
    try:
        if evaluation.full_log and evaluation.full_log.exists():
            text = evaluation.full_log.read_text("utf-8", "replace")
            writer.out.write(_log_file(job), writer.redactor.keeping(names_in(result)).text(text))
        else:
            writer.out.remove([_log_file(job)])
        if not ran_in_image and not (job.cell.wants_gpu and isinstance(plan, Described)):
            return evaluation
        dockerfile = writer.write(plan).text
    except OSError as error:
        listener.say(f"{job.label}: its log or Dockerfile was not written ({error})")
        return evaluation
    if dockerfile is None or (result.backend and not ran_in_image):
        return evaluation
    return evaluation.with_text("dockerfile", dockerfile)


def _unfinished(plan: Plan) -> Evaluation:
    if isinstance(plan, Runnable):
        plan = plan.prevented(Obstacle("the run was interrupted", "rerun to resume"))
    return not_attempted(plan, plan.outcome, plan.problem)


def document_of(opened: OpenStudy, selection: Selection, evaluations: Sequence[Evaluation]) -> Run:
    # Not the run's own signal to stop, since an interrupted run still writes its reports.
    study, git = opened.study, Git(opened.sources.settings.cache, Stop())
    repros = {each.plan.job.repro.name: each.plan.job.repro for each in evaluations}
    results = []
    for each in evaluations:
        rerun = rerun_command(selection, study, each.plan.job)
        if each.result.preflight:
            rerun.insert(rerun.index("run") + 1, "--preflight")
        is_pointless = each.result.outcome is Outcome.IMPOSSIBLE
        results.append(each.result.model_copy(update={"rerun": [] if is_pointless else rerun}))

    def is_current(stored: StoredSearch | StoredDivergence) -> bool:
        repro = repros.get(stored.summary.repro)
        return bool(repro and stored.repro_key == keys.repro_digest(repro, opened.snapshots))

    return Run(
        title=study.title,
        created=datetime.now(UTC).replace(microsecond=0),
        as_of=study.as_of,
        repros={
            name: ReproInfo(
                description=repro.spec.description,
                expect=str(repro.spec.expect) if repro.spec.expect else None,
                gpu_only=repro.spec.gpu_only,
                resolve_only=repro.spec.resolve_only,
                checkouts=describe_checkouts(repro, opened.snapshots.checkout_of(repro), git),
            )
            for name, repro in repros.items()
        },
        results=results,
        searches=[each.summary for each in opened.store.searches() if is_current(each)],
        divergences=[each.summary for each in opened.store.divergences() if is_current(each)],
        texts={key: text for each in evaluations for key, text in each.texts.items()},
    )
