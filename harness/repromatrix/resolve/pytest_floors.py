"""Move pytest past the date where the one of that day fails by itself on the cell's Python."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from packaging.version import Version

from repromatrix.errors import InstallError
from repromatrix.resolve.dated import DatedResolver
from repromatrix.resolve.lock import Dates, Locked, LockRequest

PYTEST = "pytest"
# The oldest releases with which pytest works, from each Python on, measured up to 3.15. On 3.12
# and 3.13, pytest 6.2.4 to 7.3.1 fail only where warnings are errors, as many projects make them.
FLOORS = {
    "3.7": {PYTEST: "3.0.7"},
    "3.8": {PYTEST: "3.0.7", "importlib-metadata": "0.21"},
    "3.10": {PYTEST: "6.2.4"},
    "3.11": {PYTEST: "6.2.4", "py": "1.11.0"},
    "3.12": {PYTEST: "7.3.2"},
}
# What only pytest and its plugins use. The program may share the others, such as attrs.
_PARTS = ("py", "pluggy", "iniconfig", "toml", "execnet", "apipkg", "pytest-forked")


def unmet_floors(
    request: LockRequest, declared: Iterable[str], versions: Mapping[str, str]
) -> dict[str, str]:
    """Return the floors that a lock is below. A pytest that only a library brings has none."""
    is_asked_for = any(x.lower().startswith(PYTEST) for x in (*request.requirements, *declared))
    if not (is_asked_for and PYTEST in versions):
        return {}
    reached = [x for since, x in FLOORS.items() if Version(since) <= Version(request.target.minor)]
    return {
        name: floor
        for name, floor in (reached[-1] if reached else {}).items()
        if name in versions and Version(versions[name]) < Version(floor)
    }


def with_floors(
    floors: Mapping[str, str],
    packages: Sequence[Locked],
    resolver: DatedResolver,
    compile_with: Callable[[Sequence[str], Dates], list[Locked]],
) -> tuple[list[Locked], Dates] | None:
    """Resolve again with these floors, or return None where a pin or a cap forbids them."""
    dates = resolver.dates
    days = {name: day for name, x in floors.items() if (day := resolver.first_wheel(name, x))}
    if days.keys() != floors.keys():
        return None
    plugins = {x.name: x.version for x in packages if x.name.startswith("pytest-") and not x.url}
    # An old plugin or part may not work with the later pytest, whatever range it declares.
    moves = dict.fromkeys((*_PARTS, *plugins), max(days.values())) | days
    start = dates
    for name, day in moves.items():
        if (cutoff := resolver.cutoff(name)) and cutoff < day:
            start = start.moving(name, day)
    # Otherwise a plugin that caps pytest would go back to a release from before it had the cap.
    bounds = [f"{name}>={Version(x).public}" for name, x in {**plugins, **floors}.items()]
    again = replace(resolver, compile=partial(compile_with, bounds), dates=start, may_cap=plugins)
    try:
        raised = again.resolve()
    except InstallError:
        return None
    if any(x.name in floors and Version(x.version) < Version(floors[x.name]) for x in raised):
        return None  # an override holds it
    # `final_dates` gives a date of its own to each of those that did move.
    moved = {name: day for name, day in again.dates.moved.items() if name not in moves or not day}
    return raised, Dates(as_of=dates.as_of, moved=moved)
