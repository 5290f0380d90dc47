"""Give uv pages of our own, which list the files that it may take from beyond the index.

For a link with no hash, uv downloads the whole wheel each time that it compiles. So each such wheel
is hashed once for this host, and uv is shown a page of our own.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from html import escape
from pathlib import Path

from packaging.version import Version

from repromatrix.digest import digest
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.resolve.extra_indexes import ExtraIndex
from repromatrix.resolve.index import LONG_AGO, Link
from repromatrix.resolve.lock import Dates, LockRequest
from repromatrix.resolve.sources import Sources
from repromatrix.secrets.addresses import with_login_of
from repromatrix.system.folders import hold
from repromatrix.system.textfile import write_atomically


def hashed_page(request: LockRequest, sources: Sources) -> str:
    """Return a find-links page of the linked wheels that a request could lock."""
    listed = (*request.requirements, *request.no_deps, *request.overrides, *request.constraints)
    anchors = []
    for page in request.pages:
        # A package is only ever linked at a pinned version.
        pins = {exact_version(text) for text in listed if name_of(text) == page.package}
        for link in sources.index.links(page):
            if link.version in pins and request.target.takes(link.file):
                found = link.sha256 or _kept_hash(link.url, page.title, page.setting, sources)
                url = f"{link.url}#sha256={found}"
                anchors.append(f'<a href="{escape(url)}">{escape(link.file.name)}</a>\n')
    return f"<html><body>\n{''.join(anchors)}</body></html>\n"


def write_index(
    served: Mapping[str, ExtraIndex],
    request: LockRequest,
    dates: Dates,
    sources: Sources,
    folder: Path,
) -> None:
    """Write an index that lists each of these packages as its own index does, and no others."""
    for name, extra_index in served.items():
        links = sources.index.links_at(extra_index, name)
        # uv downloads every wheel of the chosen release that has no hash.
        needed = [
            x for x in links if x.sha256 or not x.file.is_wheel or request.target.takes(x.file)
        ]
        (folder / name).mkdir(parents=True)
        late = _undated_after(dates.moved.get(name, dates.as_of), links)
        anchors = (_anchor(link, late.get(link.version, LONG_AGO)) for link in needed or links)
        (folder / name / "index.html").write_text("".join(anchors), "utf-8")


def _undated_after(cutoff: datetime | None, links: Sequence[Link]) -> dict[Version, datetime]:
    """Return a date for each release whose undated files probably came after a cut-off.

    A release is as old as its first dated file. One above all that have a date is no older than
    the highest of those.
    """
    known: dict[Version, datetime] = {}
    for link in links:
        if day := link.file.uploaded:
            known[link.version] = min(day, known.get(link.version, day))
    if not (cutoff and known):
        return {}
    highest = max(known)
    known |= {link.version: known[highest] for link in links if link.version > highest}
    return {version: day for version, day in known.items() if day >= cutoff}


def _anchor(link: Link, if_undated: datetime) -> str:
    file = link.file
    attributes = {
        "href": f"{link.url}#sha256={link.sha256}" if link.sha256 else link.url,
        "data-requires-python": file.requires_python,
        "data-upload-time": file.uploaded_text or if_undated.isoformat(),
        "data-yanked": file.yanked and "yanked",
    }
    given = " ".join(f'{key}="{escape(value)}"' for key, value in attributes.items() if value)
    return f"<a {given}>{escape(file.name)}</a>\n"


def hash_on_index(url: str, sources: Sources) -> str:
    """Return the SHA-256 of a file for which the index gives only a weaker hash."""
    url = with_login_of(sources.settings.index or "", url)
    return _kept_hash(url, "the package index", "index", sources)


def _kept_hash(url: str, title: str, setting: str, sources: Sources) -> str:
    kept = sources.settings.cache / "index" / f"{digest(url)}.sha256"
    with hold(kept.with_suffix(".hashing")):
        if not kept.exists():
            write_atomically(kept, sources.index.download_hash(url, title, setting))
        return kept.read_text("utf-8")
