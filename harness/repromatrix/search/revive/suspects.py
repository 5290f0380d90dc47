"""Read from a failure which packages may have brought it, and from which release."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.diagnosis.catalogue import Fix, built_in_entries
from repromatrix.diagnosis.distributions import STANDARD_LIBRARY, holder_among
from repromatrix.diagnosis.histories import known_range
from repromatrix.diagnosis.missing_names import installed_modules_in
from repromatrix.diagnosis.signature import failure_of, headline, signature
from repromatrix.frameworks import leader_of
from repromatrix.resolve.environment import name_of, parse
from repromatrix.results import Failure
from repromatrix.search.core.algorithms import COARSE, Status, find_boundary
from repromatrix.search.names.search import HAVING, NameProbes
from repromatrix.search.revive.tried import Tried
from repromatrix.study.axes import PYTHON


def with_new_failure(failed: Tried, start: Tried) -> Tried:
    """Where a run's error is of a test that never passed, put a new one in its place."""
    old, result = start.result.tests, failed.result
    if result.error and old.get(result.error.test or "") == "failed":
        for each in result.test_failures:
            if test := next((x for x in each.tests if old.get(x) != "failed"), None):
                error = Failure(type=each.type, message=each.message, frame=each.frame, test=test)
                new = {"error": error, "reason": f"{error.type}: {headline(error.message)}"}
                evaluation = replace(failed.evaluation, result=result.model_copy(update=new))
                return replace(failed, evaluation=evaluation)
    return failed


def kind_of_failure(failed: Tried) -> str:
    """Return what is equal for two failures that are the same, wherever they are raised."""
    failure = failure_of(failed.result)
    return str(signature(failure)) if failure else failed.result.outcome


def fixes_for(failed: Tried) -> list[Fix]:
    """Return the catalogue's remedies for a failure, in the order of its diagnosis."""
    fixes = {entry.id: entry.fixes for entry in built_in_entries()}
    return [fix for x in failed.result.diagnosis if not x.harmless for fix in fixes.get(x.id, ())]


def holder_of_missing(failed: Tried) -> str | None:
    """Return the installed package, or Python, that lacks the name that a failure wanted."""
    if not (missing := failed.missing):
        return None
    if missing.top_level in STANDARD_LIBRARY:
        return PYTHON
    holder = holder_among(missing.dotted, failed.result.packages)
    return holder and leader_among(holder, failed.result.packages)


def suspects(failed: Tried) -> list[str]:
    """Return the packages that a failure points to, the likeliest first."""
    has, problem = failed.result.packages, failed.result.problem
    raisers = (holder_among(x, has) for x in reversed(installed_modules_in(failed.log)))
    named = (name for name, _ in _known_ranges(failed))
    found = (holder_of_missing(failed), *named, *(problem.packages if problem else ()), *raisers)
    return list(dict.fromkeys(leader_among(x, has) for x in found if x))


def first_lacking(
    failed: Tried, package: str, versions: Sequence[Version], probes: NameProbes
) -> Version | None:
    """Guess which release brought a failure, with no run. The first is good and the last is bad."""
    for name, ranges in _known_ranges(failed):
        if name == package and versions[0] in ranges and versions[-1] not in ranges:
            return next(x for x in versions if x not in ranges)
    missing = failed.missing
    if not missing or package != holder_of_missing(failed) or package == PYTHON:
        return None
    has_name = partial(probes.read_or_ask, missing, failed.candidate.target.minor, package)
    boundary = find_boundary(
        {0: Status.GOOD, len(versions) - 1: Status.BAD},
        lambda chosen: [HAVING[has_name(versions[at])] for at in chosen],
        resolution=COARSE // 4,
    )
    return versions[boundary.first_bad]


def _known_ranges(failed: Tried) -> Iterator[tuple[str, SpecifierSet]]:
    """Yield the releases that the histories of names, and the catalogue, know to be without it."""
    if failed.missing and (ranges := known_range(failed.missing)):
        yield failed.missing.holder, ranges
    for fix in fixes_for(failed):
        yield from ((name_of(text), parse(text).specifier) for text in fix.bounds)
        if fix.python:
            yield PYTHON, SpecifierSet(fix.python)


def leader_among(package: str, installed: Collection[str]) -> str:
    """Return a companion's framework if that is installed, since a companion cannot move alone."""
    return leader_of(package) if leader_of(package) in installed else package
