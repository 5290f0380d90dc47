"""Join, evaluate and take apart environment markers."""

import re
from collections.abc import Collection, Iterable

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from repromatrix.resolve.environment import holds

PYTHONS = tuple(f"3.{minor}" for minor in range(6, 20))
_LINUX = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "implementation_name": "cpython",
    "platform_python_implementation": "CPython",
}
LOCK_MARKER = re.compile(r'"([^"]*+)" (not )?in (extras|dependency_groups)\b')
"""What only pylock.toml may ask, in a marker's normal form."""


def with_marker(requirement: str, marker: str) -> str:
    return f"{requirement} ; {marker}" if marker else requirement


def all_of(*markers: str) -> str:
    given = [marker.strip() for marker in markers if marker.strip()]
    return given[0] if len(given) == 1 else " and ".join(f"({marker})" for marker in given)


def none_of(markers: Iterable[str]) -> str | None:
    """Return the marker that holds where none of these does, or None if one always does."""
    # poetry-core is slow to import, and packaging cannot take a marker apart.
    from poetry.core.version.markers import parse_marker, union

    rest = union(*(parse_marker(str(Marker(text))) for text in markers)).invert()
    return None if rest.is_empty() else str(rest)


def with_groups(marker: str, groups: Collection[str]) -> str | None:
    """Return what is left of a lock's marker with these groups and no extra, or None if false."""
    from poetry.core.constraints.version import parse_constraint
    from poetry.core.version.markers import parse_marker

    def answer(asked: re.Match[str]) -> str:
        chosen = map(canonicalize_name, groups if asked[3] == "dependency_groups" else ())
        holds = (canonicalize_name(asked[1]) in chosen) != bool(asked[2])
        return 'python_version >= "3"' if holds else 'python_version < "3"'

    answered, count = LOCK_MARKER.subn(answer, str(Marker(marker)))
    if not count:
        return marker
    rest = parse_marker(answered).reduce_by_python_constraint(parse_constraint(">=3"))
    return None if rest.is_empty() else str(rest)


def may_hold(python: str | None, *markers: Marker | None) -> bool:
    """Tell whether the markers all hold on Linux, with this Python or, if it is None, with any."""
    environments = (
        {**_LINUX, "python_version": minor, "python_full_version": f"{minor}.{patch}"}
        for minor in ([python] if python else PYTHONS)
        for patch in (0, 99)
    )
    return any(all(holds(marker, each) for marker in markers) for each in environments)
