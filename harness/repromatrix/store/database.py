"""What a study remembers, in `.repromatrix/` beside it: locks, attempts, logs and searches."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from repromatrix.errors import HostError, InputError
from repromatrix.observation import Observation
from repromatrix.resolve.lock import Lock
from repromatrix.results import Hardware, Record, SearchSummary

STORE_FORMAT = 1
FOLDER = ".repromatrix"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
);
PRAGMA user_version = {STORE_FORMAT};
COMMIT;
"""
_Entry = TypeVar("_Entry", bound=BaseModel)


class InstallFailure(Record):
    reason: str
    log: str


class StoredLock(Record):
    lock: Lock | None = None
    failure: InstallFailure | None = None
    resolved: datetime | None = None


class StoredAttempt(Record):
    finished: datetime
    hardware: Hardware
    observation: Observation | None = None
    failure: InstallFailure | None = None


class StoredSearch(Record):
    repro_key: str
    """Of the repro as it was, since an edit voids the answer."""
    summary: SearchSummary


class Timing(Record):
    seconds: float


class Store:
    """Each entry is committed as it arrives. Its kind is the name of its class."""

    def __init__(self, study_folder: Path, warn: Callable[[str], None]) -> None:
        self.folder = study_folder / FOLDER
        self._path = self.folder / "store.sqlite"
        self._warn = warn
        self._one_at_a_time = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, kind: type[_Entry], key: str) -> _Entry | None:
        query = "SELECT json FROM entries WHERE kind = ? AND key = ?"
        return next(iter(self._read(kind, query, key)), None)

    def all(self, kind: type[_Entry]) -> list[_Entry]:
        return self._read(kind, "SELECT json FROM entries WHERE kind = ? ORDER BY rowid")

    def put(self, key: str, entry: BaseModel) -> None:
        row = (type(entry).__name__, key, entry.model_dump_json())
        self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", row)

    def forget(self, kind: type[BaseModel], key: str) -> None:
        self._execute("DELETE FROM entries WHERE kind = ? AND key = ?", (kind.__name__, key))

    def log_path(self, key: str) -> Path:
        (self.folder / "logs").mkdir(parents=True, exist_ok=True)
        return self.folder / "logs" / f"{key}.log"

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _read(self, kind: type[_Entry], query: str, *values: str) -> list[_Entry]:
        entries = []
        rows = self._execute(query, (kind.__name__, *values)) if self._path.exists() else []
        for (text,) in rows:
            try:
                entries.append(kind.model_validate_json(text))
            except ValidationError:
                self._warn("an entry of the store is damaged, so its work is done again")
        return entries

    def _execute(self, query: str, values: tuple[str, ...]) -> list[tuple[str]]:
        with self._one_at_a_time, self._translated():
            try:
                return self._connect().execute(query, values).fetchall()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                    raise
                self.close()
                aside = self._path.rename(self.folder / f"damaged-{time.time_ns()}.sqlite")
                self._warn(f"the store is damaged; it is kept as {aside}, and a new one begun")
                return self._connect().execute(query, values).fetchall()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self.folder.mkdir(exist_ok=True)
            (self.folder / ".gitignore").write_text("*\n")
            # The default journal, since a write-ahead log does not work over NFS.
            self._connection = sqlite3.connect(
                self._path, timeout=120, isolation_level=None, check_same_thread=False
            )
            (found,) = self._connection.execute("PRAGMA user_version").fetchone()
            if found > STORE_FORMAT:
                self.close()
                raise InputError(f"{self._path}: a newer repromatrix wrote it. Upgrade this one.")
            if found < STORE_FORMAT:
                self._connection.executescript(_SCHEMA)
        return self._connection

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise HostError(f"{self._path}: {error}. Check the disk, then rerun.") from None
