"""What the sources have listed, kept so that a rerun is quick and works with no network."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from repromatrix.digest import digest
from repromatrix.errors import HostError
from repromatrix.settings import Settings, Source, missing_source
from repromatrix.system.textfile import write_atomically

Fetch = Callable[[bool], Any]
"""Asks a source. Its argument says whether to retry, which it does if no older answer is kept."""


class Listings:
    """Listings live in the host's cache, and a study keeps a copy of those that it used.

    The study's copies are read only when a source is closed or down and the cache has nothing.
    """

    def __init__(self, settings: Settings, study_copies: Path | None = None) -> None:
        self._settings = settings
        self._study_copies = study_copies
        self._used: dict[Path, Path] = {}

    def get(self, source: Source, name: str, cached: Path, max_age: float, fetch: Fetch) -> Any:
        """Return a source's listing of `name`, from the file `cached` if that is young enough."""
        copy = self._study_copies and self._study_copies / f"{digest(source.value, name)}.json"
        if copy:
            self._used[cached] = copy
        kept, age = _read(cached)
        if kept is not None and age < max_age:
            return kept
        if kept is None and copy:
            kept, _ = _read(copy)
        try:
            if not self._settings.allows(source):
                raise HostError(missing_source(source, f"no listing of {name} is kept"))
            answer = fetch(kept is None)
        except HostError:
            if kept is None:
                raise
            return kept
        if answer is not None:
            write_atomically(cached, json.dumps(answer))
        return answer

    def copy_to_study(self) -> None:
        for cached, copy in self._used.items():
            if cached.exists() and not (copy.exists() and copy.read_bytes() == cached.read_bytes()):
                write_atomically(copy, cached.read_bytes())


def _read(path: Path) -> tuple[Any, float]:
    """Return a kept listing and its age in seconds, or None for one that is absent or damaged."""
    try:
        return json.loads(path.read_bytes()), time.time() - path.stat().st_mtime
    except (OSError, ValueError):
        return None, 0
