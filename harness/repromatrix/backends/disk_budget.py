"""Keep the cache within REPROMATRIX_DISK_BUDGET while backends build in it.

Measuring the cache takes seconds, so all commands share an estimate: the size that was last
measured, and what each build since has added.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from repromatrix.backends import BACKENDS
from repromatrix.backends.protocol import BackendContext
from repromatrix.errors import HostError
from repromatrix.quantities import format_size
from repromatrix.resolve.sources import Sources
from repromatrix.store.gc import CacheItem, Collected, collect, size_of
from repromatrix.system.folders import scratch_folder
from repromatrix.system.process import Stop
from repromatrix.system.textfile import write_atomically

_MEASURE_EVERY = 3600
"""Seconds after which the estimate is too old, since it leaves out bytecode and index pages."""
_WAIT_FOR_DOWNLOADS = 20


class DiskBudget:
    def __init__(self, sources: Sources, stop: Stop, say: Callable[[str], None]) -> None:
        self._cache, self._budget = sources.settings.cache, sources.settings.disk_budget
        self._measured, self._added = self._cache / "measured", self._cache / "added"
        self._context = BackendContext(sources, self._cache, stop)
        self._say = say
        self._limit = self._budget
        """The estimate at which to measure. It is raised while more than the budget is in use."""
        # The command's other builds wait here, so that they cannot outrun the eviction.
        self._one_at_a_time = threading.Lock()

    def note_build(self, size: int) -> None:
        """Count a build's bytes, and make room if the cache may now be over its budget."""
        with self._one_at_a_time, suppress(OSError, HostError):
            with self._added.open("a") as file:
                file.write(f"{size}\n")
            if self._is_due():
                self._make_room()

    def collect(self, budget: int, *, dry_run: bool) -> Collected:
        """Evict down to a budget, and remove what dead runs have left."""
        if dry_run:
            return collect(self._items(), budget, None)
        for kind in BACKENDS.values():
            kind(self._context).sweep()
        self._added.unlink(missing_ok=True)
        return self._evict(self._items(), budget, wait=0)

    def _is_due(self) -> bool:
        try:
            estimate = int(self._measured.read_text())
            estimate += sum(map(int, self._added.read_text().split()))
        except (FileNotFoundError, ValueError):
            return True
        age = time.time() - self._measured.stat().st_mtime
        return estimate > self._limit or age > _MEASURE_EVERY

    def _make_room(self) -> None:
        self._added.unlink(missing_ok=True)
        items, tenth = self._items(), self._budget // 10
        # At least a tenth of the budget is then built before the cache is measured again.
        target = self._budget - 2 * tenth if size_of(items) > self._budget - tenth else self._budget
        done = self._evict(items, target, wait=_WAIT_FOR_DOWNLOADS)
        self._limit = max(self._budget, done.after + tenth)
        if done.removed:
            freed = format_size(done.before - done.after)
            self._say(f"freed {freed} of the cache, to keep to REPROMATRIX_DISK_BUDGET")

    def _items(self) -> list[CacheItem]:
        return [item for kind in BACKENDS.values() for item in kind(self._context).cache_items()]

    def _evict(self, items: list[CacheItem], budget: int, *, wait: float) -> Collected:
        pauses = iter(range(int(wait * 10)))

        def pause() -> bool:
            return next(pauses, None) is not None and not self._context.stop.wait(0.1)

        with scratch_folder(self._cache) as trash:
            done = collect(items, budget, trash, pause)
        write_atomically(self._measured, str(done.after))
        return done
