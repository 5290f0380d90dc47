"""What the sources have listed, kept so that a rerun is quick and works with no network."""

import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError
from repromatrix.settings import Settings, Source, missing_source
from repromatrix.system.textfile import write_atomically
from repromatrix.text import counted

_T = TypeVar("_T")
Fetch = Callable[[bool], Any]
"""Asks a source. Its argument says whether to retry, which it does if no older answer is kept."""


class Listings:
    """Listings live in the host's cache, and a study keeps a copy of those that it used.

    The study's copies are read only when a source is closed or down and the cache has nothing.
    """

    def __init__(
        self,
        settings: Settings,
        study_copies: Path | None = None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._settings = settings
        self._study_copies = study_copies
        self._warn = warn
        self._used: dict[Path, Path] = {}
        self._outdated: dict[tuple[Source, str], str] = {}
        self._silent: set[Source] = set()
        self._answers: dict[tuple[Source, str, float], Any] = {}
        self._asking: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def once(
        self, source: Source, name: str, max_age: float, fetch: Fetch, parse: Callable[[Any], _T]
    ) -> _T:
        """Return a parsed listing. It is fetched once in a run, and a failure is kept too."""
        # A listing that was fetched afresh serves every later question.
        key = (source, name, 0 if (source, name, 0) in self._answers else max_age)
        cached = self._settings.cache / f"index/{digest((1, self._settings.index, name))}.json"
        if source is Source.CONDA_FORGE:
            cached = self._settings.cache / f"conda/lists/{digest((1, name))}.json"
        with self._asking[name]:
            if key not in self._answers:
                try:
                    self._answers[key] = parse(self.get(source, name, cached, max_age, fetch) or [])
                except (HostError, InstallError) as error:
                    self._answers[key] = error
        answer: _T | Exception = self._answers[key]
        if isinstance(answer, Exception):
            raise answer
        return answer

    def get(self, source: Source, name: str, cached: Path, max_age: float, fetch: Fetch) -> Any:
        """Return a source's listing of `name`, from the file `cached` if that is young enough."""
        copy = self._study_copies and self._study_copies / f"{digest(source.value, name)}.json"
        if copy:
            self._used[cached] = copy
        kept, fetched = _read(cached)
        if kept and time.time() - fetched < max_age:
            return kept
        if not kept and copy:
            kept, fetched = _read(copy)
        is_open = self._settings.allows(source)
        try:
            if not is_open:
                raise HostError(missing_source(source, f"no listing of {name} is kept"))
            answer = fetch(not kept)
        except HostError:
            if not kept:
                raise
            answer = None
        if answer:
            write_atomically(cached, json.dumps(answer))
        if answer or not kept:
            return answer
        # A source that has lost a whole package is far likelier to be in trouble than right.
        note = (
            f"the source {source} {'did not answer' if is_open else 'is closed'}, so the releases "
            f"of {name} are those seen {how_old(datetime.fromtimestamp(fetched, UTC))}"
        )
        if not max_age:
            self._outdated[source, name] = note
        if is_open and (not max_age or source not in self._silent):
            self._silent.add(source)
            self._warn(note)
        return kept

    def why_outdated(self, source: Source, name: str) -> str | None:
        """Say how old a listing is, if the present one was asked for and could not be had."""
        return self._outdated.get((source, name))

    def copy_to_study(self) -> None:
        for cached, copy in self._used.items():
            if not cached.exists():
                continue
            if not (copy.exists() and copy.read_bytes() == cached.read_bytes()):
                write_atomically(copy, cached.read_bytes())
            fetched = cached.stat().st_mtime
            os.utime(copy, (fetched, fetched))


def how_old(moment: datetime) -> str:
    days = (datetime.now(UTC) - moment).days
    ago = f", {counted(days, 'day')} ago" if days > 0 else ""
    return f"on {moment:%Y-%m-%d at %H:%M} UTC{ago}"


def _read(path: Path) -> tuple[Any, float]:
    """Return a kept listing and when it was fetched, or None for one that is absent or damaged."""
    try:
        return json.loads(path.read_bytes()), path.stat().st_mtime
    except (OSError, ValueError):
        return None, 0
