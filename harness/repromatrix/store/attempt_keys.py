"""The key of an attempt. What the attempt read is not known beforehand, and is stored with it."""

import os
from collections.abc import Mapping, Sequence

from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.inputs.selection import tree_listing
from repromatrix.store.entries import StoredAttempt
from repromatrix.store.keys import Identity, Key, make_key
from repromatrix.study.job import Job

AttemptKey = Key[StoredAttempt]


def attempt_key(job: Job, identity: Identity, commit: str | None, seed: int) -> AttemptKey:
    """Return the part of an attempt's key that holds for every GPU. `on_gpus` completes it."""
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
    }
    return make_key("attempt", StoredAttempt, fields)


def on_gpus(attempt: AttemptKey, gpus: Sequence[Gpu]) -> AttemptKey:
    """Complete an attempt's key with the model and driver of its GPUs, if it had any."""
    fields = {"attempt": attempt.digest, "gpu": [[each.name, each.driver] for each in gpus[:1]]}
    return make_key("attempt", StoredAttempt, fields)


def with_dependencies(attempt: AttemptKey, states: Mapping[str, str]) -> AttemptKey:
    """Return the key of one variant, so that an attempt is kept for each state of its files."""
    return Key(attempt.kind, attempt.model, f"{attempt.digest}-{digest(states)}")
