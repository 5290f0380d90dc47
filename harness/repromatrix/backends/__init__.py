"""Where a lock is installed, and how a program is started there."""

from collections.abc import Sequence

from repromatrix.backends.apptainer.backend import ApptainerBackend
from repromatrix.backends.docker.backend import DockerBackend
from repromatrix.backends.existing import ExistingBackend
from repromatrix.backends.protocol import Backend, BackendContext
from repromatrix.backends.venv.backend import VenvBackend
from repromatrix.errors import InputError, suggest

AUTO = "auto"

# `auto` takes the first that suits the host.
BACKENDS: dict[str, type[Backend]] = {
    "docker": DockerBackend,
    "apptainer": ApptainerBackend,
    "venv": VenvBackend,
}


def choose_backend(
    asked: str, context: BackendContext, pythons: Sequence[str], *, needs_gpu: bool
) -> tuple[Backend, str]:
    """Return the backend to use, and the reason for it."""
    if asked != AUTO and asked not in BACKENDS:
        advice = suggest(asked, [AUTO, *BACKENDS])
        raise InputError(f"--backend: there is no backend '{asked}'. {advice}")
    if context.installed:
        if asked != AUTO and BACKENDS[asked].capabilities.containers:
            raise InputError(f"--in-env runs in no container. Drop it, or --backend {asked}.")
        return ExistingBackend(context), f"{context.installed.prefix}, as it is"
    if asked != AUTO:
        return BACKENDS[asked](context), "as asked"
    reasons: list[str] = []
    for backend in (kind(context) for kind in BACKENDS.values()):
        reason = backend.why_not_chosen(pythons, needs_gpu=needs_gpu)
        if reason is None:
            return backend, "; ".join(reasons) or backend.why_chosen
        if reason:
            reasons.append(reason)
    raise InputError(f"no backend suits this host: {'; '.join(reasons)}. Name one with --backend.")
