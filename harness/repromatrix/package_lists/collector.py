"""Gather what a parser finds. Every requirement is checked and normalised here alone."""

import re
from collections import defaultdict
from dataclasses import dataclass

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from repromatrix.frameworks import framework_of
from repromatrix.package_lists.cuda import cuda_major, deciding_packages
from repromatrix.package_lists.model import PackageList, Place, quoted

_MAX_REQUIREMENT_CHARACTERS = 8192
_PYTHONS = tuple(f"3.{minor}" for minor in range(6, 20))
_LINUX = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "implementation_name": "cpython",
    "platform_python_implementation": "CPython",
}
_VCS = re.compile(r"(?:git|hg|svn|bzr)(?:\+|://|@)", re.IGNORECASE)
_ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2")
_WHEEL = re.compile(r"(?:^|/)(\w++)-(\d[\w.+]*)-[\w.-]+\.whl")
# A marker may hold any text, and these mean something else in a requirements file.
_UNSAFE_MARKER = re.compile(r"\s[-#]|\$\{|\\|[^ -~]")


@dataclass(frozen=True)
class _Item:
    requirement: Requirement
    exact: str | None
    local_tag: str | None
    place: Place


class Collector:
    def __init__(self) -> None:
        self.python: str | None = None
        self._requirements: dict[str, list[_Item]] = defaultdict(list)
        self._constraints: dict[str, list[_Item]] = defaultdict(list)
        self._conda_cuda: dict[str, str] = {}
        self._skipped: list[str] = []

    def __contains__(self, name: str) -> bool:
        return name in self._requirements

    def add(self, text: str, place: Place, *, constraint: bool = False) -> None:
        if _is_location(text):
            self._add_location(text, text, place)
            return
        requirement = _parse(text, place)
        if requirement.url:
            self._add_location(text, requirement.url, place)
        elif requirement.name == "python":
            self.limit_python(str(requirement.specifier), place)
            self.skip(text, "names the interpreter, which is not a package", place)
        else:
            item = _normalised(requirement, text, place)
            _append((self._constraints if constraint else self._requirements), item)

    def skip(self, text: str, why: str, place: Place) -> None:
        self._skipped.append(f"{place}: {quoted(text)} {why}, so it is left out.")

    def limit_python(self, specifiers: str, place: Place) -> None:
        """Record the list's Python version if this range allows only one minor version."""
        try:
            allowed = SpecifierSet(specifiers)
        except InvalidSpecifier:
            raise place.error(
                f"{quoted(specifiers)} is not a range of Python versions. Write it as >=3.10."
            ) from None
        minors = [
            minor for minor in _PYTHONS if any(f"{minor}.{patch}" in allowed for patch in range(40))
        ]
        if len(minors) == 1:
            self.python = minors[0]

    def note_conda_build(self, name: str, version: str, build: str) -> None:
        if major := cuda_major(name, version, [build]):
            self._conda_cuda[name] = major

    def finish(self) -> PackageList:
        pins, local_tags, majors = {}, {}, dict(self._conda_cuda)
        for name in {**self._requirements, **self._constraints}:
            items = [*self._requirements.get(name, ()), *self._constraints.get(name, ())]
            items = [item for item in items if self._applies(item.requirement.marker)]
            versions = {Version(item.exact): item.exact for item in items if item.exact}
            tags = [item.local_tag for item in items if item.local_tag]
            extras = [extra for item in items for extra in sorted(item.requirement.extras)]
            if items and (major := cuda_major(name, "", tags + extras)):
                majors[name] = major
            if name in self._requirements and len(versions) == 1:
                (pins[name],) = versions.values()
            if tags:
                local_tags[name] = tags[0]
        deciding = set(deciding_packages(majors).values())
        return PackageList(
            requirements=_strings(self._requirements),
            constraints=_strings(self._constraints),
            pins=pins,
            python=self.python,
            cuda=deciding.pop() if len(deciding) == 1 else None,
            local_tags=local_tags,
            skipped=tuple(self._skipped),
            cuda_by_package=majors,
        )

    def _add_location(self, text: str, location: str, place: Place) -> None:
        # Builds that the index lacks are often named by address, and tell both axes.
        wheel = _WHEEL.search(re.sub("%2[bB]", "+", location))
        if wheel and (owner := framework_of(wheel[1])) and owner.is_released_elsewhere(wheel[1]):
            _, separator, marker = text.partition(";")
            self.add(f"{wheel[1]}=={wheel[2]}{separator}{marker}", place)
            self.skip(location, f"is read as {wheel[1]} {wheel[2]}; the address is not used", place)
        elif _VCS.match(location):
            self.skip(text, "comes from version control", place)
        elif location.lower().startswith(("http://", "https://")):
            self.skip(text, "comes from an address outside the index", place)
        else:
            self.skip(text, "is a path on the machine that made the list", place)

    def _applies(self, marker: Marker | None) -> bool:
        if marker is None:
            return True
        environments = (
            {**_LINUX, "python_version": minor, "python_full_version": f"{minor}.{patch}"}
            for minor in ([self.python] if self.python else _PYTHONS)
            for patch in (0, 99)
        )
        try:
            return any(map(marker.evaluate, environments))
        except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion, KeyError):
            return True


def _is_location(text: str) -> bool:
    first_word = re.split(r"[\s;\[]", text, maxsplit=1)[0].lower()
    if re.match(r"[\w.-]+@(?![\w.-]+:[\w.-]+/)", first_word) and not _VCS.match(first_word):
        return False
    return bool(
        re.match(r"[.~]{1,2}$|[a-z]:[\\/]|[\w+]+://|file:|git@|[\w.~${}-]*[/\\]", first_word)
    ) or first_word.endswith(_ARCHIVES)


def _parse(text: str, place: Place) -> Requirement:
    if len(text) > _MAX_REQUIREMENT_CHARACTERS:
        raise place.error(f"{quoted(text)} is too long for a requirement. Put one on each line.")
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, InvalidSpecifier, RecursionError, SyntaxError, ValueError):
        fix = "Write it as name==version, or put # before it"
        if re.match(r"[\w.-]+ ?= ?\d", text):
            fix = "Write == for an exact version"
        raise place.error(f"{quoted(text)} is not a requirement. {fix}.") from None
    requirement.name = canonicalize_name(requirement.name)
    requirement.extras = {extra.lower() for extra in requirement.extras}
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?", requirement.name):
        raise place.error(f"{quoted(text)} does not begin with a package's name. Correct it.")
    if requirement.marker and _UNSAFE_MARKER.search(str(requirement.marker)):
        raise place.error(f"{quoted(text)} has stray text in its marker. Remove that text.")
    return requirement


def _normalised(requirement: Requirement, text: str, place: Place) -> _Item:
    clauses, exact, local_tag = [], None, None
    for clause in requirement.specifier:
        if clause.version.endswith(".*") and clause.operator != "===":
            clauses.append(str(clause))
            continue
        try:
            version = Version(clause.version)
        except ValueError:
            raise place.error(f"{quoted(text)} has no valid version. Correct it.") from None
        if clause.operator in ("==", "==="):
            exact, local_tag = version.public, version.local
            clauses.append(f"=={exact}")
        elif not version.local:
            clauses.append(f"{clause.operator}{version}")
    requirement.specifier = SpecifierSet(",".join(clauses))
    return _Item(requirement, exact, local_tag, place)


def _append(items: dict[str, list[_Item]], item: _Item) -> None:
    name, marker = item.requirement.name, item.requirement.marker
    for other in items[name][-20:]:
        both_exact = item.exact and other.exact and marker == other.requirement.marker
        if both_exact and Version(item.exact or "") != Version(other.exact or ""):
            raise item.place.error(
                f"{name} is {item.exact} here and {other.exact} at {other.place}. "
                "Keep one, or put each environment in a file of its own."
            )
    items[name].append(item)


def _strings(items: dict[str, list[_Item]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(item.requirement) for same in items.values() for item in same))
