"""Find a Python on this machine, else get it through uv, else from conda-forge."""

import json
import os
import platform
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.problems import NeedsPython
from repromatrix.resolve.conda import Conda, python_spec
from repromatrix.resolve.target import minor_of
from repromatrix.resolve.uv import Uv
from repromatrix.settings import Settings, Source
from repromatrix.text import listed

OLDEST = Version("3.7")
_PYTHON_DAYS = {
    7: date(2018, 6, 27),
    8: date(2019, 10, 14),
    9: date(2020, 10, 5),
    10: date(2021, 10, 4),
    11: date(2022, 10, 24),
    12: date(2023, 10, 2),
    13: date(2024, 10, 7),
}
# Debian packages parts of the standard library apart, and a build from source may leave some out.
# uv cannot use a Python without them, or else programs fail on it that would pass on a whole one.
# Importing `platform` or `sysconfig` would take longer than all the rest.
_ASK = """import os, sys
from importlib.machinery import PathFinder
def has(name):
    package, _, _ = name.rpartition('.')
    folders = [os.path.join(folder, package) for folder in sys.path]
    return name in sys.builtin_module_names or PathFinder.find_spec(name, folders)
needed = ['json', 'zlib', '_ctypes', '_ssl']
if sys.version_info < (3, 12):
    needed.append('distutils.dist')
if sys.implementation.name == 'cpython' and 't' not in sys.abiflags:
    lacking = [name.split('.')[0].lstrip('_') for name in needed if not has(name)]
    print(sys.version.split()[0], os.uname().machine, *lacking)"""


def python_release_day(python: str) -> date:
    """Return the day that a Python came out. For a recent one, that is early in October."""
    minor = Version(python).minor
    return _PYTHON_DAYS.get(minor, date(2011 + minor, 10, 7))


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str


class Pythons:
    def __init__(self, settings: Settings, uv: Uv, conda: Conda) -> None:
        self._settings = settings
        self._uv = uv
        self._conda = conda
        self._found: dict[str, Interpreter | None] = {}
        self._unfit: dict[str, str] = {}
        """For each version, why an interpreter of it was passed over."""
        self._getting: dict[str, threading.RLock] = defaultdict(threading.RLock)

    @cached_property
    def _downloads(self) -> set[Version]:
        """Every CPython that uv can download. Listing them asks no server."""
        listing = self._uv.run(
            "python", "list", "--only-downloads", "--all-versions", "--output-format=json"
        )
        builds = (build for build in json.loads(listing) if build["implementation"] == "cpython")
        return {Version(build["version"]) for build in builds}

    @cached_property
    def released(self) -> list[Version]:
        """Every CPython release that uv knows, in order."""
        return sorted(v for v in self._downloads if v >= OLDEST and not v.is_prerelease)

    @cached_property
    def minors(self) -> list[Version]:
        return sorted({OLDEST, *(Version(f"{v.major}.{v.minor}") for v in self.released)})

    def find(self, wanted: str) -> Interpreter | None:
        with self._getting[wanted]:  # or else each thread would start every candidate
            if wanted not in self._found:
                paths = dict.fromkeys(path.resolve() for path in self._candidates(wanted))
                found = [each for path in paths if (each := self._inspect(path, wanted))]
                self._found[wanted] = max(found, key=lambda x: Version(x.version), default=None)
            return self._found[wanted]

    def to_resolve_with(self, wanted: str) -> Interpreter:
        """Return the Python on which uv builds for metadata: the wanted one, or else our own."""
        return self.find(wanted) or Interpreter(Path(sys.executable), wanted)

    def uv_can_get(self, wanted: str) -> bool:
        return self._settings.allows(Source.PYTHON_BUILDS) and self._uv_has(wanted)

    def why_unavailable(self, wanted: str) -> NeedsPython | None:
        return None if self._can_download(wanted) or self.find(wanted) else self._not_here(wanted)

    def remedy(self, wanted: str, own: str) -> str:
        """Add to the caller's own remedy the closed sources that could supply a Python."""
        useful = [Source.CONDA_FORGE]
        if self._uv_has(wanted):
            useful.insert(0, Source.PYTHON_BUILDS)
        closed = " or ".join(each for each in useful if not self._settings.allows(each))
        return f"{own}, or add {closed} to REPROMATRIX_SOURCES" if closed else own

    def get(self, wanted: str) -> Interpreter:
        with self._getting[wanted]:
            if not self.find(wanted):
                self._download(wanted)
                del self._found[wanted]
            found = self.find(wanted)
        if not found:
            raise UnavailableError(self._not_here(wanted))
        return found

    def _can_download(self, wanted: str) -> bool:
        return self._settings.allows(Source.CONDA_FORGE) or self.uv_can_get(wanted)

    def _uv_has(self, wanted: str) -> bool:
        return any(f"{each.base_version}.".startswith(f"{wanted}.") for each in self._downloads)

    def _not_here(self, wanted: str) -> NeedsPython:
        if unfit := self._unfit.get(wanted):
            lack = f"{unfit}, and no open source has another Python {wanted}"
            return NeedsPython(lack, self.remedy(wanted, "install a complete, final release"))
        lack = f"Python {wanted} is not on this machine, and no open source has it"
        return NeedsPython(lack, self.remedy(wanted, "install it"))

    def _download(self, wanted: str) -> None:
        conda_allowed = self._settings.allows(Source.CONDA_FORGE)
        if self._settings.allows(Source.PYTHON_BUILDS):
            try:
                self._uv.run("python", "install", "--no-bin", f"cpython@{wanted}")
                return
            except HostError as error:
                if not conda_allowed and not isinstance(error.problem, NeedsPython):
                    raise
        if conda_allowed:
            try:
                prefix = self._conda.prefix(self._conda.solve([python_spec(wanted)], None))
            except InstallError:
                return
            link = self._settings.cache / "pythons" / f"conda-{wanted}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(prefix)

    def _candidates(self, wanted: str) -> Iterator[Path]:
        name = f"python{minor_of(wanted)}"
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        managed = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")
        # Shims fail for inactive versions, and are slow for the rest.
        folders = [Path(each) for each in os.get_exec_path() if Path(each).name != "shims"]
        folders.append(Path(sys.base_prefix) / "bin")
        for root in (pyenv / "versions", managed, self._settings.cache / "pythons"):
            with suppress(PermissionError):  # as when the variable is another user's
                folders += sorted(root.glob("*/bin"))
        return (folder / name for folder in folders if os.access(folder / name, os.X_OK))

    def _inspect(self, path: Path, wanted: str) -> Interpreter | None:
        argv = [str(path), "-I", "-S", "-c", _ASK]
        try:
            done = subprocess.run(argv, capture_output=True, text=True, timeout=30, check=True)
            version, machine, *lacking = done.stdout.split()
        except (OSError, subprocess.SubprocessError, ValueError):
            return None
        if not f"{version}.".startswith(f"{wanted}.") or version.endswith("+"):
            return None
        # From 3.10 on, uv does without distutils, as most programs do. That beats no Python.
        is_usable = lacking == ["distutils"] and Version(version) >= Version("3.10")
        if is_usable and not self._can_download(wanted):
            lacking = []
        # Whoever names a series that has no final release yet asks for its pre-release.
        if Version(version).is_prerelease and Version(wanted) in self.minors:
            flaw = f"is the pre-release {version}"
        elif machine != platform.machine():  # locks are made for this host's processor
            flaw = f"is built for {machine}"
        elif lacking:
            flaw = f"lacks {listed(lacking)}"
        else:
            return Interpreter(path, version)
        self._unfit[wanted] = f"{path} {flaw}"
        return None
