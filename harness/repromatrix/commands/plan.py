"""`repromatrix plan`: show which jobs can run here, with estimates of the download and the disk."""

import json
from collections import Counter
from itertools import groupby
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, print_json, say, show_progress
from repromatrix.commands.shared.flags import shared_flags
from repromatrix.commands.shared.setup import Execution, open_study, way_out
from repromatrix.errors import InputError, suggest
from repromatrix.quantities import format_size
from repromatrix.resolve.lock import LockRequest
from repromatrix.results import Record, ReproCell
from repromatrix.runner.forecast import forecast, require_answers
from repromatrix.runner.plan import Described, Plan, Runnable
from repromatrix.study.cells import Cell
from repromatrix.study.flags import Selection
from repromatrix.text import counted

_FORMATS = ("text", "json", "github")
_RUNNABLE = "runnable"


class PlannedJob(ReproCell):
    state: str
    reason: str
    base_image: str | None
    requires: list[str]
    constraints: list[str]
    as_of: str | None
    cuda_libraries: str | None
    notes: list[str]


class Download(Record):
    bytes: int
    unlocked_jobs: int


class DiskUse(Record):
    where: str
    """The folder that the environments would land in."""
    total: int
    """About how many bytes the jobs with no stored result would add to it."""
    peak: int
    """About how many of those are needed at a time, if each stack is freed after its jobs."""
    free: int | None
    """The free bytes of its disk, if that can be measured from here."""
    fits: bool | None
    """Whether the peak fits, with the cache freed as need be. Null if `free` is."""


class PlanDocument(Record):
    backend: str
    download: Download
    disk: DiskUse
    """How much disk a run would need, and whether there is that much."""
    jobs: list[PlannedJob]


@shared_flags(without=("force", "refresh", "jobs", "executor"))
def plan(
    selection: Selection,
    execution: Execution,
    style: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="text|json|github",
            help="github: a job matrix.",
            autocompletion=lambda: ["text", "json", "github"],
        ),
    ] = "text",
    shards: Annotated[int, typer.Option(min=1, max=256, help="CI jobs, at most.")] = 4,
    as_json: JsonFlag = False,
) -> None:
    """Show which jobs can run here, and why the rest cannot. Installs nothing."""
    if style not in _FORMATS:
        raise InputError(f"--format: there is no '{style}'. {suggest(style, _FORMATS)}")
    with show_progress() as progress, open_study(selection, execution, progress) as opened:
        plans = list(map(opened.evaluator.plan, opened.jobs))
        require_answers(plans)
        for each in plans:
            if isinstance(each, Runnable) and isinstance(each.packages, LockRequest):
                opened.evaluator.attempts.source_builds.before_locking(each.packages)
        foreseen = forecast(plans, opened.evaluator, opened.budget)
        need = foreseen.need
        document = PlanDocument(
            backend=opened.backend.name,
            download=Download(bytes=foreseen.download, unlocked_jobs=foreseen.unlocked_jobs),
            disk=DiskUse(
                where=need.disk.name,
                total=need.total,
                peak=need.peak,
                free=need.free,
                fits=need.fits,
            ),
            jobs=list(map(_planned_job, plans)),
        )
        advice = way_out(plans, opened.evaluator)
    if style == "github":
        count = max(1, min(shards, sum(job.state == _RUNNABLE for job in document.jobs)))
        parts = [{"part": n, "shard": f"{n}/{count}"} for n in range(1, count + 1)]
        print(json.dumps({"include": parts}))
    elif as_json or style == "json":
        print_json(document.model_dump())
    else:
        _print_text(document)
        if need.total:
            print(f"disk: {need}")
    if advice:
        say(advice)


def _planned_job(plan: Plan) -> PlannedJob:
    described = plan if isinstance(plan, Described) else None
    request = described.packages if described else None
    request = request if isinstance(request, LockRequest) else None
    return PlannedJob(
        repro=plan.job.repro.name,
        cell=dict(plan.job.cell),
        state=_RUNNABLE if isinstance(plan, Runnable) else plan.outcome.value,
        reason="" if isinstance(plan, Runnable) else plan.reason,
        base_image=(described.base.image or None) if described else None,
        requires=request.requested if request else [],
        constraints=list(request.constraints) if request else [],
        as_of=request.as_of.isoformat() if request and request.as_of else None,
        cuda_libraries=described.base.cuda_libraries if described else None,
        notes=[*described.departures, *described.notes] if described else [],
    )


def _print_text(document: PlanDocument) -> None:
    jobs, unlocked = document.jobs, document.download.unlocked_jobs
    width = max(len(str(Cell(job.cell))) for job in jobs)
    for repro, own in groupby(jobs, lambda job: job.repro):
        print(repro)
        for job in own:
            detail = "; ".join(filter(None, [job.reason or " ".join(job.requires), *job.notes]))
            print(f"  {Cell(job.cell)!s:<{width}}  {job.state:<10}  {detail}".rstrip())
    counts = Counter(job.state for job in jobs)
    states = ", ".join(f"{n} {state}" for state, n in counts.most_common())
    print(f"{counted(len(jobs), 'job')}: {states}")
    download = format_size(document.download.bytes)
    if unlocked:
        download += f", plus the dependencies of {counted(unlocked, 'job')} not locked yet"
    print(f"download with an empty cache: {download}")
