"""File locks, the cache's folder and scratch folders. A lock is freed however its owner dies."""

import fcntl
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

CACHE_MARK = ".repromatrix-cache"
_OWN_SUBFOLDER = "repromatrix-cache"
_OWNER = "owner"

check_while_waiting: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)
"""A worker's way to learn of Ctrl-C, which only the main thread gets. It raises to end a wait."""


@contextmanager
def hold(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock a file. Without `wait`, raise BlockingIOError if someone else holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        check, pause = check_while_waiting.get(), 0.002
        while True:
            try:
                # No signal wakes a worker that is blocked in the kernel, so a worker polls.
                fcntl.flock(file, kind | (0 if wait and check is None else fcntl.LOCK_NB))
                break
            except BlockingIOError:
                if not wait or check is None:
                    raise
            time.sleep(pause)
            check()
            pause = min(2 * pause, 0.05)
        yield


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with hold(path, wait=False):
            return False
    except BlockingIOError:
        return True


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a repro may leave folders that it made read-only
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def claim_cache(folder: Path) -> Path:
    """Return the folder to keep the cache in, which is a subfolder if this one is someone's."""
    inner = folder / _OWN_SUBFOLDER
    with suppress(OSError):  # whatever needs the cache then says why it cannot be had
        if (inner / CACHE_MARK).exists():
            return inner.resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if CACHE_MARK not in (names := os.listdir(folder)):
            if names:
                return claim_cache(inner.resolve())
            (folder / CACHE_MARK).touch()
    return folder


def own_folders(parent: Path, name: str, mark: str) -> list[Path]:
    """List the folders that we made in `parent`, where a user may have put others.

    Ours match the pattern `name`, and have an empty lock file at `mark`, in which `{}` is the name.
    """

    def is_ours(folder: Path) -> bool:
        try:
            return (
                not folder.is_symlink() and not (parent / mark.format(folder.name)).stat().st_size
            )
        except OSError:
            return False

    return [each for each in parent.glob("*/") if re.fullmatch(name, each.name) and is_ours(each)]


@contextmanager
def scratch_folder(cache: Path) -> Iterator[Path]:
    """Yield a folder for this process, and remove those of processes that have died."""
    root = cache / "tmp"
    with ExitStack() as stack:
        with hold(cache / "tmp.lock"):
            root.mkdir(exist_ok=True)
            ours = own_folders(root, "[a-z0-9_]{8}", f"{{}}/{_OWNER}")
            abandoned = [each for each in ours if not is_held(each / _OWNER)]
            folder = Path(tempfile.mkdtemp(prefix="", dir=root)).resolve()
            stack.enter_context(hold(folder / _OWNER))
        stack.callback(_remove_scratch, folder)
        for each in abandoned:
            _remove_scratch(each)
        yield folder


def _remove_scratch(folder: Path) -> None:
    """Remove the mark last, so that what a kill leaves behind is still known to be ours."""
    with suppress(OSError):
        for child in list(folder.iterdir()):
            if child.is_dir() and not child.is_symlink():
                remove_tree(child)
    remove_tree(folder)
