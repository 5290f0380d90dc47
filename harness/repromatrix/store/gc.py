"""Keep the host's cache to a budget by evicting what was least recently used, and is not in use."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from repromatrix.errors import HostError
from repromatrix.system.folders import hold


@dataclass(frozen=True)
class CacheItem:
    name: str
    last_used: float
    blocks: dict[object, int]
    """Sizes by inode or layer, since items share most of them."""
    lock: Path
    """The file that is locked while the item is in use."""
    remove: Callable[[], object]
    is_download: bool = False
    """Downloads are what the other items are made from, so they go last."""


@dataclass(frozen=True)
class Collected:
    removed: list[str]
    before: int
    after: int


def collect(items: Iterable[CacheItem], budget: int, *, dry_run: bool = False) -> Collected:
    ordered = sorted(items, key=lambda item: item.last_used)
    built = [item for item in ordered if not item.is_download]
    before = sum({block: x for item in ordered for block, x in item.blocks.items()}.values())
    users = Counter(block for item in built for block in item.blocks)
    kept = sum({block: x for item in built for block, x in item.blocks.items()}.values())
    removed = []
    for item in built:
        if kept > budget and _evict(item, dry_run):
            removed.append(item.name)
            users.subtract(item.blocks.keys())
            kept -= sum(size for block, size in item.blocks.items() if not users[block])
    for item in (item for item in ordered if item.is_download):
        own = sum(size for block, size in item.blocks.items() if not users[block])
        if kept + own > budget and _evict(item, dry_run):
            removed.append(item.name)
        else:
            kept += own
    return Collected(removed, before, kept)


def _evict(item: CacheItem, dry_run: bool) -> bool:
    try:
        with hold(item.lock, wait=False):
            if not dry_run:
                item.remove()
    except (BlockingIOError, HostError):
        return False
    return True


def blocks_under(folder: Path) -> dict[object, int]:
    """Return the disk use of each file under a folder, by inode."""
    found: dict[object, int] = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                found[status.st_ino] = status.st_blocks * 512
    return found
