"""The key of every kind of entry, spelled out as plain values.

Changing what a key holds orphans users' stored results. If it must change, raise `KEY_VERSION`
and keep a way to work out the old key, as `migrations/format_1.py` does.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.inputs.selection import tree_listing
from repromatrix.inputs.snapshot import Snapshot, Snapshots
from repromatrix.resolve.lock import LockRequest
from repromatrix.resolve.target import macos_version
from repromatrix.secrets.addresses import without_login
from repromatrix.store.entries import (
    StoredAttempt,
    StoredDivergence,
    StoredLock,
    StoredSearch,
    Timing,
)
from repromatrix.study.job import Job
from repromatrix.study.model import Repro

KEY_VERSION = 2
Stored = TypeVar("Stored", bound=BaseModel)


@dataclass(frozen=True)
class Key(Generic[Stored]):
    kind: str
    model: type[Stored]
    digest: str
    parts: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What the digest was made from, so that a migration can work out another."""


AttemptKey = Key[StoredAttempt]


@dataclass(frozen=True)
class Identity:
    """What tells an environment from any other that could give a different result."""

    backend: str
    digest: str
    base_digest: str | None = None
    parts: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """What the digest was made from, as in a `Key`."""


def make_key(kind: str, model: type[Stored], fields: Mapping[str, object]) -> Key[Stored]:
    # Empty fields are left out, so that adding one with an empty default orphans nothing.
    given = {name: value for name, value in fields.items() if value}
    return Key(kind, model, digest(KEY_VERSION, kind, given), fields)


def lock_key(request: LockRequest, project: Snapshot | None) -> Key[StoredLock]:
    fields = {
        "python": request.target.python,
        "platform": request.target.platform,
        "requirements": request.requirements,
        "constraints": request.constraints,
        "overrides": request.overrides,
        "excludes": request.excludes,
        "no_deps": request.no_deps,
        "as_of": request.as_of and request.as_of.isoformat(),
        "exempt": request.exempt,
        "find_links": " ".join(request.find_links),
        "conda": [x for pin in request.conda for x in (pin.name, pin.version)] or None,
        "project": project.packaging_key if project else None,
        "extras": request.extras,
        "wheels_only": request.wheels_only,
        "build_constraints": request.build_constraints,
        "only_dated_tools": request.only_dated_tools,
        "skips_yanked": request.skips_yanked and bool(request.as_of),
        "candidates": request.candidates,
        "places": [[without_login(x.url), x.is_index, x.packages] for x in request.extra_indexes],
    }
    return make_key("lock", StoredLock, fields)


def conflict_key(lock: Key[StoredLock], index: str | None) -> Key[StoredLock]:
    """Key a failure to resolve, which unlike a lock holds only for the index that gave it."""
    # A later macOS takes more wheels.
    fields = {"conflict_of": lock.digest, "index": index, "macos": macos_version()}
    return replace(make_key("lock", StoredLock, fields), parts={**lock.parts, **fields})


def attempt_key(job: Job, identity: Identity, commit: str | None, seed: int) -> AttemptKey:
    """Return what is known before an attempt. `on_gpus` and `with_dependencies` complete it."""
    program, repro = job.program(), job.repro
    fields = {
        "backend": identity.backend,
        "environment": identity.digest,
        "apt": job.environment.apt,
        "cuda": job.cell.cuda,
        "script": repro.script and os.path.relpath(repro.script, repro.folder),
        "project": repro.project and os.path.relpath(repro.project, repro.folder),
        "source": repro.spec.source,
        "commit": commit,
        "command": program.command,
        "args": program.args,
        "variables": program.variables,
        "passed": program.passed,
        "unset": sorted(program.unset),
        # Data is too big to hash. What is read from a writable mount is stored with the attempt.
        "mounts": [
            [str(x.host), x.target, x.writable or digest(tree_listing(x.host))]
            for x in program.mounts
        ],
        "network": program.network,
        "memory": program.memory,
        "time_limit": float(program.time_limit),
        "pass_after": program.pass_after,
        "devices": program.devices,
        "seed": seed,
        "overlay": job.overlay.digests,
        "outputs": job.outputs,
        "recorder": job.recorder.digests,
        "confined": job.is_confined,
    }
    return make_key("attempt", StoredAttempt, fields)


def on_gpus(attempt: AttemptKey, gpus: Sequence[Gpu]) -> AttemptKey:
    """Complete an attempt's key with the model and driver of its GPUs, if it had any."""
    fields = {"attempt": attempt.digest, "gpu": [[each.name, each.driver] for each in gpus[:1]]}
    return make_key("attempt", StoredAttempt, fields)


def with_dependencies(attempt: AttemptKey, states: Mapping[str, str]) -> AttemptKey:
    """Return the key of one variant, so that an attempt is kept for each state of its files."""
    return Key(attempt.kind, attempt.model, f"{attempt.digest}-{digest(states)}")


def timing_key(job: Job) -> Key[Timing]:
    return make_key("timing", Timing, {"repro": job.repro.name, "cell": dict(job.cell)})


def search_key(
    repro: str,
    package: str,
    fixed_axes: Mapping[str, str],
    finds_fix: bool,
    metric: str | None = None,
) -> Key[StoredSearch]:
    cell = dict(fixed_axes)
    fields = {"repro": repro, "package": package, "cell": cell, "finds_fix": finds_fix}
    return make_key("search", StoredSearch, fields | {"metric": metric})


def divergence_key(repro: str, sides: Sequence[str]) -> Key[StoredDivergence]:
    return make_key("divergence", StoredDivergence, {"repro": repro, "sides": sides})


def repro_digest(repro: Repro, snapshots: Snapshots) -> str:
    """Digest a repro's files and what it is run with and judged by."""
    spec, expect = repro.spec, repro.spec.expect
    fields = {
        "command": spec.command,
        "args": spec.args,
        "env": spec.env,
        "requires": spec.requires,
        "expect": expect
        and {"type": expect.type, "message": expect.message, "signal": expect.signal},
        "bounds": {name: {"min": x.min, "max": x.max} for name, x in spec.bounds.items()},
    }
    inputs = snapshots.of_repro(repro, (*spec.args, *spec.env.values()), None)
    return digest(inputs.key, fields)
