"""conda-forge through py-rattler: builds that the index lacks, and Pythons that uv cannot get."""

import asyncio
import json
import shutil
import threading
from collections.abc import Callable, Coroutine, Sequence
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
    build_prefix: str


class Conda:
    def __init__(self, settings: Settings, listings: Listings) -> None:
        self._listings = listings
        self._cache = settings.cache / "conda"
        self._one_at_a_time = threading.RLock()
        self._builds: dict[str, list[CondaPackage]] = {}

    def builds(self, name: str) -> list[CondaPackage]:
        """Return every build of a package for this platform."""

        async def query() -> list[dict[str, Any]]:
            from rattler import Subdir

            found = await self._gateway().query([_CHANNEL], [Subdir.current()], [name], False)
            return [vars(_package(record)) for each in found for record in each]

        with self._one_at_a_time:
            if name not in self._builds:
                cached = self._cache / "lists" / f"{digest((1, name))}.json"
                rows = self._listings.get(
                    Source.CONDA_FORGE, name, cached, 86400, lambda _: _run(query)
                )
                self._builds[name] = [
                    CondaPackage(**row | {"depends": tuple(row["depends"])}) for row in rows
                ]
            return self._builds[name]

    def solve(self, specs: Sequence[str], as_of: datetime | None) -> tuple[CondaPackage, ...]:
        async def solve() -> "list[RepoDataRecord]":
            import rattler

            return await rattler.solve(
                [_CHANNEL],
                specs,
                gateway=self._gateway(),
                virtual_packages=rattler.VirtualPackage.detect(),
                exclude_newer=as_of,
            )

        with self._one_at_a_time:
            return tuple(sorted(map(_package, _run(solve)), key=lambda package: package.name))

    def solve_pin(
        self, pin: CondaPin, python: str, as_of: datetime | None
    ) -> tuple[tuple[CondaPackage, ...], list[str]]:
        """Return a pinned package with its Python and native libraries, and notes on them."""
        specs = [f"python {python}.*", f"{pin.name} =={pin.version} {pin.build_prefix}*"]
        if as_of is None:
            return _native_part(pin, self.solve(specs, None)), []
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
            return _native_part(pin, self.solve(specs, as_of)), []
        except InstallError:
            lack = f"conda-forge lacks those of {as_of:%Y-%m-%d}"
            note = f"{pin.name}'s libraries are today's, since {lack}"
            return _native_part(pin, self.solve(specs, None)), [note]

    def prefix(self, packages: Sequence[CondaPackage]) -> Path:
        """Return a folder that has exactly these packages, making it if need be."""
        prefix = self._cache / "prefixes" / digest(sorted(each.sha256 for each in packages))

        async def install() -> None:
            import rattler

            await rattler.install(
                [_record(package) for package in packages],
                prefix,
                cache_dir=self._cache / "packages",
                execute_link_scripts=False,
                show_progress=False,
            )

        with hold(prefix.with_suffix(".lock")):
            if not (prefix / ".complete").exists() or not (prefix / "bin/python").exists():
                shutil.rmtree(prefix, ignore_errors=True)
                with self._one_at_a_time:
                    _run(install)
                (prefix / ".complete").touch()
        return prefix

    def _gateway(self) -> "Gateway":
        from rattler import Gateway

        return Gateway(cache_dir=self._cache / "repodata")


def _native_part(pin: CondaPin, solved: tuple[CondaPackage, ...]) -> tuple[CondaPackage, ...]:
    """Leave numpy, scipy and every other Python package to the index."""
    by_name = {package.name: package for package in solved}
    kept: dict[str, CondaPackage] = {}
    pending = [pin.name, "python"]
    while pending:
        package = by_name.get(pending.pop())
        if package is None or package.name in kept:
            continue
        if package.name == pin.name or not package.is_python_package:
            kept[package.name] = package
            pending += package.dependency_names
    return tuple(package for package in solved if package.name in kept)


def _run(work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
    from concurrent.futures import ThreadPoolExecutor

    from rattler.exceptions import SolverError

    try:
        # A thread of its own, since a notebook that calls us already runs an event loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: asyncio.run(work())).result()
    except SolverError as error:
        raise InstallError("conda-forge's packages conflict", str(error)) from None
    except Exception as error:  # rattler's errors have no common base
        raise HostError(f"conda-forge failed ({error}). Check the network and the disk.") from None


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
    from rattler import BuildString, Channel, PackageRecord, RepoDataRecord

    channel = Channel(_CHANNEL).base_url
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
    return RepoDataRecord(
        record, package.file, f"{channel}{package.subdir}/{package.file}", channel
    )
