"""Get a planned job's lock from the store, or else resolve it and store it."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from repromatrix.errors import InstallError, UnavailableError
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.resolve.resolver import resolve_lock
from repromatrix.resolve.sources import Sources
from repromatrix.store import keys
from repromatrix.store.database import Store
from repromatrix.store.entries import InstallFailure, StoredLock


@dataclass(frozen=True)
class FoundLock:
    """A lock, or the failure to make one, and whether it is from before this run."""

    outcome: Lock | InstallFailure
    resolved: datetime | None
    cached: bool


class Locks:
    def __init__(self, sources: Sources, store: Store, *, refresh: bool, force: bool) -> None:
        self._sources = sources
        self._store = store
        self._refresh = refresh
        self._force = force
        self._resolved_now: set[str] = set()
        self._resolving: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def stored(self, request: LockRequest | Lock, project: Snapshot | None) -> FoundLock | None:
        if isinstance(request, Lock):
            return FoundLock(request, None, cached=False)
        key = keys.lock_key(request, project)
        is_old = key.digest not in self._resolved_now
        if is_old and self._refresh:
            return None
        entry = self._store.get(key)
        if entry is None and not self._force:
            entry = self._store.get(keys.conflict_key(key, self._sources.settings.index))
        outcome = entry and (entry.lock or entry.failure)
        return FoundLock(outcome, entry.resolved, is_old) if entry and outcome else None

    def get(
        self, request: LockRequest | Lock, project: Snapshot | None, closed_source: str | None
    ) -> FoundLock:
        if isinstance(request, Lock):
            return FoundLock(request, None, cached=False)
        key = keys.lock_key(request, project)
        with self._resolving[key.digest]:
            if found := self.stored(request, project):
                return found
            if closed_source:
                raise UnavailableError(closed_source)
            now = datetime.now(UTC).replace(microsecond=0)
            outcome: Lock | InstallFailure
            try:
                outcome = resolve_lock(request, self._sources, project.path if project else None)
                self._store.put(key, StoredLock(lock=outcome, resolved=now))
            except InstallError as error:
                outcome = InstallFailure(reason=str(error), log=error.log)
                conflict = keys.conflict_key(key, self._sources.settings.index)
                self._store.put(conflict, StoredLock(failure=outcome, resolved=now))
                self._store.forget(key)
            self._resolved_now.add(key.digest)
        return FoundLock(outcome, now, cached=False)
