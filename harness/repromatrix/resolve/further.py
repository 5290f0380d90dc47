"""Further indexes and find-links pages, and the rule that keeps them from shadowing a package.

uv is never told of them. It is given an index of our own, which lists just what they may serve.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.digest import digest
from repromatrix.errors import HostError
from repromatrix.resolve.addresses import local_path, shown
from repromatrix.resolve.index import HOUR, Index, Link, Releases, as_links, group, rows_of
from repromatrix.resolve.local import file_hash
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
    """The main index, with each further place serving what is assigned to it or is missing."""

    def __init__(self, main: Index, places: Sequence[ExtraIndex]) -> None:
        vars(self).update(vars(main))  # so that no page is asked for twice
        self.main = main
        self.places = tuple(places)
        self._open = [place for place in places if self._settings.allows(place.source)]
        self.closed = [place for place in places if place not in self._open]
        self.silent: list[ExtraIndex] = []
        """The optional places that were asked, and did not answer."""
        self._offers: dict[tuple[ExtraIndex, str], list[DistributionPackage]] = {}
        self._pages: dict[str, bytes] = {}

    def releases(self, name: str, *, fresh: bool = False) -> Releases:
        place = self.place_of(name)
        if place is None:
            return self.main.releases(name, fresh=fresh)
        return self._releases_at(place, canonicalize_name(name), fresh=fresh)

    def fingerprint(self, name: str, *, retrying: bool = True) -> str:
        if not self._assigned(name) and (found := self.main.fingerprint(name, retrying=retrying)):
            return found
        place = self.place_of(name)
        files = sorted(link.file.name for link in self.links_at(place, name)) if place else []
        return digest(files) if files else ""

    def place_of(self, name: str) -> ExtraIndex | None:
        """Return the further place that serves a package, or None for the main index."""
        name = canonicalize_name(name)
        if assigned := self._assigned(name):
            return assigned
        if not self._open or self.main.releases(name):
            return None
        return next((place for place in self._open if self._found_at(place, name)), None)

    def place_of_pin(self, name: str, version: Version) -> ExtraIndex | None:
        """Return the find-links page that has a pinned release which the main index lacks."""
        pages = [place for place in self._open if not place.is_index]
        if not pages or self._assigned(name) or self.main.release(name, version):
            return None
        return next((page for page in pages if version in self._found_at(page, name)), None)

    def held_back(self, name: str) -> ExtraIndex | None:
        """Return a place that has other releases of a package, and may not serve them."""
        with suppress(HostError):
            served = self.releases(name).keys()
            return next((x for x in self._open if self._found_at(x, name).keys() - served), None)
        return None

    def links_at(self, place: ExtraIndex, name: str) -> list[Link]:
        """Return the files of a package that a place lists now."""
        return as_links(self._offered(place, name, retrying=True))

    def _assigned(self, name: str) -> ExtraIndex | None:
        return next((x for x in self.places if canonicalize_name(name) in x.packages), None)

    def _found_at(self, place: ExtraIndex, name: str) -> Releases:
        """Return the releases at a place, of which an optional one that is dead has none."""
        try:
            return {} if place in self.silent else self._releases_at(place, name)
        except HostError:
            if not place.is_optional:
                raise
            self.silent.append(place)
            return {}

    def _releases_at(self, place: ExtraIndex, name: str, *, fresh: bool = False) -> Releases:
        def rows(retrying: bool) -> list[list[Any]]:
            return rows_of(self._offered(place, name, retrying))

        if local_path(place.url):
            return group(rows(True))
        return self._page(place.source, f"{name} at {place}", 0 if fresh else HOUR, rows)

    def _offered(self, place: ExtraIndex, name: str, retrying: bool) -> "list[DistributionPackage]":
        if not self._settings.allows(place.source):
            raise HostError(missing_source(place.source, f"{name} comes from {place}"))
        with self._asking[place.url]:
            if (place, name) not in self._offers:
                offered = self._ask(place, name, retrying)
                for each in offered:
                    each.url = with_login_of(place.url, each.url)
                self._offers[place, name] = offered
            return self._offers[place, name]

    def _ask(self, place: ExtraIndex, name: str, retrying: bool) -> "list[DistributionPackage]":
        if path := local_path(place.url):
            return _in_folder(path / name if place.is_index else path, name)
        if place.is_index:
            return self._packages(place.url, name, retrying, str(place), "indexes") or []
        if place.url not in self._pages:
            self._pages[place.url] = self._download(place.url, retrying, str(place), "find_links")
        return _on_page(self._pages[place.url], place.url, name)


def _on_page(html: bytes | str, url: str, name: str) -> "list[DistributionPackage]":
    from pypi_simple import DistributionPackage, RepositoryPage

    found = []
    for link in RepositoryPage.from_html(html, url).links:
        # Only the address tells a file's name; a link's text may be anything.
        link.text = unquote(urlsplit(link.url).path.rpartition("/")[2])
        package = DistributionPackage.from_link(link, name)
        if canonicalize_name(package.project or "") == name:
            found.append(package)
    return found


def _in_folder(path: Path, name: str) -> "list[DistributionPackage]":
    if path.is_file():
        return _on_page(path.read_bytes(), path.as_uri(), name)
    files = sorted(path.iterdir()) if path.is_dir() else []
    found = _on_page("".join(f'<a href="{x.as_uri()}"></a>' for x in files), path.as_uri(), name)
    for package in found:
        package.digests["sha256"] = file_hash(path / package.filename)
    return found
