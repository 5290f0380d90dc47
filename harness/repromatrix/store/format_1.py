"""Find and upgrade the entries of a format 1 store.

Its keys were hashes of class names, reprs and the guest's source, which cannot be reversed. So an
entry is found by working out its old key when it is asked for. The keys here describe what that
release wrote, and must never change.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.inputs.snapshot import Inputs
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.resolve.uv_output import could_be_an_outage
from repromatrix.store.entries import StoredAttempt
from repromatrix.study.job import Job

KINDS = {
    "lock": "StoredLock",
    "attempt": "StoredAttempt",
    "search": "StoredSearch",
    "timing": "Timing",
}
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
        "find_links": " ".join(request.find_links),
        "conda_jaxlib": request.conda and request.conda.version,
    }
    given = {name: value for name, value in fields.items() if value}
    return digest(given, project_key and (project_key, request.extras))


def dockerfile(text: str) -> str:
    """Return a Dockerfile as that release wrote it, where the change alters no stored verdict."""
    return _CUDA_PREAMBLE.sub(_FORMER_CUDA_PREAMBLE, _BUILD_TOOLS.sub("", text))


def interpreter(path: str, version: str) -> str:
    return f"Interpreter(path=PosixPath({path!r}), version={version!r})"


def attempt_key(
    job: Job, backend: str, environment_key: str, inputs: Inputs, seed: int, gpus: Sequence[Gpu]
) -> str:
    """Return the old key of an attempt that had no mounts."""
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
    common = digest(
        backend, environment_key, inputs.key, spec, [], program.passed, job.cell.cuda, _GUEST, seed
    )
    return digest(common, [(gpu.name, gpu.driver) for gpu in gpus[:1]])


def could_misjudge(job: Job, lock: Lock) -> bool:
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


def may_be_wrong(entry: StoredAttempt, inputs: Inputs) -> bool:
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


def upgrade(kind: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    """Write out what format 1 left unsaid because it knew one framework only."""
    if kind == "lock" and (lock := entry.get("lock")) and lock.get("find_links"):
        return {**entry, "lock": lock | {"linked": ["jaxlib"]}}
    if kind == "attempt" and (seen := entry.get("observation")) and seen.get("device"):
        return {**entry, "observation": seen | {"framework": "jax"}}
    return dict(entry)
