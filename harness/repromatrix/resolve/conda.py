"""conda-forge through py-rattler: builds that the index lacks, and Pythons that uv cannot get."""

import asyncio
import json
import shutil
import threading
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError
from repromatrix.resolve.listings import Listings
from repromatrix.settings import Settings, Source
from repromatrix.system.folders import hold

if TYPE_CHECKING:
    from rattler import Gateway, RepoDataRecord

_CHANNEL = "conda-forge"
_T = TypeVar("_T")
# A new patch release of Python would make every image build its layers again.
_IMAGE_LISTS_AGE = 30 * 86400
_IMAGE_SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    build: str
    subdir: str
    file: str
    sha256: str
    uploaded: str | None
    depends: tuple[str, ...]
    noarch: str | None = None

    @property
    def path(self) -> str:
        """Its file's place in the channel."""
        return f"{self.subdir}/{self.file}"

    @property
    def dependency_names(self) -> set[str]:
        return {spec.split()[0] for spec in self.depends}

    @property
    def is_python_package(self) -> bool:
        return "python" in self.dependency_names and self.name != "python_abi"


@dataclass(frozen=True)
class CondaPin:
    """One Python package that conda-forge is to supply, in place of the index."""

    name: str
    version: str
    build_prefix: str = ""


class Conda:
    def __init__(self, settings: Settings, listings: Listings) -> None:
        self._listings = listings
        self._cache = settings.cache / "conda"
        self._one_at_a_time = threading.Lock()

    def builds(self, name: str) -> list[CondaPackage]:
        """Return every build of a package for this platform."""
        return self._listed(name, 86400, lambda: self._query(name, None))

    def python_for_image(self, python: str, subdir: str) -> list[CondaPackage]:
        """Return a Python and its libraries for a Linux image, whatever this host is."""

        def solve() -> "Sequence[RepoDataRecord]":
            from rattler import BuildString, GenericVirtualPackage, PackageName, Subdir, Version

            system = [
                GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
                for name, version in _IMAGE_SYSTEM.items()
            ]
            platforms = [Subdir(subdir), Subdir("noarch")]
            return self._solve([python_spec(python)], platforms=platforms, virtual_packages=system)

        solved = self._listed(f"python {python} for {subdir}", _IMAGE_LISTS_AGE, solve)
        return list(_native_part([], tuple(solved)))

    def installer_for_image(self, subdir: str) -> CondaPackage:
        """Return the newest micromamba whose archive a bare base image can unpack."""

        def newest() -> "Sequence[RepoDataRecord]":
            found = self._query("micromamba >=2,<3", subdir)
            usable = [record for record in found if record.file_name.endswith(".tar.bz2")]
            return sorted(usable, key=lambda record: (record.version, record.build_number))[-1:]

        if found := self._listed(f"micromamba for {subdir}", _IMAGE_LISTS_AGE, newest):
            return found[0]
        raise HostError(f"conda-forge lists no micromamba 2 for {subdir}. Check its mirror.")

    def solve(self, specs: Sequence[str], as_of: datetime | None) -> tuple[CondaPackage, ...]:
        from rattler import VirtualPackage

        solved = self._solve(specs, virtual_packages=VirtualPackage.detect(), exclude_newer=as_of)
        return tuple(sorted(map(_package, solved), key=lambda package: package.name))

    def solve_pins(
        self, pins: Sequence[CondaPin], python: str, as_of: datetime | None
    ) -> tuple[tuple[CondaPackage, ...], list[str]]:
        """Return pinned packages with their Python and native libraries, and notes on them."""
        names = [pin.name for pin in pins]
        specs = [f"python {python}.*", *(f"{x.name} =={x.version} {x.build_prefix}*" for x in pins)]
        if as_of is None:
            return _native_part(names, self.solve(specs, None)), []
        for pin in pins:
            uploads = [
                datetime.fromisoformat(each.uploaded) + timedelta(seconds=1)
                for each in self.builds(pin.name)
                if each.uploaded
                and each.version == pin.version
                and each.build.startswith(pin.build_prefix)
            ]
            # Like any pin, the package itself is exempt from the date.
            as_of = max(as_of, min(uploads, default=as_of))
        try:
            return _native_part(names, self.solve(specs, as_of)), []
        except InstallError:
            lack = f"conda-forge lacks those of {as_of:%Y-%m-%d}"
            notes = [f"{name}'s libraries are today's, since {lack}" for name in names]
            return _native_part(names, self.solve(specs, None)), notes

    def folder_for(self, packages: Sequence[CondaPackage]) -> Path:
        return self._cache / "prefixes" / digest(sorted(each.sha256 for each in packages))

    def prefix(self, packages: Sequence[CondaPackage]) -> Path:
        """Return a folder that has exactly these packages, making it if need be."""
        prefix = self.folder_for(packages)
        with hold(prefix.with_suffix(".lock")):
            if not (prefix / ".complete").exists() or not (prefix / "bin/python").exists():
                shutil.rmtree(prefix, ignore_errors=True)
                self._install(map(_record, packages), prefix, None)
                (prefix / ".complete").touch()
        return prefix

    def clone(self, old: Path, new: Path, final: Path) -> None:
        """Install a prefix's packages again, since conda writes the `final` path into its files."""
        from rattler import PrefixRecord

        self._install(map(PrefixRecord.from_path, old.glob("conda-meta/*.json")), new, final)

    def _listed(
        self, name: str, max_age: float, fetch: "Callable[[], Sequence[RepoDataRecord]]"
    ) -> list[CondaPackage]:
        def as_rows(_: bool) -> list[dict[str, Any]]:
            return [vars(_package(record)) for record in fetch()]

        def parse(rows: Any) -> list[CondaPackage]:
            return [CondaPackage(**row | {"depends": tuple(row["depends"])}) for row in rows]

        return self._listings.once(Source.CONDA_FORGE, name, max_age, as_rows, parse)

    def _query(self, spec: str, subdir: str | None) -> "list[RepoDataRecord]":
        from rattler import Subdir

        subdirs = [Subdir(subdir) if subdir else Subdir.current()]
        found = self._run(lambda: self._gateway().query([_CHANNEL], subdirs, [spec], False))
        return [record for records in found for record in records]

    def _solve(self, specs: Sequence[str], **options: Any) -> "list[RepoDataRecord]":
        from rattler import solve

        return self._run(lambda: solve([_CHANNEL], specs, gateway=self._gateway(), **options))

    def _install(
        self, records: "Iterable[RepoDataRecord]", prefix: Path, final: Path | None
    ) -> None:
        from rattler import install

        with hold(self._cache / "packages.use", shared=True):  # which keeps `gc` from them
            self._run(
                lambda: install(
                    list(records),
                    prefix,
                    cache_dir=self._cache / "packages",
                    execute_link_scripts=False,
                    show_progress=False,
                    alternative_target_prefix=final,
                )
            )

    def _run(self, work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        from rattler.exceptions import SolverError

        try:
            # A thread of its own, since a notebook that calls us already runs an event loop.
            with self._one_at_a_time, ThreadPoolExecutor(1) as thread:
                return thread.submit(lambda: asyncio.run(work())).result()
        except SolverError as error:
            raise InstallError("conda-forge's packages conflict", str(error)) from None
        except Exception as error:  # rattler's errors have no common base
            said = f"conda-forge failed ({error}). Check the network and the disk."
            raise HostError(said) from None

    def _gateway(self) -> "Gateway":
        from rattler import Gateway

        return Gateway(cache_dir=self._cache / "repodata")


def channel_url() -> str:
    from rattler import Channel

    return Channel(_CHANNEL).base_url.rstrip("/")


def python_spec(python: str) -> str:
    return f"python {python}.* *cp*"


def _native_part(
    names: Sequence[str], solved: tuple[CondaPackage, ...]
) -> tuple[CondaPackage, ...]:
    """Leave numpy, scipy and every other Python package to the index."""
    by_name = {package.name: package for package in solved}
    kept: dict[str, CondaPackage] = {}
    pending = [*names, "python"]
    while pending:
        package = by_name.get(pending.pop())
        if package is None or package.name in kept:
            continue
        if package.name in names or not package.is_python_package:
            kept[package.name] = package
            pending += package.dependency_names
    return tuple(package for package in solved if package.name in kept)


def _package(record: "RepoDataRecord") -> CondaPackage:
    return CondaPackage(
        record.name.normalized,
        str(record.version),
        str(record.build),
        str(record.subdir),
        record.file_name,
        (record.sha256 or b"").hex(),
        record.timestamp.isoformat() if record.timestamp else None,
        tuple(record.depends),
        json.loads(record.to_json()).get("noarch"),
    )


def _record(package: CondaPackage) -> "RepoDataRecord":
    from rattler import BuildString, PackageRecord, RepoDataRecord

    channel = f"{channel_url()}/"
    noarch: Any = package.noarch
    record = PackageRecord(
        package.name,
        package.version,
        BuildString(package.build),
        0,
        package.subdir,
        noarch=noarch,
        depends=list(package.depends),
        sha256=bytes.fromhex(package.sha256) or None,
    )
    return RepoDataRecord(record, package.file, channel + package.path, channel)
