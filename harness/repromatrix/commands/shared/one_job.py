"""Plan and lock the job of a command that takes one cell, or raise with the reason."""

import shlex

from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.errors import HostError, InputError, InstallError, RepromatrixError
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Resolved, Unresolved
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Blocked, NotRunnable, Plan, Runnable
from repromatrix.study.cells import quote_value
from repromatrix.study.job import Job


def sole_plan(opened: OpenStudy) -> Runnable | NotRunnable:
    jobs, first = opened.jobs, opened.jobs[0]
    if len(jobs) > 1:
        has_several = any(job.repro is not first.repro for job in jobs)
        flags = [f"--repro {first.repro.name}"] if has_several else []
        flags += [
            f"--only {shlex.quote(f'{axis}={quote_value(axis, value)}')}"
            for axis, value in first.cell.items()
            if any(job.cell.get(axis, value) != value for job in jobs)
        ]
        raise InputError(
            f"this takes one cell, and {len(jobs)} are selected. Add {' '.join(flags)}, say."
        )
    plan = opened.evaluator.plan(first)
    if isinstance(plan, Blocked):
        reason = "; ".join(filter(None, [plan.reason, opened.nearest_cell_advice([plan])]))
        raise refusal(first, plan.outcome, reason)
    return plan


def resolve_or_refuse(evaluator: Evaluator, plan: Plan) -> Resolved:
    resolved = evaluator.resolve(plan)
    if isinstance(resolved, Unresolved):
        raise refusal(plan.job, resolved.outcome, resolved.reason)
    return resolved


def refusal(job: Job, outcome: Outcome, reason: str) -> RepromatrixError:
    """Return the error for a command whose one job cannot be had."""
    if outcome is Outcome.INSTALL_FAILED:
        return InstallError(reason)
    if outcome is Outcome.ERROR:
        return HostError(reason)
    return InputError(f"{job.label} is {outcome}: {reason}.")
