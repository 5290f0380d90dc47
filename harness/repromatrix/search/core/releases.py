"""Which of a package's releases can be had on a Python, and which is nearest to a wish."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from repromatrix.errors import HostError
from repromatrix.resolve.environment import public_version
from repromatrix.resolve.index import Index, Release, Releases
from repromatrix.resolve.target import Target

# Compiling more than this takes minutes, and mostly needs libraries that are not there.
_LONG_BUILD_BYTES = 1 << 20


def release_day(index: Index, name: str, version: str | None = None) -> date | None:
    """Return when a release came out, or else the package's first, if the index tells."""
    with suppress(HostError):
        listed = index.releases(name)
        found = [listed.get(public_version(version))] if version else listed.values()
        return min((each.date.date() for each in found if each and each.date), default=None)
    return None


def has_wheel(release: Release, target: Target) -> bool:
    return any(map(target.takes, release.files))


def is_compiled(release: Release) -> bool:
    return release.is_compiled


def is_long_build(release: Release) -> bool:
    sizes = (x.size or _LONG_BUILD_BYTES for x in release.files if not x.is_wheel)
    return release.is_compiled and max(sizes, default=0) >= _LONG_BUILD_BYTES


def is_usable(release: Release, target: Target) -> bool:
    """Tell whether a release has a wheel, or else a source that is quick to build."""
    has_source = any(not x.is_wheel and target.meets(x.requires_python) for x in release.files)
    return has_wheel(release, target) or (has_source and not is_long_build(release))


def within(releases: Releases, ranges: SpecifierSet) -> list[Release]:
    """Return the releases that an installer would consider. A yanked one must be pinned."""
    is_pinned = any(x.operator in ("==", "===") and "*" not in x.version for x in ranges)
    return [releases[x] for x in ranges.filter(releases) if is_pinned or not releases[x].yanked]


def wished_for(releases: Releases, ranges: SpecifierSet) -> Version:
    """Return the version that a range stands for, even if the index does not have it."""
    versions = [each.version for each in within(releases, ranges)]
    for clause in () if versions else ranges:
        with suppress(InvalidVersion):
            versions.append(Version(clause.version.removesuffix(".*")))
    return max(versions or releases)


def nearest_first(releases: Iterable[Release], version: Version) -> list[Release]:
    """Order releases by how many lie between each and a version: its own series, then newer."""
    listed = sorted(releases, key=lambda each: each.version)
    below = sum(each.version < version for each in listed)

    def distance(at: int) -> tuple[bool, float]:
        return listed[at].version.release[:2] != version.release[:2], abs(at - below + 0.25)

    return [listed[at] for at in sorted(range(len(listed)), key=distance)]
