"""Name one use of a command, so that it keeps the name when it is interrupted and given again."""

import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from repromatrix.system.textfile import write_atomically


class Invocation:
    def __init__(self, store_folder: Path, command: str) -> None:
        self._mark = store_folder / "unfinished" / command

    @cached_property
    def name(self) -> str:
        with suppress(FileNotFoundError):
            return self._mark.read_text()
        return uuid.uuid4().hex

    def remember(self) -> str:
        """Keep the name until `finish`, and return it."""
        self._mark.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._mark, self.name)
        return self.name

    def finish(self) -> None:
        self._mark.unlink(missing_ok=True)
