"""Which releases have a name: as our tables say, or as `explain --check` found."""

import os
from collections.abc import Mapping
from pathlib import Path

from packaging.specifiers import SpecifierSet

from repromatrix.data_files import read_beside
from repromatrix.diagnosis.missing_names import MissingName
from repromatrix.results import Record


def known_range(missing: MissingName) -> SpecifierSet | None:
    """Return the releases that have a name, if it is known to have been added or removed."""
    # A package may hide a private module that it has.
    if missing.keyword or (missing.name and missing.dotted.rpartition(".")[2].startswith("_")):
        return None
    return range_of(missing.holder, missing.dotted)


def range_of(package: str, dotted: str) -> SpecifierSet | None:
    """Return the releases of a package, or of `python`, that are known to have a dotted name."""
    module, _, name = dotted.rpartition(".")
    spans = _history(package).get(module, {})
    return next((SpecifierSet(x) for x, names in spans.items() if name in names.split()), None)


def is_known_module(missing: MissingName) -> bool:
    return missing.dotted in _history(missing.holder)


def _history(package: str) -> Mapping[str, Mapping[str, str]]:
    """Return for each module its ranges of releases, each with the names that only it has."""
    file = f"histories/{package}.yaml"
    is_known = os.path.isfile(Path(__file__).parent / file)
    return read_beside(__file__, file) if is_known else {}


class NameSpan(Record):
    """The releases of a package that were found to have a name."""

    package: str
    name: str
    first: str | None = None
    """Null, like `last`, where none was found."""
    last: str | None = None
    """Null where the newest release that could be asked has it."""
    exact: bool = False
    """False if a release just beyond `first` or `last` could not be asked."""

    @property
    def bounds(self) -> str:
        return f">={self.first},<={self.last}" if self.last else f">={self.first}"

    def in_words(self) -> str:
        if self.first is None:
            return f"No release of {self.package} was found to have {self.name}."
        found = f"from {self.first} on"
        if self.last:
            found = f"{self.first} to {self.last}, which is the last"
        doubt = "" if self.exact else " Some releases beyond these could not be asked here."
        pin = f"{self.package}{self.bounds}"
        return f"{self.name} is in {self.package} {found}. Use '{pin}'.{doubt}"
