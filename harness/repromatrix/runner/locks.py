"""Get a planned job's lock from the store, or else resolve it and store it."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial

from repromatrix.errors import HostError, InputError, InstallError, UnavailableError
from repromatrix.inputs.snapshot import Snapshot, Snapshots
from repromatrix.resolve.extra_indexes import ExtraIndex
from repromatrix.resolve.listings import how_old
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.resolve.project import ProjectFiles
from repromatrix.resolve.resolver import resolve_lock
from repromatrix.resolve.sources import Sources
from repromatrix.runner.plan import Described, Runnable
from repromatrix.secrets.addresses import without_login
from repromatrix.secrets.door import note_addresses
from repromatrix.settings import Source
from repromatrix.store import keys
from repromatrix.store.database import Store
from repromatrix.store.entries import InstallFailure, StoredLock
from repromatrix.store.migrations import locks as migrations
from repromatrix.study.job import Job


@dataclass(frozen=True)
class FoundLock:
    """A lock, or the failure to make one, and whether it is from before this run."""

    outcome: Lock | InstallFailure
    resolved: datetime | None
    cached: bool
    caveat: str | None = None
    """Why it would have been resolved again, if that could be done."""

    def age_note(self, request: LockRequest | Lock) -> str | None:
        """Say how old it is, if it is from an earlier run and later releases could change it."""
        if self.caveat:
            return self.caveat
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
    def __init__(
        self, sources: Sources, store: Store, snapshots: Snapshots, *, refresh: bool, force: bool
    ) -> None:
        self._sources = sources
        self._store = store
        self._snapshots = snapshots
        self._refresh = refresh
        self._force = force
        self._now: dict[tuple[str, str | None], FoundLock] = {}
        self._fingerprint = cache(partial(_fingerprint, sources))
        self._resolving: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def stored(self, plan: Described) -> FoundLock | None:
        request, project = plan.packages, self._project(plan.job)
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
                if not self._may_break_date_rule(entry, request):
                    return FoundLock(entry.lock, entry.resolved, cached=True)
                if is_offline:
                    return FoundLock(entry.lock, entry.resolved, True, migrations.UNCHECKED_DATES)
        conflict = keys.conflict_key(key, self._sources.settings.index)
        entry = None if self._force else self._store.get(conflict)
        if not (entry and entry.failure) or _may_declare_otherwise(entry, project):
            return None
        if self._is_outdated(entry, request) or self._may_break_date_rule(entry, request):
            return None
        return FoundLock(entry.failure, entry.resolved, cached=True)

    def get(self, plan: Described, before_resolving: Callable[[LockRequest], None]) -> FoundLock:
        request, project = plan.packages, self._project(plan.job)
        if isinstance(request, Lock):
            return FoundLock(request, None, cached=False)
        key = self._key(request, project)
        with self._resolving[key.digest]:
            if found := self.stored(plan):
                return found
            if isinstance(plan, Runnable) and plan.closed_source:
                raise UnavailableError(plan.closed_source)
            before_resolving(request)
            found = self._resolve(key, request, project)
            self._now[key.digest, project.key if project else None] = found
        return found

    def _project(self, job: Job) -> Snapshot | None:
        """Return the package that is installed with a job, if its dependencies are too."""
        is_locked = job.repro.spec.install == "all"
        return self._snapshots.project(job.repro, job.overlay) if is_locked else None

    def _key(self, request: LockRequest, project: Snapshot | None) -> keys.Key[StoredLock]:
        """Return a request's key, or that of a lock which its extra indexes would not change."""
        note_addresses(repr(request))  # to read back the locks that hold its credentials
        key = keys.lock_key(request, project)
        if (
            self._refresh
            or not request.extra_indexes
            or any(x.packages for x in request.extra_indexes)
        ):
            return key
        plain = keys.lock_key(replace(request, extra_indexes=()), project)
        if self._store.get(key) or not (entry := self._sound_lock(plain, request, project)):
            return key
        if _may_declare_otherwise(entry, project) or self._may_break_date_rule(entry, request):
            return key
        return plain

    def _resolve(
        self, key: keys.Key[StoredLock], request: LockRequest, project: Snapshot | None
    ) -> FoundLock:
        now: datetime | None = datetime.now(UTC).replace(microsecond=0)
        # A sound lock gets here only if its project has been edited, or its dates are in doubt.
        before = None if self._refresh else self._sound_lock(key, request, project)
        is_in_doubt = bool(before and self._may_break_date_rule(before, request))
        is_edited = bool(before and _may_declare_otherwise(before, project))
        caveat = migrations.UNCHECKED_DATES if is_in_doubt else None
        try:
            new = resolve_lock(request, self._sources, project.path if project else None)
        except HostError:
            if before and before.lock and (migrations.is_trusted_offline(before) or not is_edited):
                return FoundLock(before.lock, before.resolved, True, caveat)
            raise
        if isinstance(new.outcome, InstallError) and before and before.lock and not is_edited:
            return FoundLock(before.lock, before.resolved, True, caveat)
        inputs = new.inputs.model_copy(update={"project": project and project.key})
        entry = partial(StoredLock, inputs=inputs, date_rule=migrations.DATE_RULE)
        conflict = keys.conflict_key(key, self._sources.settings.index)
        if isinstance(new.outcome, InstallError):
            error = new.outcome
            failure = InstallFailure(
                reason=str(error), log=error.log, problem=error.problem, build_tools=new.build_tools
            )
            # Nothing would tell that a local package or a repository had been mended.
            if not (request.reads_this_machine or "git+" in failure.log):
                self._store.put(conflict, entry(failure=failure, resolved=now))
            if not before:  # otherwise undoing the edit brings the lock back
                self._store.forget(key)
            return FoundLock(failure, now, cached=False)
        self._store.forget(conflict)
        lock, resolved, is_kept = new.outcome, now, False
        if before and before.lock:
            if is_in_doubt:
                is_kept = migrations.agrees_on_dates(before.lock, lock)
            elif before.inputs:
                is_kept = before.inputs.declared == inputs.declared
            elif project:
                is_kept = before.lock.versions == lock.versions or migrations.still_resolves(
                    before.lock, request, self._sources, project.path
                )
            if is_kept:  # neither the edit nor today's rules change what is locked
                lock, resolved = before.lock, before.resolved
        # An index's login is in no key, so the lock must outlast a new password.
        bare = lock.with_logins_of(list(map(without_login, _urls_with_logins(request))))
        # Sealed and not cut out, or else the lock would come back with a broken address.
        note_addresses(repr(bare))
        self._store.put(key, entry(lock=bare, resolved=resolved))
        return FoundLock(lock, resolved, cached=is_kept)

    def _sound_lock(
        self, key: keys.Key[StoredLock], request: LockRequest, project: Snapshot | None
    ) -> StoredLock | None:
        """Return the stored lock, unless the index or a local package would now give another."""
        entry = self._store.get(key)
        if not (entry and entry.lock) or _has_edited_package(entry.lock, request, project):
            return None
        lock = entry.lock.with_logins_of(_urls_with_logins(request))
        entry = entry.model_copy(update={"lock": lock})
        return None if self._is_outdated(entry, request) else entry

    def _may_break_date_rule(self, entry: StoredLock, request: LockRequest) -> bool:
        return migrations.may_break_date_rule(entry, request, self._sources.index)

    def _is_outdated(self, entry: StoredLock, request: LockRequest) -> bool:
        """Tell whether the index now lists something else for a package that it lacked."""
        if not (entry.inputs and self._sources.settings.allows(Source.INDEX)):
            return migrations.is_void(entry, request)
        absent = entry.inputs.absent.items()
        return any(
            self._fingerprint(x, request.extra_indexes) not in ("", then) for x, then in absent
        )


def _fingerprint(sources: Sources, name: str, places: tuple[ExtraIndex, ...]) -> str:
    """Digest what the index lists for a package. It is empty too if the index does not answer."""
    try:
        return sources.with_extra_indexes(places).index.fingerprint(name, retrying=False)
    except HostError:
        return ""


def _urls_with_logins(request: LockRequest) -> list[str]:
    return [
        extra_index.url
        for extra_index in request.extra_indexes
        if without_login(extra_index.url) != extra_index.url
    ]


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
