"""Look up which releases of Python and of some much-used packages have a name."""

import os
from collections.abc import Mapping
from pathlib import Path

from packaging.specifiers import SpecifierSet

from repromatrix.data_files import read_beside
from repromatrix.diagnosis.missing_names import MissingName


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
