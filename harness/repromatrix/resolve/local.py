"""Packages that lie on this machine. A lock names each by its content, and not by its path."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from repromatrix.digest import digest, file_hash
from repromatrix.errors import UnavailableError
from repromatrix.quantities import format_size
from repromatrix.resolve.git_versions import GIT, supply_version, version_key

FOLDER = "local"
"""The folder beside a requirements file in which such packages are put."""
IN_PROJECT = "project:"
"""How the origin of a package that lies inside the project begins."""
_MAX_BYTES = 1 << 30


class LocalFiles:
    def __init__(self, list_folder: Callable[[Path], Iterable[str]]) -> None:
        self._list_folder = list_folder
        self._keys: dict[Path, str] = {}

    def key(self, path: Path) -> str:
        """Digest a file or a folder as it was when this was first asked."""
        if path not in self._keys:
            self._keys[path] = self._digest(path, self._files(path), path)
        return self._keys[path]

    def copy(self, path: Path, destination: Path) -> str:
        """Copy a file or a folder, and return the key of what was copied."""
        names = self._files(path)
        for name in names:
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path / name, destination / name)
            (destination / name).chmod(0o755 if os.access(path / name, os.X_OK) else 0o644)
        if path.is_dir():
            supply_version(path, destination)
        return self._digest(destination, names, path)

    @contextmanager
    def copied(self, folder: Path) -> Iterator[Path]:
        """Yield a temporary copy of a folder, since reading its metadata may build in it."""
        with tempfile.TemporaryDirectory(prefix="repromatrix-") as scratch:
            self.copy(folder, copy := Path(scratch, "package"))
            yield copy

    def _files(self, path: Path) -> list[str]:
        if path.is_file():
            return [""]
        # What an earlier `pip install` left in a folder is no part of the package.
        listed = self._list_folder(path) if path.is_dir() else ()
        names = [x for x in listed if (path / x).is_file() and ".egg-info/" not in x]
        if (size := sum((path / name).stat().st_size for name in names)) > _MAX_BYTES:
            raise UnavailableError(
                f"the folder {path.name} takes {format_size(size)}, and installing it needs a "
                "copy; have git ignore its data, or build a wheel and require that"
            )
        return names

    def _digest(self, path: Path, names: Iterable[str], original: Path) -> str:
        hashes = {name: file_hash(path / name) for name in names}
        if history := version_key(original):
            hashes[GIT] = history
        return digest(hashes)


def all_files(folder: Path) -> list[str]:
    """List a folder, less what is hidden and less virtual environments."""
    names: list[str] = []
    for root, folders, files in os.walk(folder):
        folders[:] = (
            x for x in folders if x[0] != "." and not Path(root, x, "pyvenv.cfg").exists()
        )
        names += (os.path.relpath(Path(root, x), folder) for x in files if x[0] != ".")
    return names
