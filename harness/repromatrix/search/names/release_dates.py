"""Read a package's list of releases for a diagnosis, which must not wait for the network."""

from pathlib import Path
from typing import Any

from repromatrix.diagnosis.direction import ReleaseDates
from repromatrix.resolve.listings import Fetch, Listings
from repromatrix.resolve.sources import open_sources
from repromatrix.settings import Settings, Source


class _ListingsWithoutRetries(Listings):
    def get(self, source: Source, name: str, cached: Path, max_age: float, fetch: Fetch) -> Any:
        return super().get(source, name, cached, max_age, lambda _: fetch(False))


def release_dates(package: str, settings: Settings) -> ReleaseDates:
    index = open_sources(settings, listings=_ListingsWithoutRetries(settings)).index
    return {x.version: x.date for x in index.releases(package).values() if x.ordinary}
