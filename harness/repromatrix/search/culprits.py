"""Which differences between two environments matter, from which release, and what to pin."""

import re
import sys
from collections.abc import Sequence

from packaging.version import Version

from repromatrix.errors import RepromatrixError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.resolve.sources import Sources
from repromatrix.runner.plan import Plan
from repromatrix.search.algorithms import Changes, Minimal, Status, minimize
from repromatrix.search.answers import Culprit, NoAnswer
from repromatrix.search.criteria import Criterion
from repromatrix.search.environment_diff import EnvironmentDiff
from repromatrix.search.history import Ends, History, release_steps, releases_between
from repromatrix.search.space import SearchSpace
from repromatrix.search.trials import Trial, TrialRunner
from repromatrix.settings import Source
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import quote_value

_GITHUB = re.compile(r"github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/#]|$)")
_CHANGELOG = re.compile(r"change|release.?notes|history|what.?s.?new|news", re.IGNORECASE)


def find_culprits(
    diff: EnvironmentDiff, criterion: Criterion, space: SearchSpace, trials: TrialRunner
) -> tuple[list[Culprit], list[str]]:
    """Return the culprits, and notes on them."""

    def oracle(sets: Sequence[Changes], round_: int = 0) -> list[Status]:
        batch = [Trial(_label(diff, each), space.plan(*diff.between(each))) for each in sets]
        return trials.statuses(batch, criterion, round_)

    if not diff.changes:
        raise NoAnswer("The two environments have the same packages, so the program may be flaky.")
    minimal = minimize(diff.changes, oracle, trials.parallel)
    needed = (*minimal.culprits, *minimal.prerequisites)
    if oracle([(), needed], round_=1) != [Status.GOOD, Status.BAD]:
        raise NoAnswer(
            f"The changes to {', '.join(minimal.culprits)} seemed to matter, but a second attempt "
            "disagreed. The program may be flaky: try --repeat 5."
        )
    notes = []
    if others := ", ".join(minimal.prerequisites):
        notes.append(f"{others} had to move too, for that to install and run")
    culprits = [_narrow(x, minimal, diff, criterion, space, trials) for x in minimal.culprits]
    return culprits, notes


def describe_culprits(culprits: Sequence[Culprit]) -> str:
    def describe(culprit: Culprit) -> str:
        name, good, bad = culprit.package, culprit.last_good, culprit.first_bad
        if good is None or bad is None:
            return f"{'removing' if bad is None else 'adding'} {name}"
        span = f"{name} {quote_value(name, good)} → {quote_value(name, bad)}"
        return span if culprit.exact else f"{span} (or a release between)"

    described = " together with ".join(map(describe, culprits))
    return f"The culprit is {described}."


def _label(diff: EnvironmentDiff, applied: Changes) -> str:
    values = {name: diff.changed[name][1] for name in applied[:3]}
    names = [f"{k} {'removed' if x is None else quote_value(k, x)}" for k, x in values.items()]
    more = f" and {len(applied) - 3} more" if len(applied) > 3 else ""
    return f"good + {', '.join(names)}{more}" if applied else "good"


def _narrow(
    name: str,
    minimal: Minimal,
    diff: EnvironmentDiff,
    criterion: Criterion,
    space: SearchSpace,
    trials: TrialRunner,
) -> Culprit:
    """Bisect one culprit's releases, with the other culprits at their bad versions."""
    good, bad = diff.changed[name]
    if good is None or bad is None or not kind_of(name).changes_lock:
        return Culprit(package=name, last_good=good, first_bad=bad, exact=True)
    needed = {*minimal.culprits, *minimal.prerequisites}

    def plan(version: str) -> Plan:
        if version in (good, bad):
            return space.plan(*diff.between(needed if version == bad else needed - {name}))
        return space.plan(*diff.between(minimal.culprits, {name: version}, minimal.prerequisites))

    steps = release_steps(releases_between(name, Ends(good, bad), space.sources), plan, f"{name} ")
    history, exact = History(steps, trials, of_releases=True), False
    # Otherwise it cannot move alone, and the range stays as it is.
    if history.has_good_and_bad_ends(criterion):
        found = history.search(criterion)
        good, bad, exact = steps[found.last_good].label, steps[found.first_bad].label, found.exact
    return Culprit(
        package=name,
        last_good=good,
        first_bad=bad,
        exact=exact,
        pin=pin_for(name, good, bad, exact),
        link=changes_link(name, (good, bad), diff.bad.cell[PYTHON], space.sources),
    )


def pin_for(package: str, last_good: str, first_bad: str, exact: bool) -> str:
    if Version(last_good) > Version(first_bad):
        return f"{package}>={last_good}"
    return f"{package}<{first_bad}" if exact else f"{package}<={last_good}"


def commit_link(origin: str, old: str, new: str) -> str | None:
    repository = _GITHUB.search(origin)
    return repository and f"https://github.com/{repository[1]}/compare/{old}...{new}"


def changes_link(package: str, ends: tuple[str, str], python: str, sources: Sources) -> str | None:
    old, new = sorted(ends, key=Version)
    if package in FRAMEWORKS and (link := FRAMEWORKS[package].changes_link(old, new)):
        return link
    if package == PYTHON:
        return "https://docs.python.org/3/whatsnew/{}.{}.html".format(*Version(new).release)
    links = _project_links(package, new, python, sources)
    changelogs = (url for label, url in links if _CHANGELOG.search(label))
    repositories = filter(None, (_GITHUB.search(url) for _, url in links))
    releases = (f"https://github.com/{found[1]}/releases" for found in repositories)
    return next(changelogs, None) or next(releases, None) or next((url for _, url in links), None)


def _project_links(
    package: str, version: str, python: str, sources: Sources
) -> list[tuple[str, str]]:
    """Return the links in a release's metadata, which uv most likely has in its cache."""
    if not sources.settings.allows(Source.INDEX):
        return []
    interpreter = sources.pythons.find(python)
    try:
        metadata = sources.uv.metadata(
            package, version, interpreter.path if interpreter else sys.executable
        )
    except RepromatrixError:
        return []
    lines = [*metadata.get_all("Project-URL", []), f"Home, {metadata['Home-page']}"]
    pairs = ((label, url.strip()) for label, _, url in (line.partition(",") for line in lines))
    return [(label, url) for label, url in pairs if re.fullmatch(r"https?://[^\s<>]+", url)]
