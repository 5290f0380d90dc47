"""conda-forge through py-rattler: old jaxlibs, and Pythons that uv cannot get."""

import asyncio
import json
import shutil
import threading
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock

from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError
from repromatrix.resolve.listings import remembered
from repromatrix.settings import Settings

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


class Conda:
    def __init__(self, settings: Settings) -> None:
        self._cache = settings.cache / "conda"
        self._one_at_a_time = threading.RLock()
        self._builds: dict[str, list[CondaPackage]] = {}

    def builds(self, name: str) -> list[CondaPackage]:
        """Every build of a package for this platform."""

        async def query() -> list[dict[str, Any]]:
            from rattler import Subdir

            found = await self._gateway().query([_CHANNEL], [Subdir.current()], [name], False)
            return [vars(_package(record)) for each in found for record in each]

        with self._one_at_a_time:
            if name not in self._builds:
                rows = remembered(self._cache / "lists", (1, name), 86400, lambda _: _run(query))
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

    def prefix(self, packages: Sequence[CondaPackage]) -> Path:
        """A folder with exactly these packages, made once."""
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

        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not (prefix / ".complete").exists() or not (prefix / "bin/python").exists():
                shutil.rmtree(prefix, ignore_errors=True)
                with self._one_at_a_time:
                    _run(install)
                (prefix / ".complete").touch()
        return prefix

    def _gateway(self) -> "Gateway":
        from rattler import Gateway

        return Gateway(cache_dir=self._cache / "repodata")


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
