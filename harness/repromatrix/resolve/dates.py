"""Resolve as of a date, moving it for single packages where it must, and no further."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

from packaging.version import Version

from repromatrix.errors import InstallError
from repromatrix.resolve.compiler import failed_build
from repromatrix.resolve.index import Index
from repromatrix.resolve.lock import Dates, Locked
from repromatrix.resolve.target import Target

_HIDDEN_BY_DATE = re.compile(r"`([\w.-]+)` was filtered by `exclude-newer")
_MAX_MOVES = 60


class DatedResolver:
    def __init__(
        self, resolve: Callable[[Dates], list[Locked]], index: Index, target: Target
    ) -> None:
        self._resolve = resolve
        self._index = index
        self._target = target

    def __call__(self, start: Dates) -> tuple[list[Locked], Dates]:
        if start.as_of is None:
            return self._resolve(start), start
        packages, dates = self._move_until_solved(start)
        for name in [name for name in dates.moved if name not in start.moved]:
            packages, dates = self._move_back(name, packages, dates)
        for package in [each for each in packages if each.from_source]:
            packages, dates = self._prefer_wheels(package, packages, dates)
        return packages, dates

    def _move_until_solved(self, dates: Dates) -> tuple[list[Locked], Dates]:
        strides: dict[str, int] = {}
        while True:
            try:
                return self._resolve(dates), dates
            except InstallError as error:
                before = dates
                if (failed := failed_build(error)) and (day := self._first_wheel(*failed, dates)):
                    dates = dates.moving(failed[0], day)
                for name in dict.fromkeys(_HIDDEN_BY_DATE.findall(error.log)):
                    if later := self._stops(name, _cutoff(dates, name), None):
                        # Doubling strides reach a distant release in few tries.
                        stride = strides[name] = strides.get(name, 0) * 2 or 1
                        dates = dates.moving(name, later[:stride][-1])
                if dates == before or len(strides) > _MAX_MOVES:
                    raise

    def _move_back(
        self, name: str, packages: list[Locked], dates: Dates
    ) -> tuple[list[Locked], Dates]:
        """Bisect for the earliest date that still resolves."""
        stops = [dates.as_of, *self._stops(name, dates.as_of, dates.moved[name])]
        low, high = 0, len(stops) - 1
        while low < high:
            middle = (low + high) // 2
            trial = dates.moving(name, stops[middle])
            try:
                packages, dates, high = self._resolve(trial), trial, middle
            except InstallError:
                low = middle + 1
        return packages, dates

    def _prefer_wheels(
        self, package: Locked, packages: list[Locked], dates: Dates
    ) -> tuple[list[Locked], Dates]:
        day = self._first_wheel(package.name, package.version, dates)
        if day is None:
            return packages, dates
        moved = dates.moving(package.name, day)
        try:
            trial = self._resolve(moved)
        except InstallError:
            return packages, dates
        helped = any(each.name == package.name and not each.from_source for each in trial)
        return (trial, moved) if helped else (packages, dates)

    def _first_wheel(self, name: str, version: str, dates: Dates) -> datetime | None:
        cutoff = _cutoff(dates, name)
        uploads = (
            file.uploaded
            for release in (self._index.releases(name).values() if cutoff else ())
            if release.ordinary and release.version >= Version(version)
            for file in release.files
            if file.uploaded and cutoff and file.uploaded > cutoff and self._target.takes(file)
        )
        first = min(uploads, default=None)
        return first and _just_after(first)

    def _stops(self, name: str, after: datetime | None, until: datetime | None) -> list[datetime]:
        """Return the moments at which another release becomes installable here."""
        stops = set()
        for release in self._index.releases(name).values() if after else ():
            usable = [file for file in release.files if self._target.takes(file)] or [
                file for file in release.files if not file.is_wheel
            ]
            first = min((file.uploaded for file in usable if file.uploaded), default=None)
            if first and after and first > after and not release.yanked:
                stops.add(_just_after(first))
        return sorted(stop for stop in stops if until is None or stop <= until)


def _cutoff(dates: Dates, name: str) -> datetime | None:
    return dates.moved.get(name, dates.as_of)


def _just_after(moment: datetime) -> datetime:
    return moment.replace(microsecond=0) + timedelta(seconds=1)
