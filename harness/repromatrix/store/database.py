"""What a study remembers, in `.repromatrix/` beside it: locks, attempts, logs and searches."""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from pydantic_core import to_jsonable_python

from repromatrix.errors import HostError, InputError
from repromatrix.secrets.door import door, hide
from repromatrix.store.entries import StoredDivergence, StoredSearch
from repromatrix.store.keys import Key, Stored
from repromatrix.store.migrations import format_1
from repromatrix.store.migrations.results import upgrade_search
from repromatrix.system.textfile import write_atomically

STORE_FORMAT = 2
FOLDER = ".repromatrix"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
);
PRAGMA user_version = {STORE_FORMAT};
COMMIT;
"""


class Store:
    """An SQLite file of JSON entries, each committed as it arrives, beside logs and outputs."""

    def __init__(self, study_folder: Path, warn: Callable[[str], None]) -> None:
        self.folder = study_folder / FOLDER
        self._path = self.folder / "store.sqlite"
        self._warn = warn
        self._one_at_a_time = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    @property
    def exists(self) -> bool:
        return self._path.exists()

    @cached_property
    def kinds(self) -> set[str]:
        """The kinds of entry that it had when first asked."""
        return {kind for (kind,) in self._select("SELECT DISTINCT kind FROM entries", ())}

    def get(self, key: Key[Stored]) -> Stored | None:
        format_1.move_entry(key, self.kinds, self._execute)
        query = "SELECT json FROM entries WHERE kind = ? AND key = ?"
        rows = self._select(query, (key.kind, key.digest))
        return self._open(key, key.digest, rows[0][0]) if rows else None

    def put(self, key: Key[Stored], entry: Stored) -> Stored:
        """Store an entry with its secrets sealed, and return it as it will be read back."""
        format_1.move_entry(key, self.kinds, self._execute)
        # Not pydantic's JSON, which cannot hold the name of a file that is not UTF-8.
        text = door().sealed(
            json.dumps(entry.model_dump(by_alias=True), default=to_jsonable_python)
        )
        self._execute(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", (key.kind, key.digest, text)
        )
        return self._parse(key.model, text) or entry

    def forget(self, key: Key[Stored]) -> None:
        format_1.move_entry(key, self.kinds, self._execute)
        self._execute("DELETE FROM entries WHERE kind = ? AND key = ?", (key.kind, key.digest))

    def variants(self, key: Key[Stored]) -> list[tuple[str, Stored]]:
        """Return the entries whose keys extend this one, with their digests, the newest first."""
        query = "SELECT key, json FROM entries WHERE kind = ? AND key > ? AND key < ?"
        values = (key.kind, f"{key.digest}-", f"{key.digest}.")
        rows = self._select(f"{query} ORDER BY rowid DESC", values)
        return [(name, entry) for name, text in rows if (entry := self._open(key, name, text))]

    def searches(self) -> list[StoredSearch]:
        query = "SELECT json FROM entries WHERE kind IN (?, ?) ORDER BY rowid"
        rows = self._select(query, ("search", format_1.KINDS["search"]))
        found = filter(None, (self._parse(StoredSearch, text) for (text,) in rows))
        return [x.model_copy(update={"summary": upgrade_search(x.summary)}) for x in found]

    def divergences(self) -> list[StoredDivergence]:
        query = "SELECT json FROM entries WHERE kind = ? ORDER BY rowid"
        rows = self._select(query, ("divergence",))
        return [x for (text,) in rows if (x := self._parse(StoredDivergence, text))]

    def log_path(self, name: str) -> Path:
        (self.folder / "logs").mkdir(parents=True, exist_ok=True)
        return self.folder / "logs" / f"{name}.log"

    def write_log(self, name: str, text: str, *, append: bool = False) -> None:
        with self.log_path(name).open("a" if append else "w", encoding="utf-8") as file:
            file.write(hide(text))

    def output_path(self, name: str) -> Path:
        return self.folder / "outputs" / name

    def write_output(self, file: Path) -> str:
        """Keep a file that an attempt wrote, and return its name, which its content decides."""
        data = file.read_bytes()
        with suppress(UnicodeError):
            data = hide(data.decode()).encode()
        name = hashlib.sha256(data).hexdigest()[:24]
        write_atomically(self.output_path(name), data)
        return name

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _select(self, query: str, values: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Read, without making a store where there is none."""
        return self._execute(query, values) if self.exists else []

    def _open(self, key: Key[Stored], digest: str, text: str) -> Stored | None:
        """Parse a row, and seal any secret that it holds from before it was known as one."""
        entry, known = self._parse(key.model, text), door()
        if entry and known.text(text) != text:
            sealed = known.sealed(text)
            if sealed != text and self._parse(key.model, sealed) == entry:
                query = "UPDATE entries SET json = ? WHERE kind = ? AND key = ? AND json = ?"
                self._execute(query, (sealed, key.kind, digest, text))
        return entry

    def _parse(self, model: type[Stored], text: str) -> Stored | None:
        """Return None for an entry that is damaged, or holds a secret that was not given now."""
        unsealed = door().unsealed(text)
        try:
            return model.model_validate(json.loads(unsealed)) if unsealed else None
        except ValueError:
            self._warn("an entry of the store is damaged, so its work is done again")
            return None

    def _execute(self, query: str, values: tuple[str, ...]) -> list[tuple[str, ...]]:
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
            # Or else a password would stay in the free pages after its entry was replaced.
            self._connection.execute("PRAGMA secure_delete = ON")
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
