"""The plan as a document, with an estimate of the download."""

from collections.abc import Sequence
from typing import Any

from repromatrix.commands.workbench import Workbench
from repromatrix.errors import HostError
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.runner.job import Job, State


def plan_document(bench: Workbench, jobs: Sequence[Job]) -> dict[str, Any]:
    if broken := [job for job in jobs if job.state is State.ERROR]:
        raise HostError(broken[0].reason)
    size, unlocked = _download(bench, [job for job in jobs if job.state is State.RUNNABLE])
    return {
        "backend": bench.backend.name,
        "download": {"bytes": size, "unlocked_jobs": unlocked},
        "jobs": [
            {
                "repro": job.repro.name,
                "cell": dict(job.cell),
                "state": job.state.value,
                "reason": job.reason,
                "base_image": job.base_image,
                "requires": job.requires,
                "constraints": list(job.request.constraints) if job.request else [],
                "as_of": job.request and job.request.as_of and job.request.as_of.isoformat(),
                "cuda_libraries": job.cuda_libraries,
                "notes": list(job.notes),
            }
            for job in jobs
        ],
    }


def _download(bench: Workbench, jobs: Sequence[Job]) -> tuple[int, int]:
    """The size of all distinct files. Of a job with no lock yet, only the pins can be counted."""
    sizes: dict[object, int] = {}
    unlocked = 0
    for job in jobs:
        assert job.request
        if lock := bench.evaluator.locks.stored(job, bench.evaluator.project(job.repro)):
            sizes |= {package.hashes: package.size for package in lock.packages}
            continue
        unlocked += 1
        for text in job.requires:
            version = exact_version(text)
            release = version and bench.tools.index.releases(name_of(text)).get(version)
            wheel = release and next(filter(job.request.target.takes, release.files), None)
            if wheel:
                sizes[wheel.name] = wheel.size or 0
    return sum(sizes.values()), unlocked
