"""The steps between two ends: releases, days or commits. The bad end comes last."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, partial
from pathlib import Path

from packaging.version import Version

from repromatrix.commands.workbench import Workbench
from repromatrix.errors import InputError
from repromatrix.hunt.line import Step
from repromatrix.inputs.git import Commit
from repromatrix.resolve.sources import Toolbox
from repromatrix.runner.job import Job
from repromatrix.search.prober import Trial
from repromatrix.study.cells import PYTHON
from repromatrix.study.model import Repro, Typed
from repromatrix.study.versions import LATEST, as_version, known_releases, resolve

_LOOK_BACK = timedelta(days=6 * 365)


@dataclass(frozen=True)
class Ends:
    good: str | None
    bad: str | None


def releases_between(
    package: str, ends: Ends, tools: Toolbox, *, every_release: bool = False
) -> dict[Version, date | None]:
    """With no good end, from the first release; with no bad one, to the newest."""
    good, bad = (
        _one_release(package, text, flag, tools)
        for text, flag in ((ends.good, "--good"), (ends.bad, "--bad"))
    )
    if package == PYTHON:
        by_patch = any(len(end.release) > 2 for end in (good, bad) if end)
        known: dict[Version, date | None] = dict.fromkeys(
            tools.pythons.released if by_patch else tools.pythons.minors
        )
    else:
        known = {
            version: release.date.date() if release.date else None
            for version, release in known_releases(
                package, "--package", tools, fresh=not bad
            ).items()
            if release.ordinary or every_release or version in (good, bad)
        }
    known = dict.fromkeys(filter(None, (good, bad))) | known
    last = bad or max(known)
    if good == last:
        raise InputError(
            f"--good and --bad are both {package} {good}. Give two different releases."
        )
    low, high = sorted((good or min(known), last))
    between = sorted((v for v in known if low <= v <= high), reverse=bool(good and good > last))
    return {version: known[version] for version in between}


def _one_release(package: str, text: str | None, flag: str, tools: Toolbox) -> Version | None:
    if text is None:
        return None
    if not as_version(text) and text.lower() != LATEST:
        raise InputError(f"{flag}: {text!r} is not one version of {package}. Write it as 0.4.30.")
    return Version(resolve(package, Typed(text, flag), tools)[0])


def release_steps(
    releases: dict[Version, date | None], plan: Callable[[str], Job], prefix: str = ""
) -> list[Step]:
    def trial(version: str) -> Trial:
        return Trial(prefix + version, plan(version))

    return [Step(str(v), cache(partial(trial, str(v))), day) for v, day in releases.items()]


def looks_like_day(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)today|\d{4}-\d\d?-\d\d?", text))


def _parse_day(text: str) -> date | None:
    today = datetime.now(UTC).date()
    try:
        return today if text.lower() == "today" else datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        return None


def day_steps(ends: Ends, repro: Repro, cell: dict[str, str], bench: Workbench) -> list[Step]:
    today = datetime.now(UTC).date()
    bad = _parse_day(ends.bad or "today")
    good = _parse_day(ends.good) if ends.good else bad and bad - _LOOK_BACK
    if not good or not bad or max(good, bad) > today or min(good, bad).year < 2005:
        raise InputError("--good and --bad must both be real dates up to today, as 2024-03-31.")
    if good == bad:
        raise InputError(f"--good and --bad are both {good}. Give two different dates.")

    def trial(day: date) -> Trial:
        return Trial(str(day), bench.planner.job(replace(repro, as_of=str(day)), cell))

    stride = timedelta(days=1 if good < bad else -1)
    days = (good + n * stride for n in range(abs((bad - good).days) + 1))
    return [Step(str(day), cache(partial(trial, day)), day) for day in days]


def commits_between(ends: Ends, repository: Path, default_bad: str, tools: Toolbox) -> list[Commit]:
    git = tools.git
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
    commits: Sequence[Commit], repository: Path, job: Job, bench: Workbench
) -> list[Step]:
    def trial(commit: Commit) -> Trial:
        return Trial(
            commit.sha[:10], job, bench.evaluator.snapshots.of_commit(repository, commit.sha)
        )

    return [Step(each.sha[:10], cache(partial(trial, each)), each.date.date()) for each in commits]
