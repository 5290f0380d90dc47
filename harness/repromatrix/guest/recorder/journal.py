"""Write the record as lines of JSON, each at once, since the program may die at any moment."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress
from itertools import count
from json import dumps
from typing import Any

ROOT = os.environ["REPROMATRIX_ATTEMPT"]
# Far from the numbers that the program's own files get.
_LOWEST_DESCRIPTOR = 200


class RecordWriter:
    def __init__(self) -> None:
        self.size = 0
        self.process = self._claim_a_number()
        opened = os.open(f"{ROOT}/kept/record", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self._file = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
        os.close(opened)

    def write(self, kind: str, *fields: Any) -> None:
        line = dumps([kind, *fields], separators=(",", ":")) + "\n"
        self.size += os.write(self._file, line.encode())

    @staticmethod
    def _claim_a_number() -> int:
        """Number the processes that run the user's code, in the order in which they begin to."""
        for number in count():
            with suppress(FileExistsError):
                os.mkdir(f"{ROOT}/kept/process-{number}")
                break
        return number
