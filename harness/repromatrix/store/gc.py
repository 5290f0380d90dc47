"""Evict the least recently used environments and images: only ours, and never one in use."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from repromatrix.backends.docker.backend import IMAGES, REPOSITORY
from repromatrix.backends.docker.engine import LABEL
from repromatrix.backends.venv.backend import ENVIRONMENTS
from repromatrix.errors import HostError
from repromatrix.executors.slurm import CLUSTER
from repromatrix.listener import Listener
from repromatrix.quantities import format_size
from repromatrix.resolve.sources import Toolbox
from repromatrix.system.folders import hold, is_held, remove_tree

_CHECK_EVERY = 3600
_CLUSTER_ATTEMPTS_KEPT = 14 * 86400


@dataclass(frozen=True)
class Item:
    name: str
    used: float
    blocks: dict[object, int]
    """Sizes by inode or layer, since items share most of them."""
    in_use: Path
    remove: Callable[[], object]


@dataclass(frozen=True)
class Collected:
    removed: list[str]
    before: int
    after: int


def collect(tools: Toolbox, budget: int, *, dry_run: bool = False) -> Collected:
    cache = tools.settings.cache
    if not dry_run:
        _sweep_left_overs(cache)
    items = sorted([*_environments(cache), *_images(tools)], key=lambda item: item.used)
    downloads = _blocks(cache / "uv") | _blocks(cache / "bytecode")
    sizes = {block: size for item in items for block, size in item.blocks.items()}
    before = sum((sizes | downloads).values())
    users = Counter(block for item in items for block in item.blocks)
    kept, removed = sum(sizes.values()), []
    for item in items:
        if kept > budget and _evict(item.in_use, item.remove, dry_run):
            removed.append(item.name)
            users.subtract(item.blocks.keys())
            kept -= sum(size for block, size in item.blocks.items() if not users[block])
    spare = sum(size for block, size in downloads.items() if not users[block])
    if kept + spare > budget and _evict(
        cache / "uv.use", partial(_clear_downloads, tools), dry_run
    ):
        removed.append("downloads")
        spare = 0
    return Collected(removed, before, kept + spare)


def keep_to_budget(tools: Toolbox, listener: Listener) -> None:
    """Measuring the cache takes seconds, so a run does it at most once an hour."""
    stamp = tools.settings.cache / "measured"
    with suppress(OSError, HostError):
        is_due = stamp.exists() and time.time() - stamp.stat().st_mtime > _CHECK_EVERY
        if is_due or not stamp.exists():
            stamp.touch()
        if is_due and (done := collect(tools, tools.settings.disk_budget)).removed:
            freed = format_size(done.before - done.after)
            listener.say(f"freed {freed} of the cache, to keep to REPROMATRIX_DISK_BUDGET")


def _evict(in_use: Path, remove: Callable[[], object], dry_run: bool) -> bool:
    try:
        with hold(in_use, wait=False):
            if not dry_run:
                remove()
    except (BlockingIOError, HostError):
        return False
    return True


def _environments(cache: Path) -> Iterator[Item]:
    for home in (cache / ENVIRONMENTS).glob("*/"):
        ready = home / "ready"
        used = ready.stat().st_mtime if ready.exists() else 0
        remove = partial(remove_tree, home)
        yield Item(
            f"environment {home.name}", used, _blocks(home), home.with_suffix(".use"), remove
        )


def _images(tools: Toolbox) -> Iterator[Item]:
    marks = tools.settings.cache / IMAGES
    if not marks.exists() or tools.engine.version is None:
        return

    def remove(tag: str) -> None:
        with tools.engine.client() as client:
            client.api.remove_image(tag)

    with tools.engine.client() as client:
        for image in client.api.images(name=REPOSITORY, filters={"label": LABEL}):
            for tag in image["RepoTags"] or ():
                # With no mark here, it belongs to another user's cache.
                if (mark := marks / f"{tag.rpartition(':')[2]}.use").exists():
                    history = client.api.history(tag)
                    layers = {e["Id"]: e["Size"] for e in history if e["Id"] != "<missing>"}
                    yield Item(
                        f"image {tag}", mark.stat().st_mtime, layers, mark, partial(remove, tag)
                    )


def _sweep_left_overs(cache: Path) -> None:
    """Half-made and discarded environments, and cluster attempts that no run came back for."""
    for home in (cache / ENVIRONMENTS).glob("*/"):
        with suppress(BlockingIOError), hold(home.with_suffix(".use"), wait=False):
            ready = (home / "ready").read_text().split()[:1] if (home / "ready").exists() else []
            discarded = [each for each in home.glob("*/") if each.name not in ready]
            for folder in discarded if ready else [home]:
                remove_tree(folder)
    for folder in (cache / CLUSTER).glob("*/"):
        is_old = time.time() - folder.stat().st_mtime > _CLUSTER_ATTEMPTS_KEPT
        if is_old and not is_held(folder / "alive"):
            remove_tree(folder)


def _clear_downloads(tools: Toolbox) -> None:
    tools.uv.run("cache", "clean")
    for path in (tools.settings.cache / "bytecode").glob("*/*"):
        if path.stat().st_nlink == 1:
            path.unlink()


def _blocks(folder: Path) -> dict[object, int]:
    found: dict[object, int] = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                found[status.st_ino] = status.st_blocks * 512
    return found
