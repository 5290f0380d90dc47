"""Take from conda-forge what a repository's conda file names, and the index has no wheel of."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from repromatrix.diagnosis.distributions import curated
from repromatrix.resolve.conda import CondaPackage
from repromatrix.search.core import releases
from repromatrix.search.revive.candidate import Action, Candidate, Change
from repromatrix.settings import Source


def with_conda_builds(candidate: Candidate, because: str) -> Iterator[Candidate]:
    """Yield the candidate with conda-forge's builds, if there are any that it needs."""
    evidence = candidate.evidence
    if not evidence.sources.settings.allows(Source.CONDA_FORGE):
        return
    changes, names = [], set(evidence.repository.required.from_conda) - evidence.fixed
    for name in sorted(names - {x.subject for x in candidate.of(Action.CONDA)}):
        is_wanted = name in candidate.declared.names or evidence.is_imported(name)
        if is_wanted and (build := _build_for(name, candidate)):
            changes.append(Change(Action.CONDA, name, f"=={build.version}", because))
            changes += _python_packages_of(build, candidate)
    if changes:
        taken = {x.subject for x in changes}
        kept = (
            x for x in candidate.changes if x.action is not Action.DROP or x.subject not in taken
        )
        yield replace(candidate, changes=tuple(kept)).changed(*changes)


def _build_for(name: str, candidate: Candidate) -> CondaPackage | None:
    """Return the latest build of its day in the declared range, unless a wheel will do."""
    sources, target = candidate.evidence.sources, candidate.target
    listed = releases.within(sources.index.releases(name), candidate.declared.range_of(name))
    of_the_day = [x for x in listed if not x.date or x.date.date() <= candidate.day] or listed
    if of_the_day and releases.has_wheel(max(of_the_day, key=lambda x: x.version), target):
        return None
    ranges = replace(candidate, changes=()).declared.range_of(name)
    builds: dict[Version, CondaPackage] = {}
    for build in sorted(sources.conda.builds(name), key=lambda x: x.uploaded or "", reverse=True):
        with suppress(InvalidVersion):
            if _is_for(build, target.minor) and build.version in ranges:
                builds[Version(build.version)] = build
    dated = [x for x in builds if (builds[x].uploaded or "")[:10] <= str(candidate.day)]
    return builds[max(dated, default=min(builds))] if builds else None


def _is_for(build: CondaPackage, minor: str) -> bool:
    """A build's name need not tell its Python, but its dependencies do."""
    needs = re.compile(rf"python (?:>=)?{re.escape(minor)}\b")
    return any(map(needs.match, build.depends)) and "pypy" not in " ".join(build.depends)


def _python_packages_of(build: CondaPackage, candidate: Candidate) -> Iterator[Change]:
    """Add the well-known ones, since a build comes without. A failure will name any other."""
    for name, _, ranges in (spec.partition(" ") for spec in build.depends):
        if name in curated(name) and name not in candidate.declared.names:
            is_pips_too = re.fullmatch(r"(?:[<>]=?[\d.]+(?:a0)?,?)+", ranges)
            because = f"conda-forge's {build.name} needs it"
            yield Change(Action.ADD, name, ranges if is_pips_too else "", because, is_certain=True)
