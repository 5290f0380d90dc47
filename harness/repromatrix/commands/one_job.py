"""For the commands that take exactly one cell."""

from repromatrix.commands.workbench import Workbench
from repromatrix.errors import HostError, InputError
from repromatrix.runner.job import Job, State


def sole_job(bench: Workbench) -> Job:
    jobs = bench.jobs()
    if len(jobs) > 1:
        first = jobs[0]
        flags = [f"--repro {first.repro.name}"] * any(job.repro is not first.repro for job in jobs)
        flags += [
            f"--only {axis}={value}"
            for axis, value in first.cell.items()
            if any(job.cell.get(axis, value) != value for job in jobs)
        ]
        raise InputError(
            f"this takes one cell, and {len(jobs)} are selected. Add {' '.join(flags)}, say."
        )
    if jobs[0].state is State.ERROR:
        raise HostError(jobs[0].reason)
    if jobs[0].request is None:
        raise InputError(f"{jobs[0].label} is {jobs[0].state}: {jobs[0].reason}.")
    return jobs[0]
