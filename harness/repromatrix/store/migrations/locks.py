"""Decide on the first release's locks and conflicts, which were stored with no `CacheInputs`."""

from dataclasses import replace
from pathlib import Path

from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.resolve.resolver import resolve_lock
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.uv_output import could_be_an_outage
from repromatrix.store.entries import StoredLock


def is_void(entry: StoredLock, request: LockRequest) -> bool:
    """Tell whether an entry may be the work of one of that release's faults."""
    if entry.inputs:
        return False
    if entry.lock:  # it moved the date away from these packages' source archives too
        return bool(entry.lock.dates.later.keys() & set(request.pure))
    return bool(entry.failure and could_be_an_outage(entry.failure.log))


def is_trusted_offline(entry: StoredLock) -> bool:
    """Tell whether a lock stands while its project's metadata cannot be read, to check it."""
    return entry.inputs is None


def still_resolves(lock: Lock, request: LockRequest, sources: Sources, project: Path) -> bool:
    """Tell whether a lock suits its project, where what that once declared is not known."""
    pins = (f"{name}=={version}" for name, version in lock.versions.items())
    pinned = replace(request, constraints=(*request.constraints, *pins))
    today = resolve_lock(pinned, sources, project).outcome
    return isinstance(today, Lock) and today.versions == lock.versions
