"""What `gc` may remove of the venv backend's part of the cache."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from repromatrix.resolve.uv import Uv
from repromatrix.store.gc import CacheItem, blocks_under
from repromatrix.system.folders import hold, remove_tree

ENVIRONMENTS = "environments"


def cache_items(cache: Path, uv: Uv) -> Iterator[CacheItem]:
    for home in (cache / ENVIRONMENTS).glob("*/"):
        ready, lock = home / "ready", home.with_suffix(".use")
        used = ready.stat().st_mtime if ready.exists() else 0
        remove = partial(remove_tree, home)
        yield CacheItem(f"environment {home.name}", used, blocks_under(home), lock, remove)
    blocks = blocks_under(cache / "uv") | blocks_under(cache / "bytecode")
    clear = partial(_clear_downloads, cache, uv)
    yield CacheItem("downloads", 0, blocks, cache / "uv.use", clear, is_download=True)


def sweep(cache: Path) -> None:
    """Remove half-made and discarded environments."""
    for home in (cache / ENVIRONMENTS).glob("*/"):
        with suppress(BlockingIOError), hold(home.with_suffix(".use"), wait=False):
            mark = home / "ready"
            ready = mark.read_text().split()[:1] if mark.exists() else []
            discarded = [each for each in home.glob("*/") if each.name not in ready]
            for folder in discarded if ready else [home]:
                remove_tree(folder)


def _clear_downloads(cache: Path, uv: Uv) -> None:
    uv.run("cache", "clean")
    for path in (cache / "bytecode").glob("*/*"):
        if path.stat().st_nlink == 1:
            path.unlink()
