"""The lock format. It names no index, so that it installs from any mirror."""

import re
from collections.abc import Iterable
from datetime import datetime

from pydantic import Field

from repromatrix.digest import digest
from repromatrix.resolve.conda import CondaPackage
from repromatrix.results import Record

LOCK_FORMAT = 1


class Locked(Record):
    name: str
    version: str
    hashes: tuple[str, ...]
    from_source: bool = False
    size: int = 0
    url: str | None = None
    """Only for a requirement that was itself a URL."""

    @property
    def line(self) -> str:
        pin = f"{self.name} @ {self.url}" if self.url else f"{self.name}=={self.version}"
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


class Lock(Record):
    format: int = LOCK_FORMAT
    python: str
    packages: tuple[Locked, ...]
    dates: Dates
    resolved: datetime
    find_links: str | None = None
    conda: tuple[CondaPackage, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Equal for two locks that install the same files."""
        return digest(self.python, [p.line for p in self.packages], [c.sha256 for c in self.conda])

    @property
    def versions(self) -> dict[str, str]:
        jaxlib = {each.name: each.version for each in self.conda if each.name == "jaxlib"}
        return dict(sorted(({p.name: p.version for p in self.packages} | jaxlib).items()))

    def requirements(self, packages: Iterable[Locked] | None = None) -> str:
        chosen = list(self.packages if packages is None else packages)
        needs_archive = self.find_links and any(each.name == "jaxlib" for each in chosen)
        text = "".join(f"{each.line}\n" for each in chosen)
        if not needs_archive:
            return text
        # Beside the archive, a plain == would also take a +cuda build, and prefer it.
        exact = re.sub(r"(?m)^jaxlib==([\d.]+ )", r"jaxlib===\1", text)
        return f"--find-links {self.find_links}\n{exact}"

    def install_flags(self, packages: Iterable[Locked] | None = None) -> list[list[str]]:
        """Flags to try in turn. A source build needs its day's setuptools, or else today's."""
        chosen = self.packages if packages is None else packages
        dated = self.dates.uv_flags() if any(each.from_source for each in chosen) else []
        return [dated, []] if dated else [[]]


def _stamp(date: datetime) -> str:
    return date.strftime("%Y-%m-%dT%H:%M:%SZ")
