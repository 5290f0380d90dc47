"""Keep the cache within REPROMATRIX_DISK_BUDGET, and its disks from filling, while backends build.

Measuring the cache takes seconds, so all commands share an estimate: the size that was last
measured, and what each build since has added.
"""

import shutil
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from repromatrix.backends import BACKENDS
from repromatrix.backends.footprint import GIGABYTE, MEGABYTE
from repromatrix.backends.protocol import BackendContext
from repromatrix.errors import HostError
from repromatrix.quantities import format_size
from repromatrix.resolve.sources import Sources
from repromatrix.store.gc import CacheItem, Collected, collect, item_at, mined_items, size_of
from repromatrix.study.source_release import cached_releases
from repromatrix.system.folders import scratch_folder
from repromatrix.system.process import Stop
from repromatrix.system.textfile import write_atomically

_MEASURE_EVERY = 3600
"""Seconds after which the estimate is too old, since it leaves out bytecode and index pages."""
_WAIT_FOR_DOWNLOADS = 20


def room_in(folder: Path) -> int:
    """Return a disk's free bytes, less some for what programs write. It may be negative."""
    usage = shutil.disk_usage(folder)
    return usage.free - min(GIGABYTE, usage.total // 20)


class DiskBudget:
    def __init__(self, sources: Sources, stop: Stop, say: Callable[[str], None]) -> None:
        self._cache, self.size = sources.settings.cache, sources.settings.disk_budget
        self._measured, self._added = self._cache / "measured", self._cache / "added"
        self._context = BackendContext(sources, self._cache, stop)
        self._say = say
        self._limit = self.size
        """The estimate at which to measure. It is raised while more than the budget is in use."""
        self._largest_build = 0
        # The command's other builds wait here, so that they cannot outrun the eviction.
        self._one_at_a_time = threading.Lock()
        self.find_disk: Callable[[], Path | None] = lambda: self._cache
        """Returns a folder on the disk that this command's builds land on."""
        self.wanted: Collection[str] | None = None
        """The names of the parts that a schedule's remaining jobs need, if there is a schedule."""

    def note_build(self, size: int) -> None:
        """Count a build's bytes, and make room if the budget or the disk may now be short."""
        with self._one_at_a_time, suppress(OSError, HostError):
            self._count(size)
            keep = self.wanted or ()
            if self._is_due(self._limit):
                self._keep_to_budget(0, keep, _WAIT_FOR_DOWNLOADS)
            # With no schedule to say what comes next, the builds so far are the best guess.
            self._largest_build = max(self._largest_build, size)
            coming = 2 * self._largest_build if self.wanted is None else 0
            self._keep_to_disk(coming, keep, _WAIT_FOR_DOWNLOADS)

    def note_pull(self, size: int) -> None:
        """Count a base image's bytes, which say nothing of how large the next builds are."""
        with self._one_at_a_time, suppress(OSError):
            self._count(size)

    def make_room(self, size: int, keep: Collection[str], *, wait: bool) -> bool:
        """Evict until this many more bytes fit the budget and the disk, and tell whether they do.

        The parts named in `keep` stay. With `wait`, downloads that are in use are tried again.
        """
        seconds = _WAIT_FOR_DOWNLOADS if wait else 0
        with self._one_at_a_time, suppress(OSError, HostError):
            is_due = self._is_due(self.size - size)
            fits_budget = not is_due or self._keep_to_budget(size, keep, seconds)
            return self._keep_to_disk(size, keep, seconds) and fits_budget
        return False

    def size_on(self, folder: Path) -> int:
        """Return how much the cache takes of a folder's disk."""
        return size_of(self._items(folder))

    def collect(self, budget: int, *, dry_run: bool) -> Collected:
        """Evict down to a budget, and remove what dead runs have left."""
        if dry_run:
            return collect(self._items(), budget, None)
        for kind in BACKENDS.values():
            kind(self._context).sweep()
        self._added.unlink(missing_ok=True)
        done = self._evict(self._items(), budget, (), wait=0)
        write_atomically(self._measured, str(done.after))
        return done

    def _count(self, size: int) -> None:
        with self._added.open("a") as file:
            file.write(f"{size}\n")

    def _is_due(self, limit: int) -> bool:
        try:
            estimate = int(self._measured.read_text())
            with suppress(FileNotFoundError):
                estimate += sum(map(int, self._added.read_text().split()))
        except (FileNotFoundError, ValueError):
            return True
        age = time.time() - self._measured.stat().st_mtime
        return estimate > limit or age > _MEASURE_EVERY

    def _keep_to_budget(self, coming: int, keep: Collection[str], wait: float) -> bool:
        self._added.unlink(missing_ok=True)
        items, tenth, room = self._items(), self.size // 10, self.size - coming
        # At least a tenth of the budget is then built before the cache is measured again.
        target = min(room, self.size - 2 * tenth) if size_of(items) > self.size - tenth else room
        done = self._evict(items, target, keep, wait)
        write_atomically(self._measured, str(done.after))
        self._limit = max(self.size, done.after + tenth)
        self._tell(done, "to keep to REPROMATRIX_DISK_BUDGET")
        return done.after <= room

    def _keep_to_disk(self, coming: int, keep: Collection[str], wait: float) -> bool:
        folder = self.find_disk()
        if folder is None or (short := coming - room_in(folder)) <= 0:
            return True
        items = self._items(folder)
        done = self._evict(items, size_of(items) - short, keep, wait)
        self._tell(done, "since the disk is nearly full")
        return coming <= room_in(folder)

    def _tell(self, done: Collected, why: str) -> None:
        if done.before - done.after >= MEGABYTE:
            self._say(f"freed {format_size(done.before - done.after)} of the cache, {why}")

    def _items(self, on: Path | None = None) -> list[CacheItem]:
        """Return all that may be evicted, or only what is on the same disk as a folder."""

        def is_there(folder: Path | None) -> bool:
            return on is None or (folder is not None and folder.stat().st_dev == on.stat().st_dev)

        items = []
        for backend in (kind(self._context) for kind in BACKENDS.values()):
            if (own := list(backend.cache_items())) and is_there(backend.disk().folder):
                items += own
        if is_there(self._cache):
            for folder, mark in cached_releases(self._cache):
                items.append(item_at(f"source release {folder.name}", folder, mark))
            items += mined_items(self._cache)
        return items

    def _evict(
        self, items: list[CacheItem], budget: int, keep: Collection[str], wait: float
    ) -> Collected:
        pauses = iter(range(int(wait * 10)))

        def pause() -> bool:
            return next(pauses, None) is not None and not self._context.stop.wait(0.1)

        with scratch_folder(self._cache) as trash:
            return collect(items, budget, trash, pause, keep)
