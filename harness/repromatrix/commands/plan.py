"""`repromatrix plan`: show which jobs can run here, with an estimate of the download."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, print_json, say, show_progress
from repromatrix.commands.shared.flags import shared_flags
from repromatrix.commands.shared.setup import Execution, open_study, way_out
from repromatrix.errors import HostError, InputError, suggest
from repromatrix.quantities import format_size
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.resolve.index import Index
from repromatrix.resolve.lock import LockRequest
from repromatrix.results import Outcome, Record, ReproCell
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Blocked, Described, Plan, Runnable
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


class PlanDocument(Record):
    backend: str
    download: Download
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
        for each in plans:
            if isinstance(each, Blocked) and each.outcome is Outcome.ERROR:
                raise HostError(each.reason)
            if isinstance(each, Runnable) and isinstance(each.packages, LockRequest):
                opened.evaluator.attempts.source_builds.before_locking(each.packages)
        document = PlanDocument(
            backend=opened.backend.name,
            download=_download(plans, opened.evaluator, opened.sources.index),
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
        base_image=described.base.image if described else None,
        requires=request.requested if request else [],
        constraints=list(request.constraints) if request else [],
        as_of=request.as_of.isoformat() if request and request.as_of else None,
        cuda_libraries=described.base.cuda_libraries if described else None,
        notes=[*described.departures, *described.notes] if described else [],
    )


def _download(plans: Sequence[Plan], evaluator: Evaluator, index: Index) -> Download:
    """Add up all distinct files. Of a job with no lock yet, only the pins can be counted."""
    sizes: dict[object, int] = {}
    unlocked = 0
    for each in (each for each in plans if isinstance(each, Runnable)):
        if lock := evaluator.stored_lock(each):
            sizes |= {package.hashes: package.size for package in lock.packages}
        elif isinstance(request := each.packages, LockRequest):
            unlocked += 1
            for text in request.requested:
                version = exact_version(text)
                release = version and index.releases(name_of(text)).get(version)
                if wheel := release and next(filter(request.target.takes, release.files), None):
                    sizes[wheel.name] = wheel.size or 0
    return Download(bytes=sum(sizes.values()), unlocked_jobs=unlocked)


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
