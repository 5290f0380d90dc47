"""The backend of `--in-env`, which runs in an environment as it is, and writes nothing there."""

import hashlib
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from repromatrix.backends.host_process import HostEnvironment, why_host_cannot
from repromatrix.backends.protocol import (
    Attempt,
    Backend,
    BackendContext,
    BuildLog,
    BuildSpec,
    Capabilities,
    CellView,
)
from repromatrix.digest import digest
from repromatrix.package_lists.installed import InstalledEnvironment
from repromatrix.store.keys import Identity
from repromatrix.study.job import Job


class ExistingEnvironment(HostEnvironment):
    def __init__(self, installed: InstalledEnvironment, context: BackendContext) -> None:
        super().__init__(installed.prefix, installed.python, installed.minor, context)
        self._installed = installed

    def view(self, attempt: Attempt) -> CellView:
        view, installed = super().view(attempt), self._installed
        own = {**view.variables, "PYTHONDONTWRITEBYTECODE": "1"}
        if not (installed.prefix / "pyvenv.cfg").exists():
            del own["VIRTUAL_ENV"]
        if installed.conda_builds:
            own["CONDA_PREFIX"] = self.name
        # A system's `python` may be missing, or be another version than the one that was named.
        for name in ("python", "python3"):
            if (installed.prefix / "bin" / name).resolve() != installed.python.resolve():
                wrapper = attempt.folder / "bin" / name
                wrapper.parent.mkdir(exist_ok=True)
                wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(view.python)} "$@"\n')
                wrapper.chmod(0o755)
                own["PATH"] = f"{wrapper.parent}:{view.variables['PATH']}"
        programs = f"{attempt.folder}/bin:{self.name}/bin"
        covered = [str(folder) for folder in installed.code_folders if _is_site(folder)]
        return replace(view, variables=own, programs=programs, probe_on_path=True, covered=covered)


class ExistingBackend(Backend):
    name = "existing"
    capabilities = Capabilities(installs=False)

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        assert context.installed
        self._installed = context.installed

    def identify(self, spec: BuildSpec) -> Identity:
        return Identity(self.name, self._digest)

    @contextmanager
    def environment(
        self, spec: BuildSpec, log: BuildLog, *, private: bool = False
    ) -> Iterator[ExistingEnvironment]:
        yield ExistingEnvironment(self._installed, self.context)

    def why_unavailable(self, job: Job) -> str | None:
        return why_host_cannot(job)

    def host_paths(self, pythons: Iterable[str]) -> list[Path]:
        return [self._installed.python]

    @cached_property
    def _digest(self) -> str:
        """A digest that covers files too, since people edit them and install projects editable."""
        installed, files = self._installed, hashlib.sha256()
        for folder in installed.code_folders:
            list_files = _all_files if _is_site(folder) else self.context.list_project
            for name in list_files(folder):
                with suppress(OSError):
                    status = os.stat(path := os.path.join(folder, name))
                    files.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}\n"))
        fields = {
            "python": str(installed.python),
            "version": installed.version,
            "packages": installed.packages,
            "conda": installed.conda_builds,
            "files": files.hexdigest(),
        }
        return digest(fields)


def _is_site(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


def _all_files(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        yield from (os.path.join(parent, name) for name in sorted(names))
