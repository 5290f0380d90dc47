"""Read what a repository declares, from all its files together. No fault in them is an error."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from repromatrix.errors import InputError
from repromatrix.package_lists import pyproject
from repromatrix.package_lists.collector import Collector, Metadata, allows_minor
from repromatrix.package_lists.formats import collect
from repromatrix.package_lists.layout import Kind, ListFile, find_lists, is_for_a_side_task
from repromatrix.package_lists.model import ListText, PackageList, printable
from repromatrix.package_lists.programs import HEADER
from repromatrix.package_lists.toml_document import parse_toml
from repromatrix.resolve.addresses import split_address
from repromatrix.resolve.project import Declared, ProjectFiles
from repromatrix.system.textfile import read_text
from repromatrix.text import listed

_LOCKS = ("uv.lock", "pylock.toml", "poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock")
_VERSION_FILES = (".python-version", "runtime.txt", "binder/runtime.txt", ".tool-versions")
_VERSION = re.compile(r"^[ \t]*+(?:c?python[ @-]*+)?(3\.\d{1,2})(?!\d)", re.MULTILINE)
_CLASSIFIER = re.compile(r"Programming Language :: Python :: (3\.\d{1,2})")
_PYTHON_EVIDENCE = (Kind.CONDA, Kind.PIXI, Kind.PIPFILE, Kind.DOCKERFILE, Kind.REQUIREMENTS)
_MAX_OPTIONAL_FILES = 40
_TOP = Path()


@dataclass(frozen=True)
class Repository:
    is_package: bool
    """This is true where pip could install it."""
    name: str | None
    required: PackageList
    """What a user who followed the repository would install, with the Python that it names."""
    optional: tuple[str, ...]
    """What its extras, groups and other lists hold, as hints for an import that is missing."""
    locked: Mapping[str, str]
    classifier_pythons: tuple[str, ...]
    used: tuple[str, ...]
    """Each file that was used has a sentence here, and so has each that could not be read."""
    used_for_required: tuple[str, ...]
    """The same, less the sentences about optional lists."""
    files: tuple[Path, ...] = ()
    """The files that say what the program needs, with the optional lists and locks beside them."""
    main_files: tuple[Path, ...] = ()
    """Those that listed something required, in the order in which they were read."""


def read_repository(
    folder: Path, near: Sequence[Path] = (), extras: Sequence[str] = ()
) -> Repository:
    """Read a repository. A list beside one of the `near` files, or above it, is required too."""
    reader = _Reader(Path(os.path.abspath(folder)))
    homes = _homes(reader.root, near)
    lists = find_lists(reader.root, homes)
    locks = [home / name for home in homes for name in _LOCKS if reader.has(home / name)]
    reader.read_lock(locks)
    main = _read_required(reader, homes, lists, near)
    collector = reader.collector
    for extra in dict.fromkeys(map(canonicalize_name, (*collector.own_extras, *extras))):
        collector.take_extra(extra)
    collector.python = _choose_python(reader, homes, main)
    reader.lock.python = collector.python or reader.lock.python
    lock = reader.lock.finish()
    beside = [x.path for x in lists if x.home in homes and x.kind is not Kind.DOCKERFILE]
    beside += (home / name for home in homes for name in _VERSION_FILES)
    files = [path for path in sorted({*reader.done, *beside, *locks}) if reader.has(path)]
    optional, optional_files = _read_optional(reader, lists)
    used = tuple(map(printable, dict.fromkeys(reader.used)))
    is_package = False
    with suppress(InputError, OSError):  # the reader has said what is wrong with the file
        is_package = ProjectFiles.read(reader.root).is_package
    name = collector.metadata.name if is_package else None
    name = canonicalize_name(name) if name and re.fullmatch(r"[\w.-]+", name) else None
    required = _at_locked_commits(_tidied(collector.finish(), name), lock)
    classifiers = map(_CLASSIFIER.fullmatch, collector.metadata.classifiers)
    minors = {match[1] for match in classifiers if match}
    return Repository(
        is_package=is_package,
        name=name,
        required=required,
        optional=tuple(
            text
            for text in dict.fromkeys(optional)
            if text not in required.requirements and Requirement(text).name != name
        ),
        locked={package: version for package, version in lock.pins.items() if package != name},
        classifier_pythons=tuple(sorted(minors, key=lambda minor: int(minor[2:]))),
        used=(*used, *(f"{printable(x)} gives optional packages." for x in optional_files)),
        used_for_required=used,
        files=tuple(reader.root / path for path in files),
        main_files=tuple(reader.root / path for path in reader.main_files),
    )


def read_declared(folder: Path) -> Declared:
    """Return what a package declares, with an estimate of what `[project]` leaves to the build."""
    stated = ProjectFiles.read(folder).declared
    if not stated.dynamic:
        return stated
    reader = _Reader(Path(os.path.abspath(folder)))
    reader.read_metadata(_TOP)
    metadata, found = reader.collector.metadata, reader.collector.finish()
    dependencies, extras = stated.dependencies, stated.extras
    # A bound that was guessed could mark a cell as unsupported that is not.
    if metadata.is_certain:
        dependencies = dependencies or found.requirements
        if "optional-dependencies" in stated.dynamic:
            extras = {name: x.finish().requirements for name, x in metadata.extras.items()} | extras
    return Declared(
        name=stated.name,
        dependencies=dependencies,
        extras=extras,
        requires_python=stated.requires_python or found.requires_python,
        dynamic=stated.dynamic,
    )


class _Reader:
    """Reads files into one collector, where the earlier wins, and keeps account of them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.collector = self.new_collector()
        self.lock = self.new_collector()
        self.lock_path: Path | None = None
        self.used: list[str] = []
        self.done: set[Path] = set()
        self.main_files: list[Path] = []
        self.pythons: dict[Path, str] = {}

    def new_collector(self) -> Collector:
        return Collector(self.root, tolerant=True)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Turn a file's fault into a sentence of `used`."""
        with (faults := self.new_collector()).entry():
            yield
        self.used += (note.text for note in faults.notes)

    def has(self, path: Path) -> bool:
        return os.path.isfile(self.root / path)

    def read(self, path: Path, collector: Collector) -> bool:
        """Read one file, and tell whether that worked."""
        self.done.add(path)
        was_read = False
        with self.noting_faults():
            collect(self.root / path, collector)
            was_read = True
        self.done |= {Path(collector.name_of(each)) for each in collector.included}
        return was_read

    def require(self, path: Path) -> bool:
        """Add a file to what is required, and tell whether it listed anything."""
        collector = self.collector
        entries, included, collector.python = collector.entries, len(collector.included), None
        was_read = self.read(path, collector)
        if collector.python:
            self.pythons[path] = collector.python
        collector.python = None
        if has_listed := collector.entries > entries:
            names = list(dict.fromkeys(map(collector.name_of, collector.included[included:])))
            through = f", with {listed(names)}" if names else ""
            self.used.append(f"{path} gives requirements{through}.")
            self.main_files += [path, *map(Path, names)]
        elif was_read:
            self.used.append(f"{path} lists no requirements.")
        return has_listed

    def read_program(self, path: Path) -> None:
        """Require what a notebook installs, or a script's header lists."""
        if path.suffix not in (".py", ".ipynb") or path.name == "setup.py":
            return
        with (trial := self.new_collector()).entry():
            if path.suffix == ".ipynb" or HEADER.search(read_text(self.root / path)):
                collect(self.root / path, trial)
        if trial.entries or trial.elsewhere:
            self.require(path)
            # The files that are read next give way to it.
            self.collector.later_wins = False

    def read_lock(self, paths: list[Path]) -> None:
        """Read the first of the locks that can be read."""
        for path in paths:
            if self.read(path, lock := self.new_collector()):
                self.lock, self.lock_path = lock, path
                self.used.append(f"{path} gives the locked versions.")
                return

    def is_stale(self, file: ListFile) -> bool:
        """Tell whether a list is an old export, by pins that the lock beside it no longer has."""
        if not (self.lock_path and self.lock_path.parent == file.home and self.collector.entries):
            return False
        with (trial := self.new_collector()).entry():
            collect(self.root / file.path, trial)
        locked, pins = self.lock.finish().pins, trial.finish().pins
        if is_stale := any(locked.get(name, version) != version for name, version in pins.items()):
            self.used.append(f"{file.path} disagrees with {self.lock_path}, which is followed.")
        return is_stale

    def read_metadata(self, home: Path) -> None:
        names = ["setup.cfg", "setup.py"]
        if self.has(path := home / "pyproject.toml"):
            with self.noting_faults():
                root = parse_toml(ListText(read_text(self.root / path), str(path)))
                if pyproject.has_metadata(root):
                    self.require(path)
                # The build then takes no dependencies from setuptools' older files.
                is_poetry = "poetry" in root.text("build-system.build-backend")
                if is_poetry or "dependencies" in root.table("project"):
                    names = []
        for path in (home / name for name in names):
            with self.noting_faults():
                text = read_text(self.root / path) if self.has(path) else ""
                # A setup.cfg often holds only other tools' settings.
                if re.search(r"\[options|\[metadata]" if path.suffix == ".cfg" else r"\S", text):
                    self.require(path)


def _homes(root: Path, near: Sequence[Path]) -> list[Path]:
    """Return the folders from each near file up to the top, the deepest first."""
    homes = {_TOP}
    for path in near:
        # Either may be reached through a link, as /tmp is on some systems.
        for resolve in (os.path.abspath, os.path.realpath):
            whole, top = Path(resolve(root / path)), resolve(root)
            if whole.is_relative_to(top):
                inside = whole.relative_to(top)
                homes |= {*inside.parents, *([inside] if os.path.isdir(whole) else [])}
                break
    return sorted(homes, key=lambda home: (-len(home.parts), home))


def _read_required(
    reader: _Reader, homes: list[Path], lists: list[ListFile], near: Sequence[Path]
) -> list[ListFile]:
    """Read what a user would install, and return the lists that were chosen for it."""
    for program in near:
        reader.read_program(Path(os.path.relpath(reader.root / program, reader.root)))
    # A notebook often installs only what its host lacks, so the search for lists goes on.
    of_programs = reader.collector.entries
    main = [file for home in homes for file in _read_home(reader, home, lists)]
    if reader.collector.entries == of_programs:
        # All the code may be in one folder below the top.
        others = {file.home for file in lists if not is_for_a_side_task(file.home)} - {*homes}
        shallowest = [x for x in others if len(x.parts) == min(len(y.parts) for y in others)]
        if len(shallowest) == 1:
            main += _read_home(reader, shallowest[0], lists)
    for path in (reader.lock_path, *(file.path for file in main if file.kind is Kind.DOCKERFILE)):
        if path and reader.collector.entries == of_programs:
            reader.require(path)
    return main


def _read_home(reader: _Reader, home: Path, lists: list[ListFile]) -> list[ListFile]:
    collector = reader.collector
    own, collector.metadata = collector.metadata, Metadata()
    reader.read_metadata(home)
    # The name and the classifiers are those of the top, and the optional parts are everyone's.
    kept, other = (collector.metadata, own) if home == _TOP else (own, collector.metadata)
    kept.groups += [*other.groups, *other.extras.values()]
    collector.metadata = kept
    here = [file for file in lists if file.home == home and not file.is_optional]
    chosen = []
    for kind in Kind:
        for file in sorted((x for x in here if x.kind is kind), key=lambda file: file.rank):
            chosen.append(file)
            if kind is Kind.DOCKERFILE or file.path in reader.done:
                break
            if (kind is Kind.REQUIREMENTS and reader.is_stale(file)) or reader.require(file.path):
                break
    return chosen


def _choose_python(reader: _Reader, homes: list[Path], main: list[ListFile]) -> str | None:
    named: dict[Path, str] = {}
    for path in (home / name for home in homes for name in _VERSION_FILES):
        with reader.noting_faults():
            if reader.has(path) and (match := _VERSION.search(read_text(reader.root / path))):
                named[path] = match[1]
    for file in sorted(main, key=lambda file: _PYTHON_EVIDENCE.index(file.kind)):
        if file.kind is Kind.DOCKERFILE and file.path not in reader.done:
            reader.read(file.path, collector := reader.new_collector())
            reader.done.discard(file.path)
            reader.pythons |= {file.path: collector.python} if collector.python else {}
        if file.path in reader.pythons:
            named[file.path] = reader.pythons[file.path]
    if reader.lock_path and reader.lock.python:
        reader.pythons[reader.lock_path] = reader.lock.python
    allowed = SpecifierSet(reader.collector.requires_python or "")
    for path, python in (named | reader.pythons).items():
        if allows_minor(allowed, python):
            reader.used.append(f"{path} names Python {python}.")
            return python
        reader.used.append(f"{path} names Python {python}, which is outside {allowed}.")
    return None


def _at_locked_commits(required: PackageList, lock: PackageList) -> PackageList:
    """Replace each git branch with the commit that the lock has for it."""
    locked = {x.name: x.location for x in map(split_address, lock.direct)}

    def at_commit(text: str) -> str:
        given = split_address(text)
        commit = locked.get(given.name, "") if given.name else ""
        is_git = given.is_git and commit.startswith("git+")
        return text.replace(given.location, commit) if is_git else text

    return replace(required, direct=tuple(map(at_commit, required.direct)))


def _read_optional(reader: _Reader, lists: list[ListFile]) -> tuple[list[str], list[str]]:
    """Return the requirements that are not installed at first, and the files that list them."""
    metadata = reader.collector.metadata
    parts = [*metadata.extras.values(), *metadata.groups]
    names = [part.name_of(path) for part in parts for path in part.included]
    reader.done |= set(map(Path, names))
    for file in [file for file in lists if file.path not in reader.done][:_MAX_OPTIONAL_FILES]:
        if reader.read(file.path, part := reader.new_collector()) and part.entries:
            parts.append(part)
            names.append(str(file.path))
    hints: list[str] = []
    for each in (part.finish() for part in parts):
        hints += (*each.requirements, *(x for x in each.direct if split_address(x).name))
    return hints, list(dict.fromkeys(names))


def _tidied(required: PackageList, own_name: str | None) -> PackageList:
    """Join what several files ask of one package, and take out the project itself."""
    joined: dict[tuple[str, str], Requirement] = {}
    for requirement in map(Requirement, required.requirements):
        first = joined.setdefault((requirement.name, str(requirement.marker)), requirement)
        first.extras |= requirement.extras
        first.specifier &= requirement.specifier
        exact = [x for x in first.specifier if x.operator == "==" and "*" not in x.version]
        first.specifier = SpecifierSet(str(exact[0])) if exact else first.specifier
    return replace(
        required,
        requirements=tuple(str(each) for each in joined.values() if each.name != own_name),
        pins={name: version for name, version in required.pins.items() if name != own_name},
        direct=tuple(
            x for x in required.direct if not own_name or split_address(x).name != own_name
        ),
        notes=tuple(dict.fromkeys(required.notes)),
    )
