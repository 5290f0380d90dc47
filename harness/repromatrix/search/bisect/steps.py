"""Days and commits as the steps of a history."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import cache, partial
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.inputs.git import Commit, Git
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.runner.plan import Plan
from repromatrix.search.core.history import Ends, Step
from repromatrix.search.core.trial import Trial
from repromatrix.system.days import today

_LOOK_BACK = timedelta(days=6 * 365)


def looks_like_day(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)today|\d{4}-\d\d?-\d\d?", text))


def _parse_day(text: str) -> date | None:
    try:
        return today() if text.lower() == "today" else datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        return None


def day_steps(ends: Ends, plan: Callable[[date], Plan]) -> list[Step]:
    bad = _parse_day(ends.bad or "today")
    good = _parse_day(ends.good) if ends.good else bad and bad - _LOOK_BACK
    if not good or not bad or max(good, bad) > today() or min(good, bad).year < 2005:
        raise InputError("--good and --bad must both be real dates up to today, as 2024-03-31.")
    if good == bad:
        raise InputError(f"--good and --bad are both {good}. Give two different dates.")

    def trial(day: date) -> Trial:
        return Trial(str(day), plan(day))

    stride = timedelta(days=1 if good < bad else -1)
    days = (good + n * stride for n in range(abs((bad - good).days) + 1))
    return [Step(str(day), cache(partial(trial, day)), day) for day in days]


def commits_between(ends: Ends, repository: Path, default_bad: str, git: Git) -> list[Commit]:
    good = ends.good and git.commit(repository, ends.good)
    bad = git.commit(repository, ends.bad or default_bad)
    if good == bad:
        raise InputError(f"--good and --bad are both {bad[:10]}. Give two different commits.")
    commits = git.history(repository, good, bad)
    if good and not commits:
        commits = git.history(repository, bad, good)[::-1]
    if not commits:
        raise InputError(
            "--good and --bad are on different branches. One must descend from the other."
        )
    return commits


def commit_steps(
    commits: Sequence[Commit], plan: Plan, check_out: Callable[[str], Snapshot]
) -> list[Step]:
    def trial(commit: Commit) -> Trial:
        return Trial(commit.sha[:10], plan, check_out(commit.sha))

    return [Step(each.sha[:10], cache(partial(trial, each)), each.date.date()) for each in commits]
