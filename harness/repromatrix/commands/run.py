"""The main job: evaluate every job of a study, and publish the results."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from repromatrix.commands.choose_study import rerun_command
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.outputs import check_out_folder, redactor_for
from repromatrix.commands.render import render
from repromatrix.commands.workbench import Workbench, open_workbench
from repromatrix.digest import digest
from repromatrix.listener import Listener
from repromatrix.plan.select import parse_shard
from repromatrix.report.formats.heatmap import prepare_to_draw
from repromatrix.report.publish import publish
from repromatrix.report.redact import Redactor
from repromatrix.results import Outcome, ReproInfo, Run, text_key
from repromatrix.runner.evaluator import Evaluation
from repromatrix.runner.job import Job, State
from repromatrix.store.database import StoredSearch, Timing
from repromatrix.store.gc import keep_to_budget
from repromatrix.study.cells import slug, wants_gpu
from repromatrix.system.parallel import in_parallel
from repromatrix.system.textfile import write_atomically


def run_study(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    out: Path | None,
    shard: str | None = None,
) -> Run:
    """After Ctrl-C, the run holds what finished and is marked `interrupted`."""
    part = parse_shard(shard) if shard else (1, 1)
    check_out_folder(out)
    with open_workbench(selection, execution, listener, out=out) as bench:
        jobs = bench.jobs()[part[0] - 1 :: part[1]]
        redactor = redactor_for(jobs)
        for repro in {job.repro.name: job.repro for job in jobs}.values():
            bench.evaluator.inputs(repro)  # as they are now, whatever is edited later
            for note in repro.notes:
                listener.say(f"{repro.name}: {note}")
        done: dict[str, Evaluation] = {}
        interrupted = False
        try:
            _evaluate_all(bench, jobs, out, redactor, done)
        except KeyboardInterrupt:
            interrupted = True
        evaluations = [done.get(job.label) or _unfinished(bench, job) for job in jobs]
        run = _document(bench, selection, evaluations)
        if not interrupted:
            keep_to_budget(bench.tools, listener)
    run = redactor.run(run.model_copy(update={"interrupted": interrupted, "shard": shard}))
    if out:
        publish(run, out)
    return run


def _evaluate_all(
    bench: Workbench,
    jobs: Sequence[Job],
    out: Path | None,
    redactor: Redactor,
    done: dict[str, Evaluation],
) -> None:
    def work(job: Job) -> Evaluation:
        evaluation = bench.evaluator.evaluate(job)
        result = evaluation.result
        if result.seconds and not result.cached:
            bench.store.put(digest(job.label), Timing(seconds=result.seconds))
            if out:
                prepare_to_draw()
        return _write_files(bench, evaluation, out, redactor) if out else evaluation

    def collect(job: Job, evaluation: Evaluation) -> None:
        done[job.label] = evaluation
        bench.listener.finished(job.label, evaluation.result)

    runnable = [job for job in jobs if job.state is State.RUNNABLE]
    timings = {job.label: bench.store.get(Timing, digest(job.label)) for job in runnable}
    seconds = {label: timing.seconds if timing else None for label, timing in timings.items()}
    bench.listener.expect(seconds, bench.parallel)
    # The longest go first, so that no core waits alone on one at the end.
    runnable.sort(key=lambda job: -(seconds[job.label] or float("inf")))
    # The spare threads lock and install the next jobs while the others run.
    threads = bench.parallel + 2
    queues = [
        ([job for job in runnable if not wants_gpu(job.cell)], threads),
        ([job for job in runnable if wants_gpu(job.cell)], threads),
        ([job for job in jobs if job.state is not State.RUNNABLE], 1),
    ]
    in_parallel(work, queues, bench.tools.stop, collect)


def _write_files(
    bench: Workbench, evaluation: Evaluation, out: Path, redactor: Redactor
) -> Evaluation:
    job, result = evaluation.job, evaluation.result
    log = out / "logs" / job.repro.name / f"{slug(job.cell)}.log"
    try:
        log.unlink(missing_ok=True)
        if evaluation.full_log and evaluation.full_log.exists():
            write_atomically(log, redactor.text(evaluation.full_log.read_text("utf-8", "replace")))
        if result.backend != "docker" and not (wants_gpu(job.cell) and job.request):
            return evaluation
        rendered = render(bench, job, out, redactor, evaluation.recipe)
    except OSError as error:
        bench.listener.say(f"{job.label}: its log or Dockerfile was not written ({error})")
        return evaluation
    if rendered.dockerfile is None or result.backend == "venv":
        return evaluation
    key = text_key(rendered.dockerfile)
    return replace(
        evaluation,
        result=result.model_copy(update={"files": result.files | {"dockerfile": key}}),
        texts={**evaluation.texts, key: rendered.dockerfile},
    )


def _unfinished(bench: Workbench, job: Job) -> Evaluation:
    if job.state is State.RUNNABLE:
        job = replace(job, state=State.NOT_RUN, reason="the run was interrupted; rerun to resume")
    return bench.evaluator.evaluate(job)


def _document(bench: Workbench, selection: Selection, evaluations: Sequence[Evaluation]) -> Run:
    study = bench.study
    repros = {each.job.repro.name: each.job.repro for each in evaluations}
    results = []
    for each in evaluations:
        rerun = rerun_command(selection, study, each.job.repro, each.job.cell)
        is_pointless = each.result.outcome is Outcome.IMPOSSIBLE
        results.append(each.result.model_copy(update={"rerun": [] if is_pointless else rerun}))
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
            )
            for name, repro in repros.items()
        },
        results=results,
        searches=[
            search.summary
            for search in bench.store.all(StoredSearch)
            if (repro := repros.get(search.summary.repro))
            and search.repro_key == bench.evaluator.repro_key(repro)
        ],
        texts={key: text for each in evaluations for key, text in each.texts.items()},
    )
