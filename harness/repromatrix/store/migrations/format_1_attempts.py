"""Find the attempts of a format 1 store. They keep their keys, which alone say what they read.

The keys here describe what that release wrote, and must never change.
"""

import re
from collections.abc import Iterator, Sequence

from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.errors import InputError
from repromatrix.inputs.snapshot import Inputs, Snapshot, Snapshots
from repromatrix.resolve.lock import Lock
from repromatrix.resolve.uv_output import could_be_an_outage
from repromatrix.store.database import Store
from repromatrix.store.entries import StoredAttempt
from repromatrix.store.keys import Identity, Key
from repromatrix.study.job import Job

_KIND = "StoredAttempt"
_GUEST = "4630c2ecbd1805926f64bc60"
_UNWATCHED = re.compile(rb"\b(?:unittest|absltest|subprocess|os\.system)\b|[\"']\.\./")
_UNNAMED_FILES = re.compile(
    _UNWATCHED.pattern + rb"|\b(?:r?glob|iglob|listdir|scandir|walk|iterdir)\(|open\(f?[\"']/"
)
# These two match today's templates, and follow them.
_BUILD_TOOLS = re.compile(
    r"^# Source builds get git .*\n|^ && .* git \\\n +\$\(readlink .*\n", re.M
)
_CUDA_PREAMBLE = re.compile(r"^# Run it with .*\n#.*\nENV NVIDIA_DRIVER_CAPABILITIES=\$.*\n", re.M)
_FORMER_CUDA_PREAMBLE = (
    "# Run it with `docker run --gpus all`. "
    "Without a GPU, jax falls back to the CPU and may not say so.\n"
)


def former_attempts(
    store: Store,
    snapshots: Snapshots,
    job: Job,
    lock: Lock,
    identity: Identity,
    commit: Snapshot | None,
    seed: int,
    gpu_choices: Sequence[Sequence[Gpu]],
) -> Iterator[tuple[str, StoredAttempt]]:
    """Yield those of that release's attempts at a job that can be trusted, with their digests."""
    if _KIND not in store.kinds or job.overlay or job.outputs or _could_misjudge(job, lock):
        return
    try:
        inputs = snapshots.inputs(job, commit)
    except InputError:
        return  # too large, so that release never ran it
    common = _attempt_key(job, identity, inputs, seed)
    for gpus in gpu_choices:
        name = digest(common, [(gpu.name, gpu.driver) for gpu in gpus[:1]])
        entry = store.get(Key(_KIND, StoredAttempt, name))
        if entry and not _may_be_wrong(entry, inputs):
            if (seen := entry.observation) and seen.device:  # it knew one framework only
                seen = seen.model_copy(update={"framework": "jax"})
            yield name, entry.model_copy(update={"observation": seen})


def environment_key(identity: Identity) -> str | None:
    if identity.backend == "docker":
        files, *rest = identity.parts
        return digest({**files, "Dockerfile": dockerfile(files["Dockerfile"])}, *rest)
    if identity.backend != "venv":
        return None
    (fields,) = identity.parts
    python = fields["python"]
    named = python and "Interpreter(path=PosixPath({!r}), version={!r})".format(*python)
    return digest(fields["lock"], named, fields["project"])


def dockerfile(text: str) -> str:
    """Return a Dockerfile as that release wrote it, where the change alters no stored verdict."""
    return _CUDA_PREAMBLE.sub(_FORMER_CUDA_PREAMBLE, _BUILD_TOOLS.sub("", text))


def _attempt_key(job: Job, identity: Identity, inputs: Inputs, seed: int) -> str:
    """Return the old key of an attempt that had no mounts, less its GPU."""
    program = job.program()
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
    where = (identity.backend, environment_key(identity))
    return digest(*where, inputs.key, spec, [], program.passed, job.cell.cuda, _GUEST, seed)


def _could_misjudge(job: Job, lock: Lock) -> bool:
    """Tell whether a job uses something that format 1's release gave wrong verdicts on."""
    program, script = job.program(), job.repro.script
    words = (*program.command, *program.args, *program.variables.values())
    return bool(
        program.mounts
        or program.pass_after
        or program.unset
        or job.repro.spec.bounds
        or (script and (script.is_symlink() or script.suffix == ".ipynb"))
        or "PATH" in {**program.variables, **program.passed}
        or any(re.search(r"(?:^|[=:\s])(?:/|\.\./)|unittest|\.sh\b", word) for word in words)
        or any(package.from_source for package in lock.packages)
    )


def _may_be_wrong(entry: StoredAttempt, inputs: Inputs) -> bool:
    """Tell whether what that release observed may be its own doing, or rest on unkeyed files."""
    if (seen := entry.observation) is None:
        return entry.failure is not None and could_be_an_outage(entry.failure.log)
    if seen.how != "exited" or (seen.tests is not None and "passed" not in seen.tests.values()):
        return True
    # A lone script was given only the files that it named.
    pattern, part = (_UNWATCHED, inputs.work) if inputs.work else (_UNNAMED_FILES, inputs.script)
    names = [name for name in part.files if name.endswith(".py")] if part else []
    return seen.tests is None and any(
        pattern.search((part.path / name).read_bytes()) for name in names if part
    )
