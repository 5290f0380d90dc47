"""What the resolver is asked for, and the lock that it gives. A lock names no index."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from os.path import commonpath
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from repromatrix.digest import digest
from repromatrix.errors import InputError
from repromatrix.resolve.addresses import local_path, shown
from repromatrix.resolve.conda import CondaPackage, CondaPin
from repromatrix.resolve.environment import exact_version, name_of, parse
from repromatrix.resolve.extra_indexes import ExtraIndex
from repromatrix.resolve.index import LinksPage
from repromatrix.resolve.local import FOLDER, IN_PROJECT, LocalFiles, all_files
from repromatrix.resolve.target import Target, minor_of
from repromatrix.results import Record
from repromatrix.secrets.addresses import with_login_of, without_login
from repromatrix.settings import Settings, Source
from repromatrix.system.days import END_OF_DAY

LOCK_FORMAT = 1
PROJECT = "."
"""What stands for the project among the names of the packages that are built."""
BUILT_UNDATED = "built-undated.txt"
"""The file in an environment that lists what its locked tools could not build."""
_ABOUT_LOCAL = f"# ./{FOLDER} holds packages that no index has. `repromatrix export` writes it.\n"


@dataclass(frozen=True)
class LockRequest:
    """Everything that a lock is resolved from, apart from a project's own metadata."""

    target: Target
    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    no_deps: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    """The extras of the project, if there is one."""
    as_of: datetime | None = None
    """The date cut-off, or None for today."""
    exempt: tuple[str, ...] = ()
    """The pinned packages, to which the date does not apply."""
    pages: tuple[LinksPage, ...] = ()
    """The pages of the pinned builds that the index lacks."""
    conda: tuple[CondaPin, ...] = ()
    pure: tuple[str, ...] = ()
    """The packages whose source archive is as good as a wheel, so that no date moves for one."""
    wheels_only: tuple[str, ...] = ()
    build_constraints: tuple[str, ...] = ()
    only_dated_tools: bool = False
    skips_yanked: bool = False
    """Whether to do without yanked releases even on a past day, as advice must."""
    extra_indexes: tuple[ExtraIndex, ...] = ()
    """The further indexes and find-links pages that the user named."""
    addressed: tuple[str, ...] = ()
    """The requirements that have a URL, the project's own among them. No store key has these."""
    candidates: tuple[str, ...] = ()
    """The packages that a candidate stands for, with all that the repro itself asks of them."""
    files: LocalFiles = field(default=LocalFiles(all_files), compare=False, repr=False)

    @property
    def takes_yanked(self) -> bool:
        """Whether the cut-off is the end of a past day, whose releases may be yanked now."""
        if self.as_of is None or self.skips_yanked:
            return False
        return self.as_of.time() == END_OF_DAY and self.as_of < datetime.now(UTC)

    @property
    def reads_this_machine(self) -> bool:
        urls = [parse(text).url or "" for text in self.addressed]
        return any(map(local_path, urls + [x.url for x in self.extra_indexes]))

    @property
    def find_links(self) -> list[str]:
        return [page.url for page in self.pages]

    @property
    def linked(self) -> list[str]:
        """The packages that come from those pages."""
        return [page.package for page in self.pages]

    @property
    def requested(self) -> list[str]:
        """The requirements that are asked for by name, from whichever source."""
        conda = [f"{pin.name}=={pin.version}" for pin in self.conda]
        return [*self.requirements, *conda, *self.no_deps]

    @property
    def dates(self) -> "Dates":
        return Dates(as_of=self.as_of, moved=dict.fromkeys(self.exempt))


class Locked(Record):
    name: str
    version: str
    hashes: tuple[str, ...]
    from_source: bool = False
    size: int = 0
    url: str | None = None
    """The address of a package that is not from the index. It is fit to publish."""
    origin: str | None = None
    """Where it is really got, with credentials or a path of this machine."""
    source: Source | None = None
    """The source that must be open to fetch it, where that is not the index."""
    uploaded: datetime | None = None
    """When the latest of its locked files was uploaded, if the index tells."""

    @property
    def is_local(self) -> bool:
        return (self.url or "").startswith(f"./{FOLDER}/")

    @property
    def is_git(self) -> bool:
        return (self.origin or "").startswith("git+")

    @property
    def is_remote_wheel(self) -> bool:
        return not (self.from_source or self.is_local)

    @property
    def content_key(self) -> str:
        """The digest or the commit of a local package."""
        return (self.url or "").split("/")[2]

    def local_origin(self, project: Path | None) -> Path | None:
        """Return the file or folder on this machine that it is a copy of, if there is one."""
        if project and self.origin and self.origin.startswith(IN_PROJECT):
            return project / self.origin.removeprefix(IN_PROJECT)
        return None if self.is_git else local_path(self.origin or "")

    @property
    def line(self) -> str:
        return self._line(self.url)

    @property
    def private_line(self) -> str:
        """The line to install from, which may hold credentials."""
        return self._line(self.url if self.is_local else self.origin or self.url)

    def _line(self, url: str | None) -> str:
        pin = f"{self.name} @ {url}" if url else f"{self.name}=={self.version}"
        return " \\\n    ".join([pin, *(f"--hash={each}" for each in self.hashes)])


class Dates(Record):
    as_of: datetime | None = None
    moved: dict[str, datetime | None] = Field(default_factory=dict)
    """Packages with a date of their own; null for those with none."""

    def uv_flags(self) -> list[str]:
        if self.as_of is None:
            return []
        return [
            f"--exclude-newer={_stamp(self.as_of)}",
            *(
                f"--exclude-newer-package={name}={_stamp(date) if date else 'false'}"
                for name, date in sorted(self.moved.items())
            ),
        ]

    @property
    def later(self) -> dict[str, datetime]:
        return {name: day for name, day in self.moved.items() if day and day != self.as_of}

    def moving(self, name: str, date: datetime | None) -> "Dates":
        return Dates(as_of=self.as_of, moved=self.moved | {name: date})


class CacheInputs(Record):
    """What a lock or a conflict rests on, beyond its request."""

    absent: dict[str, str] = Field(default_factory=dict)
    """The packages that the index lacked, in whole or in part, with their pages' fingerprints."""
    project: str | None = None
    """The key of the project's files when its metadata was last read."""
    declared: tuple[str, ...] = ()
    """The dependencies that the metadata then gave."""


class Lock(Record):
    format: int = LOCK_FORMAT
    python: str
    packages: tuple[Locked, ...]
    dates: Dates
    resolved: datetime
    links: dict[str, str] = Field(default_factory=dict)
    """The find-links page of each package that comes from one."""
    conda: tuple[CondaPackage, ...] = ()
    notes: tuple[str, ...] = ()
    yanked: tuple[str, ...] = ()
    """The packages whose locked release had been yanked when the lock was made."""
    wheels_only: tuple[str, ...] = ()
    """The packages that no build may take from source as one of its tools."""
    build_tools: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each package that is built, the versions of the tools that it declares."""
    build_constraints: tuple[str, ...] = ()
    only_dated_tools: bool = False
    """Whether a build that fails is not tried again with today's tools."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, fields: object) -> object:
        # An InputError passes through pydantic, where a ValueError would be taken for damage.
        found = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(found, int) and found > LOCK_FORMAT:
            raise InputError(
                f"a stored lock is in format {found}: a newer repromatrix wrote it. "
                "Upgrade this one."
            )
        return fields

    @property
    def linked(self) -> list[str]:
        return list(self.links)

    @property
    def minor(self) -> str:
        return minor_of(self.python)

    @property
    def key(self) -> str:
        """A digest that is equal for two locks that install the same files."""
        return digest(self.python, [p.line for p in self.packages], [c.sha256 for c in self.conda])

    @property
    def versions(self) -> dict[str, str]:
        conda = {each.name: each.version for each in self.conda if each.is_python_package}
        return dict(sorted(({p.name: p.version for p in self.packages} | conda).items()))

    def with_logins_of(self, index_urls: Sequence[str]) -> "Lock":
        """Have each file that lies on the host of one of these indexes fetched with its login."""

        def refit(package: Locked) -> Locked:
            origin = without_login(package.origin or "")
            alike = [
                x for x in index_urls if urlsplit(without_login(x))[:2] == urlsplit(origin)[:2]
            ]
            if not (alike and package.source):
                return package
            # Where one host has several, the index with the most of its path in common.
            extra_index = max(alike, key=lambda x: len(commonpath([without_login(x), origin])))
            return package.model_copy(update={"origin": with_login_of(extra_index, origin)})

        return self.model_copy(update={"packages": tuple(map(refit, self.packages))})

    def requirements(
        self, packages: Iterable[Locked] | None = None, *, private: bool = False
    ) -> str:
        """Return a requirements file. A `private` one may hold credentials, and is to install."""
        chosen = list(self.packages if packages is None else packages)
        linked = [each.name for each in chosen if each.name in self.links]
        text = "".join(f"{each.private_line if private else each.line}\n" for each in chosen)
        if any(each.is_local for each in chosen):
            text = _ABOUT_LOCAL + text
        if not linked:
            return text
        # Beside the page, a plain == would also take a +cuda build, and prefer it.
        names = "|".join(map(re.escape, linked))
        exact = re.sub(rf"(?m)^({names})==([\d.]+ )", r"\1===\2", text)
        return "".join(f"--find-links {self.links[name]}\n" for name in linked) + exact

    def install_flags(self, packages: Iterable[Locked] | None = None) -> list[list[str]]:
        """Return uv's flags to try in turn. A source build needs its locked tools, or today's."""
        built = [x.name for x in (self.packages if packages is None else packages) if x.from_source]
        if not built:
            return [[]]
        day = datetime.combine(self.resolved.astimezone(UTC), END_OF_DAY, UTC)
        return self._tries(built, self.dates if self.dates.as_of else Dates(as_of=day))

    def project_flags(self) -> list[list[str]]:
        """Return uv's flags to try in turn for building the project."""
        return self._tries([PROJECT], self.dates)

    def build_files(self, built: Iterable[str]) -> dict[str, str]:
        """Return by name the files of constraints that the flags for these builds refer to."""
        lists = (self._held_tools(built), self.build_constraints)
        return {_file_of(lines): "".join(f"{x}\n" for x in lines) for lines in lists if lines}

    def _tries(self, built: Iterable[str], dates: Dates) -> list[list[str]]:
        def constraining(lines: Sequence[str]) -> list[str]:
            return [f"--build-constraints={_file_of(lines)}"] if lines else []

        dated = undated_pins(dates, self.build_constraints).uv_flags()
        locked = [*dated, *constraining(self._held_tools(built))]
        todays = constraining(self.build_constraints)
        tries = [locked] if self.only_dated_tools or locked == todays else [locked, todays]
        return [[*flags, *only_binary(self.wheels_only)] for flags in tries]

    def _held_tools(self, built: Iterable[str]) -> list[str]:
        """Return the constraints for builds made together. Where they differ, the date decides."""
        versions = defaultdict(set)
        for name in built:
            for tool, version in self.build_tools.get(name, {}).items():
                versions[tool].add(version)
        pins = (f"{tool}=={min(x)}" for tool, x in sorted(versions.items()) if len(x) == 1)
        return list(dict.fromkeys((*pins, *self.build_constraints)))

    def require_sources(self, settings: Settings) -> None:
        """Raise UnavailableError if a package must be fetched from a source that is closed."""
        for each in self.packages:
            if each.source:
                settings.require(each.source, f"{shown(each.url or '')} must be fetched")


def undated_pins(dates: Dates, constraints: Iterable[str]) -> Dates:
    """Lift the date from each tool that a build constraint pins, as from a pinned package."""
    for text in filter(exact_version, constraints):
        dates = dates.moving(name_of(text), None)
    return dates


def _file_of(constraints: Sequence[str]) -> str:
    """Name a file by its content, so that whatever is keyed by uv's flags follows that too."""
    return f"build-{digest(list(constraints))[:8]}.txt"


def hash_flags(packages: Iterable[Locked]) -> list[str]:
    """A commit or a folder has no hash. uv checks the hashes that are given all the same."""
    return ["--require-hashes"] if all(each.hashes for each in packages) else []


def only_binary(names: Iterable[str]) -> list[str]:
    return [f"--only-binary={name}" for name in names]


def _stamp(date: datetime) -> str:
    return date.strftime("%Y-%m-%dT%H:%M:%SZ")
