"""Limit how many attempts run at once, and give each GPU to one of them at a time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from repromatrix.cuda.gpus import Gpu
from repromatrix.system.machine import total_memory, usable_cores
from repromatrix.system.process import Stop


def default_parallelism(gpus: int) -> int:
    """XLA compiles on many threads and takes gigabytes, so a big host gets fewer than its cores."""
    return max(1, gpus, min(usable_cores(), 8, total_memory() >> 31))


class Slots:
    def __init__(self, count: int, stop: Stop, *, exclusive_gpus: bool = True) -> None:
        self.count = count
        self._free = count
        self._busy: set[Gpu] = set()
        self._exclusive = exclusive_gpus
        self._changed = threading.Condition()
        self._stop = stop

    @contextmanager
    def take(self, candidates: Sequence[Gpu], wanted: int) -> Iterator[list[Gpu]]:
        wanted = min(wanted, len(candidates))
        with self._changed:
            while True:
                self._stop.check()
                gpus = [gpu for gpu in candidates if gpu not in self._busy][:wanted]
                if self._free and len(gpus) == wanted:
                    break
                self._changed.wait(0.2)
            self._free -= 1
            self._busy.update(gpus if self._exclusive else ())
        try:
            yield gpus
        finally:
            with self._changed:
                self._free += 1
                self._busy.difference_update(gpus)
                self._changed.notify_all()
