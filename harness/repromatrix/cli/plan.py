import json
from collections import Counter
from itertools import groupby
from typing import Annotated, Any

import typer

from repromatrix.cli.flags import shared_flags
from repromatrix.cli.output import JsonFlag, print_json
from repromatrix.cli.progress import show_progress
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.plan import plan_document
from repromatrix.commands.workbench import open_workbench
from repromatrix.errors import InputError, suggest
from repromatrix.quantities import format_size
from repromatrix.study.cells import describe

_FORMATS = ("text", "json", "github")


@shared_flags(without=("force", "refresh", "jobs", "executor"))
def plan(
    selection: Selection,
    execution: Execution,
    style: Annotated[
        str, typer.Option("--format", metavar="text|json|github", help="github: a job matrix.")
    ] = "text",
    shards: Annotated[int, typer.Option(min=1, max=256, help="CI jobs, at most.")] = 4,
    as_json: JsonFlag = False,
) -> None:
    """Show which jobs can run here, and why the rest cannot. Installs nothing."""
    if style not in _FORMATS:
        raise InputError(f"--format: there is no '{style}'. {suggest(style, _FORMATS)}")
    with show_progress() as progress, open_workbench(selection, execution, progress) as bench:
        document = plan_document(bench, bench.jobs())
    if style == "github":
        count = max(1, min(shards, sum(job["state"] == "runnable" for job in document["jobs"])))
        parts = [{"part": n, "shard": f"{n}/{count}"} for n in range(1, count + 1)]
        print(json.dumps({"include": parts}))
    elif as_json or style == "json":
        print_json(document)
    else:
        _print_text(document)


def _print_text(document: dict[str, Any]) -> None:
    jobs = document["jobs"]
    width = max(len(describe(job["cell"])) for job in jobs)
    for repro, own in groupby(jobs, lambda job: job["repro"]):
        print(repro)
        for job in own:
            detail = "; ".join([job["reason"] or " ".join(job["requires"]), *job["notes"]])
            print(f"  {describe(job['cell']):<{width}}  {job['state']:<10}  {detail}".rstrip())
    counts = Counter(job["state"] for job in jobs)
    print(f"{len(jobs)} jobs: " + ", ".join(f"{n} {state}" for state, n in counts.most_common()))
    size, unlocked = (
        format_size(document["download"]["bytes"]),
        document["download"]["unlocked_jobs"],
    )
    rest = f", plus the dependencies of {unlocked} jobs that are not locked yet" if unlocked else ""
    print(f"download with an empty cache: {size}{rest}")
