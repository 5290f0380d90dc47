"""Share compiled bytecode between environments, by hard links named for the source's hash.

Compiling jax, numpy and scipy anew is half of a short first run. Python checks a .pyc against
its source's size and modification time, and stamping gives equal sources equal times. It does not
check the body of a .pyc, so those are stamped too.
"""

import os
from contextlib import suppress
from pathlib import Path

from repromatrix.backends.venv.integrity import INSTALLED_AT, recorded_files


class SharedBytecode:
    def __init__(self, pool: Path, site: Path, python: str) -> None:
        self._pool = str(pool / python)
        tag = "cpython-" + "".join(python.split(".")[:2])
        self._names: dict[str, str] = {}
        """The name in the pool, by the path at which Python looks."""
        self._taken: dict[str, int] = {}
        """The inode at each path that was stamped when the attempt began."""
        for _, rows in recorded_files(site):
            for path, source_hash, *_ in rows:
                if path.endswith(".py") and source_hash and not path.startswith(".."):
                    folder, _, name = f"{site}/{path}".rpartition("/")
                    compiled = f"{folder}/__pycache__/{name[:-3]}.{tag}.pyc"
                    self._names[compiled] = source_hash.replace("/", "_")
        os.makedirs(self._pool, exist_ok=True)

    def take(self) -> None:
        """Link in what the pool has, and drop whatever is not stamped."""
        pooled = set(os.listdir(self._pool))
        for compiled, name in self._names.items():
            with suppress(OSError):
                if name in pooled and not os.path.exists(compiled):
                    os.makedirs(os.path.dirname(compiled), exist_ok=True)
                    os.link(f"{self._pool}/{name}", compiled)
                status = os.stat(compiled)
                if status.st_mtime == INSTALLED_AT:
                    self._taken[compiled] = status.st_ino
                    continue
                os.unlink(compiled)
                if os.stat(f"{self._pool}/{name}").st_mtime != INSTALLED_AT:
                    os.unlink(f"{self._pool}/{name}")

    def is_intact(self) -> bool:
        """Tell whether no .pyc was written in place, which alone would reach other environments."""
        for compiled, inode in self._taken.items():
            with suppress(OSError):
                status = os.stat(compiled)
                if status.st_ino == inode and status.st_mtime != INSTALLED_AT:
                    return False
        return True

    def give(self) -> None:
        """Add what the attempt compiled to the pool."""
        for compiled in self._names.keys() - self._taken.keys():
            with suppress(OSError):
                if os.stat(compiled).st_nlink == 1:
                    os.utime(compiled, (INSTALLED_AT, INSTALLED_AT))
                    os.link(compiled, f"{self._pool}/{self._names[compiled]}")
