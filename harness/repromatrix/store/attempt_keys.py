"""The key of an attempt."""

from collections.abc import Sequence

from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.inputs.snapshot import Inputs
from repromatrix.store import format_1
from repromatrix.store.entries import StoredAttempt
from repromatrix.store.keys import Identity, Key, make_key
from repromatrix.study.job import Job
from repromatrix.study.model import Mount


def attempt_key(job: Job, identity: Identity, inputs: Inputs, seed: int) -> Key[StoredAttempt]:
    """Return the part of an attempt's key that holds for every GPU. `on_gpus` completes it."""
    program = job.program()
    mounted = [_mounted_files(mount) for mount in program.mounts]
    fields = {
        "backend": identity.backend,
        "environment": identity.digest,
        "apt": job.environment.apt,
        "cuda": job.cell.cuda,
        "inputs": inputs.key,
        "command": program.command,
        "args": program.args,
        "variables": program.variables,
        "passed": program.passed,
        "unset": sorted(program.unset),
        "mounts": [
            [str(mount.host), mount.target, mount.writable, files]
            for mount, files in zip(program.mounts, mounted, strict=True)
        ],
        "network": program.network,
        "memory": program.memory,
        "time_limit": float(program.time_limit),
        "pass_after": program.pass_after,
        "devices": program.devices,
        "seed": seed,
    }
    former = None
    if identity.former and not program.unset:
        former = format_1.attempt_key(
            job, program, identity.backend, identity.former, inputs.key, mounted, seed
        )
    return make_key("attempt", StoredAttempt, fields, former)


def on_gpus(attempt: Key[StoredAttempt], gpus: Sequence[Gpu]) -> Key[StoredAttempt]:
    """Complete an attempt's key with the model and driver of its GPUs, if it had any."""
    gpu = [[each.name, each.driver] for each in gpus[:1]]
    fields = {"attempt": attempt.digest, "gpu": gpu}
    return make_key(
        "attempt", StoredAttempt, fields, attempt.former and digest(attempt.former, gpu)
    )


def _mounted_files(mount: Mount) -> list[tuple[str, int, int]]:
    """List sizes and times, which stand for data that is too big to hash. Output is left out."""
    paths = () if mount.writable else (mount.host, *mount.host.rglob("*"))
    return sorted((str(x), x.stat().st_size, x.stat().st_mtime_ns) for x in paths if x.is_file())
