"""Read a framework's `facts.yaml`, whose rows each hold for a range of its releases."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.data_files import read_beside

BadMix = tuple[str, str]
"""What is wrong with a combination of packages, and the fix."""


class FactTable:
    def __init__(self, module_file: str, framework: str) -> None:
        """A row gives its range under the framework's name."""
        self._module_file = module_file
        self._framework = framework
        self.rows_for = cache(self._rows_for)

    def __getitem__(self, section: str) -> Any:
        return read_beside(self._module_file, "facts.yaml")[section]

    def _rows_for(self, section: str, release: Version) -> list[dict[str, Any]]:
        ranges = ((row, SpecifierSet(row[self._framework])) for row in self[section])
        return [row for row, span in ranges if span.contains(release, prereleases=True)]

    def oldest(self) -> Version:
        return Version(self["oldest"])

    def newest(self) -> Version:
        return Version(self["newest"])

    def bounds(self, release: Version) -> list[str]:
        """Return the requirements that a release has, and does not declare."""
        return [row["requirement"] for row in self.rows_for("bounds", release)]

    def broken_bounds(self, release: Version, pins: Mapping[str, Version]) -> Iterator[BadMix]:
        for bound in map(Requirement, self.bounds(release)):
            if (version := pins.get(bound.name)) and not bound.specifier.contains(version, True):
                finding = f"{self._framework} {release} does not work with {bound.name} {version}"
                yield finding, f"install '{bound}'"

    def switches(self, old: Version, new: Version) -> list[tuple[str, str]]:
        before = self.rows_for("switches", old)
        rows = (row for row in self.rows_for("switches", new) if row not in before)
        return [(row["variable"], row["value"]) for row in rows]
