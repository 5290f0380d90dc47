"""A job's lock: from the store, or else resolved and stored."""

import threading
from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, datetime

from repromatrix.digest import digest
from repromatrix.errors import InstallError
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.resolve.lock import Lock
from repromatrix.resolve.resolver import resolve_lock
from repromatrix.resolve.sources import Toolbox
from repromatrix.runner.job import Job
from repromatrix.store.database import InstallFailure, Store, StoredLock


class Locks:
    def __init__(self, tools: Toolbox, store: Store, *, refresh: bool, force: bool) -> None:
        self._tools = tools
        self._store = store
        self._refresh = refresh
        self._force = force
        self._resolved_now: set[str] = set()
        self._resolving: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def stored(self, job: Job, project: Snapshot | None) -> Lock | None:
        key = _key(job, project)
        entry = self._store.get(StoredLock, key) if self._is_current(key) else None
        return entry.lock if entry else None

    def provenance(self, job: Job, project: Snapshot | None) -> tuple[datetime | None, bool]:
        """When a job's lock or conflict was found, and whether that was before this run."""
        key = _key(job, project)
        entry = self._store.get(StoredLock, key) or self._store.get(
            StoredLock, self._failure_key(key)
        )
        return entry.resolved if entry else None, key not in self._resolved_now

    def get(self, job: Job, project: Snapshot | None) -> Lock:
        key = _key(job, project)
        failure_key = self._failure_key(key)
        with self._resolving[key]:
            entry = self._is_current(key) and (
                self._store.get(StoredLock, key)
                or (not self._force and self._store.get(StoredLock, failure_key))
            )
            if not entry:
                entry = self._resolve(job, project)
                self._store.put(key if entry.lock else failure_key, entry)
                if entry.failure:
                    self._store.forget(StoredLock, key)
                self._resolved_now.add(key)
        if entry.failure:
            raise InstallError(entry.failure.reason, entry.failure.log)
        assert entry.lock
        return entry.lock

    def _failure_key(self, key: str) -> str:
        """A lock holds for every mirror; a failure only for the index that gave it."""
        return digest(key, self._tools.settings.index)

    def _is_current(self, key: str) -> bool:
        return key in self._resolved_now or not self._refresh

    def _resolve(self, job: Job, project: Snapshot | None) -> StoredLock:
        assert job.request
        folder, now = project.path if project else None, datetime.now(UTC).replace(microsecond=0)
        try:
            lock = resolve_lock(job.request, self._tools, folder, job.repro.spec.extras)
        except InstallError as error:
            return StoredLock(
                failure=InstallFailure(reason=str(error), log=error.log), resolved=now
            )
        return StoredLock(lock=lock, resolved=now)


def _key(job: Job, project: Snapshot | None) -> str:
    assert job.request
    request = {name: value for name, value in asdict(job.request).items() if value}
    return digest(request, project and (project.packaging_key, job.repro.spec.extras))
