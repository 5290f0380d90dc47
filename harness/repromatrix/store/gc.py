"""Keep the host's cache to a budget by evicting what was least recently used, and is not in use.

An item's lock is held only while its files are moved aside. They are deleted afterwards, so that
no other command waits for that.
"""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from repromatrix.errors import HostError
from repromatrix.system.folders import hold, remove_tree


@dataclass(frozen=True)
class CacheItem:
    name: str
    last_used: float
    blocks: Mapping[object, int]
    """Sizes by inode or layer, since items share most of them."""
    lock: Path
    """The file that is locked while the item is in use."""
    paths: Sequence[Path]
    """Its files and folders."""
    remove_rest: Callable[[], object] = lambda: None
    """Removes what is not a file, such as an engine's image."""
    is_download: bool = False
    """Downloads get the room that the other items leave."""
    is_catalogue: bool = False
    """Whether the other downloads are found through this one, so that it must outlast them."""
    holds: frozenset[str] = frozenset()
    """The names of the parts of environments that it holds."""


@dataclass(frozen=True)
class Collected:
    removed: list[str]
    before: int
    after: int


@contextmanager
def in_use(mark: Path) -> Iterator[None]:
    """Keep `collect` from the item that has this lock, and note that it was used now."""
    with hold(mark, shared=True):
        mark.touch()
        yield


def item_at(name: str, path: Path, mark: Path, *, is_download: bool = False) -> CacheItem:
    """Describe a file or a folder whose users call `in_use` on `mark`."""
    used = mark.stat().st_mtime
    blocks, holds = blocks_under(path), frozenset([path.stem])
    return CacheItem(name, used, blocks, mark, [path], is_download=is_download, holds=holds)


def mined_folder(cache: Path) -> Path:
    """Return where `port` keeps, in a folder for each package, what it has read of releases."""
    return cache / "mined"


def mined_items(cache: Path) -> Iterator[CacheItem]:
    for mark in sorted(mined_folder(cache).glob("*.use")):
        if (folder := mark.with_suffix("")).is_dir():
            yield item_at(f"the source that port read of {folder.name}", folder, mark)


def size_of(items: Iterable[CacheItem]) -> int:
    return sum({block: size for item in items for block, size in item.blocks.items()}.values())


def collect(
    items: Sequence[CacheItem],
    budget: int,
    trash: Path | None,
    pause: Callable[[], bool] = lambda: False,
    keep: Collection[str] = (),
) -> Collected:
    """Evict through the folder `trash`; with none, only say what would go.

    While downloads are in use, `pause` is called, and tells whether to try them again.
    An item stays if it holds a part that is named in `keep`.
    """
    wanted = [item for item in items if any(name in keep for name in item.holds)]
    others = (item for item in items if not any(name in keep for name in item.holds))
    ordered = sorted(others, key=lambda item: (not item.is_catalogue, item.last_used))
    built = [item for item in ordered if not item.is_download]
    users = Counter(block for item in (*wanted, *built) for block in item.blocks)
    kept, removed = size_of((*wanted, *built)), []

    def freed_by(item: CacheItem) -> int:
        return sum(size for block, size in item.blocks.items() if not users[block])

    for item in built:
        if kept > budget and _evict([item], trash):
            removed.append(item.name)
            users.subtract(item.blocks.keys())
            kept -= freed_by(item)
    unwanted = defaultdict(list)
    for item in (item for item in reversed(ordered) if item.is_download):
        # Removing what an environment links to frees nothing, and the next one would fetch a copy.
        is_needed = kept if item.is_catalogue else any(users[block] for block in item.blocks)
        if is_needed or kept + freed_by(item) <= budget:
            kept += freed_by(item)
        else:
            unwanted[item.lock].append(item)
    for alike in unwanted.values():
        while not (is_gone := _evict(alike, trash)) and pause():
            pass
        if is_gone:
            removed += (item.name for item in alike)
        else:
            kept += size_of(alike)
    return Collected(list(dict.fromkeys(removed)), size_of(items), kept)


def _evict(items: Sequence[CacheItem], trash: Path | None) -> bool:
    """Remove items that have one lock, unless it is held."""
    aside = trash and Path(tempfile.mkdtemp(dir=trash))
    try:
        with hold(items[0].lock, wait=False):
            if aside:
                for item in items:
                    item.remove_rest()
                for number, path in enumerate(path for item in items for path in item.paths):
                    _move(path, aside / str(number))
    except (BlockingIOError, HostError):
        return False
    finally:
        if aside:
            remove_tree(aside)
    return True


def _move(path: Path, target: Path) -> None:
    try:
        path.rename(target)
    except OSError:  # it is gone, or on another disk
        if path.is_dir():
            remove_tree(path)
        else:
            path.unlink(missing_ok=True)


def blocks_under(path: Path) -> dict[object, int]:
    """Return the disk use of a file, or of each file under a folder, by inode."""
    found: dict[object, int] = {}
    inside = (f"{parent}/{name}" for parent, _, names in os.walk(path) for name in names)
    for file in inside if path.is_dir() else [str(path)]:
        with suppress(OSError):
            status = os.lstat(file)
            found[status.st_ino] = status.st_blocks * 512
    return found
