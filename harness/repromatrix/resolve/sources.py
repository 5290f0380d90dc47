"""Where packages and Pythons come from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urljoin

from repromatrix.resolve.addresses import Address, local_path
from repromatrix.resolve.conda import Conda
from repromatrix.resolve.extra_indexes import CombinedIndex, ExtraIndex
from repromatrix.resolve.index import Index, index_url, is_default_index
from repromatrix.resolve.listings import Listings
from repromatrix.resolve.pythons import Pythons
from repromatrix.resolve.uv import Uv
from repromatrix.secrets.addresses import without_login
from repromatrix.settings import Settings, Source, split_extra_index
from repromatrix.system.process import Stop


@dataclass(frozen=True)
class Sources:
    settings: Settings
    index: CombinedIndex
    conda: Conda
    uv: Uv
    pythons: Pythons
    listings: Listings

    def as_if_all_open(self) -> "Sources":
        """Return a view for planning from kept listings. Closed sources are still never asked."""
        return replace(
            self, settings=self.settings.model_copy(update={"sources": frozenset(Source)})
        )

    def serving(
        self, indexes: Sequence[str], find_links: Sequence[str], optional: Sequence[str] = ()
    ) -> "Sources":
        """Return the sources of a repro that names these extra indexes."""
        main = self.settings.index
        further = (x for x in indexes if split_extra_index(x)[0] or not is_default_index(x, main))
        extra_indexes = [
            replace(self._extra_index(text, is_index=is_index), is_optional=text in optional)
            for is_index, texts in ((True, further), (False, find_links))
            for text in texts
        ]
        for text in self.settings.extra_indexes:
            of_host = self._extra_index(text, is_index=True)
            # Whoever sets the host's indexes means them to be reached as the main one is.
            source = Source.INDEX if of_host.source is Source.URLS else of_host.source
            extra_indexes.append(replace(of_host, source=source))
        return self.with_extra_indexes(extra_indexes)

    def with_extra_indexes(self, extra_indexes: Sequence[ExtraIndex]) -> "Sources":
        if tuple(extra_indexes) == self.index.extra_indexes:
            return self
        return replace(self, index=CombinedIndex(self.index.main, extra_indexes))

    def source_of(self, url: str) -> Source:
        """Return the source that must be open for an address to be fetched."""

        def is_under(root: str | None) -> bool:
            inside = without_login(root or "").rstrip("/") + "/"
            return bool(root) and f"{without_login(url)}/".startswith(inside)

        settings = self.settings
        if url.startswith("git+"):
            return Source.GIT
        if is_under(settings.jax_archive) or is_under(settings.jaxlib_index):
            return Source.JAX_ARCHIVE
        if is_under(settings.torch_indexes):
            return Source.TORCH_INDEXES
        if local_path(url) or is_under(urljoin(index_url(settings.index), "/")):
            return Source.INDEX
        is_torchs = not settings.torch_indexes and is_under(self.uv.torch_indexes)
        return Source.TORCH_INDEXES if is_torchs else Source.URLS

    def _extra_index(self, text: str, *, is_index: bool) -> ExtraIndex:
        packages, address = split_extra_index(text)
        url = Address(address).starting_from(Path.cwd()).location
        return ExtraIndex(url, is_index, self.source_of(url), packages)


def open_sources(
    settings: Settings, stop: Stop | None = None, listings: Listings | None = None
) -> Sources:
    listings = listings or Listings(settings)
    conda, uv = Conda(settings, listings), Uv(settings, stop or Stop())
    index, pythons = CombinedIndex(Index(settings, listings), ()), Pythons(settings, uv, conda)
    return Sources(settings, index, conda, uv, pythons, listings).serving((), ())
