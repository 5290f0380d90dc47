"""The folder that `--venv` names, which gets a whole environment or stays as it was."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.system.folders import hold, is_held, own_folders, remove_tree

_LISTING = "repromatrix-files.json"
"""Lists the files that we left, so that the user's own are never taken for ours."""
_DRAFT, _OWNER = ".repromatrix-venv-", "owner"


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def check_venv_path(path: Path | None) -> None:
    """Raise unless the path is new, an empty folder, or an environment just as we left it."""
    if path is None:
        return
    folder, other = real_path(path), "Name another path"
    if (shown := os.fsencode(folder).decode(errors="backslashreplace")) != str(folder):
        raise InputError(f"--venv: {shown} is not UTF-8, which uv requires. {other}.")
    try:
        existing = _nearest(folder)
        if not existing.is_dir():
            raise InputError(f"--venv: {existing} is not a folder. {other}.")
        if os.path.ismount(folder):
            raise InputError(f"--venv: {path} is a mount point. {other}, such as one inside it.")
        if not os.access(_nearest(folder.parent), os.W_OK | os.X_OK):
            raise InputError(f"--venv: {path} cannot be written. {other}.")
        if existing != folder or not any(folder.iterdir()):
            return
        left = _read_listing(folder)
        if left is None:
            raise InputError(
                f"--venv: {path} is not empty, and repromatrix did not make it. "
                f"{other}, or remove it."
            )
        changed = sorted(name for name, x in _list_files(folder).items() if left.get(name) != x)
    except OSError as error:
        raise InputError(f"--venv: {path} cannot be read ({error.strerror}). {other}.") from None
    if changed:
        raise InputError(
            f"--venv: {path} has changed since repromatrix made it, as in {changed[0]}. "
            f"{other}, or remove it."
        )


@contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """Yield an empty folder nearby, and move the environment that is made there into place."""
    home = _nearest(folder.parent)
    for each in own_folders(home, rf"{_DRAFT}\w{{8}}", f"{{}}/{_OWNER}"):
        if not is_held(each / _OWNER):  # its maker was killed
            remove_tree(each)
    draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=home))
    try:
        with hold(draft / _OWNER):
            (draft / ".gitignore").write_text("*\n")
            prefix = draft / "new" / folder.relative_to(home)
            prefix.mkdir(parents=True)
            yield prefix
            # The two paths differ only by this part, so no quoting in a script is disturbed.
            _remove_from_paths(prefix, f"/{draft.name}/new")
            (prefix / _LISTING).write_text(json.dumps(_list_files(prefix)), "utf-8")
            check_venv_path(folder)  # again, as all this may have taken minutes
            folder.parent.mkdir(parents=True, exist_ok=True)
            if folder.exists():
                folder.replace(draft / "old")
            prefix.replace(folder)
    finally:
        if (draft / "old").exists() and not folder.exists():
            (draft / "old").replace(folder)
        remove_tree(draft)


def _remove_from_paths(prefix: Path, part: str) -> None:
    """Correct the links and scripts in which an environment names its own folder."""
    for path in (prefix / "pyvenv.cfg", *prefix.glob("bin/*")):
        if path.is_symlink():
            target = os.readlink(path)
            path.unlink()
            path.symlink_to(target.replace(part, ""))
        elif path.is_file() and part.encode() in (content := path.read_bytes()):
            path.write_bytes(content.replace(part.encode(), b""))


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if os.path.lexists(each))


def _read_listing(folder: Path) -> dict[str, str] | None:
    try:
        listing = json.loads((folder / _LISTING).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return listing if isinstance(listing, dict) else None


def _list_files(prefix: Path) -> dict[str, str]:
    """Return each file's size and time, leaving out the bytecode that mere use writes."""
    found = {}
    for folder, folders, names in os.walk(prefix):
        links = (name for name in folders if os.path.islink(os.path.join(folder, name)))
        for path in (Path(folder, name) for name in (*names, *links)):
            if not (path.suffix == ".pyc" and path.parent.name == "__pycache__"):
                status = path.lstat()
                found[str(path.relative_to(prefix))] = f"{status.st_size} {status.st_mtime_ns}"
    found.pop(_LISTING, None)
    return found
