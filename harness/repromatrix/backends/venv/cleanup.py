"""What `gc` may remove of the venv backend's part of the cache."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from repromatrix.resolve.uv import Uv
from repromatrix.store.gc import CacheItem, blocks_under
from repromatrix.system.folders import hold, own_folders, remove_tree

ENVIRONMENTS = "environments"
_UV_BUCKET = re.compile(
    r"(?:archive|binaries|builds|environments|flat-index|git|interpreter|python|sdists|simple|wheels)"
    r"-v\d+"
)
_UV_MARKS = {".gitignore", ".lock", "CACHEDIR.TAG"}


def cache_items(cache: Path, uv: Uv) -> Iterator[CacheItem]:
    for home in _homes(cache):
        ready, lock = home / "ready", home.with_suffix(".use")
        used = ready.stat().st_mtime if ready.exists() else 0
        remove = partial(remove_tree, home)
        yield CacheItem(f"environment {home.name}", used, blocks_under(home), lock, remove)
    blocks: dict[object, int] = {}
    for bucket in _uv_buckets(cache):
        blocks |= blocks_under(bucket)
    for path in _bytecode(cache):
        with suppress(OSError):
            status = path.lstat()
            blocks[status.st_ino] = status.st_blocks * 512
    clear = partial(_clear_downloads, cache, uv)
    yield CacheItem("downloads", 0, blocks, cache / "uv.use", clear, is_download=True)


def sweep(cache: Path) -> None:
    """Remove half-made and discarded environments."""
    for home in _homes(cache):
        with suppress(BlockingIOError), hold(home.with_suffix(".use"), wait=False):
            mark = home / "ready"
            ready = mark.read_text().split()[:1] if mark.exists() else []
            discarded = [each for each in home.glob("*/") if each.name not in ready]
            for folder in discarded if ready else [home]:
                remove_tree(folder)


def _homes(cache: Path) -> list[Path]:
    return own_folders(cache / ENVIRONMENTS, "[0-9a-f]{24}", "{}.use")


def _uv_buckets(cache: Path) -> list[Path]:
    if not (cache / "uv/CACHEDIR.TAG").exists():
        return []
    return [path for path in (cache / "uv").glob("*/") if _UV_BUCKET.fullmatch(path.name)]


def _bytecode(cache: Path) -> Iterator[Path]:
    return (cache / "bytecode").glob("3.*/sha[0-9]*=*")


def _clear_downloads(cache: Path, uv: Uv) -> None:
    buckets = _uv_buckets(cache)
    # uv waits for its other processes first, but removes the whole folder, whatever is in it.
    if buckets and all(x in buckets or x.name in _UV_MARKS for x in (cache / "uv").iterdir()):
        uv.run("cache", "clean")
    else:
        for bucket in buckets:
            remove_tree(bucket)
    for path in _bytecode(cache):
        if path.stat().st_nlink == 1:
            path.unlink()
