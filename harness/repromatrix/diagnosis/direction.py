"""Decide which way to move a package that lacks a name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.diagnosis.distributions import distribution_of
from repromatrix.diagnosis.frames import Caller
from repromatrix.diagnosis.histories import NameSpan, known_range
from repromatrix.diagnosis.missing_names import MissingName

VersionOf = Callable[[str], Version | None]
ReleaseDates = Mapping[Version, datetime | None]

# A library that came out this long after a release would have adapted to what that one removed.
_TIME_TO_ADAPT = timedelta(days=180)


@dataclass(frozen=True)
class Published:
    """What can be learned from the package index. By default, nothing."""

    releases_of: Callable[[str], ReleaseDates] = lambda _: {}
    is_checked: bool = False
    """Whether `--check` was given, so that no remedy advises it."""
    spans: Mapping[str, NameSpan] = field(default_factory=dict)
    """What that check found, by the missing name."""


class Way(Enum):
    UP = auto()
    BACK = auto()
    INTO_RANGE = auto()
    """The name came and went, and the installed version is not known."""
    STAY = auto()
    """The installed version has the name."""


@dataclass(frozen=True)
class Direction:
    way: Way
    because: str
    bounds: str = ""
    """The releases to move to, such as `>=1.2,<2`, if they are known."""


def direction_for(
    missing: MissingName,
    caller: Caller,
    version_of: VersionOf,
    removed_in: Version | None,
    published: Published,
) -> Direction | None:
    """Weigh the evidence, the surest first. `removed_in` is what the catalogue knows."""
    version, span = version_of(missing.holder), published.spans.get(str(missing))
    if missing.removed_in:
        return Direction(Way.BACK, *_in_words(SpecifierSet(f"<{missing.removed_in}")))
    having = SpecifierSet(span.bounds) if span and span.first else known_range(missing)
    if having and (found := _by_range(having, None if missing.is_removed else version)):
        return Direction(Way.BACK if missing.is_removed else found, *_in_words(having))
    if missing.is_removed:
        return Direction(Way.BACK, "It was removed.", f"<{version}" if version else "")
    if version and removed_in and version < removed_in:
        because = f"It is too old: the name came later, and was removed in {removed_in}."
        return Direction(Way.UP, because, f">{version},<{removed_in}")
    if version and missing.holder != "python":
        return _by_releases(missing.holder, version, caller, version_of, published)
    return None


def _by_range(having: SpecifierSet, version: Version | None) -> Way | None:
    first = next((Version(x.version) for x in having if x.operator == ">="), None)
    has_end = any(x.operator.startswith("<") for x in having)
    if version is None:
        if first and has_end:
            return Way.INTO_RANGE
        return Way.BACK if has_end else Way.UP
    # A development build already has most of the changes of its release.
    version = Version(version.base_version)
    if version in having:
        # With no first release, the version may be older than any that was looked at.
        return Way.STAY if first else None
    return Way.UP if first and version < first else Way.BACK


def _in_words(having: SpecifierSet) -> tuple[str, str]:
    verbs = {">=": "added in", "<": "removed in", "<=": "removed after"}
    ends = sorted(having, key=lambda x: x.operator != ">=")
    events = " and ".join(f"{verbs[x.operator]} {x.version}" for x in ends)
    return f"It was {events}.", ",".join(map(str, ends))


def _by_releases(
    holder: str, version: Version, caller: Caller, version_of: VersionOf, published: Published
) -> Direction | None:
    releases = published.releases_of(holder)
    if version not in releases:  # the index may hold a namesake
        return None
    later = [day for release, day in releases.items() if release > version]
    if not later:
        return Direction(Way.BACK, "That is the newest release.", f"<{version}")
    if version == min(releases):
        return Direction(Way.UP, "That is the oldest release.", f">{version}")
    library = distribution_of(caller.name)
    its_version = version_of(library) if caller.is_library else None
    written = published.releases_of(library).get(its_version) if its_version else None
    released, superseded = releases[version], min(filter(None, later), default=None)
    if not (written and released and superseded):
        return None
    if written < superseded:
        because = f"No later {holder} was out when {library} {its_version} was released."
        return Direction(Way.BACK, because, f"<{version}")
    if written > released + _TIME_TO_ADAPT:
        because = (
            f"It is most likely too old: it is of {released:%B %Y}, "
            f"and {library} {its_version} is of {written:%B %Y}."
        )
        return Direction(Way.UP, because, f">{version}")
    return None
