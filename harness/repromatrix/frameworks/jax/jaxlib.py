"""Find the CPU jaxlib for a jax: on the index, else in jax's archive, else on conda-forge."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from repromatrix.errors import HostError, UnavailableError
from repromatrix.frameworks.jax import facts
from repromatrix.resolve.index import LinksPage, Releases
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.settings import Settings, Source


@dataclass(frozen=True)
class Jaxlib:
    version: Version
    source: Source


def archive_page(settings: Settings, *, cuda: bool) -> LinksPage:
    url = f"{settings.jax_archive.rstrip('/')}/jax_{'cuda_' if cuda else ''}releases.html"
    return LinksPage(url, "jaxlib", Source.JAX_ARCHIVE, "jax's archive", "jax_archive")


def conda_build_prefix(target: Target) -> str:
    return f"cpu_py{target.minor.replace('.', '')}h"


class JaxlibFinder:
    def __init__(self, sources: Sources, *, conda: bool) -> None:
        self._sources = sources
        order = [Source.INDEX, Source.JAX_ARCHIVE] + [Source.CONDA_FORGE] * conda
        self._open = [source for source in order if sources.settings.allows(source)]
        self._conda_needs_venv = not conda and sources.settings.allows(Source.CONDA_FORGE)
        self._offers: dict[tuple[Source, Target], set[Version]] = {}
        self._unreachable: set[Source] = set()

    def pinned(self, jax: Version) -> Version:
        if jax <= facts.newest():
            return facts.pinned_jaxlib(jax)
        releases = self._sources.index.releases("jaxlib", fresh=jax not in self._on_index())
        return max((version for version in releases if version <= jax), default=jax)

    def find(self, wanted: Version, oldest: Version, target: Target) -> Jaxlib:
        """Return the wanted jaxlib; failing that, the newest older one from `oldest` on."""
        older = []
        for source in self._open:
            offered = self._offered(source, target)
            if wanted in offered:
                return Jaxlib(wanted, source)
            older += [Jaxlib(version, source) for version in offered if oldest <= version < wanted]
        if older:
            return max(older, key=lambda jaxlib: jaxlib.version)
        span = str(wanted) if oldest == wanted else f"{oldest} to {wanted}"
        raise UnavailableError(
            f"no reachable source has jaxlib {span} for Python {target.minor}"
            + "".join(f"; {remedy}" for remedy in self._remedies()),
        )

    def _remedies(self) -> Iterator[str]:
        others = (Source.JAX_ARCHIVE, Source.CONDA_FORGE)
        if closed := [source for source in others if not self._sources.settings.allows(source)]:
            yield f"add {' or '.join(closed)} to REPROMATRIX_SOURCES"
        if self._unreachable:
            yield f"{' and '.join(sorted(self._unreachable))} did not answer"
        if self._conda_needs_venv:
            yield "--backend venv can also use conda-forge"

    def _on_index(self) -> Releases:
        return self._sources.index.releases("jaxlib")

    def _offered(self, source: Source, target: Target) -> set[Version]:
        if source in self._unreachable:
            return set()
        if (source, target) not in self._offers:
            try:
                self._offers[source, target] = self._list(source, target)
            except HostError:
                if source is Source.INDEX:
                    raise
                self._unreachable.add(source)
        return self._offers.get((source, target), set())

    def _list(self, source: Source, target: Target) -> set[Version]:
        if source is Source.CONDA_FORGE:
            versions = set()
            for each in self._sources.conda.builds("jaxlib"):
                if each.build.startswith(conda_build_prefix(target)):
                    with suppress(InvalidVersion):
                        versions.add(Version(each.version))
            return versions
        if source is Source.INDEX:
            releases = self._on_index()
        else:
            page = archive_page(self._sources.settings, cuda=False)
            releases = self._sources.index.linked_releases(page)
        return {
            version
            for version, release in releases.items()
            if not version.local and any(map(target.takes, release.files))
        }
