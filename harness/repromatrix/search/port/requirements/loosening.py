"""Edit what a repository declares, so that it admits the versions that a port has reached."""

import configparser
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.package_lists.collector import Collector, allows_minor
from repromatrix.package_lists.formats import collect
from repromatrix.package_lists.markers import with_marker
from repromatrix.resolve.environment import applying_to, name_of, parse
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.search.port.files import is_own
from repromatrix.search.port.requirements.declarations import (
    VERSION_FILES,
    Declaration,
    EntryForm,
    Span,
    declarations,
)
from repromatrix.search.port.requirements.ranges import Dialect, Wanted, lowest_admitted, rewritten
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.settings import Source
from repromatrix.study.axes import PYTHON
from repromatrix.system.textfile import decode_with_encoding
from repromatrix.text import listed, one_line

_REGENERATING = {
    "uv.lock": "uv lock --upgrade",
    "pylock.toml": "uv export --upgrade -o pylock.toml",
    "poetry.lock": "poetry update --lock",
    "pdm.lock": "pdm lock",
    "Pipfile.lock": "pipenv lock",
    "pixi.lock": "pixi update",
}
_METADATA = ("pyproject.toml", "setup.cfg", "setup.py")
_HASH = re.compile(r"(?m)^[^#\n]*--hash[= ]")
_COMPILED_BY = re.compile(r"(?m)^#\s+((?:pip-compile|uv pip compile|uv export)\b[^\r\n]*)")
_CONDA_BUILD = re.compile(r"(?m)^\s*- *[\w.-]+==?[\w.]+=\w*(?:h[0-9a-f]{7}|py\w*_\d)")
_BUILD_AFTER_PIN = re.compile(r"(?<=[\w*])(?:=| +)[\w.*]+$")
_UNREADABLE = (ValueError, SyntaxError, OverflowError, configparser.Error)

Remark = tuple[str, int, str]
"""A file, a line of it as it was, and a sentence."""


@dataclass(frozen=True)
class Loosened:
    files: dict[str, bytes] = field(default_factory=dict)
    """The files that changed, named from the program's folder."""
    before: dict[str, bytes] = field(default_factory=dict)
    """The same files as the user has them."""
    edits: list[Remark] = field(default_factory=list)
    left: list[Remark] = field(default_factory=list)


@dataclass(frozen=True)
class Dropped:
    """A declared package that the new environment cannot have."""

    name: str
    because: str
    successor: str | None = None


@dataclass(frozen=True)
class _Edit:
    span: Span
    text: str
    because: str | None = None


def loosen(
    evidence: RepositoryEvidence,
    versions: Mapping[str, str],
    python: str,
    *,
    floors: Mapping[str, str],
    added: Sequence[str],
    edited: Mapping[str, bytes] | None = None,
    dropped: Sequence[Dropped] = (),
) -> Loosened:
    """`edited` are files whose code has changed already, such as a script with a header."""
    repository, done = evidence.repository, Loosened()
    reached = _Reached(versions, python, floors, evidence.sources)
    declared = {name_of(x) for x in repository.required.requirements if reached.applies(x)}
    missing = [name for name in map(name_of, added) if name not in declared]
    others = _with_includes(repository.files)
    # Two names may lead to one file, which a patch must change once.
    main_files = list(map(_plain, repository.main_files))
    for path in dict.fromkeys([*main_files, *map(_plain, others)]):
        name = os.path.relpath(path, evidence.folder)
        try:
            original = path.read_bytes()
            text, encoding = decode_with_encoding((edited or {}).get(name, original))
        except (OSError, UnicodeError):
            continue  # revive has said that it cannot be read
        if command := _regenerating(path, text):
            if excluded := reached.excluded_by(path, text):
                words = reached.in_words(excluded)
                why = f"It is generated, and excludes {words}. Run `{command}`."
                done.left.append((name, _line_naming(excluded[0], text), why))
            continue
        found = _editable_in(path, text, evidence.root)
        edits = list(reached.edits(found, text))
        for each, gone in ((x, y) for x in found for y in dropped if x.name == y.name):
            if edit := _to_successor(each, gone, text):
                edits.append(edit)
                missing = [x for x in missing if x != gone.successor]
            else:
                why = f"Remove or replace {gone.name}, which the port went without: {gone.because}"
                done.left.append((name, _line_at(each.entry[0], text), why))
        done.left.extend((name, *x) for x in reached.too_low_elsewhere(found, text))
        if missing and path in main_files:
            more = list(reached.additions(missing, found, text))
            if set(missing) <= set(_required_by(path, _applied([*edits, *more], text))):
                edits, missing = [*edits, *more], []
        if (new := _applied(edits, text)) != text:
            done.files[name] = new.encode(encoding, "surrogateescape")
            done.before[name] = original
            done.edits.extend(
                (name, _line_at(x.span[0], text), x.because) for x in edits if x.because
            )
        for package in reached.excluded_by(path, new):
            why = f"It excludes {reached.in_words([package])}, and must be changed by hand."
            done.left.append((name, _line_naming(package, text), why))
    # A repository that declares nothing has no list to keep complete, unless it is a package.
    homes = [*repository.main_files, *(x for x in repository.files if x.name in _METADATA)]
    if missing and (repository.main_files or (repository.is_package and homes)):
        name = os.path.relpath(homes[0], evidence.folder)
        done.left.append((name, 1, f"The ported code needs {listed(missing)}. Add that by hand."))
    return done


class _Reached:
    def __init__(
        self, versions: Mapping[str, str], python: str, floors: Mapping[str, str], sources: Sources
    ) -> None:
        self._sources = sources
        self._target = Target.on_host(python)
        lowest = {name: Version(x).public for name, x in floors.items()}
        self._wanted = {k: Wanted(Version(x).public, lowest.get(k)) for k, x in versions.items()}
        self._wanted[PYTHON] = Wanted(self._target.minor, lowest.get(PYTHON), is_python=True)

    def in_words(self, names: Sequence[str]) -> str:
        shown = {PYTHON: "Python"}
        return listed([f"{shown.get(x, x)} {self._wanted[x].version}" for x in names], 4)

    def edits(self, found: Sequence[Declaration], text: str) -> Iterator[_Edit]:
        here = [x for x in found if x.name in self._wanted and self._is_for_here(x)]
        raised = []
        for each in (x for x in here if x.name != PYTHON):
            wanted = self._wanted[each.name]
            why = f"The ported code is known to work from {each.name} {wanted.floor} on."
            for edit in _range_edit(each, text, wanted, why):
                yield edit
                lowest = lowest_admitted(edit.text)
                if lowest and lowest != lowest_admitted(text[slice(*each.range)]):
                    raised.append((each.name, lowest))
        for each in (x for x in here if x.name == PYTHON):
            yield from _range_edit(each, text, *self._python_for(raised))

    def too_low_elsewhere(
        self, found: Sequence[Declaration], text: str
    ) -> Iterator[tuple[int, str]]:
        """Yield the entries for other platforms that hold a package below what the code needs."""
        for each in found:
            wanted = self._wanted.get(each.name)
            is_for_a_platform = each.marker and "python" not in each.marker
            if not (wanted and wanted.floor and is_for_a_platform) or self._is_for_here(each):
                continue
            why = f"The ported code is known to work from {each.name} {wanted.floor} on."
            if any(_range_edit(each, text, wanted, why)):
                line = _line_at(each.range[0], text)
                yield line, f"{why} This entry is for another platform, which was not tried."

    def _python_for(self, raised: Sequence[tuple[str, Version]]) -> tuple[Wanted, str]:
        """No tool can lock a file that admits a Python on which its own ranges have no release."""
        wanted = self._wanted[PYTHON]
        why = f"The ported code is known to work from Python {wanted.floor} on."
        for name, version in raised:
            floor = self._lowest_python(name, version)
            if floor and Version(floor) > Version(wanted.floor or "3"):
                wanted = replace(wanted, floor=floor)
                why = f"{name} {version} needs Python {floor} or later."
        return wanted, why

    def _lowest_python(self, name: str, version: Version) -> str | None:
        if not self._sources.settings.allows(Source.INDEX):
            return None
        release = self._sources.index.releases(name).get(version)
        stated = [x.requires_python for x in release.files if x.requires_python] if release else []
        minors = (f"3.{n}" for n in range(Version(self._target.minor).minor + 1))
        with suppress(ValueError):
            if stated:
                return next((x for x in minors if allows_minor(SpecifierSet(stated[0]), x)), None)
        return None

    def additions(
        self, names: Sequence[str], found: Sequence[Declaration], text: str
    ) -> Iterator[_Edit]:
        """Put new entries after the main list's last, written as that one is."""
        main = [each for each in found if each.is_main]
        if not (last := max(main, key=lambda x: (x.dialect is Dialect.PIP, x.entry), default=None)):
            return
        start, end = last.entry
        newline = next(iter(re.findall(r"\r\n?|\n", text)), "\n")
        before = re.split(r"[\r\n]", text[:start])[-1].lstrip("\ufeff")
        after = re.split(r"[\r\n]", text[end:], maxsplit=1)[0]
        is_alone = not before.strip(" \t#-") and re.fullmatch(r"\s*,?\s*(?:#.*)?", after)
        is_pinned = last.name != PYTHON and text[slice(*last.range)].startswith("=")
        comma = "," if last.form is EntryForm.STRING else ""
        if comma and is_alone and not after.lstrip().startswith(","):
            yield _Edit((end, end), comma)
        for name in names:
            wanted = self._wanted.get(name)
            allowed = f">={wanted.floor}" if wanted and wanted.floor else ""
            allowed = f"=={wanted.version}" if wanted and is_pinned else allowed
            entry = {
                EntryForm.LINE: name + allowed,
                EntryForm.STRING: text[start] + name + allowed + text[start],
                EntryForm.KEY: f'{name if "." not in name else repr(name)} = "{allowed or "*"}"',
            }[last.form]
            because = f"The ported code needs {name}."
            if comma and not is_alone:
                yield _Edit((end, end), f", {entry}", because)
            else:
                at = end + len(after)
                indent = before if is_alone else "    "
                yield _Edit((at, at), newline + indent + entry + comma, because)

    def excluded_by(self, path: Path, text: str) -> list[str]:
        """Return the packages whose versions a file excludes, as the readers of lists take it."""
        if path.name in VERSION_FILES:
            return []
        collector = _read(path, text)
        parts = (collector, *collector.metadata.extras.values(), *collector.metadata.groups)
        lists = [part.finish() for part in parts]
        texts = [
            x for each in lists for x in (*each.requirements, *each.constraints, *each.overrides)
        ]
        ranges = [(name_of(x), parse(x).specifier) for x in texts if self.applies(x)]
        pythons = lists[0].requires_python or (collector.python and f"=={collector.python}.*")
        if pythons and (lists[0].requires_python or path.suffix not in (".txt", ".in", ".ipynb")):
            ranges.append((PYTHON, SpecifierSet(pythons)))
        found = (k for k, x in ranges if k in self._wanted and not self._wanted[k].is_in(x))
        return list(dict.fromkeys(found))

    def _is_for_here(self, each: Declaration) -> bool:
        here = Wanted(self._target.minor, is_python=True)
        try:
            is_for_python = rewritten(each.pythons, Dialect.POETRY, here) == each.pythons
            return is_for_python and self.applies(with_marker(each.name, each.marker))
        except ValueError:
            return False

    def applies(self, requirement: str) -> bool:
        try:
            return bool(applying_to(self._target, [requirement]))
        except (UndefinedComparison, UndefinedEnvironmentName):
            return True


def _range_edit(each: Declaration, text: str, wanted: Wanted, why_floor: str) -> Iterator[_Edit]:
    old = text[slice(*each.range)]
    bare = _BUILD_AFTER_PIN.sub("", old) if each.dialect is Dialect.CONDA else old
    try:
        new = rewritten(bare, each.dialect, wanted)
        unfloored = rewritten(bare, each.dialect, replace(wanted, floor=None))
    except ValueError:
        return  # reading the file again shows whether that matters
    if new == bare:
        return
    start, end = each.range
    if not new and each.form is EntryForm.KEY:
        new = "*"
    elif not new and each.name == PYTHON and each.dialect is Dialect.PIP:
        new = ">=3"
    elif not new:
        start = len(text[:start].rstrip(" \t("))
        end += len(re.split(r"(?<=\))", text[end:])[0]) if "(" in text[start:end] else 0
    excludes = f"{each.name} {one_line(bare)} excludes {wanted.version}."
    yield _Edit((start, end), new, why_floor if unfloored == bare else excludes)


def _plain(path: Path) -> Path:
    return path.resolve() if path.is_symlink() else Path(os.path.normpath(path))


def _editable_in(path: Path, text: str, root: Path) -> list[Declaration]:
    """A list may include, or be a link to, one that is another repository's."""
    real, root = path.resolve(), root.resolve()
    if real.is_relative_to(root) and is_own(real, root):
        with suppress(*_UNREADABLE):
            return declarations(path, text)
    return []


def _to_successor(each: Declaration, gone: Dropped, text: str) -> _Edit | None:
    if not gone.successor or each.form is EntryForm.KEY or each.marker:
        return None
    quote = text[each.entry[0]] if each.form is EntryForm.STRING else ""
    why = f"{gone.successor} takes the place of {gone.name}: {gone.because}"
    return _Edit(each.entry, quote + gone.successor + quote, why)


def _read(path: Path, text: str) -> Collector:
    """Read a text as if it were this file, and without the files that it includes."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, path.name)).write_text(text, "utf-8", "replace", newline="")
        with (collector := Collector(Path(folder), tolerant=True)).entry():
            collect(copy, collector)
    return collector


def _required_by(path: Path, text: str) -> list[str]:
    return list(map(name_of, _read(path, text).finish().requirements))


def _with_includes(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        yield path
        with (collector := Collector(path.parent, tolerant=True)).entry():
            collect(path, collector)
        parts = (collector, *collector.metadata.extras.values(), *collector.metadata.groups)
        yield from (x for part in parts for x in part.included)


def _regenerating(path: Path, text: str) -> str | None:
    """Return the command that makes a file anew, if it is one that no person edits."""
    if path.name in _REGENERATING:
        return _REGENERATING[path.name]
    if path.suffix in (".yml", ".yaml") and _CONDA_BUILD.search(text):
        return f"conda env export -f {path.name}"
    if path.suffix != ".py" and _HASH.search(text):
        said = _COMPILED_BY.search(text)
        usual = f"pip-compile --generate-hashes --output-file={path.name}"
        return f"{one_line(said[1]) if said else usual} --upgrade"
    return None


def _applied(edits: Sequence[_Edit], text: str) -> str:
    for edit in sorted(edits, key=lambda each: each.span)[::-1]:
        text = text[: edit.span[0]] + edit.text + text[edit.span[1] :]
    return text


def _line_at(position: int, text: str) -> int:
    return len(re.findall(r"\r\n?|\n", text[:position])) + 1


def _line_naming(package: str, text: str) -> int:
    name = "[-_.]".join(map(re.escape, package.split("-")))
    patterns = (rf'^name = "{name}"', rf"^[^#\n]*?(?<![\w-]){name}(?![\w-]).*\d", name)
    found = (re.search(pattern, text, re.IGNORECASE | re.MULTILINE) for pattern in patterns)
    return next((_line_at(each.start(), text) for each in found if each), 1)
