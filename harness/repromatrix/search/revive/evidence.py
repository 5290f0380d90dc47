"""What a repository and the user say of a program's environment, before anything is tried."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from repromatrix.diagnosis.distributions import holder_among
from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.inputs.git import Git
from repromatrix.package_lists.repository import read_repository
from repromatrix.resolve.addresses import local_path, read_address, shown, split_address
from repromatrix.resolve.direct import named_requirement
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.sources import Sources
from repromatrix.runner.plan import SETTLING_TIME
from repromatrix.search.revive.imports import OwnModules
from repromatrix.settings import split_extra_index
from repromatrix.study.job import Job
from repromatrix.study.schema import is_name
from repromatrix.system.days import last_day, today

_CODE = (".py", ".ipynb", ".pyx")
_DATED = (*_CODE, "requirements*.txt", ".toml", ".lock", ".cfg", "environment*.y*ml")


class RepositoryEvidence:
    def __init__(
        self,
        given: Job,
        pythons: tuple[str, ...],
        list_folder: Callable[[Path], Sequence[str]],
        git: Git,
        sources: Sources,
    ) -> None:
        self.given = given
        """The program with the user's flags. The search departs from none of it."""
        self.pythons = pythons
        """The Pythons that the user allows. If they named none, any will do."""
        self.sources = sources
        self.folder = folder = given.repro.folder
        # Many scripts must be run from their own folder, deep inside the repository.
        is_project = any((folder / name).is_file() for name in ("pyproject.toml", "setup.py"))
        root = folder if is_project else git.root_tracking(folder) or folder
        files, spec = list_folder(root), given.repro.spec
        self.root, self.files = root, files
        self.modules = OwnModules(root, files, os.path.relpath(folder, root))
        programs = self.modules.program_files([spec.script or "", *spec.command, *spec.args])
        self.imports = self.modules.imports(programs)
        near = [root / name for name in programs] or [folder / "__main__.py"]
        self.repository = read_repository(root, near, spec.extras)
        self.is_package = self.repository.is_package and root == folder

        changed = git.last_change(root, [f"*{ending}" for ending in _DATED])
        self.program_changed = git.last_change(root, programs) if changed and programs else None
        """When the program's own file last changed, if git knows."""
        # An unpacked archive keeps its files' times. The program may be the user's own, of today.
        code = [x for x in files if x.endswith(_CODE) and x not in programs] or programs
        self.day = min((changed or _last_written(root, code)).date(), today())
        """When its code last changed."""
        self.is_dated_by_git = bool(changed)
        how = "By git, its code last changed" if changed else "Its code's files were last written"
        required = self.repository.required
        self.used = [*self.repository.used, *required.notes_if_installed, f"{how} on {self.day}."]
        """Where all this comes from, as sentences."""

        self.direct, unusable = usable_addresses(required.direct, sources)
        had = set(map(name_of, self.direct))
        lost = set(map(_likely_name, required.elsewhere)) - {self.repository.name, *had}
        why = "the repository takes it from a folder or an address that cannot be used here"
        self.left_out = dict.fromkeys(sorted(filter(None, lost)), why) | unusable
        """Why each requirement by address that is not in `direct` cannot be had."""
        asked = {*given.environment.names, *given.cell.packages}
        self.private = {*had, *filter(is_name, self.left_out)} - asked
        """The packages that it takes from an address or a folder. The index's are a stranger's."""
        self.indexes = [x for x in required.indexes if _is_open(x, sources)]
        self.find_links = [x for x in required.find_links if _is_open(x, sources)]

    @property
    def given_day(self) -> date | None:
        as_of = self.given.environment.as_of
        if as_of == "release":
            return None
        return today() if as_of == "today" else last_day(as_of)

    @property
    def held(self) -> set[str]:
        """The packages whose versions the user chose."""
        spec = self.given.environment
        bounded = (x for x in (*spec.requires, *spec.constraints) if x != name_of(x))
        return {*map(name_of, bounded), *self.given.cell.packages}

    @property
    def requires(self) -> tuple[str, ...]:
        extras = self.given.environment.declared
        declared = (*self.repository.required.requirements, *extras, *self.direct)
        return tuple(x for x in declared if name_of(x) != self.repository.name)

    @property
    def constraints(self) -> tuple[str, ...]:
        required = self.repository.required
        locked = (f"{k}=={x}" for k, x in self.repository.locked.items() if k not in required.pins)
        return (*required.constraints, *locked)

    @property
    def fixed(self) -> set[str]:
        """The packages for which the search may choose no release from the index."""
        return self.held | self.not_from_index

    @property
    def not_from_index(self) -> set[str]:
        """The private packages, and the optional ones that it names only by address."""
        optional = {name_of(text) for text in self.repository.optional if parse(text).url}
        return (optional - set(map(name_of, self.requires))) | self.private

    @property
    def python(self) -> str | None:
        return self.given.repro.named_python or self.repository.required.python

    @property
    def requires_python(self) -> str | None:
        ranges = (self.given.environment.requires_python, self.repository.required.requires_python)
        return ",".join(dict.fromkeys(filter(None, ranges))) or None

    def is_imported(self, package: str) -> bool:
        return any(holder_among(module, [package]) for module in self.imports.certain)

    @property
    def package_root(self) -> str:
        """The folder that an editable install would put on the import path."""
        return "src" if any((self.folder / "src").glob("*/__init__.py")) else "."


def settled(released: date) -> date:
    """Return the date at which a release of that day has dependencies of its own time."""
    return min(released + SETTLING_TIME, today())


def usable_addresses(
    entries: Sequence[str], sources: Sources
) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the requirements that can be had, and by its name why each other cannot."""
    usable, left_out = [], {}
    for entry in entries:
        try:
            address = read_address(entry)
            # With no name it is fetched, which shows up a repository that has since vanished.
            bare = str(replace(address, name=None)) if address else entry
            usable.append(named_requirement(bare, sources))
        except (UnavailableError, HostError, InstallError, ValueError) as error:
            left_out[_likely_name(entry) or shown(entry)] = str(error)
    return tuple(usable), left_out


def _likely_name(entry: str) -> str | None:
    """Return the name of a requirement by address, or else that of its repository or archive."""
    given = split_address(entry)
    url = urlsplit(given.location)
    path = url.fragment.partition("subdirectory=")[2] or url.path.partition("@")[0]
    last = re.split(r"/(?:-/)?archive/", unquote(path))[0].rstrip("/").rpartition("/")[2]
    found = re.match(r"[A-Za-z0-9][\w.-]*?(?=-\d|\.(?:git|zip|tar|tgz)\b|$)", last, re.ASCII)
    return given.listed_name or (canonicalize_name(found[0]) if found else None)


def _is_open(place: str, sources: Sources) -> bool:
    url = split_extra_index(place)[1]
    return bool(local_path(url)) or sources.settings.allows(sources.source_of(url))


def _last_written(folder: Path, names: Sequence[str]) -> datetime:
    times = []
    for name in names:
        with suppress(OSError):
            times.append((folder / name).stat().st_mtime)
    # Some archives zero every time.
    newest = datetime.fromtimestamp(max(times, default=0), UTC)
    return newest if newest.year >= 2008 else datetime.now(UTC)
