"""Further indexes and find-links pages, and the rule that keeps them from shadowing a package.

uv is never told of them. It is given an index of our own, which lists just what they may serve.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.digest import digest, file_hash
from repromatrix.errors import HostError
from repromatrix.resolve.addresses import local_path, shown
from repromatrix.resolve.index import (
    HOUR,
    Index,
    Link,
    Releases,
    as_links,
    group,
    index_url,
    packages_on_page,
    rows_of,
)
from repromatrix.secrets.addresses import with_login_of
from repromatrix.settings import Source, missing_source

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


@dataclass(frozen=True)
class ExtraIndex:
    """A further index, or a find-links page or folder."""

    url: str
    is_index: bool
    source: Source
    packages: tuple[str, ...] = ()
    """The packages that the user has assigned to it."""
    is_optional: bool = False
    """Whether to do without it if it does not answer, as for one that a package list names."""

    def __str__(self) -> str:
        return f"the folder {shown(self.url)}" if local_path(self.url) else shown(self.url)


class CombinedIndex(Index):
    """The main index, with each extra index serving what is assigned to it or is missing."""

    def __init__(self, main: Index, extra_indexes: Sequence[ExtraIndex]) -> None:
        super().__init__(main._settings, main._listings)
        self._links, self._asking = main._links, main._asking  # so that no page is asked for twice
        self.main = main
        self.extra_indexes = tuple(extra_indexes)
        self._open = [x for x in extra_indexes if self._settings.allows(x.source)]
        self.closed = [x for x in extra_indexes if x not in self._open]
        self.silent: list[ExtraIndex] = []
        """The optional indexes that were asked, and did not answer."""
        self._offers: dict[tuple[ExtraIndex, str], list[DistributionPackage]] = {}
        self._pages: dict[str, bytes] = {}

    def releases(self, name: str, *, fresh: bool = False) -> Releases:
        extra_index = self.extra_index_of(name)
        if extra_index is None:
            return self.main.releases(name, fresh=fresh)
        return self._releases_at(extra_index, canonicalize_name(name), fresh=fresh)

    def fingerprint(self, name: str, *, retrying: bool = True) -> str:
        if not self._assigned(name) and (found := self.main.fingerprint(name, retrying=retrying)):
            return found
        extra_index = self.extra_index_of(name)
        files = sorted(x.file.name for x in self.links_at(extra_index, name)) if extra_index else []
        return digest(files) if files else ""

    def extra_index_of(self, name: str) -> ExtraIndex | None:
        """Return the extra index that serves a package, or None for the main index."""
        name = canonicalize_name(name)
        if assigned := self._assigned(name):
            return assigned
        if not self._open or self.main.releases(name):
            return None
        return next((x for x in self._open if self._found_at(x, name)), None)

    def page_with_pin(self, name: str, version: Version) -> ExtraIndex | None:
        """Return the find-links page that has a pinned release which the main index lacks."""
        pages = [x for x in self._open if not x.is_index]
        if not pages or self._assigned(name) or self.main.release(name, version):
            return None
        return next((page for page in pages if version in self._found_at(page, name)), None)

    def held_back(self, name: str) -> ExtraIndex | None:
        """Return an index that has other releases of a package, and may not serve them."""
        with suppress(HostError):
            served = self.releases(name).keys()
            return next((x for x in self._open if self._found_at(x, name).keys() - served), None)
        return None

    def links_at(self, extra_index: ExtraIndex, name: str) -> list[Link]:
        """Return the files of a package that an index lists now."""
        return as_links(self._offered(extra_index, name, retrying=True))

    @property
    def main_as_extra(self) -> ExtraIndex:
        """The main index, for listing a package's files as those of any other are."""
        return ExtraIndex(index_url(self._settings.index), True, Source.INDEX)

    def _assigned(self, name: str) -> ExtraIndex | None:
        return next((x for x in self.extra_indexes if canonicalize_name(name) in x.packages), None)

    def _found_at(self, extra_index: ExtraIndex, name: str) -> Releases:
        """Return the releases at an index, of which an optional one that is dead has none."""
        try:
            return {} if extra_index in self.silent else self._releases_at(extra_index, name)
        except HostError:
            if not extra_index.is_optional:
                raise
            self.silent.append(extra_index)
            return {}

    def _releases_at(self, extra_index: ExtraIndex, name: str, *, fresh: bool = False) -> Releases:
        def rows(retrying: bool) -> list[list[Any]]:
            return rows_of(self._offered(extra_index, name, retrying))

        if local_path(extra_index.url):
            return group(rows(True))
        max_age = 0 if fresh else HOUR
        return self._listings.once(
            extra_index.source, f"{name} at {extra_index}", max_age, rows, group
        )

    def _offered(
        self, extra_index: ExtraIndex, name: str, retrying: bool
    ) -> "list[DistributionPackage]":
        if not self._settings.allows(extra_index.source):
            raise HostError(missing_source(extra_index.source, f"{name} comes from {extra_index}"))
        with self._asking[extra_index.url]:
            if (extra_index, name) not in self._offers:
                offered = self._ask(extra_index, name, retrying)
                for each in offered:
                    each.url = with_login_of(extra_index.url, each.url)
                self._offers[extra_index, name] = offered
            return self._offers[extra_index, name]

    def _ask(
        self, extra_index: ExtraIndex, name: str, retrying: bool
    ) -> "list[DistributionPackage]":
        if path := local_path(extra_index.url):
            return _in_folder(path / name if extra_index.is_index else path, name)
        if extra_index.is_index:
            return self._packages(extra_index.url, name, retrying, str(extra_index), "indexes")
        if extra_index.url not in self._pages:
            self._pages[extra_index.url] = self._download(
                extra_index.url, retrying, str(extra_index), "find_links"
            )
        return packages_on_page(self._pages[extra_index.url], extra_index.url, name)


def _in_folder(path: Path, name: str) -> "list[DistributionPackage]":
    if path.is_file():
        return packages_on_page(path.read_bytes(), path.as_uri(), name)
    files = sorted(path.iterdir()) if path.is_dir() else []
    html = "".join(f'<a href="{file.as_uri()}"></a>' for file in files)
    found = packages_on_page(html, path.as_uri(), name)
    for package in found:
        package.digests["sha256"] = file_hash(path / package.filename)
    return found
