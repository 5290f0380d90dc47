"""Name one use of a command, so that it keeps the name when it is interrupted and given again."""

import uuid
from pathlib import Path

from repromatrix.system.textfile import write_atomically


class Invocation:
    def __init__(self, store_folder: Path, command: str) -> None:
        self._mark = store_folder / "unfinished" / command
        self.name = self._mark.read_text() if self._mark.is_file() else uuid.uuid4().hex

    def remember(self) -> str:
        """Keep the name until `finish`, and return it."""
        write_atomically(self._mark, self.name)
        return self.name

    def finish(self) -> None:
        self._mark.unlink(missing_ok=True)
