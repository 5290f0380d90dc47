"""Gather what a parser finds. Each requirement comes through here, and is checked on the way."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.frameworks import framework_of
from repromatrix.package_lists.cuda import agreed_major, cuda_major
from repromatrix.package_lists.markers import PYTHONS, all_of, may_hold, with_marker
from repromatrix.package_lists.model import Note, NoteKind, PackageList, SourceLine, quoted
from repromatrix.package_lists.normal_form import (
    Listed,
    checked_direct,
    is_safe_url,
    normalised,
    parse_requirement,
    python_range,
)
from repromatrix.resolve.addresses import (
    WEB,
    Address,
    is_location,
    location_in_table,
    split_address,
    why_no_package,
)
from repromatrix.resolve.index import is_default_index

# `pip freeze` gives a conda package as the folder in which its public release was built.
_CONDA_BUILD = re.compile(r"_\d{10}|conda-bld|feedstock_root|/croot/|^file:///tmp/build/")
_ONE_EQUALS_SIGN = re.compile(r"^([\w.-]++) ?= ?(?=\d)")
_WHEEL = re.compile(r"(?:^|/)(\w++)-(\d[\w.+]*)-[\w.-]+\.whl")
_WHEEL_PYTHON = re.compile(r"-cp3(\d{1,2})-(?:cp3\w++|none)-[\w.]{1,200}\.whl")
_PROJECT_ROOT = re.compile(r"^file:/*+(?:\$\{PROJECT_ROOT\}|\{root:uri\})/|^\{root:uri\}/")


@dataclass
class Metadata:
    """What packaging metadata says beside the dependencies."""

    name: str | None = None
    classifiers: list[str] = field(default_factory=list)
    extras: dict[str, "Collector"] = field(default_factory=dict)
    groups: list["Collector"] = field(default_factory=list)
    is_certain: bool = True
    """This is false where only running the build would tell which dependencies apply."""


class Collector:
    def __init__(self, repository: Path | None = None, *, tolerant: bool = False) -> None:
        """A tolerant collector leaves out what is faulty, with a sentence, and keeps the rest."""
        self.repository = repository
        self.tolerant = tolerant
        self.python: str | None = None
        self.cuda: str | None = None
        """The CUDA that the text names, which counts where no package tells."""
        self.requires_python: str | None = None
        self.metadata = Metadata()
        self.own_extras: list[str] = []
        """The extras that a line such as `-e .[train]` asks of the project itself."""
        self.included: list[Path] = []
        self.later_wins = False
        """This is for successive installs, where a version replaces the one before it."""
        self.entries = 0
        """The number of packages met so far, with those that were repeated or gave way."""
        self._direct: dict[str, str] = {}
        self.elsewhere: list[str] = []
        self.indexes: list[str] = []
        self._find_links: list[str] = []
        self._requirements: dict[str, list[Listed]] = defaultdict(list)
        self._constraints: dict[str, list[Listed]] = defaultdict(list)
        self._overrides: dict[str, list[Listed]] = defaultdict(list)
        self.excludes: list[str] = []
        self.from_conda: list[str] = []
        self.conda_cuda: dict[str, str] = {}
        self.notes: list[Note] = []
        self._if_unused: list[Note] = []

    def is_listed(self, name: str, file: str) -> bool:
        """Tell whether this file, or one that was included, has named the package."""
        files = {file, *map(self.name_of, self.included)}
        return any(item.place.file in files for item in self._requirements.get(name, ()))

    def name_of(self, path: Path) -> str:
        """Return what messages call a file."""
        return os.path.relpath(path, self.repository) if self.repository else str(path)

    @contextmanager
    def entry(self) -> Iterator[None]:
        """Mark a line or a file that a tolerant collector can do without."""
        try:
            yield
        except InputError as error:
            if not self.tolerant:
                raise
            problem = str(error).replace(f"{self.repository}{os.sep}", "")
            self.note(f"{problem} It is left out.")

    def group(self) -> "Collector":
        """Return a collector for optional packages, whose faults never refuse the list."""
        self.metadata.groups.append(part := Collector(self.repository, tolerant=True))
        return part

    def extra(self, name: str, place: SourceLine) -> "Collector":
        """Say that an extra is left out, and return the collector of its packages."""
        new = Collector(self.repository, tolerant=True)
        part = self.metadata.extras.setdefault(canonicalize_name(name), new)
        self.skip(name, "is an optional extra", place)
        part._if_unused.append(self.notes[-1])
        return part

    def take_extra(self, name: str) -> None:
        """Require an extra's packages, and no longer say that it is left out."""
        if part := self.metadata.extras.get(canonicalize_name(name)):
            self.notes = [note for note in self.notes if note not in part._if_unused]
            self._direct = part._direct | self._direct
            for item in chain(*part._requirements.values()):
                if not self._gives_way(item, str(item.requirement)):
                    self._requirements[item.requirement.name].append(item)

    def add(self, text: str, place: SourceLine, *, constraint: bool = False) -> None:
        with self.entry():
            if is_location(text):
                self.add_location(text, text, place, constraint=constraint)
            elif self.tolerant and (mended := _ONE_EQUALS_SIGN.sub(r"\1==", text)) != text:
                parse_requirement(mended, place)  # or else it is left out, and not read as anything
                self.add(mended, place, constraint=constraint)
                self.note(f"{place}: {quoted(text)} is read as {quoted(mended)}.")
            elif (requirement := parse_requirement(text, place)).url:
                self.add_location(text, text, place, constraint=constraint)
            elif requirement.name == "python":
                self.limit_python(str(requirement.specifier), place)
                self.skip(text, "names the interpreter, which is not a package", place)
            else:
                item = normalised(requirement, text, place)
                self.entries += not constraint
                if self.later_wins:
                    self._drop_replaced(item)
                if not (self.tolerant and self._gives_way(item, text)):
                    _append((self._constraints if constraint else self._requirements), item)

    def override(self, text: str, place: SourceLine) -> None:
        with self.entry():
            if (requirement := parse_requirement(text, place)).url:
                self.skip(text, "is an override by address", place)
            else:
                _append(self._overrides, normalised(requirement, text, place))

    def exclude(self, text: str, place: SourceLine) -> None:
        with self.entry():
            self.excludes.append(parse_requirement(text, place).name)

    def note(self, sentence: str, kind: NoteKind = NoteKind.LEFT_OUT) -> None:
        self.notes.append(Note(sentence, kind))

    def skip(
        self, text: str, why: str, place: SourceLine, kind: NoteKind = NoteKind.LEFT_OUT
    ) -> None:
        self.note(f"{place}: {quoted(text)} {why}, so it is left out.", kind)

    def add_table(
        self,
        name: str,
        table: Mapping[str, object],
        specifiers: str,
        markers: list[str],
        place: SourceLine,
    ) -> None:
        """Add a package that a table describes, as Poetry, Pipenv and pixi write one."""
        listed = table.get("extras")
        extras = f"[{','.join(map(str, listed))}]" if listed and isinstance(listed, list) else ""
        marker = all_of(*markers)
        if location := location_in_table(table):
            self.add_location(name, with_marker(f"{name}{extras} @ {location}", marker), place)
        else:
            self.add(with_marker(name + extras + specifiers, marker), place)

    def add_source(
        self, location: str, place: SourceLine, *, is_index: bool, text: str = ""
    ) -> None:
        """Add an index, or else a page or folder of wheels. Messages quote `text`, if given."""
        if not (text or location):
            return
        bare = location.strip().strip("\"'")
        path = self._existing(bare, place.folder)
        url = bare if bare.startswith(WEB) and is_safe_url(bare) else path and path.as_uri()
        if url:
            (self.indexes if is_index else self._find_links).append(url)
        kind = NoteKind.INSTALLABLE if url else NoteKind.LEFT_OUT
        self.skip(text or location, "chooses where packages come from", place, kind)

    def require_python(self, specifiers: str, place: SourceLine) -> None:
        """Record the range of Pythons that packaging metadata or a lock declares."""
        with self.entry():
            allowed = self.limit_python(specifiers, place)
            self.requires_python = self.requires_python or allowed or None

    def limit_python(self, specifiers: str, place: SourceLine) -> str:
        """Record the list's Python if this range allows one minor version, and return the range."""
        allowed = python_range(specifiers, place)
        minors = [minor for minor in PYTHONS if allows_minor(allowed, minor)]
        if len(minors) == 1:
            self.python = minors[0]
        return str(allowed)

    def finish(self) -> PackageList:
        pins, local_tags, majors = {}, {}, dict(self.conda_cuda)
        overrides = {
            name: [item for item in items if may_hold(self.python, item.requirement.marker)]
            for name, items in self._overrides.items()
        }
        # An override whose marker never holds is uv's older way to leave a package out.
        excludes = [*self.excludes, *(name for name, items in overrides.items() if not items)]
        for name in {**self._requirements, **self._constraints}:
            items = [*self._requirements.get(name, ()), *self._constraints.get(name, ())]
            items = [item for item in items if may_hold(self.python, item.requirement.marker)]
            deciding = overrides.get(name, items)
            versions = {Version(item.exact): item.exact for item in deciding if item.exact}
            tags = [item.local_tag for item in items if item.local_tag]
            extras = [extra for item in items for extra in sorted(item.requirement.extras)]
            if items and (major := cuda_major(name, "", tags + extras)):
                majors[name] = major
            if name in self._requirements and len(versions) == 1:
                (pins[name],) = versions.values()
            if tags:
                local_tags[name] = tags[0]
        return PackageList(
            requirements=_strings(self._requirements),
            constraints=_strings(self._constraints),
            pins=pins,
            python=self.python,
            cuda=agreed_major(majors) if majors else self.cuda,
            local_tags=local_tags,
            notes=tuple(self.notes),
            cuda_by_package=majors,
            requires_python=self.requires_python,
            direct=tuple(self._direct.values()),
            elsewhere=tuple(self.elsewhere),
            indexes=tuple(x for x in dict.fromkeys(self.indexes) if not is_default_index(x)),
            find_links=tuple(dict.fromkeys(self._find_links)),
            overrides=_strings(overrides),
            excludes=tuple(dict.fromkeys(excludes)),
            from_conda=tuple(dict.fromkeys(self.from_conda)),
        )

    def add_location(
        self, text: str, spelled: str, place: SourceLine, why: str = "", *, constraint: bool = False
    ) -> None:
        """Add what is `spelled` as pip takes an address or a path. Messages quote `text`."""
        given = split_address(spelled)
        location, name, folder = given.location, given.listed_name, place.folder
        if not given.marker and (built_for := _WHEEL_PYTHON.search(location)):
            self.python = self.python or f"3.{built_for[1]}"
        # Builds that the index lacks are often named by address, and tell both axes.
        wheel = _WHEEL.search(re.sub("%2[bB]", "+", location))
        if wheel and (owner := framework_of(wheel[1])) and owner.is_released_elsewhere(wheel[1]):
            pin = with_marker(f"{wheel[1]}=={wheel[2]}", given.marker)
            self.add(pin, place, constraint=constraint)
            self.skip(location, f"is read as {wheel[1]} {wheel[2]}; the address is not used", place)
            return
        path = self._existing(location, folder)
        is_own_project = path and folder and Path(os.path.abspath(folder)).is_relative_to(path)
        url = None
        if is_own_project:
            self.own_extras += filter(None, given.extras.split(","))
        elif re.match(r"git\+\w++://|https?://", location):
            url = location if is_safe_url(location) else None
        elif path and not why_no_package(path.as_uri()):
            url = path.as_uri()
        direct = url and not constraint and checked_direct(replace(given, location=url))
        if direct:
            self.entries += 1
            first = self._direct.setdefault(f"{name or url};{given.marker}", direct)
            if first != direct:
                self.skip(text, f"gives way to {quoted(first)}", place)
                return
        elif not (is_own_project or _CONDA_BUILD.search(location)):
            self.elsewhere.append(spelled)
        kind = NoteKind.INSTALLABLE if direct else NoteKind.LEFT_OUT
        self.skip(text, why or _origin(given), place, kind)

    def _existing(self, location: str, folder: Path | None) -> Path | None:
        """Return the path that a location names, if it is on this machine."""
        location = _PROJECT_ROOT.sub("./", location)
        if location.startswith("file:"):
            location = unquote(location.partition("#")[0].removeprefix("file:").removeprefix("//"))
        if not (folder and location and location.isprintable()):
            return None
        # pip starts a path from where it runs, which is usually the top of the repository.
        bases = filter(None, (folder, self.repository))
        paths = (os.path.abspath(base / location.replace("\\", "/")) for base in bases)
        return next((Path(path) for path in paths if os.path.exists(path)), None)

    def _drop_replaced(self, item: Listed) -> None:
        new = item.requirement
        earlier = self._requirements.get(new.name, [])
        for other in earlier[-20:]:
            old = other.requirement
            if old.marker == new.marker and (old.specifier & new.specifier).is_unsatisfiable():
                earlier.remove(other)
                self.skip(str(old), f"is replaced at {item.place}", other.place)

    def _gives_way(self, item: Listed, text: str) -> bool:
        """Leave out a requirement that cannot hold together with an earlier one."""
        new = item.requirement
        earlier = (*self._requirements.get(new.name, ()), *self._constraints.get(new.name, ()))
        allowed = new.specifier
        for other in earlier[:20]:
            old = other.requirement
            if old.marker == new.marker or may_hold(self.python, old.marker, new.marker):
                allowed &= old.specifier
                if allowed.is_unsatisfiable():
                    self.skip(text, f"gives way to {quoted(str(old))} at {other.place}", item.place)
                    return True
        return False


def allows_minor(allowed: SpecifierSet, minor: str) -> bool:
    return any(f"{minor}.{patch}" in allowed for patch in range(40))


def _origin(address: Address) -> str:
    if address.is_version_control:
        return "comes from version control"
    if address.location.lower().startswith(WEB):
        return "comes from an address outside the index"
    return "is a path on the machine that made the list"


def _append(items: dict[str, list[Listed]], item: Listed) -> None:
    name, marker = item.requirement.name, item.requirement.marker
    for other in items[name][-20:]:
        both_exact = item.exact and other.exact and marker == other.requirement.marker
        if both_exact and Version(item.exact or "") != Version(other.exact or ""):
            raise item.place.error(
                f"{name} is {item.exact} here and {other.exact} at {other.place}. "
                "Keep one, or put each environment in a file of its own."
            )
    items[name].append(item)


def _strings(items: dict[str, list[Listed]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(item.requirement) for same in items.values() for item in same))
