"""File locks and scratch folders. The kernel frees a lock however its owner dies."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def hold(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock a file. Without `wait`, raise BlockingIOError if someone else holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, kind | (0 if wait else fcntl.LOCK_NB))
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


@contextmanager
def scratch_folder(cache: Path) -> Iterator[Path]:
    """Yield a folder for this process, and remove those of processes that have died."""
    root = cache / "tmp"
    with ExitStack() as stack:
        with hold(cache / "tmp.lock"):
            root.mkdir(exist_ok=True)
            abandoned = [each for each in root.iterdir() if not is_held(each / "owner")]
            folder = Path(tempfile.mkdtemp(prefix="", dir=root)).resolve()
            stack.enter_context(hold(folder / "owner"))
        stack.callback(remove_tree, folder)
        for each in abandoned:
            remove_tree(each)
        yield folder
