"""Find and upgrade the entries of a format 1 store.

Its keys were hashes of class names, reprs and the guest's source, which cannot be reversed. So an
entry is found by working out its old key when it is asked for, and then moves to its new one.
Everything here describes what that release wrote, and must never change.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from repromatrix.digest import digest
from repromatrix.resolve.lock import LockRequest
from repromatrix.study.job import Job, Program

KINDS = {
    "lock": "StoredLock",
    "attempt": "StoredAttempt",
    "search": "StoredSearch",
    "timing": "Timing",
}
_GUEST = "4630c2ecbd1805926f64bc60"


def lock_key(request: LockRequest, project_key: str | None) -> str:
    fields = {
        "target": {"python": request.target.python, "platform": request.target.platform},
        "requirements": request.requirements,
        "constraints": request.constraints,
        "overrides": request.overrides,
        "excludes": request.excludes,
        "no_deps": request.no_deps,
        "as_of": request.as_of and str(request.as_of),
        "exempt": request.exempt,
        "find_links": request.find_links,
        "conda_jaxlib": request.conda and request.conda.version,
    }
    given = {name: value for name, value in fields.items() if value}
    return digest(given, project_key and (project_key, request.extras))


def interpreter(path: str, version: str) -> str:
    return f"Interpreter(path=PosixPath({path!r}), version={version!r})"


def attempt_key(
    job: Job,
    program: Program,
    backend: str,
    environment_key: str,
    inputs_key: str,
    mounted_files: Sequence[object],
    seed: int,
) -> str:
    """Return the part of an attempt's old key that holds for every GPU."""
    spec = {
        "command": program.command,
        "args": program.args,
        "env": program.variables,
        "apt": job.environment.apt,
        "network": program.network,
        "memory": program.memory,
        "timeout": job.repro.spec.timeout,
        "pass_after": program.pass_after,
        "devices": program.devices,
    }
    mounts = []
    for mount, files in zip(program.mounts, mounted_files, strict=True):
        text = (
            f"Mount(host=PosixPath({str(mount.host)!r}), target={mount.target!r}, "
            f"writable={mount.writable})"
        )
        mounts.append(text if mount.writable else (text, files))
    parts = (backend, environment_key, inputs_key, spec, mounts, program.passed, job.cell.cuda)
    return digest(*parts, _GUEST, seed)


def upgrade(kind: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    """Write out what format 1 left unsaid because it knew one framework only."""
    if kind == "lock" and (lock := entry.get("lock")) and lock.get("find_links"):
        return {**entry, "lock": lock | {"linked": ["jaxlib"]}}
    if kind == "attempt" and (seen := entry.get("observation")) and seen.get("device"):
        return {**entry, "observation": seen | {"framework": "jax"}}
    return dict(entry)
