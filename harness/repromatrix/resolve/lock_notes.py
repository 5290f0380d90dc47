"""Word the notes of a lock, which say where it is not what one would expect."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from repromatrix.resolve.environment import name_of
from repromatrix.resolve.extra_indexes import ExtraIndex
from repromatrix.resolve.lock import Dates, Locked, LockRequest
from repromatrix.resolve.pytest_floors import unmet_floors
from repromatrix.resolve.uv_output import Yanked
from repromatrix.text import listed, one_line

Packages = Mapping[str, Locked]


def moves(
    packages: Packages, dates: Dates, request: LockRequest, for_pytest: Collection[str]
) -> Iterator[str]:
    later = {x: f"{x} {package.version}" for x, package in packages.items() if x in dates.later}
    for name in (name for name in later if name not in for_pytest):
        why = "nothing earlier suits this cell"
        if name in request.exempt:
            why = "that version is needed, and no earlier file of it suits this cell"
        yield f"the date moved to {dates.later[name]:%Y-%m-%d} for {later[name]}, since {why}"
    if together := [release for name, release in later.items() if name in for_pytest]:
        why = f"the pytest of that day fails on Python {request.target.minor}"
        yield f"the date moved for {listed(together)}, since {why}"


def old_pytest(packages: Packages, request: LockRequest, declared: Iterable[str]) -> Iterator[str]:
    versions, python = {name: x.version for name, x in packages.items()}, request.target.minor
    if floors := unmet_floors(request, declared, versions):
        has = listed([f"{name} {versions[name]}" for name in floors])
        needs = listed([f"{name}>={floor}" for name, floor in floors.items()])
        yield f"a failure may come from {has}, since pytest needs {needs} on Python {python}"


def yanked(release: Yanked) -> str:
    reason = f" ({one_line(release.reason.strip(), 120)})" if release.reason else ""
    return f"{release.name} {release.version} has since been yanked{reason}"


def origins(
    packages: Packages, dates: Dates, request: LockRequest, served: Mapping[str, ExtraIndex]
) -> Iterator[str]:
    for name, extra_index in served.items():
        if name in packages and name not in map(name_of, request.addressed):
            undated = ", which gives no date" if dates.as_of and not packages[name].uploaded else ""
            yield f"{name} {packages[name].version} comes from {extra_index}{undated}"


def missing_dates(
    packages: Packages, dates: Dates, request: LockRequest, partly_dated: Collection[str]
) -> Iterator[str]:
    if request.as_of and not dates.as_of:
        yield "the index gives no upload dates, so this resolves as of today"
    for name, day in dates.moved.items():
        if day is None and name in packages and name not in request.exempt:
            yield f"the index gives no upload dates for {name}, so the date does not apply to it"
    for name, package in packages.items():
        if name in partly_dated and not package.uploaded and dates.as_of:
            doubt = "so it may be from after the date"
            yield f"the index gives no upload date for {name} {package.version}, {doubt}"


def passed_over(absent: Iterable[str], unreadable: Mapping[str, str]) -> Iterator[str]:
    for name in absent:
        yield f"the index has no {name}, so the releases that need it were passed over"
    for name, version in unreadable.items():
        yield f"uv cannot read the metadata of {name} {version}, so it was passed over"
