"""Resolve as of a date, which moves for a single package only where it must."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from packaging.version import Version

from repromatrix.errors import InstallError
from repromatrix.resolve import uv_output
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.index import File, Index, Release
from repromatrix.resolve.lock import Dates, Locked, LockRequest
from repromatrix.resolve.source_archives import read_source_archive
from repromatrix.resolve.sources import Sources

_MAX_MOVES = 60
_UPLOADING_TIME = timedelta(days=1)


@dataclass
class DatedResolver:
    """Resolves as of a date, moving it for single packages where it must, and no further."""

    compile: Callable[[Dates], list[Locked]]
    builds: Callable[[str], bool]
    """Tells whether the source archive that a requirement names can be built."""
    sources: Sources
    request: LockRequest
    dates: Dates
    """The dates so far. In the end they are those of the packages that `resolve` returns."""
    may_cap: Collection[str] = ()
    """The packages to move whenever a conflict names them, since a later one may lift a cap."""

    @property
    def index(self) -> Index:
        return self.sources.index

    def resolve(self) -> list[Locked]:
        if self.dates.as_of is None:
            return self.compile(self.dates)
        exempt, start = self.dates.moved.keys() - set(self.may_cap), self.dates.moved
        packages = self._move_until_solved()
        for name, day in list(self.dates.moved.items()):
            if name not in exempt and (name, day) not in start.items():
                packages = self._move_back(name, packages)
        for package in [each for each in packages if each.name in self.request.exempt]:
            packages = self._with_files_of_the_day(package) or packages
        # A later release may bring in further source archives.
        seen = set(self.request.exempt)
        while built := next((x for x in packages if x.from_source and x.name not in seen), None):
            seen.add(built.name)
            packages = self._with_wheel_of(built) or packages
        return packages

    def _move_until_solved(self) -> list[Locked]:
        requested = [name_of(text) for text in self.request.requested if not parse(text).url]
        strides: dict[str, int] = {}
        while True:
            try:
                return self.compile(self.dates)
            except InstallError as error:
                before, failed = self.dates, uv_output.release_that_broke(error.log)
                if failed and (day := self.first_wheel(*failed)):
                    self.dates = self.dates.moving(failed[0], day)
                capping = (name for name in self.may_cap if name in error.problem.packages)
                for name in dict.fromkeys((*uv_output.too_new_for_the_date(error.log), *capping)):
                    if self._lacks_dates(name):
                        # A mirror may date all but the packages that are its own.
                        if all(map(self._lacks_dates, (*requested, "setuptools"))):
                            todays = self.compile(Dates())
                            if not any(package.uploaded for package in todays):
                                self.dates = Dates()
                                return todays
                        self.dates = self.dates.moving(name, None)
                    elif later := self._stops(name, self.cutoff(name), None):
                        # Doubling strides reach a distant release in few tries.
                        stride = strides[name] = strides.get(name, 0) * 2 or 1
                        self.dates = self.dates.moving(name, later[:stride][-1])
                if self.dates == before or len(strides) > _MAX_MOVES:
                    raise

    def _lacks_dates(self, name: str) -> bool:
        return not any(release.date for release in self.index.releases(name).values())

    def cutoff(self, name: str) -> datetime | None:
        return self.dates.moved.get(name, self.dates.as_of)

    def _move_back(self, name: str, packages: list[Locked]) -> list[Locked]:
        """Bisect for the earliest date that still resolves."""
        stops = [self.dates.as_of, *self._stops(name, self.dates.as_of, self.cutoff(name))]
        low, high = 0, len(stops) - 1
        while low < high:
            middle = (low + high) // 2
            trial = self.dates.moving(name, stops[middle])
            try:
                packages, self.dates, high = self.compile(trial), trial, middle
            except InstallError:
                low = middle + 1
        return packages

    def _with_files_of_the_day(self, pin: Locked) -> list[Locked] | None:
        """Hold a pinned release to the date, if a wheel was added to it later and is not needed."""
        day = self.dates.as_of
        if not (day and pin.uploaded and pin.uploaded >= day) or self.cutoff(pin.name):
            return None
        release = self.index.releases(pin.name).get(Version(pin.version))
        files = [x for x in release.files if x.uploaded and x.uploaded < day] if release else []
        has_wheel = any(map(self.request.target.takes, files))
        if not (has_wheel or (any(not x.is_wheel for x in files) and self._is_pure(pin))):
            return None
        return self._if_moved(pin.name, day, lambda x: not x.from_source or self._builds(x))

    def _with_wheel_of(self, package: Locked) -> list[Locked] | None:
        """Move a package's date to its first wheel, unless it is pure Python and builds."""
        if package.name in map(name_of, self.request.addressed) or package.is_git:
            return None
        day = self.first_wheel(package.name, package.version)
        if not day or (self._is_pure(package) and self._builds(package)):
            return None
        return self._if_moved(package.name, day, lambda x: not x.from_source)

    def _if_moved(
        self, name: str, day: datetime, suits: Callable[[Locked], bool]
    ) -> list[Locked] | None:
        """Move a package's date and return the packages, if it then resolves to one that suits."""
        moved = self.dates.moving(name, day)
        with suppress(InstallError):
            packages = self.compile(moved)
            if any(x.name == name and suits(x) for x in packages):
                self.dates = moved
                return packages
        return None

    def _is_pure(self, package: Locked) -> bool:
        """Tell whether nothing shows that a release's source archive needs a compiler."""
        version, releases = Version(package.version), self.index.releases(package.name).values()
        with_wheels = (x for x in releases if x.version >= version and _has_wheels(x))
        nearest = next(with_wheels, None)
        if nearest is None or not nearest.is_compiled:
            return True
        # A release that had platform wheels in its day is compiled, whatever its archive holds.
        day = self.cutoff(package.name) or self.dates.as_of
        had_wheels = nearest.version == version and any(_is_wheel_by(day, x) for x in nearest.files)
        if had_wheels or package.url:
            return False
        archive = read_source_archive(package.name, package.version, self.sources)
        return archive is not None and not archive.has_native_code

    def _builds(self, package: Locked) -> bool:
        address = package.origin or package.url
        return self.builds(package.name + (f" @ {address}" if address else f"=={package.version}"))

    def first_wheel(self, name: str, version: str) -> datetime | None:
        """Return when the first wheel after the cut-off came, of this release or a higher one."""
        cutoff = self.cutoff(name)
        if name in self.request.pure or cutoff is None:
            return None
        uploads = (
            _just_after(file.uploaded)
            for release in self.index.releases(name).values()
            if release.ordinary and release.version >= Version(version)
            for file in release.files
            if file.uploaded and file.uploaded > cutoff and self.request.target.takes(file)
        )
        return min(uploads, default=None)

    def _stops(self, name: str, after: datetime | None, until: datetime | None) -> list[datetime]:
        """Return the moments at which another release becomes installable here."""
        if after is None:
            return []
        releases = (x for x in self.index.releases(name).values() if not x.yanked)
        stops = {_just_after(x) for each in releases for x in self._arrivals(each) if x > after}
        return sorted(stop for stop in stops if until is None or stop <= until)

    def _arrivals(self, release: Release) -> list[datetime]:
        """Return when its first wheel came, and its source archive if that is worth taking."""
        dated = [(file, file.uploaded) for file in release.files if file.uploaded]
        wheel = min((day for file, day in dated if self.request.target.takes(file)), default=None)
        source = min((day for file, day in dated if not file.is_wheel), default=None)
        if wheel and source and (release.is_compiled or wheel - source < _UPLOADING_TIME):
            return [wheel]
        return [day for day in (source, wheel) if day]


def final_dates(dates: Dates, request: LockRequest, packages: Iterable[Locked]) -> Dates:
    """Give each package that is from after the date its own, and end the pins' exemption.

    A build may ask for a tool that the lock also pins, and must not get today's release of it.
    """
    if dates.as_of is None:
        return dates
    moved = {name: day for name, day in dates.moved.items() if name not in request.exempt}
    for package in packages:
        if package.uploaded is None and package.name in request.exempt:
            moved[package.name] = None
        elif package.uploaded and package.uploaded >= dates.as_of and not moved.get(package.name):
            moved[package.name] = _just_after(package.uploaded)
    return Dates(as_of=dates.as_of, moved=moved)


def _is_wheel_by(day: datetime | None, file: File) -> bool:
    return bool(file.is_wheel and day and file.uploaded and file.uploaded < day)


def _has_wheels(release: Release) -> bool:
    return any(file.is_wheel for file in release.files)


def _just_after(moment: datetime) -> datetime:
    return moment.replace(microsecond=0) + timedelta(seconds=1)
