"""What the package index and find-links pages list: releases, dates, wheels and yanks."""

import hashlib
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import InvalidVersion, Version

from repromatrix.digest import digest, file_hash
from repromatrix.errors import HostError
from repromatrix.resolve.addresses import local_path, shown
from repromatrix.resolve.listings import Listings
from repromatrix.secrets.addresses import with_login_of, without_login
from repromatrix.settings import Settings, Source

if TYPE_CHECKING:
    import requests
    from pypi_simple import DistributionPackage

HOUR = 3600.0
_ARCHIVE_STARTS = (b"PK", b"\x1f\x8b", b"BZ", b"\xfd7")


@dataclass(frozen=True)
class File:
    name: str
    uploaded_text: str | None
    requires_python: str | None
    yanked: bool
    size: int | None

    @property
    def is_wheel(self) -> bool:
        return self.name.endswith(".whl")

    @property
    def is_pure_wheel(self) -> bool:
        return self.name.endswith("-any.whl")

    @property
    def uploaded(self) -> datetime | None:
        return datetime.fromisoformat(self.uploaded_text) if self.uploaded_text else None


@dataclass(frozen=True)
class Release:
    version: Version
    files: tuple[File, ...]

    @cached_property
    def date(self) -> datetime | None:
        return min((file.uploaded for file in self.files if file.uploaded), default=None)

    @property
    def yanked(self) -> bool:
        return all(file.yanked for file in self.files)

    @property
    def is_compiled(self) -> bool:
        return any(file.is_wheel and not file.is_pure_wheel for file in self.files)

    @property
    def ordinary(self) -> bool:
        return not self.yanked and not self.version.is_prerelease


Releases = dict[Version, Release]
LONG_AGO = datetime(1970, 1, 2, tzinfo=UTC)
"""The date that uv is given for a file that has none, since it would leave that file out."""


def is_partly_dated(releases: Releases) -> bool:
    """Tell whether only some files have a date, as on a mirror that began to keep dates late."""
    return len({x.uploaded_text is None for each in releases.values() for x in each.files}) == 2


@dataclass(frozen=True)
class LinksPage:
    """A find-links page that has builds of one package which the index lacks."""

    url: str
    package: str
    source: Source
    title: str
    setting: str


@dataclass(frozen=True)
class Link:
    """A file that an index or a find-links page lists, with its address."""

    version: Version
    file: File
    url: str
    sha256: str | None


class Index:
    def __init__(self, settings: Settings, listings: Listings) -> None:
        self._settings = settings
        self._listings = listings
        self._links: dict[str, list[Link]] = {}
        self._asking: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def releases(self, name: str, *, fresh: bool = False) -> Releases:
        """Return a package's releases in version order, if any. `fresh` asks the index again."""
        name = canonicalize_name(name)
        fetch = partial(self._project_page, name)
        return self._listings.once(Source.INDEX, name, 0 if fresh else HOUR, fetch, group)

    def release(self, name: str, version: Version) -> Release | None:
        return self.releases(name).get(version) or self.releases(name, fresh=True).get(version)

    def linked_releases(self, page: LinksPage) -> Releases:
        def fetch(retrying: bool) -> list[list[Any]]:
            return rows_of(self._linked_wheels(page, retrying))

        return self._listings.once(page.source, page.url, 24 * HOUR, fetch, group)

    def links(self, page: LinksPage) -> list[Link]:
        """Return the wheels that a page links to now. It is asked once a run."""
        with self._asking[page.url]:
            if page.url not in self._links:
                self._links[page.url] = as_links(self._linked_wheels(page, retrying=True))
            return self._links[page.url]

    def download_hash(self, url: str, title: str, setting: str) -> str:
        """Download a wheel or a source archive, and return its SHA-256."""
        found, start, name = hashlib.sha256(), b"", unquote(urlsplit(url).path.rpartition("/")[2])
        kind = "a wheel" if name.endswith(".whl") else "an archive"
        with self._get(url, True, f"{title} did not send {name}", setting) as response:
            for chunk in response.iter_content(1 << 20):
                start = start or chunk[:2]
                found.update(chunk)
            if start not in _ARCHIVE_STARTS:
                raise ValueError(f"its answer is not {kind}")
        return found.hexdigest()

    def download_source(self, name: str, version: Version, target: Path) -> bool:
        """Save a release's source archive, and tell whether the index has one."""
        wanted = canonicalize_version(version)
        for each in self._listed(canonicalize_name(name), retrying=True):
            if each.package_type == "sdist" and canonicalize_version(each.version or "") == wanted:
                self.download(as_links([each])[0], target)
                return True
        return False

    def download(self, link: Link, target: Path) -> None:
        """Save a file that an index lists, and check its hash."""
        url, name = with_login_of(self._settings.index or "", link.url), link.file.name
        failure = f"the package index did not send {name}"
        with self._get(url, True, failure, "index") as response, target.open("wb") as file:
            file.writelines(response.iter_content(1 << 20))
        if link.sha256 not in (None, file_hash(target)):
            raise HostError(f"{name} does not have the hash that the index gives.")

    def why_outdated(self, name: str) -> str | None:
        """Say how old a package's page is, if it was asked for `fresh` and could not be had."""
        return self._listings.why_outdated(Source.INDEX, canonicalize_name(name))

    def fingerprint(self, name: str, *, retrying: bool = True) -> str:
        """Digest the files that the index lists now. It is empty if the index has none."""
        rows = self._project_page(canonicalize_name(name), retrying)
        return digest(sorted(row[1] for row in rows)) if rows else ""

    def require_answer(self, name: str) -> None:
        """Raise unless the index answers now; a remembered page does not count."""
        self._project_page(name, retrying=False)

    def require_page(self, page: LinksPage) -> None:
        """Raise unless a find-links page answers now."""
        self._linked_wheels(page, retrying=False)

    def why_not_served(self, url: str, retrying: bool) -> str | None:
        """Say why a file cannot be downloaded now, without downloading it."""
        import requests

        try:
            with self._http(retrying) as http:
                response = http.get(url, timeout=_timeout(retrying), stream=True)
        except (requests.RequestException, ValueError):
            return "its host does not answer"
        with response:
            return None if response.ok else f"its host answers {response.status_code}"

    def _project_page(self, name: str, retrying: bool) -> list[list[Any]]:
        return rows_of(self._listed(name, retrying))

    def _listed(self, name: str, retrying: bool) -> "list[DistributionPackage]":
        url = index_url(self._settings.index)
        return self._packages(url, name, retrying, "the package index", "index")

    def _packages(
        self, endpoint: str, name: str, retrying: bool, title: str, setting: str
    ) -> "list[DistributionPackage]":
        import pypi_simple

        with self._session(retrying, f"{title} did not list {name}", setting) as http:
            client = pypi_simple.PyPISimple(endpoint, session=http)
            try:
                page = client.get_project_page(name, timeout=_timeout(retrying))
            except pypi_simple.NoSuchProjectError:
                return []
            except pypi_simple.UnsupportedRepoVersionError as error:
                raise ValueError(error) from None
            if not (page.repository_version or any(each.version for each in page.packages)):
                raise ValueError("its answer is not a list of files")
        return page.packages

    def _linked_wheels(self, page: LinksPage, retrying: bool) -> "list[DistributionPackage]":
        html = self._download(page.url, retrying, page.title, page.setting)
        return packages_on_page(html, page.url, page.package)

    def _download(self, url: str, retrying: bool, title: str, setting: str) -> bytes:
        """Return a find-links page."""
        with self._get(url, retrying, f"{title} did not answer", setting) as response:
            if not re.search(rb"(?i)href=[^>]*\.(?:whl|tar\.gz|zip)", response.content):
                raise ValueError("its answer is not a list of files")
            return response.content

    @contextmanager
    def _get(
        self, url: str, retrying: bool, failure: str, setting: str
    ) -> "Iterator[requests.Response]":
        with self._session(retrying, failure, setting) as http:
            response = http.get(url, timeout=_timeout(retrying), stream=True)
            response.raise_for_status()
            yield response

    @contextmanager
    def _session(self, retrying: bool, failure: str, setting: str) -> "Iterator[requests.Session]":
        """Yield a session. A failed request, or a ValueError for a bad answer, is the host's."""
        import requests

        try:
            with self._http(retrying) as http:
                yield http
        except (requests.RequestException, ValueError) as error:
            cause = shown(str(error))
            advice = f"Check the network, or the setting {setting}."
            raise HostError(f"{failure} ({cause}). {advice}") from None

    def _http(self, retrying: bool) -> "requests.Session":
        import requests
        from requests.adapters import HTTPAdapter, Retry

        http = requests.Session()
        http.hooks["response"].append(_refuse_half_a_page)
        retry = Retry(
            total=int(os.environ.get("UV_HTTP_RETRIES", 3)) if retrying else 0,
            backoff_factor=0.5,
            status_forcelist=(429, 500, 502, 503, 504),
            respect_retry_after_header=False,
        )
        for scheme in ("http://", "https://"):
            http.mount(scheme, HTTPAdapter(max_retries=retry))
        if local_path(self._settings.index or ""):
            from repromatrix.resolve.folder_index import FolderAdapter

            http.mount("file://", FolderAdapter())
        if self._settings.ca_bundle:
            # Left to itself, requests prefers REQUESTS_CA_BUNDLE to the session's `verify`.
            get = partial(http.get, verify=str(self._settings.ca_bundle))
            http.get = get  # type: ignore[method-assign]
        return http


def index_url(configured: str | None) -> str:
    """Return the address of the configured index, or else of the public one."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return configured or PYPI_SIMPLE_ENDPOINT


def is_default_index(url: str, configured: str | None = None) -> bool:
    def bare(text: str) -> str:
        return without_login(text).partition("://")[2].rstrip("/").lower()

    return bare(url) == bare(index_url(configured))


def _refuse_half_a_page(response: "requests.Response", **_: object) -> None:
    """Raise for HTML that breaks off, which would parse as a page with fewer releases."""
    if response.status_code == 200 and "html" in response.headers.get("Content-Type", ""):
        page = response.content.lower()
        if b"<html" in page and b"</html>" not in page and b"</body>" not in page:
            raise ValueError("its page breaks off")


def _timeout(retrying: bool) -> float:
    return float(os.environ.get("UV_HTTP_TIMEOUT", 30)) if retrying else 5.0


def packages_on_page(html: bytes | str, url: str, name: str) -> "list[DistributionPackage]":
    from pypi_simple import DistributionPackage, RepositoryPage

    found = []
    for link in RepositoryPage.from_html(html, url).links:
        # Only the address tells a file's name; a link's text may be anything.
        link.text = unquote(urlsplit(link.url).path.rpartition("/")[2])
        package = DistributionPackage.from_link(link, name)
        if canonicalize_name(package.project or "") == name:
            found.append(package)
    return found


def _file_of(each: "DistributionPackage") -> File:
    uploaded = each.upload_time.isoformat() if each.upload_time else None
    return File(each.filename, uploaded, each.requires_python, each.is_yanked, each.size)


def rows_of(packages: Iterable["DistributionPackage"]) -> list[list[Any]]:
    """Return each file as a listing keeps it: its version, and then the fields of its `File`."""
    usable = (x for x in packages if x.version and x.package_type in ("wheel", "sdist"))
    return [[each.version, *vars(_file_of(each)).values()] for each in usable]


def as_links(packages: Iterable["DistributionPackage"]) -> list[Link]:
    links = []
    for each in packages:
        with suppress(InvalidVersion):
            version = Version(each.version or "")
            links.append(Link(version, _file_of(each), each.url, each.digests.get("sha256")))
    return links


def group(rows: list[list[Any]]) -> Releases:
    by_text: dict[str, list[File]] = defaultdict(list)
    for text, *details in rows:
        by_text[text].append(File(*details))
    files: dict[Version, list[File]] = defaultdict(list)
    for text, listed in by_text.items():
        with suppress(InvalidVersion):  # it predates PEP 440, and no installer takes it
            files[Version(text)] += listed
    return {version: Release(version, tuple(files[version])) for version in sorted(files)}
