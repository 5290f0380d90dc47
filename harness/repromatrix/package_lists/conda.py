"""Read conda's environment.yml, and turn conda packages into PyPI requirements."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate
from functools import cache
from itertools import starmap
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from repromatrix.data_files import read_beside
from repromatrix.diagnosis.distributions import curated
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.cuda import cuda_major
from repromatrix.package_lists.model import ListText, NoteKind, SourceLine, printable, quoted
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.system.yaml_text import KeyPath, parse_yaml
from repromatrix.text import listed

_PYTHON_BUILD = re.compile(r"py(?:\d|h|_|$)")
# As in py310h06a4308_0, cuda118py39h1, py3.10_cuda11.8 and python_abi's 2_cp310.
_MINOR_IN_BUILD = re.compile(r"(?:py|cp)3\.?(\d{1,2})(?!\d)")
_NAMES = "conda_names.yaml"
_USUAL_CHANNELS = ("conda-forge", "defaults", "nodefaults")


@dataclass(frozen=True)
class CondaEntry:
    name: str
    versions: str
    """The versions are in conda's canonical form: `==1.2.3`, `1.2.*`, `>=1,<2` or empty."""
    build: str
    text: str
    place: SourceLine


def parse_spec(text: str, place: SourceLine) -> CondaEntry:
    # rattler is slow to import, and most lists are not conda's.
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    problem = place.error(f"{quoted(text)} is not a conda package. Write it as name=version.")
    if not (text.isascii() and text.isprintable()) or len(text) > 500:
        raise problem
    try:
        spec = MatchSpec(text)
    except InvalidMatchSpecError:
        raise problem from None
    name = spec.name.normalized
    if not name or name.startswith("-"):
        raise problem
    return CondaEntry(name, spec.version or "", spec.build or "", text, place)


def add_conda_packages(packages: list[CondaEntry], collector: Collector) -> None:
    """Add conda packages as PyPI requirements. Add pip's first, since they replace conda's."""
    # conda may hold both `pytorch` and `pytorch-gpu`, or a C library and its Python binding.
    added: dict[str, str] = {}
    assumed = []
    for package in packages:
        text, place = package.text, package.place
        if major := cuda_major(package.name, package.versions.lstrip("="), [package.build]):
            collector.conda_cuda[package.name] = major
        renamed = _renamed(package.name)
        name = canonicalize_name(renamed or package.name)
        specifiers = _specifiers(package.versions)
        is_exact = re.fullmatch(r"==\d+\.\d+\.\d+", specifiers or "")
        if is_exact and _listed_as("longer_versions_on_pypi").match(name):
            specifiers = f"{specifiers}.*"
        if package.name == "python" and specifiers is not None:
            allowed = collector.limit_python(specifiers, place)
            if not collector.python and allowed.startswith(("<", ">")):
                collector.require_python(allowed, place)
        elif not renamed and _is_conda_only(package):
            collector.skip(text, "is a conda package with no counterpart on PyPI", place)
        elif specifiers is None:
            collector.skip(text, "has a version that pip cannot express", place)
        elif collector.is_listed(name, place.file) and name not in added:
            collector.skip(text, f"gives way to the {name} that pip installs", place)
        elif added.get(name, package.name) != package.name:
            collector.skip(text, f"repeats {added[name]}, which stands for {name}", place)
        else:
            added[name] = package.name
            collector.add(name + specifiers, place)
            if name == package.name:
                collector.from_conda.append(name)
            if not (renamed or package.build or _is_well_known(name)):
                assumed.append(package)
    if assumed:
        names = listed([package.name for package in assumed], 40)
        sentence = f"conda's name is assumed to be PyPI's too for {names}. Check that."
        collector.note(f"{assumed[0].place}: {sentence}", NoteKind.ASSUMED)
    if not collector.requires_python:
        collector.python = collector.python or _python_of_builds(packages)


def _renamed(name: str) -> str | None:
    renamed: dict[str, str] = read_beside(__file__, _NAMES)["renamed"]
    return next((new for pattern, new in renamed.items() if fnmatchcase(name, pattern)), None)


def _is_well_known(name: str) -> bool:
    return name in curated(name.replace("-", "_")) or bool(_listed_as("same_on_pypi").match(name))


def _python_of_builds(packages: list[CondaEntry]) -> str | None:
    """Return the Python that most builds name. One for the stable ABI names an older one."""
    found = (_MINOR_IN_BUILD.search(package.build) for package in packages)
    minors = Counter(int(match[1]) for match in found if match)
    return f"3.{max(minors, key=lambda minor: (minors[minor], minor))}" if minors else None


def _is_conda_only(package: CondaEntry) -> bool:
    if _listed_as("on_pypi_despite_the_patterns").match(package.name):
        return False
    whole_build = package.build and "*" not in package.build
    if whole_build and not _PYTHON_BUILD.search(package.build):
        return True
    return bool(_listed_as("conda_only").match(package.name))


def _specifiers(versions: str) -> str | None:
    clauses = []
    for clause in filter(None, versions.split(",")):
        clause = re.sub(r"[._+]cu\d++(?:\.\*)?$", "", clause)  # as in dgl's 1.1.2.cu118
        # In conda, `jax=0.4.19` is a prefix, but whoever writes three numbers means that release.
        if whole := re.fullmatch(r"(\d+\.\d+\.\d[\w.]*)\.\*", clause):
            clause = whole[1]
        if clause != "*":
            clauses.append(f"=={clause}" if clause[0].isdigit() else clause)
    try:
        return str(SpecifierSet(",".join(clauses)))
    except InvalidSpecifier:
        return None


@cache
def _listed_as(key: str) -> re.Pattern[str]:
    """Return a pattern for the names and wildcards under a key of the file of names."""
    return re.compile("|".join(map(translate, read_beside(__file__, _NAMES)[key].split())))


def read_environment(source: ListText, collector: Collector) -> None:
    document = parse_yaml(source.text.expandtabs(2), printable(source.name))

    def items(table: object, word: str, *above: str | int) -> Iterator[tuple[object, KeyPath]]:
        """Yield the items of the list that a mapping has under a key, in any letter case."""
        for number, (key, value) in enumerate(_under(table, word)):
            if number:
                raise place(*above, key).error(f"'{word}' appears twice. Join the two into one.")
            if not isinstance(value or [], list):
                raise place(*above, key).error("a list belongs here. Begin each item with '- '.")
            yield from ((item, (*above, key, n)) for n, item in enumerate(value or []))

    def place(*keys: str | int) -> SourceLine:
        return source.at(document.line(*keys))

    def words(item: object, keys: KeyPath) -> tuple[str, SourceLine]:
        if not isinstance(item, str) or not item.strip():
            raise place(*keys).error("this item is not a package. Write it as name=version.")
        return item.strip(), place(*keys)

    if not _under(document.data, "dependencies"):
        raise place().error("has no `dependencies:` list. Give a conda environment.yml.")
    for channel, at in starmap(words, items(document.data, "channels")):
        if channel.lower() not in _USUAL_CHANNELS:
            collector.skip(channel, "is a conda channel", at)
    packages, pip = [], RequirementsReader(collector)
    for item, keys in list(items(document.data, "dependencies")):
        with collector.entry():
            if not _under(item, "pip"):
                packages.append(parse_spec(*words(item, keys)))
            for line in items(item, "pip", *keys):
                with collector.entry():
                    pip.read_line(*words(*line))
    add_conda_packages(packages, collector)


def _under(table: object, word: str) -> list[tuple[str, Any]]:
    pairs = table.items() if isinstance(table, dict) else ()
    return [(key, value) for key, value in pairs if key.lower() == word]
