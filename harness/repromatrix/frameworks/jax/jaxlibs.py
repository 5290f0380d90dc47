"""Find a CPU jaxlib, most of whose old releases the index has deleted."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from packaging.version import InvalidVersion, Version

from repromatrix.errors import HostError, UnavailableError
from repromatrix.frameworks.jax import facts
from repromatrix.resolve.conda import CondaPin
from repromatrix.resolve.index import LinksPage
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.settings import Settings, Source


@dataclass(frozen=True)
class JaxlibOrigin:
    name: str
    source: Source
    page: LinksPage | None = None


def archive_page(settings: Settings, *, cuda: bool) -> LinksPage:
    url = f"{settings.jax_archive.rstrip('/')}/jax_{'cuda_' if cuda else ''}releases.html"
    return LinksPage(url, "jaxlib", Source.JAX_ARCHIVE, "jax's archive", "jax_archive")


def _conda_prefixes(target: Target) -> tuple[str, str]:
    """Return how CPU builds' names begin. The second is from before there were GPU builds."""
    python = f"py{target.minor.replace('.', '')}h"
    return f"cpu_{python}", python


def _origins(settings: Settings, *, conda: bool) -> Iterator[JaxlibOrigin]:
    yield JaxlibOrigin(Source.INDEX, Source.INDEX)
    yield JaxlibOrigin(Source.JAX_ARCHIVE, Source.JAX_ARCHIVE, archive_page(settings, cuda=False))
    if settings.jaxlib_index:
        url, title = f"{settings.jaxlib_index.rstrip('/')}/jaxlib/", "the index of old jaxlibs"
        page = LinksPage(url, "jaxlib", Source.JAX_ARCHIVE, title, "jaxlib_index")
        yield JaxlibOrigin(title, Source.JAX_ARCHIVE, page)
    if conda:
        yield JaxlibOrigin(Source.CONDA_FORGE, Source.CONDA_FORGE)


class JaxlibFinder:
    """Looks on the index, in jax's archive, on the index of old jaxlibs and on conda-forge."""

    def __init__(self, sources: Sources, *, conda: bool) -> None:
        self._sources = sources
        origins = _origins(sources.settings, conda=conda)
        self._open = [origin for origin in origins if sources.settings.allows(origin.source)]
        self._offered = cache(self._list)
        self._unreachable: set[str] = set()

    def pinned(self, jax: Version) -> Version:
        if jax <= facts.newest():
            return facts.pinned_jaxlib(jax)
        index = self._sources.index
        releases = index.releases("jaxlib", fresh=jax not in index.releases("jaxlib"))
        return max((version for version in releases if version <= jax), default=jax)

    def find(
        self, wanted: Version, oldest: Version, target: Target
    ) -> tuple[Version, JaxlibOrigin]:
        """Return the wanted jaxlib; failing that, the newest older one from `oldest` on."""
        older = []
        for origin in self._open:
            try:
                offered = (
                    set() if origin.name in self._unreachable else self._offered(origin, target)
                )
            except HostError:
                if origin.source is Source.INDEX:
                    raise
                self._unreachable.add(origin.name)
                continue
            if wanted in offered:
                return wanted, origin
            older += [(version, origin) for version in offered if oldest <= version < wanted]
        if older:
            return max(older, key=lambda found: found[0])
        span = str(wanted) if oldest == wanted else f"{oldest} to {wanted}"
        raise UnavailableError(
            f"no reachable source has jaxlib {span} for Python {target.minor}",
            "; ".join(self._remedies()),
        )

    def conda_pin(self, jaxlib: Version, target: Target) -> CondaPin:
        usual, old = _conda_prefixes(target)
        builds = (x for x in self._sources.conda.builds("jaxlib") if x.version == str(jaxlib))
        prefix = usual if any(each.build.startswith(usual) for each in builds) else old
        return CondaPin("jaxlib", str(jaxlib), prefix)

    def _remedies(self) -> Iterator[str]:
        settings, others = self._sources.settings, (Source.JAX_ARCHIVE, Source.CONDA_FORGE)
        if closed := [source for source in others if not settings.allows(source)]:
            yield f"add {' or '.join(closed)} to REPROMATRIX_SOURCES"
        if self._unreachable:
            yield f"{' and '.join(sorted(self._unreachable))} did not answer"
        if settings.allows(Source.JAX_ARCHIVE) and not settings.jaxlib_index:
            yield "set jaxlib_index to the index of old jaxlibs that jax's install page names"

    def _list(self, origin: JaxlibOrigin, target: Target) -> set[Version]:
        if origin.source is Source.CONDA_FORGE:
            versions = set()
            for each in self._sources.conda.builds("jaxlib"):
                with suppress(InvalidVersion):
                    if each.build.startswith(_conda_prefixes(target)):
                        versions.add(Version(each.version))
            return versions
        index = self._sources.index
        releases = index.linked_releases(origin.page) if origin.page else index.releases("jaxlib")
        return {
            version
            for version, release in releases.items()
            if not version.local and any(map(target.takes, release.files))
        }
