"""Get a planned job's lock from the store, or else resolve it and store it."""

import threading
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from repromatrix.errors import HostError, InputError, InstallError, UnavailableError
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.problems import Problem
from repromatrix.resolve.further import ExtraIndex
from repromatrix.resolve.listings import how_old
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.resolve.project import ProjectFiles
from repromatrix.resolve.resolver import Resolution, resolve_lock
from repromatrix.resolve.sources import Sources
from repromatrix.secrets.addresses import without_login
from repromatrix.secrets.door import note_addresses
from repromatrix.settings import Source
from repromatrix.store import keys
from repromatrix.store.database import Store
from repromatrix.store.entries import InstallFailure, StoredLock
from repromatrix.store.migrations import locks as migrations


@dataclass(frozen=True)
class FoundLock:
    """A lock, or the failure to make one, and whether it is from before this run."""

    outcome: Lock | InstallFailure
    resolved: datetime | None
    cached: bool

    def age_note(self, request: LockRequest | Lock) -> str | None:
        """Say how old it is, if it is from an earlier run and later releases could change it."""
        if isinstance(request, Lock) or not (self.cached and self.resolved):
            return None
        if request.as_of and request.as_of <= self.resolved:
            return None
        lock = self.outcome
        if isinstance(lock, Lock) and lock.versions.keys() <= set(request.exempt):
            return None
        return (
            f"this was resolved {how_old(self.resolved)}, and knows of no later release; "
            "--refresh resolves it again"
        )


class Locks:
    def __init__(self, sources: Sources, store: Store, *, refresh: bool, force: bool) -> None:
        self._sources = sources
        self._store = store
        self._refresh = refresh
        self._force = force
        self._now: dict[tuple[str, str | None], FoundLock] = {}
        self._fingerprints: dict[tuple[str, tuple[ExtraIndex, ...]], str | None] = {}
        self._resolving: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def stored(self, request: LockRequest | Lock, project: Snapshot | None) -> FoundLock | None:
        if isinstance(request, Lock):
            return FoundLock(request, None, cached=False)
        key = self._key(request, project)
        found = self._now.get((key.digest, project.key if project else None))
        if found or self._refresh:
            return found
        entry = self._sound_lock(key, request, project)
        if entry and entry.lock:
            is_offline = not self._sources.settings.allows(Source.INDEX)
            is_trusted = is_offline and migrations.is_trusted_offline(entry)
            if is_trusted or not _may_declare_otherwise(entry, project):
                return FoundLock(entry.lock, entry.resolved, cached=True)
        conflict = keys.conflict_key(key, self._sources.settings.index)
        entry = None if self._force else self._store.get(conflict)
        if not (entry and entry.failure) or _may_declare_otherwise(entry, project):
            return None
        if self._is_outdated(entry, request):
            return None
        return FoundLock(entry.failure, entry.resolved, cached=True)

    def get(
        self, request: LockRequest | Lock, project: Snapshot | None, closed_source: Problem | None
    ) -> FoundLock:
        if isinstance(request, Lock):
            return FoundLock(request, None, cached=False)
        key = self._key(request, project)
        with self._resolving[key.digest]:
            if found := self.stored(request, project):
                return found
            if closed_source:
                raise UnavailableError(closed_source)
            found = self._resolve(key, request, project)
            self._now[key.digest, project.key if project else None] = found
        return found

    def _key(self, request: LockRequest, project: Snapshot | None) -> keys.Key[StoredLock]:
        """Return a request's key, or that of a lock which its further places would not change."""
        note_addresses(repr(request))  # to read back the locks that hold its credentials
        key = keys.lock_key(request, project)
        if self._refresh or not request.places or any(x.packages for x in request.places):
            return key
        plain = keys.lock_key(replace(request, places=()), project)
        if self._store.get(key) or not (entry := self._sound_lock(plain, request, project)):
            return key
        return key if _may_declare_otherwise(entry, project) else plain

    def _resolve(
        self, key: keys.Key[StoredLock], request: LockRequest, project: Snapshot | None
    ) -> FoundLock:
        now = datetime.now(UTC).replace(microsecond=0)
        # A sound lock gets here only if its project has been edited.
        before = None if self._refresh else self._sound_lock(key, request, project)
        try:
            new = resolve_lock(request, self._sources, project.path if project else None)
        except HostError:
            if before and before.lock and migrations.is_trusted_offline(before):
                return FoundLock(before.lock, before.resolved, cached=True)
            raise
        inputs = new.inputs.model_copy(update={"project": project and project.key})
        if isinstance(new.outcome, InstallError):
            error = new.outcome
            failure = InstallFailure(
                reason=str(error), log=error.log, problem=error.problem, build_tools=new.build_tools
            )
            conflict = keys.conflict_key(key, self._sources.settings.index)
            # Nothing would tell that a local package or a repository had been mended.
            if not (request.reads_this_machine or "git+" in failure.log):
                entry = StoredLock(failure=failure, resolved=now, inputs=inputs)
                self._store.put(conflict, entry)
            if not before:  # otherwise undoing the edit brings the lock back
                self._store.forget(key)
            return FoundLock(failure, now, cached=False)
        self._store.forget(keys.conflict_key(key, self._sources.settings.index))
        if project and before and before.lock and self._still_suits(before, new, request, project):
            self._put(key, before.model_copy(update={"inputs": inputs}), request)
            return FoundLock(before.lock, before.resolved, cached=True)
        self._put(key, StoredLock(lock=new.outcome, resolved=now, inputs=inputs), request)
        return FoundLock(new.outcome, now, cached=False)

    def _put(self, key: keys.Key[StoredLock], entry: StoredLock, request: LockRequest) -> None:
        if entry.lock:
            # A place's login is in no key, so the lock must outlast a new password.
            places = list(map(without_login, _places_with_logins(request)))
            entry = entry.model_copy(update={"lock": entry.lock.with_logins_of(places)})
            # Sealed and not cut out, or else the lock would come back with a broken address.
            note_addresses(repr(entry.lock))
        self._store.put(key, entry)

    def _still_suits(
        self, before: StoredLock, new: Resolution, request: LockRequest, project: Snapshot
    ) -> bool:
        """Tell whether an edited project depends on what it did when it was locked."""
        if before.inputs:
            return before.inputs.declared == new.inputs.declared
        return before.lock is not None and migrations.still_resolves(
            before.lock,
            new.outcome,
            request,
            lambda pinned: resolve_lock(pinned, self._sources, project.path).outcome,
        )

    def _sound_lock(
        self, key: keys.Key[StoredLock], request: LockRequest, project: Snapshot | None
    ) -> StoredLock | None:
        """Return the stored lock, unless the index or a local package would now give another."""
        entry = self._store.get(key)
        if not (entry and entry.lock) or _has_edited_package(entry.lock, request, project):
            return None
        lock = entry.lock.with_logins_of(_places_with_logins(request))
        entry = entry.model_copy(update={"lock": lock})
        return None if self._is_outdated(entry, request) else entry

    def _is_outdated(self, entry: StoredLock, request: LockRequest) -> bool:
        """Tell whether the index now lists something else for a package that it lacked."""
        if not (entry.inputs and self._sources.settings.allows(Source.INDEX)):
            return migrations.is_void(entry, request)
        index = self._sources.with_places(request.places).index
        for name, then in entry.inputs.absent.items():
            if (asked := (name, request.places)) not in self._fingerprints:
                try:
                    self._fingerprints[asked] = index.fingerprint(name, retrying=False)
                except HostError:
                    self._fingerprints[asked] = None
            if self._fingerprints[asked] and self._fingerprints[asked] != then:
                return True
        return False


def _places_with_logins(request: LockRequest) -> list[str]:
    return [place.url for place in request.places if without_login(place.url) != place.url]


def _has_edited_package(lock: Lock, request: LockRequest, project: Snapshot | None) -> bool:
    return any(
        (path := each.local_origin(project.path if project else None))
        and request.files.key(path) != each.content_key
        for each in lock.packages
    )


def _may_declare_otherwise(entry: StoredLock, project: Snapshot | None) -> bool:
    """Tell whether a project has been edited, and its metadata may be read from any file."""
    if project is None or (entry.inputs and entry.inputs.project == project.key):
        return False
    try:
        declared = ProjectFiles.read(project.path).declared
    except InputError:
        return True
    # Any dynamic field takes a build to read, and a failure may be that build's.
    return bool(declared.dynamic) if entry.failure else not declared.is_static
