"""Share compiled bytecode between environments, by hard links named for the source's hash.

Compiling jax, numpy and scipy anew is half of a short first run. Python checks a .pyc against
its source's size and modification time, and sealing gives equal sources equal times.
"""

import os
from contextlib import suppress
from pathlib import Path

from repromatrix.backends.seal import recorded_files


class SharedBytecode:
    def __init__(self, pool: Path, site: Path, python: str) -> None:
        self._pool = str(pool / python)
        tag = "cpython-" + "".join(python.split(".")[:2])
        self._names: dict[str, str] = {}
        """The name in the pool, by the path at which Python looks."""
        for _, rows in recorded_files(site):
            for path, source_hash, *_ in rows:
                if path.endswith(".py") and source_hash and not path.startswith(".."):
                    folder, _, name = f"{site}/{path}".rpartition("/")
                    compiled = f"{folder}/__pycache__/{name[:-3]}.{tag}.pyc"
                    self._names[compiled] = source_hash.replace("/", "_")
        os.makedirs(self._pool, exist_ok=True)

    def take(self) -> None:
        pooled = set(os.listdir(self._pool))
        for compiled, name in self._names.items():
            if name in pooled and not os.path.exists(compiled):
                with suppress(OSError):
                    os.makedirs(os.path.dirname(compiled), exist_ok=True)
                    os.link(f"{self._pool}/{name}", compiled)

    def give(self) -> None:
        pooled = set(os.listdir(self._pool))
        for compiled, name in self._names.items():
            if name not in pooled and os.path.exists(compiled):
                with suppress(OSError):
                    os.link(compiled, f"{self._pool}/{name}")
