"""Work out why an install failed, where an earlier release stored only a sentence and a log."""

import re
from typing import Any

from repromatrix.problems import Problem, UnreadableMetadata
from repromatrix.resolve.uv_output import read_conflict, read_other
from repromatrix.results import Outcome, Result, Run

_CONFLICT = "the packages conflict. "
_UNREADABLE = re.compile(r"uv cannot read the metadata of ([\w.-]+)(?: (\d[^\s,]*))?")


def problem_of(reason: str, log: str) -> Problem:
    if reason.startswith(_CONFLICT):
        return read_conflict(reason.removeprefix(_CONFLICT), log)
    if found := _UNREADABLE.match(reason):
        return UnreadableMetadata(reason, "", (found[1],), package=found[1], version=found[2])
    return read_other(reason)


def failure_with_problem(fields: Any) -> Any:
    """Complete the fields of a stored `InstallFailure`."""
    match fields:
        case {"reason": str(reason), "log": str(log), **rest} if "problem" not in rest:
            return {**fields, "problem": problem_of(reason, log)}
    return fields


def result_with_problem(result: Result, run: Run) -> Result:
    if result.problem or result.outcome is not Outcome.INSTALL_FAILED:
        return result
    problem = problem_of(result.reason, run.text(result, "log") or "")
    return result.model_copy(update={"problem": problem})
